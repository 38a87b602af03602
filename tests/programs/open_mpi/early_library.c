// A library that names predefined handles, and uses them from its constructor, before MPI_Init.
#include <mpi.h>

int early_number;

__attribute__((constructor)) static void convert_early(void) {
    early_number = MPI_Comm_c2f(MPI_COMM_SELF);
}

MPI_Comm library_world(void) {
    return MPI_COMM_WORLD;
}

// The program has no copy of these handles' objects.
int library_max(MPI_Comm comm, short mine) {
    MPI_Datatype type;
    MPI_Type_match_size(MPI_TYPECLASS_INTEGER, 2, &type);
    MPI_Allreduce(MPI_IN_PLACE, &mine, 1, MPI_SHORT, MPI_MAX, comm);
    return type == MPI_INTEGER2 ? mine : -1;
}
