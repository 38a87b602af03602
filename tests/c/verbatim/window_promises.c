// One-sided calls refuse what is out of place, and need nothing of a target that computes.
#include "../window.h"

#include <stdatomic.h>

#define CHECK_SYNC(call) CHECK_CLASS(call, MPI_ERR_RMA_SYNC)

static int pair[2] = {1, 2};

static int put(const Window *w, int index, int count) {
    return MPI_Put(pair, count, MPI_INT, next, at(w, next, index), count, MPI_INT, w->win);
}

static void check_untouched(const Window *w) {
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_INTS(w->ints, BLANK, BLANK, BLANK, BLANK);
    if (w->flavor != MPI_WIN_FLAVOR_ALLOCATE)
        CHECK_EQ(w->ints[4], BLANK);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void outside_an_epoch(Window *w) {
    MPI_Win win = w->win;
    CHECK_SYNC(put(w, 0, 1));
    CHECK_SYNC(MPI_Win_unlock(next, win));
    CHECK_SYNC(MPI_Win_unlock_all(win));
    CHECK_SYNC(MPI_Win_flush(next, win));
    CHECK_SYNC(MPI_Win_flush_local_all(win));
    CHECK_SYNC(MPI_Win_complete(win));
    CHECK_SYNC(MPI_Win_wait(win));
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    CHECK_SYNC(put(w, 0, 1));

    MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, win);
    if (size > 1)
        CHECK_SYNC(put(w, 0, 1));
    CHECK_SYNC(MPI_Win_lock(MPI_LOCK_SHARED, rank, 0, win));
    CHECK_SYNC(MPI_Win_lock_all(0, win));
    CHECK_SYNC(MPI_Win_fence(0, win));
    CHECK_SYNC(MPI_Win_start(MPI_GROUP_EMPTY, 0, win));
    CHECK_SYNC(MPI_Win_free(&win));
    MPI_Win_unlock(rank, win);

    MPI_Win_start(MPI_GROUP_EMPTY, 0, win);
    CHECK_SYNC(put(w, 0, 1));
    MPI_Win_complete(win);
    CHECK_CLASS(MPI_Win_lock(-1, 0, 0, win), MPI_ERR_LOCKTYPE);
    CHECK_CLASS(MPI_Win_fence(1 << 20, win), MPI_ERR_ASSERT);
    check_untouched(w);
}

// Only the owner of a dynamic window knows its bounds, so there the flush may be the one to fail.
static void check_range(const Window *w, int code) {
    int flushed = MPI_Win_flush(next, w->win);
    bool is_late = w->flavor == MPI_WIN_FLAVOR_DYNAMIC && code == MPI_SUCCESS;
    CHECK_CLASS(is_late ? flushed : code, MPI_ERR_RMA_RANGE);
}

static void ignore(void *in, void *inout, int *count, MPI_Datatype *type) {
    (void)in, (void)inout, (void)count, (void)type;
}

