// Threads that keep to MPI_THREAD_SERIALIZED, each in a part of the library that is its own.
// Rank 1 has a tool beside a session. The others have two sessions.
#include "../check.h"

#include <pthread.h>
#include <stdatomic.h>

enum { ROUNDS = 20000 };

typedef struct {
    MPI_Session session;
    MPI_Comm comm;
    atomic_bool is_done;
} Library;

static void open_library(Library *library) {
    MPI_Group self;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &library->session);
    MPI_Group_from_session_pset(library->session, "mpi://SELF", &self);
    MPI_Comm_create_from_group(self, "own", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &library->comm);
    MPI_Group_free(&self);
}

static void close_library(Library *library) {
    MPI_Comm_free(&library->comm);
    MPI_Session_finalize(&library->session);
}

static void *work(void *argument) {
    Library *library = argument;
    for (int sent = 0, received; sent < ROUNDS; sent++) {
        MPI_Sendrecv(&sent, 1, MPI_INT, 0, 0, &received, 1, MPI_INT, 0, 0, library->comm,
                     MPI_STATUS_IGNORE);
        CHECK_EQ(received, sent);
    }
    library->is_done = true;
    return NULL;
}

static void watch(const Library *library) {
    int index, count;
    unsigned long long length;
    MPI_T_pvar_session session;
    MPI_T_pvar_handle handle;
    MPI_T_pvar_get_index("posted_queue_length", MPI_T_PVAR_CLASS_LEVEL, &index);
    MPI_T_pvar_session_create(&session);
    MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count);
    while (!library->is_done)
        CHECK(MPI_T_pvar_read(session, handle, &length) == MPI_SUCCESS && length <= 1);
}

static void meet_the_others(const Library *library) {
    MPI_Group world;
    MPI_Comm comm;
    int one = 1, sum, ranks;
    MPI_Group_from_session_pset(library->session, "mpi://WORLD", &world);
    MPI_Comm_create_from_group(world, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, comm);
    MPI_Group_size(world, &ranks);
    CHECK_EQ(sum, ranks);
    MPI_Comm_free(&comm);
    MPI_Group_free(&world);
}

int main(void) {
    static Library first, second;
    const char *number = getenv("VERBATIM_RANK");
    bool has_tool = number && atoi(number) == 1;
    int provided;
    pthread_t thread;
    if (has_tool)
        MPI_T_init_thread(MPI_THREAD_MULTIPLE, &provided);
    else
        open_library(&second);
    open_library(&first);
    CHECK_EQ(pthread_create(&thread, NULL, work, &first), 0);
    if (has_tool)
        watch(&first);
    else
        work(&second);
    pthread_join(thread, NULL);
    meet_the_others(&first);
    if (has_tool)
        MPI_T_finalize();
    else
        close_library(&second);
    close_library(&first);
}
