// The error handler's exception has to unwind through the library.
#include <iostream>
#include <mpi.h>
#include <stdexcept>

static void raise_error(MPI_Comm *, int *, ...) { throw std::runtime_error("MPI"); }

static bool is_caught() {
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(raise_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    MPI_Errhandler_free(&handler);
    try {
        MPI_Send(nullptr, 0, MPI_INT, 1, 0, MPI_COMM_SELF);
    } catch (const std::runtime_error &) {
        return true;
    }
    return false;
}

int main() {
    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    int rank, sum, length;
    MPI_Init(nullptr, nullptr);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Get_library_version(library, &length);
    if (is_caught() && rank == 0)
        std::cout << sum << " from " << library << '\n';
    return MPI_Finalize();
}
