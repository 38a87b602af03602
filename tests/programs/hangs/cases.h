// Each function of these programs is a job of its own, which the argument names. In the comment
// above it, `//$` gives mpiexec's flags, and each `//>` is part of what the job must print.
#ifndef CASES_H
#define CASES_H

#define _GNU_SOURCE
#include "../../c/check.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

enum { LARGE = MIB / sizeof(int) };
static int numbers[LARGE], results[LARGE];

static inline MPI_Comm named_copy(const char *name) {
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_name(comm, name);
    return comm;
}

static inline MPI_Win open_window(void) {
    MPI_Win win;
    int *base;
    MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &base, &win);
    return win;
}

static inline MPI_Comm open_session(MPI_Session *session) {
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, session);
    MPI_Group_from_session_pset(*session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    MPI_Comm_set_name(comm, "all");
    MPI_Comm_rank(comm, &rank);
    return comm;
}

static const char *own_path;

// A case whose name begins with `session_` has no world, and with `thread_` has several threads.
int main(int argc, char **argv) {
    CHECK(argc >= 2);
    own_path = argv[0];
    void (*run)(void) = (void (*)(void))dlsym(RTLD_DEFAULT, argv[1]);
    CHECK(run != NULL);
    bool has_world = strncmp(argv[1], "session_", 8) != 0;
    if (has_world) {
        int provided, is_threaded = strncmp(argv[1], "thread_", 7) == 0;
        MPI_Init_thread(NULL, NULL, is_threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED,
                        &provided);
        MPI_Comm_rank(WORLD, &rank);
        MPI_Comm_size(WORLD, &size);
        next = (rank + 1) % size;
        previous = (rank + size - 1) % size;
    }
    results[0] = numbers[0] = rank;
    run();
    if (has_world)
        MPI_Finalize();
    return 0;
}

#endif