static void outside_the_window(Window *w) {
    MPI_Win win = w->win;
    MPI_Aint first = at(w, next, 0), last = at(w, next, 3);
    MPI_Datatype backwards;
    MPI_Op own;
    float real = 1, result;
    int got[2] = {0, 0}, *many = allocate(MIB, 1);
    MPI_Type_vector(2, 1, -1, MPI_INT, &backwards);
    MPI_Type_commit(&backwards);
    MPI_Op_create(ignore, 1, &own);
    MPI_Win_lock_all(0, win);
    check_range(w, put(w, 3, 2));
    check_range(w, put(w, INT_MAX, 1));
    check_range(w, MPI_Put(pair, 2, MPI_INT, next, first, 1, backwards, win));
    check_range(w, MPI_Put(many, MIB, MPI_BYTE, next, first, MIB, MPI_BYTE, win));
    check_range(w, MPI_Get(got, 2, MPI_INT, next, last, 2, MPI_INT, win));
    check_range(w, MPI_Accumulate(pair, 2, MPI_INT, next, last, 2, MPI_INT, MPI_SUM, win));
    CHECK_INTS(got, 0, 0);
    if (w->flavor != MPI_WIN_FLAVOR_DYNAMIC) {
        CHECK_CLASS(put(w, -1, 1), MPI_ERR_DISP);
        CHECK_CLASS(MPI_Put(pair, 1, MPI_INT, next, INTPTR_MAX / 2 + 1, 1, MPI_INT, win),
                    MPI_ERR_RMA_RANGE);
        CHECK_CLASS(MPI_Win_attach(win, got, sizeof got), MPI_ERR_RMA_FLAVOR);
    } else {
        CHECK_CLASS(MPI_Win_attach(win, w->ints + 3, 8), MPI_ERR_RMA_ATTACH);
        CHECK_CLASS(MPI_Win_detach(win, w->ints + 1), MPI_ERR_BASE);
    }
    CHECK_CLASS(MPI_Put(pair, 1, MPI_INT, size, 0, 1, MPI_INT, win), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Put(pair, 2, MPI_INT, next, first, 1, MPI_INT, win), MPI_ERR_TRUNCATE);
    CHECK_CLASS(MPI_Get(got, 1, MPI_INT, next, first, 2, MPI_INT, win), MPI_ERR_TRUNCATE);
    CHECK_CLASS(MPI_Accumulate(pair, 1, MPI_INT, next, first, 1, MPI_INT, own, win), MPI_ERR_OP);
    CHECK_CLASS(MPI_Accumulate(&real, 1, MPI_FLOAT, next, first, 1, MPI_INT, MPI_SUM, win),
                MPI_ERR_TYPE);
    CHECK_CLASS(MPI_Fetch_and_op(&real, &result, MPI_FLOAT, next, first, MPI_BOR, win), MPI_ERR_OP);
    CHECK_CLASS(MPI_Compare_and_swap(&real, &real, &result, MPI_FLOAT, next, first, win),
                MPI_ERR_TYPE);
    CHECK_EQ(MPI_Win_unlock_all(win), MPI_SUCCESS);
    MPI_Type_free(&backwards);
    MPI_Op_free(&own);
    free(many);
    check_untouched(w);
}

// Rank 0 calls nothing until every other rank has locked, changed and unlocked its memory.
static void a_target_that_computes(Window *w) {
    int one = 1, before;
    if (rank == 0) {
        while (atomic_load((atomic_int *)w->ints) != BLANK + 2 * (size - 1))
            sleep_ms(1);
        return;
    }
    for (int round = 0; round < 2; round++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, w->win);
        MPI_Fetch_and_op(&one, &before, MPI_INT, 0, at(w, 0, 0), MPI_SUM, w->win);
        MPI_Win_unlock(0, w->win);
    }
}

static void each_request_has_its_own_error(Window *w) {
    int got[2];
    MPI_Request good, bad;
    MPI_Win_lock(MPI_LOCK_SHARED, next, 0, w->win);
    int code = MPI_Rget(got, 1, MPI_INT, next, at(w, next, 4), 1, MPI_INT, w->win, &bad);
    MPI_Rget(got + 1, 1, MPI_INT, next, at(w, next, 3), 1, MPI_INT, w->win, &good);
    CHECK_EQ(MPI_Wait(&good, MPI_STATUS_IGNORE), MPI_SUCCESS);
    CHECK_CLASS(code ? code : MPI_Wait(&bad, MPI_STATUS_IGNORE), MPI_ERR_RMA_RANGE);
    CHECK_EQ(MPI_Win_unlock(next, w->win), MPI_SUCCESS);
    MPI_Win_lock(MPI_LOCK_SHARED, MPI_PROC_NULL, 0, w->win);
    CHECK_EQ(MPI_Win_flush_all(w->win), MPI_SUCCESS);
    MPI_Win_unlock(MPI_PROC_NULL, w->win);
}

// Ranks 0 and 1 hold their own parts and want each other's, while the rest queue for both.
static void shared_locks_pass_those_that_wait_for_them(Window *w) {
    int got;
    if (rank < 2)
        MPI_Win_lock_all(0, w->win);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank < 2) {
        sleep_ms(5);
        int other = (1 - rank) % size;
        MPI_Get(&got, 1, MPI_INT, other, at(w, other, 3), 1, MPI_INT, w->win);
        MPI_Win_unlock_all(w->win);
        CHECK_EQ(got, BLANK);
    } else {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank % 2, 0, w->win);
        MPI_Win_unlock(rank % 2, w->win);
    }
}

