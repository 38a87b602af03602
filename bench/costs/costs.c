// What a job costs besides its messages.
//
//     costs start-up    does nothing: whoever launches it takes the time
//     costs memory      prints a rank's mean proportional set size in MiB, after some alltoalls
//     costs waiting     prints the percentage of a core that rank 1 uses while it waits
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

// Enough calls for a library to give each pair whatever it keeps for busy peers.
enum { BLOCK_BYTES = 1024, ALLTOALLS = 32, WAIT_SECONDS = 2 };

static double proportional_mebibytes(void) {
    FILE *file = fopen("/proc/self/smaps_rollup", "r");
    char line[256];
    double kibibytes;
    while (file && fgets(line, sizeof line, file))
        if (sscanf(line, "Pss: %lf", &kibibytes) == 1) {
            fclose(file);
            return kibibytes / 1024;
        }
    fputs("costs: /proc/self/smaps_rollup gives no Pss\n", stderr);
    return MPI_Abort(MPI_COMM_WORLD, 1);
}

static double memory(int size) {
    char *send = calloc(size, BLOCK_BYTES), *recv = calloc(size, BLOCK_BYTES);
    for (int i = 0; i < ALLTOALLS; i++)
        MPI_Alltoall(send, BLOCK_BYTES, MPI_BYTE, recv, BLOCK_BYTES, MPI_BYTE, MPI_COMM_WORLD);
    free(send);
    free(recv);
    MPI_Barrier(MPI_COMM_WORLD);
    return proportional_mebibytes() / size;
}

static double waiting(int rank) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        sleep(WAIT_SECONDS);
        MPI_Send(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    }
    if (rank != 1)
        return 0;
    clock_t used = clock();
    double start = MPI_Wtime();
    MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return 100.0 * (clock() - used) / CLOCKS_PER_SEC / (MPI_Wtime() - start);
}

int main(int argc, char **argv) {
    const char *cost = argc == 2 ? argv[1] : "";
    if (strcmp(cost, "start-up") && strcmp(cost, "memory") && strcmp(cost, "waiting")) {
        fputs("usage: costs start-up|memory|waiting\n", stderr);
        return 2;
    }
    int rank, size, length;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (rank == 0) {
        static char version[MPI_MAX_LIBRARY_VERSION_STRING];
        MPI_Get_library_version(version, &length);
        printf("# library: %.*s\n", (int)strcspn(version, ",\n"), version);
    }
    if (strcmp(cost, "start-up") != 0) {
        double share = strcmp(cost, "memory") == 0 ? memory(size) : waiting(rank), whole;
        MPI_Allreduce(&share, &whole, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        if (rank == 0)
            printf("%s %.4f\n", cost, whole);
    }
    return MPI_Finalize();
}
