// Correct programs in which the ranks wait for longer than it takes to report a deadlock.
#include "cases.h"

#include <signal.h>
#include <sys/wait.h>

static void dawdle(void) {
    const char *seconds = getenv("SECONDS_TO_WAIT");
    sleep(seconds ? (unsigned)atoi(seconds) : 3);
}

static void pass_on(MPI_Comm comm) {
    int members;
    MPI_Comm_size(comm, &members);
    if (rank > 0)
        MPI_Recv(results, LARGE, MPI_INT, rank - 1, 0, comm, IGNORE);
    if (rank + 1 < members)
        MPI_Send(numbers, LARGE, MPI_INT, rank + 1, 0, comm);
}

//$ -n 3
void the_last_is_slow(void) {
    if (rank == size - 1)
        dawdle();
    MPI_Barrier(WORLD);
}

// All the others are in MPI_Finalize meanwhile.
//$ -n 3 -x VERBATIM_SHM=off -x VERBATIM_NETWORK=tcp
void the_last_finalises_late(void) {
    if (rank == size - 1)
        dawdle();
}

// Every rank has stalled at some time, but never all at once.
//$ -n 3
void slow_in_turn(void) {
    for (int turn = 1; turn < size; turn++) {
        if (rank == turn)
            sleep_ms(1600);
        MPI_Barrier(WORLD);
    }
}

// Stops this process in half a second, and lets it go on much later.
static pid_t have_stopped(void) {
    pid_t parent = getpid(), child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        sleep_ms(500);
        kill(parent, SIGSTOP);
        dawdle();
        kill(parent, SIGCONT);
        _exit(0);
    }
    return child;
}

// The last rank is stopped within MPI_Recv, and then all wait with its message on the way.
//$ -n 3
void stopped_with_a_message(void) {
    int last = size - 1;
    MPI_Barrier(WORLD);
    if (rank == last) {
        pid_t child = have_stopped();
        MPI_Recv(results, 1, MPI_INT, 0, 0, WORLD, IGNORE);
        waitpid(child, NULL, 0);
    } else if (rank == 0) {
        sleep_ms(700);
        MPI_Send(numbers, 1, MPI_INT, last, 0, WORLD);
    }
    MPI_Barrier(WORLD);
}

static void poll_until(double end, MPI_Request *request) {
    for (int is_done = 0; !is_done && MPI_Wtime() < end; sleep_ms(1))
        MPI_Test(request, &is_done, IGNORE);
}

//$ -n 2
void a_test_loop_gives_up(void) {
    if (rank == 1) {
        MPI_Request request;
        MPI_Irecv(results, 1, MPI_INT, 0, 1, WORLD, &request);
        poll_until(MPI_Wtime() + 3, &request);
        MPI_Cancel(&request);
        MPI_Wait(&request, IGNORE);
    }
    MPI_Barrier(WORLD);
}

static void slow_sum(void *in, void *inout, int *count, MPI_Datatype *type) {
    (void)count, (void)type;
    dawdle();
    *(int *)inout += *(int *)in;
}

//$ -n 2
void a_slow_operation(void) {
    MPI_Op op;
    MPI_Op_create(slow_sum, 1, &op);
    MPI_Reduce(numbers, results, 1, MPI_INT, op, 1, WORLD);
    MPI_Op_free(&op);
}

//$ -n 3 -x VERBATIM_SHM=off -x VERBATIM_NETWORK=tcp
void a_lock_is_held_long(void) {
    MPI_Win win = open_window();
    if (rank == 1)
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
    MPI_Barrier(WORLD);
    if (rank == 1)
        dawdle();
    else
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
    MPI_Win_unlock(0, win);
    MPI_Win_free(&win);
}

static int query(void *state, MPI_Status *status) { return (void)state, (void)status, MPI_SUCCESS; }
static int release(void *state) { return (void)state, MPI_SUCCESS; }
static int cancel(void *state, int is_done) { return (void)state, (void)is_done, MPI_SUCCESS; }

