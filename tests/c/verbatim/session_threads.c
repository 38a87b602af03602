// Threads in a program that never asked MPI_Init for them: the calls that are always safe, and
// sessions that switch the lock on while the main thread is in a call.
#include "../check.h"

#include <pthread.h>
#include <stdatomic.h>

enum { THREADS = 3, ROUNDS = 100 };

static pthread_t threads[THREADS];

static void start_threads(void *(*body)(void *)) {
    for (intptr_t t = 0; t < THREADS; t++)
        CHECK_EQ(pthread_create(&threads[t], NULL, body, (void *)t), 0);
}

static void join_threads(void) {
    for (int t = 0; t < THREADS; t++)
        pthread_join(threads[t], NULL);
}

static void *make_safe_calls(void *unused) {
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Info info;
        int class, code, provided, count;
        MPI_Info_dup(MPI_INFO_ENV, &info);
        MPI_Info_set(info, "key", "value");
        MPI_Info_free(&info);
        MPI_Add_error_class(&class);
        MPI_Add_error_code(class, &code);
        CHECK_CLASS(code, class);
        MPI_Remove_error_code(code);
        MPI_Remove_error_class(class);
        CHECK_EQ(MPI_T_init_thread(MPI_THREAD_MULTIPLE, &provided), MPI_SUCCESS);
        CHECK_EQ(MPI_T_pvar_get_num(&count), MPI_SUCCESS);
        CHECK_EQ(MPI_T_finalize(), MPI_SUCCESS);
    }
    return unused;
}

static atomic_int libraries_done;

// All make a communicator of the same group at once, and only their tags differ.
static void *act_as_library(void *argument) {
    int thread = (int)(intptr_t)argument, sum;
    char tag[20];
    MPI_Info info;
    MPI_Session session;
    MPI_Group world;
    MPI_Comm comm;
    MPI_Info_create(&info);
    MPI_Info_set(info, "thread_level", "MPI_THREAD_MULTIPLE");
    MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Info_free(&info);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
    snprintf(tag, sizeof tag, "library %d", thread);
    sleep_ms((thread + rank) % THREADS);
    MPI_Comm_create_from_group(world, tag, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Allreduce(&thread, &sum, 1, MPI_INT, MPI_SUM, comm);
    CHECK_EQ(sum, thread * size);
    MPI_Comm_free(&comm);
    MPI_Group_free(&world);
    MPI_Session_finalize(&session);
    libraries_done++;
    return NULL;
}

static void sessions_begin_while_the_main_thread_is_busy(void) {
    start_threads(act_as_library);
    for (int round = 0, all_done = 0; !all_done; round++) {
        MPI_Group group;
        MPI_Info info;
        int echo;
        MPI_Comm_group(MPI_COMM_WORLD, &group);
        MPI_Comm_get_info(MPI_COMM_WORLD, &info);
        MPI_Sendrecv(&round, 1, MPI_INT, next, 0, &echo, 1, MPI_INT, previous, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        CHECK_EQ(echo, round);
        MPI_Info_free(&info);
        MPI_Group_free(&group);
        MPI_Allreduce(&(int){libraries_done == THREADS}, &all_done, 1, MPI_INT, MPI_LAND,
                      MPI_COMM_WORLD);
    }
    join_threads();
}

static MPI_Comm held_comm, free_comm;
static atomic_bool is_released;
static _Thread_local bool is_second_thread;

static void add_when_released(void *in, void *inout, int *count, MPI_Datatype *type) {
    (void)count, (void)type;
    while (is_second_thread && !is_released)
        sleep_ms(1);
    *(int *)inout += *(int *)in;
}

static void *reduce_slowly(void *unused) {
    MPI_Op op;
    MPI_Request request;
    int one = 1, sum;
    is_second_thread = true;
    MPI_Op_create(add_when_released, 1, &op);
    MPI_Iallreduce(&one, &sum, 1, MPI_INT, op, held_comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQ(sum, size);
    MPI_Op_free(&op);
    return unused;
}

// Rank 0's barrier is pending when its second thread enters the function, and ends before it leaves.
static void a_callback_holds_up_no_other_collective(void) {
    MPI_Request request;
    MPI_Comm_dup(MPI_COMM_WORLD, &held_comm);
    MPI_Comm_dup(MPI_COMM_WORLD, &free_comm);
    MPI_Barrier(free_comm);
    is_released = rank != 0;
    if (rank == 0)
        MPI_Ibarrier(free_comm, &request);
    pthread_create(&threads[0], NULL, reduce_slowly, NULL);
    sleep_ms(10);
    if (rank != 0)
        MPI_Ibarrier(free_comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    is_released = true;
    pthread_join(threads[0], NULL);
    MPI_Comm_free(&held_comm);
    MPI_Comm_free(&free_comm);
}

static void safe_calls_need_no_mpi(void) {
    start_threads(make_safe_calls);
    make_safe_calls(NULL);
    join_threads();
}

int main(void) {
    // The other ranks still have the lock off when their sessions begin.
    const char *number = getenv("VERBATIM_RANK");
    if (number && atoi(number) == 2)
        RUN_LAST(safe_calls_need_no_mpi);
    start();
    RUN(sessions_begin_while_the_main_thread_is_busy);
    RUN(a_callback_holds_up_no_other_collective);
    MPI_Finalize();
    RUN_LAST(safe_calls_need_no_mpi);
    return 0;
}
