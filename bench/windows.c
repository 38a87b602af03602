// One-sided patterns, each call followed by a flush, on a window from MPI_Win_allocate. Rank 2k
// reaches into rank 2k+1, which waits in the collective that ends the batch.
#include <string.h>

#include "bench.h"

static MPI_Win win = MPI_WIN_NULL;
static double *exposed;

static int leads(const Trial *t) {
    return t->rank % 2 == 0;
}

static void prepare(Trial *t) {
    t->length = t->count;
    t->operations = 1;
}

static void settle(void) {
    MPI_Win_sync(win);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_sync(win);
}

static void expose(const Trial *t, const void *contents) {
    size_t bytes = t->length * sizeof *exposed;
    if (win == MPI_WIN_NULL) {
        MPI_Win_allocate(bytes, sizeof *exposed, MPI_INFO_NULL, MPI_COMM_WORLD, &exposed, &win);
        MPI_Win_lock_all(0, win);
    }
    memcpy(exposed, contents, bytes);
    settle();
}

static void close_window(const Trial *t) {
    (void)t;
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
}

// Put.

static void expose_recv(const Trial *t) {
    expose(t, t->recv);
}

static void put_step(const Trial *t) {
    if (leads(t)) {
        MPI_Put(t->send, t->count, MPI_DOUBLE, t->rank + 1, 0, t->count, MPI_DOUBLE, win);
        MPI_Win_flush(t->rank + 1, win);
    }
}

static void collect_put(const Trial *t) {
    settle();
    memcpy(t->recv, exposed, t->length * sizeof *exposed);
    close_window(t);
}

static double put_expected(const Trial *t, size_t i) {
    return leads(t) ? UNTOUCHED : sent(t, t->rank - 1, i);
}

const Pattern put = {1, prepare, put_step, put_expected, &(Store){expose_recv, collect_put}};

// Get.

static void expose_send(const Trial *t) {
    expose(t, t->send);
}

static void get_step(const Trial *t) {
    if (leads(t)) {
        MPI_Get(t->recv, t->count, MPI_DOUBLE, t->rank + 1, 0, t->count, MPI_DOUBLE, win);
        MPI_Win_flush(t->rank + 1, win);
    }
}

static double get_expected(const Trial *t, size_t i) {
    return leads(t) ? sent(t, t->rank + 1, i) : UNTOUCHED;
}

const Pattern get = {1, prepare, get_step, get_expected, &(Store){expose_send, close_window}};

// Fetch and add, on a 64-bit counter. Both ranks end with the number of additions that were lost.

static long long added, fetched;

static void reset_counter(const Trial *t) {
    added = 0;
    expose(t, &added);
}

static void add_step(const Trial *t) {
    static const long long one = 1;
    added++;
    if (leads(t)) {
        MPI_Fetch_and_op(&one, &fetched, MPI_LONG_LONG, t->rank + 1, 0, MPI_SUM, win);
        MPI_Win_flush(t->rank + 1, win);
    }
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

const Pattern fetch_and_op = {1, prepare, add_step, none, &(Store){reset_counter, collect_losses}};
