// Ways for a program to end that has closed MPI once. The argument names what rank 1 does next.
#include "../c/check.h"

#include <unistd.h>

static MPI_Session session;

static void meet_in_a_session(void) {
    MPI_Group world;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
    MPI_Group_rank(world, &rank);
    MPI_Comm_create_from_group(world, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Barrier(comm);
    MPI_Comm_free(&comm);
    MPI_Group_free(&world);
}

static void close_session(void) {
    MPI_Session_finalize(&session);
}

int main(int argc, char **argv) {
    const char *how = argv[argc - 1];
    if (strncmp(how, "world", 5) == 0) {
        start();
        MPI_Finalize();
        if (strcmp(how, "world-lingers") == 0) {
            sleep_ms(rank == 1 ? 1000 : 0);
            return 0;
        }
    } else {
        if (strcmp(how, "closes-at-exit") == 0)
            atexit(close_session);
        meet_in_a_session();
        close_session();
    }
    if (strcmp(how, "skips-exit-handlers") == 0)
        _exit(0);
    if (rank == 1 && strcmp(how, "fails-between") == 0)
        exit(7);

    meet_in_a_session();
    if (strcmp(how, "closes-at-exit") != 0 && !(rank == 1 && strstr(how, "leaves-open")))
        close_session();
    return 0;
}
