// Rank 0 says how many ranks took part, and on which MPI.
#include <mpi.h>
#include <stdio.h>
#include <string.h>

int main(void) {
    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    int one = 1, ranks, rank, length;
    MPI_Init(NULL, NULL);
    MPI_Get_library_version(library, &length);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Allreduce(&one, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%d on %.*s\n", ranks, (int)strcspn(library, " "), library);
    return MPI_Finalize();
}
