#include <mpi.h>
#include <stdbool.h>

static int count;

int MPI_Barrier(MPI_Comm comm) {
    count++;
    return PMPI_Barrier(comm);
}

int barriers(void) { return count; }

bool are_ignored(MPI_Fint *status, MPI_Fint *statuses) {
    return status == MPI_F_STATUS_IGNORE && statuses == MPI_F_STATUSES_IGNORE;
}
