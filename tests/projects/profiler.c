// Counts the program's reductions. The library's own calls must not come here.
#include <mpi.h>
#include <stdio.h>

static int reductions;

int MPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm comm) {
    reductions++;
    return PMPI_Allreduce(in, out, count, type, op, comm);
}

int MPI_Finalize(void) {
    printf("profiled %d\n", reductions);
    return PMPI_Finalize();
}