static void *complete_later(void *request) {
    sleep(4);
    MPI_Grequest_complete(*(MPI_Request *)request);
    return NULL;
}

//$ -n 2
void thread_completes_a_request(void) {
    MPI_Request request, copy;
    pthread_t worker;
    MPI_Grequest_start(query, release, cancel, NULL, &request);
    copy = request;
    pthread_create(&worker, NULL, complete_later, &copy);
    MPI_Wait(&request, IGNORE);
    pthread_join(worker, NULL);
}

static void beside_a_receive(void *(*work)(void *), MPI_Comm comm) {
    pthread_t worker;
    pthread_create(&worker, NULL, work, &comm);
    MPI_Recv(results, 1, MPI_INT, previous, 0, WORLD, IGNORE);
    pthread_join(worker, NULL);
}

static void *meet_often_and_send(void *comm) {
    for (int round = 0; round < 20; round++) {
        sleep_ms(200);
        MPI_Barrier(*(MPI_Comm *)comm);
    }
    MPI_Send(numbers, 1, MPI_INT, next, 0, WORLD);
    return NULL;
}

//$ -n 2
void thread_keeps_communicating(void) {
    MPI_Comm aside = named_copy("aside");
    beside_a_receive(meet_often_and_send, aside);
    MPI_Comm_free(&aside);
}

static void *sleep_and_send(void *comm) {
    sleep(5);
    MPI_Send(numbers, 1, MPI_INT, next, 0, *(MPI_Comm *)comm);
    return NULL;
}

// Nothing can tell this from a deadlock, so it gets a warning.
//$ -n 2
//> warning: possible deadlock: every rank waits in MPI
//> the job goes on, since another thread of ranks 0-1 may yet call MPI
void thread_sends_late(void) { beside_a_receive(sleep_and_send, WORLD); }

//$ -n 2
//> the job goes on, since another thread of ranks 0-1 may yet call MPI
void thread_is_named_like_the_library(void) {
    pthread_setname_np(pthread_self(), "verbatim-demo");
    thread_sends_late();
}

//$ -n 2
void nobody_calls_at_a_port(void) {
    char port[MPI_MAX_PORT_NAME];
    MPI_Info info;
    MPI_Comm joined;
    if (rank == 0)
        MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Bcast(port, sizeof port, MPI_CHAR, 0, WORLD);
    if (rank == 1) {
        MPI_Info_create(&info);
        MPI_Info_set(info, "timeout", "3");
        MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
        CHECK_CLASS(MPI_Comm_connect(port, info, 0, MPI_COMM_SELF, &joined), MPI_ERR_PORT);
        MPI_Info_free(&info);
    }
    MPI_Barrier(WORLD);
    if (rank == 0)
        MPI_Close_port(port);
}

//$ -n 2
void a_spawned_job_is_slow(void) {
    MPI_Comm family;
    MPI_Comm_get_parent(&family);
    if (family == MPI_COMM_NULL) {
        char *arguments[] = {"a_spawned_job_is_slow", NULL};
        MPI_Comm_spawn(own_path, arguments, 1, MPI_INFO_NULL, 0, WORLD, &family,
                       MPI_ERRCODES_IGNORE);
    } else {
        dawdle();
    }
    MPI_Barrier(family);
    MPI_Comm_disconnect(&family);
}

// Rank 0 has long exited, and rank 2 has no session open for a while.
//$ -n 3
void session_comes_late(void) {
    MPI_Session session;
    MPI_Group world, pair;
    MPI_Comm comm = open_session(&session);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
    if (rank == 0)
        return;
    if (rank == 2)
        dawdle();
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
    MPI_Group_excl(world, 1, (int[]){0}, &pair);
    MPI_Comm_create_from_group(pair, "pair", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Comm_rank(comm, &rank);
    pass_on(comm);
    MPI_Comm_free(&comm);
    MPI_Group_free(&pair);
    MPI_Group_free(&world);
    MPI_Session_finalize(&session);
}
