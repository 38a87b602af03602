/* The C half of languages.f90. */

#include <mpi.h>
#include <stddef.h>
#include <stdint.h>

MPI_Fint world(void) { return MPI_Comm_c2f(MPI_COMM_WORLD); }

int tag_of(MPI_Fint *words) {
    if (words == MPI_F_STATUS_IGNORE) return -1;
    MPI_Status status;
    MPI_Status_f2c(words, &status);
    return status.MPI_TAG;
}

int make_key(void) {
    int key;
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    return key;
}

intptr_t set_pointer(MPI_Fint comm, int key) {
    static int something;
    MPI_Comm_set_attr(MPI_Comm_f2c(comm), key, &something);
    return (intptr_t)&something;
}

static void *attribute(MPI_Comm comm, int key) {
    void *value;
    int found;
    MPI_Comm_get_attr(comm, key, &value, &found);
    if (!found) MPI_Abort(MPI_COMM_WORLD, 1);
    return value;
}

intptr_t read_address(MPI_Fint comm, int key) { return *(MPI_Aint *)attribute(MPI_Comm_f2c(comm), key); }

int read_int(MPI_Fint comm, int key) { return *(int *)attribute(MPI_Comm_f2c(comm), key); }

int tag_limit(void) { return *(int *)attribute(MPI_COMM_WORLD, MPI_TAG_UB); }
