// One-sided patterns. Rank 2k reaches into rank 2k+1 and flushes, while that waits in the
// collective that ends the batch. The window is from MPI_Win_allocate, unless it is "created".
#include <string.h>

#include "bench.h"

static MPI_Win win = MPI_WIN_NULL;
static double *exposed;

static void own_memory(Trial *t) {
    t->own = allocate(t->bytes);
}

static void settle(void) {
    MPI_Win_sync(win);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_sync(win);
}

static void expose(const Trial *t, const void *contents) {
    if (win == MPI_WIN_NULL) {
        exposed = t->own;
        if (exposed)
            MPI_Win_create(exposed, t->bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
        else
            MPI_Win_allocate(t->bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &exposed, &win);
        MPI_Win_lock_all(0, win);
    }
    memcpy(exposed, contents, t->bytes);
    settle();
}

static void close_window(const Trial *t) {
    (void)t;
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
}

// Writing.

static void put(const Trial *t) {
    if (leads(t)) {
        MPI_Put(t->send, t->count, MPI_DOUBLE, partner(t), 0, t->count, MPI_DOUBLE, win);
        MPI_Win_flush(partner(t), win);
    }
}

// Unlike a sum, the maximum is the same after any number of steps.
static void accumulate(const Trial *t) {
    if (leads(t)) {
        MPI_Accumulate(t->send, t->count, MPI_DOUBLE, partner(t), 0, t->count, MPI_DOUBLE, MPI_MAX,
                       win);
        MPI_Win_flush(partner(t), win);
    }
}

static void expose_recv(const Trial *t) {
    expose(t, t->recv);
}

static void collect_written(const Trial *t) {
    settle();
    memcpy(t->recv, exposed, t->bytes);
    close_window(t);
}

static double written(const Trial *t, size_t i) {
    return leads(t) ? UNTOUCHED : from_partner(t, i);
}

// Reading.

static void get(const Trial *t) {
    if (leads(t)) {
        MPI_Get(t->recv, t->count, MPI_DOUBLE, partner(t), 0, t->count, MPI_DOUBLE, win);
        MPI_Win_flush(partner(t), win);
    }
}

static void expose_send(const Trial *t) {
    expose(t, t->send);
}

static double got(const Trial *t, size_t i) {
    return leads(t) ? from_partner(t, i) : UNTOUCHED;
}

// Adding to a 64-bit counter. Both ranks end with the number of additions that were lost.

static long long added, fetched;

static void fetch_and_op(const Trial *t) {
    static const long long one = 1;
    added++;
    if (leads(t)) {
        MPI_Fetch_and_op(&one, &fetched, MPI_LONG_LONG, partner(t), 0, MPI_SUM, win);
        MPI_Win_flush(partner(t), win);
    }
}

static void compare_and_swap(const Trial *t) {
    long long before = added++;
    if (leads(t)) {
        MPI_Compare_and_swap(&added, &before, &fetched, MPI_LONG_LONG, partner(t), 0, win);
        MPI_Win_flush(partner(t), win);
    }
}

static void one_counter(Trial *t) {
    t->bytes = sizeof added;
    t->length = 1;
}

static void reset_counter(const Trial *t) {
    added = 0;
    expose(t, &added);
}

static void collect_losses(const Trial *t) {
    long long counter;
    settle();
    memcpy(&counter, exposed, sizeof counter);
    t->recv[0] = added - (leads(t) ? fetched + 1 : counter);
    close_window(t);
}

static double none(const Trial *t, size_t i) {
    (void)t, (void)i;
    return 0;
}

static const Store target = {expose_recv, collect_written}, source = {expose_send, close_window};
static const Store counter = {reset_counter, collect_losses};

const Pattern windows[] = {
    {"put", put, written, NULL, 8, true, .store = &target},
    {"put-created", put, written, own_memory, 8, true, .store = &target},
    {"get", get, got, NULL, 8, true, .store = &source},
    {"get-created", get, got, own_memory, 8, true, .store = &source},
    {"accumulate", accumulate, written, NULL, 8, true, .store = &target},
    {"fetch-and-op", fetch_and_op, none, one_counter, 0, true, .store = &counter},
    {"compare-and-swap", compare_and_swap, none, one_counter, 0, true, .store = &counter},
    {0},
};
