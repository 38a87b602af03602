// What only Open MPI's bindings have. Their methods ignore each C function's result. Unless Open
// MPI was configured otherwise, MPI::ERRORS_THROW_EXCEPTIONS only stores it in MPI::mpi_errno.

int mpi_errno __asm__("_ZN3MPI9mpi_errnoE");

static void failed(Owner owner, const Object *object, int code) {
    (void)owner, (void)object, (void)code;
}

static void store_error(int object, int *code, void *state) {
    (void)object, (void)state;
    mpi_errno = *code;
}

METHOD void initialize_intercepts(void) {
    verbatim_throw_through(store_error, NULL);
}

METHOD void construct_comm(Object *self) {
    *self = (Object)OBJECT(Comm, Comm, MPI_COMM_NULL);
}

METHOD void construct_comm_from(Object *self, const Object *other) {
    *self = (Object)OBJECT(Comm, Comm, other->Comm);
}

#define REGISTER(method, reading, writing)                                                         \
    METHOD void method(const char *name, void *read, void *write, void *extent, void *state) {     \
        Callback in_file = {extent, AS_CXX_WITHOUT_CODE};                                          \
        register_given(name, (Datarep){{read, reading}, {write, writing}, in_file, state});        \
    }

REGISTER(register_c_c, AS_C, AS_C)
REGISTER(register_c_cxx, AS_C, AS_CXX_WITHOUT_CODE)
REGISTER(register_cxx_c, AS_CXX_WITHOUT_CODE, AS_C)
REGISTER(register_cxx_cxx, AS_CXX_WITHOUT_CODE, AS_CXX_WITHOUT_CODE)