// The owner takes its lock the moment that a reader lets go.
enum { LONG_GET = 256 * KIB };

static void a_get_ends_before_its_lock(Window *w) {
    int *got = allocate(LONG_GET, sizeof(int));
    for (int round = 0; rank < 2 && round < 4; round++) {
        MPI_Win_lock(rank ? MPI_LOCK_SHARED : MPI_LOCK_EXCLUSIVE, 0, 0, w->win);
        if (rank)
            MPI_Get(got, LONG_GET, MPI_INT, 0, at(w, 0, 0), LONG_GET, MPI_INT, w->win);
        else
            w->ints[0] = w->ints[LONG_GET - 1] = round;
        MPI_Win_unlock(0, w->win);
        CHECK_EQ(got[0], got[LONG_GET - 1]);
        sleep_ms(!rank);
    }
    free(got);
}

static void every_promise(Window *w) {
    MPI_Win_set_errhandler(w->win, MPI_ERRORS_RETURN);
    outside_an_epoch(w);
    outside_the_window(w);
    each_request_has_its_own_error(w);
    shared_locks_pass_those_that_wait_for_them(w);
    MPI_Barrier(MPI_COMM_WORLD);
    a_target_that_computes(w);
}

// One rank's mistake fails the call on all.
static void failed_constructors(void) {
    MPI_Win win;
    MPI_Info info;
    char *base;
    bool errs = rank == size - 1;
    CHECK_CLASS(MPI_Win_create(pair, errs ? -1 : 4, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win),
                MPI_ERR_SIZE);
    CHECK_CLASS(MPI_Win_create(NULL, 4, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Win_create(pair, 4, 0, MPI_INFO_NULL, MPI_COMM_WORLD, &win), MPI_ERR_DISP);
    CHECK_CLASS(
        MPI_Win_allocate(errs ? INTPTR_MAX / 2 : 4, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win),
        MPI_ERR_NO_MEM);
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "1048576");
    MPI_Win_allocate(3, 1, info, MPI_COMM_WORLD, &base, &win);
    CHECK_EQ((uintptr_t)base % MIB, 0);
    MPI_Info_free(&info);
    MPI_Win_free(&win);
}

// MPI_PROC_NULL means the lowest rank with memory, also where that cannot be loaded from.
static void the_null_rank_has_one_meaning(void) {
    MPI_Win win;
    MPI_Aint of_first, of_null;
    int unit;
    void *first, *null;
    MPI_Win_create(pair, sizeof pair, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_shared_query(win, 0, &of_first, &unit, &first);
    MPI_Win_shared_query(win, MPI_PROC_NULL, &of_null, &unit, &null);
    CHECK_EQ(of_null, of_first);
    MPI_Win_free(&win);
}

// The flag is set only after a send that needs the polling rank's receive to advance.
static void a_message_advances_while_requests_poll_a_window(void) {
    int *flag, seen = 0, one = 1;
    MPI_Win win;
    MPI_Request message, poll;
    MPI_Win_allocate(sizeof *flag, sizeof *flag, MPI_INFO_NULL, MPI_COMM_WORLD, &flag, &win);
    *flag = size == 1;
    MPI_Win_lock_all(0, win);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        MPI_Irecv(NULL, 0, MPI_INT, size > 1 ? 1 : MPI_PROC_NULL, 0, MPI_COMM_WORLD, &message);
        while (!seen) {
            MPI_Rget_accumulate(NULL, 0, MPI_INT, &seen, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_NO_OP,
                                win, &poll);
            MPI_Wait(&poll, MPI_STATUS_IGNORE);
        }
        MPI_Wait(&message, MPI_STATUS_IGNORE);
    } else if (rank == 1) {
        sleep_ms(5);
        MPI_Ssend(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
        MPI_Accumulate(&one, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_REPLACE, win);
    }
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
}

int main(void) {
    start();
    return_errors();
    RUN_ON_WINDOWS(every_promise, 4);
    RUN_ON_WINDOWS(a_get_ends_before_its_lock, LONG_GET);
    RUN(failed_constructors);
    RUN(the_null_rank_has_one_meaning);
    RUN(a_message_advances_while_requests_poll_a_window);
    // A window that is never freed does not hold up the end.
    MPI_Win forgotten;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &forgotten);
    MPI_Finalize();
}
