// Calls a program's C++ functions where MPI calls C ones: it gives them objects for handles.

// What `crates/abi/src/cxx.rs` exports.
typedef void Reducer(void *in, void *inout, int *count, MPI_Datatype *datatype, void *state);
typedef void Handler(int object, int *code, void *state);
int verbatim_set_reducer(MPI_Op op, Reducer *reducer, void *state);
int verbatim_create_errhandler(size_t serves, Handler *handler, void *state, MPI_Errhandler *made);
int verbatim_throw_through(Handler *handler, void *state);

// A communicator has the class of its kind, so that a callback may cast it.
static Object object_of_Comm(MPI_Comm comm) {
    int is_inter = 0, topology = MPI_UNDEFINED;
    if (comm != MPI_COMM_NULL && PMPI_Comm_test_inter(comm, &is_inter) == MPI_SUCCESS && !is_inter)
        PMPI_Topo_test(comm, &topology);
    return is_inter                ? (Object)OBJECT(Intercomm, Comm, comm)
           : topology == MPI_CART  ? (Object)OBJECT(Cartcomm, Comm, comm)
           : topology == MPI_GRAPH ? (Object)OBJECT(Graphcomm, Comm, comm)
                                   : (Object)OBJECT(Intracomm, Comm, comm);
}

#define object_of_Datatype(handle) OBJECT(Datatype, Datatype, handle)
#define object_of_File(handle) OBJECT(File, File, handle)
#define object_of_Win(handle) OBJECT(Win, Win, handle)

METHOD void reduce(void *in, void *inout, int *count, MPI_Datatype *datatype, void *function) {
    Object object = object_of_Datatype(*datatype);
    ((void (*)(void *, void *, int, Object *))function)(in, inout, *count, &object);
}

METHOD void set_op_function(MPI_Op op, void *function) {
    verbatim_set_reducer(op, reduce, function);
}

METHOD void op_init(Object *self, void *function, bool commute) {
    int code = MPI_Op_create(function ? reduce : NULL, commute, &self->Op);
    if (code == MPI_SUCCESS)
        set_op_function(self->Op, function);
    check(OF_WORLD, self, code);
}

