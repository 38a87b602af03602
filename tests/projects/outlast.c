// Says that it has started, waits for a file called `go`, and then spawns a copy of itself.
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv) {
    MPI_Comm other;
    MPI_Init(&argc, &argv);
    MPI_Comm_get_parent(&other);
    if (other == MPI_COMM_NULL) {
        fclose(fopen("started", "w"));
        while (access("go", F_OK) != 0)
            usleep(10000);
        MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other,
                       MPI_ERRCODES_IGNORE);
    } else {
        puts("spawned");
    }
    MPI_Comm_disconnect(&other);
    return MPI_Finalize();
}
