// What only the MPICH family's bindings have. Their methods look at each C function's result, and
// throw if the object's handler is MPI::ERRORS_THROW_EXCEPTIONS.

extern void *allocate_exception(size_t size) FROM_CXX("__cxa_allocate_exception");
extern void throw(void *exception, const void *type, void *destructor) FROM_CXX("__cxa_throw");

typedef struct {
    const void *methods;
    int code;
    char text[MPI_MAX_ERROR_STRING];
} Exception;

static void failed(Owner owner, const Object *object, int code) {
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    int is_open = 0, is_closed = 0;
    PMPI_Initialized(&is_open);
    PMPI_Finalized(&is_closed);
    if (owner == OF_FILE)
        PMPI_File_get_errhandler(object->File, &handler);
    else if (owner == OF_WIN && object->Win != MPI_WIN_NULL)
        PMPI_Win_get_errhandler(object->Win, &handler);
    else if (owner == OF_COMM && object->Comm != MPI_COMM_NULL)
        PMPI_Comm_get_errhandler(object->Comm, &handler);
    if (handler == MPI_ERRHANDLER_NULL && is_open && !is_closed)
        PMPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler);

    if (handler == MPIR_ERRORS_THROW_EXCEPTIONS) {
        Exception *exception = allocate_exception(sizeof *exception);
        exception->methods = &methods_of_Exception[2];
        exception->code = code;
        throw(exception, type_of_Exception, NULL);
    }
    if (handler != MPI_ERRHANDLER_NULL)
        PMPI_Errhandler_free(&handler);
}

METHOD void world_failed(int code) {
    failed(OF_WORLD, NULL, code);
}

METHOD void comm_call_errhandler(const Object *self, int code) {
    failed(OF_COMM, self, code);
    MPI_Comm_call_errhandler(self->Comm, code);
}

METHOD void win_call_errhandler(const Object *self, int code) {
    failed(OF_WIN, self, code);
    MPI_Win_call_errhandler(self->Win, code);
}

METHOD void file_call_errhandler(const Object *self, int code) {
    failed(OF_FILE, self, code);
    MPI_File_call_errhandler(self->File, code);
}

METHOD void name_datatypes(void) {
    static bool is_done;
    if (__atomic_exchange_n(&is_done, true, __ATOMIC_RELAXED))
        return;
    PMPI_Type_set_name(MPI_CXX_BOOL, "MPI::BOOL");
    PMPI_Type_set_name(MPI_CXX_FLOAT_COMPLEX, "MPI::COMPLEX");
    PMPI_Type_set_name(MPI_CXX_DOUBLE_COMPLEX, "MPI::DOUBLE_COMPLEX");
    PMPI_Type_set_name(MPI_CXX_LONG_DOUBLE_COMPLEX, "MPI::LONG_DOUBLE_COMPLEX");
}

METHOD void type_get_name(const Object *self, char *name, int *length) {
    name_datatypes();
    check(OF_WORLD, self, MPI_Type_get_name(self->Datatype, name, length));
}

// It is not static in these bindings, though it uses no object.
RETURNS_OBJECT(grequest_start, Object *self, void *query, void *free, void *cancel, void *state) {
    Object result = OBJECT(Grequest, Request, MPI_REQUEST_NULL);
    Grequest *request = operator_new(sizeof *request);
    *request = (Grequest){state, query, free, cancel};
    check(OF_WORLD, self,
          MPI_Grequest_start(query ? query_request : NULL, free ? free_request : NULL,
                             cancel ? cancel_request : NULL, request, &result.Request));
    return put(place, result);
}

METHOD void register_datarep(const char *name, void *read, void *write, void *extent, void *state) {
    register_given(name, (Datarep){{read, AS_CXX}, {write, AS_CXX}, {extent, AS_CXX}, state});
}

// MPI 3.0 removed these, and no datatype has them.
const int hvector_integer __asm__("_ZN3MPI24COMBINER_HVECTOR_INTEGERE") = 5;
const int hindexed_integer __asm__("_ZN3MPI25COMBINER_HINDEXED_INTEGERE") = 8;
const int struct_integer __asm__("_ZN3MPI23COMBINER_STRUCT_INTEGERE") = 11;