#define ERRHANDLERS(name, type, owner)                                                             \
    static void handle_##name(int number, int *code, void *function) {                             \
        Object object = object_of_##type(PMPI_##type##_f2c(number));                               \
        ((void (*)(Object *, int *, ...))function)(&object, code, NULL);                           \
    }                                                                                              \
                                                                                                   \
    RETURNS_OBJECT(name##_create_errhandler, void *function) {                                     \
        Object result = OBJECT(Errhandler, Errhandler, MPI_ERRHANDLER_NULL);                       \
        MPI_Errhandler *made = &result.Errhandler;                                                 \
        check(OF_WORLD, NULL,                                                                      \
              function ? verbatim_create_errhandler(owner, handle_##name, function, made)          \
                       : MPI_##type##_create_errhandler(NULL, made));                              \
        return put(place, result);                                                                 \
    }

ERRHANDLERS(comm, Comm, OF_COMM)
ERRHANDLERS(win, Win, OF_WIN)
ERRHANDLERS(file, File, OF_FILE)

// Each function is C's, C++'s or absent. MPI does not say when a key is last used, so this stays.
typedef struct {
    void *c_copy, *c_delete;
    int (*copy)(Object *, int, void *, void *, void *, bool *);
    int (*delete)(Object *, int, void *, void *);
    void *state;
} Key;

#define KEYS(name, type, create)                                                                   \
    static int copy_##name(MPI_##type handle, int keyval, Key *key, void *in, void *out,           \
                           int *flag) {                                                            \
        int (*c_copy)(MPI_##type, int, void *, void *, void *, int *) = key->c_copy;               \
        if (c_copy)                                                                                \
            return c_copy(handle, keyval, key->state, in, out, flag);                              \
        Object object = object_of_##type(handle);                                                  \
        bool copied = false;                                                                       \
        int code = key->copy ? key->copy(&object, keyval, key->state, in, out, &copied) : 0;       \
        *flag = copied;                                                                            \
        return code;                                                                               \
    }                                                                                              \
                                                                                                   \
    static int delete_##name(MPI_##type handle, int keyval, void *value, Key *key) {               \
        int (*c_delete)(MPI_##type, int, void *, void *) = key->c_delete;                          \
        if (c_delete)                                                                              \
            return c_delete(handle, keyval, value, key->state);                                    \
        Object object = object_of_##type(handle);                                                  \
        return key->delete ? key->delete (&object, keyval, value, key->state) : 0;                 \
    }                                                                                              \
                                                                                                   \
    METHOD int name##_keyval(void *c_copy, void *c_delete, void *copy, void *delete, void *state,  \
                             int *keyval) {                                                        \
        Key *key = operator_new(sizeof *key);                                                      \
        *key = (Key){c_copy, c_delete, copy, delete, state};                                       \
        return create(copy_##name, delete_##name, keyval, key);                                    \
    }                                                                                              \
                                                                                                   \
    METHOD int name##_create_keyval(void *copy, void *delete, void *state) {                       \
        int keyval = MPI_KEYVAL_INVALID;                                                           \
        check(OF_WORLD, NULL, name##_keyval(NULL, NULL, copy, delete, state, &keyval));            \
        return keyval;                                                                             \
    }

KEYS(comm, Comm, MPI_Comm_create_keyval)
KEYS(type, Datatype, MPI_Type_create_keyval)
KEYS(win, Win, MPI_Win_create_keyval)

typedef struct {
    int words[MPI_F_STATUS_SIZE];
} Status;

typedef struct {
    const void *methods;
    Status status;
} StatusObject;

// Open MPI's header makes this itself, with `new`.
typedef struct {
    void *state;
    int (*query)(void *, StatusObject *);
    int (*free)(void *);
    int (*cancel)(void *, bool);
} Grequest;

METHOD int query_request(Grequest *request, Status *status) {
    StatusObject object = {&methods_of_Status[2], *status};
    int code = request->query(request->state, &object);
    *status = object.status;
    return code;
}

METHOD int free_request(Grequest *request) {
    int code = request->free(request->state);
    operator_delete(request);
    return code;
}

METHOD int cancel_request(Grequest *request, int is_complete) {
    return request->cancel(request->state, is_complete);
}

// How a function of a data representation is called. Open MPI's C++ ones return nothing.
typedef enum { AS_C, AS_CXX, AS_CXX_WITHOUT_CODE } Style;

typedef struct {
    void *function;
    Style style;
} Callback;

typedef struct {
    Callback read, write, extent;
    void *state;
} Datarep;

static int convert(Callback callback, void *memory, MPI_Datatype datatype, int count, void *file,
                   long position, void *state) {
    int (*in_c)(void *, MPI_Datatype, int, void *, long, void *) = callback.function;
    int (*in_cxx)(void *, Object *, int, void *, long, void *) = callback.function;
    if (callback.style == AS_C)
        return in_c(memory, datatype, count, file, position, state);
    Object object = object_of_Datatype(datatype);
    int code = in_cxx(memory, &object, count, file, position, state);
    return callback.style == AS_CXX ? code : MPI_SUCCESS;
}

static int convert_read(void *memory, MPI_Datatype datatype, int count, void *file, long position,
                        Datarep *datarep) {
    return convert(datarep->read, memory, datatype, count, file, position, datarep->state);
}

static int convert_write(void *memory, MPI_Datatype datatype, int count, void *file, long position,
                         Datarep *datarep) {
    return convert(datarep->write, memory, datatype, count, file, position, datarep->state);
}

static int extent_in_file(MPI_Datatype datatype, long *extent, Datarep *datarep) {
    int (*in_cxx)(Object *, long *, void *) = datarep->extent.function;
    Object object = object_of_Datatype(datatype);
    int code = in_cxx(&object, extent, datarep->state);
    return datarep->extent.style == AS_CXX ? code : MPI_SUCCESS;
}

// A representation lasts as long as the process.
static void register_given(const char *name, Datarep given) {
    Datarep *datarep = operator_new(sizeof *datarep);
    *datarep = given;
    check(OF_WORLD, NULL,
          MPI_Register_datarep(name, given.read.function ? convert_read : NULL,
                               given.write.function ? convert_write : NULL,
                               given.extent.function ? extent_in_file : NULL, datarep));
}
