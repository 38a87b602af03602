// Collective patterns on MPI_COMM_WORLD, called back to back.
#include "bench.h"

static void one_message(Trial *t) {
    t->length = t->count;
    t->operations = 1;
}

static void barrier_step(const Trial *t) {
    (void)t;
    MPI_Barrier(MPI_COMM_WORLD);
}

const Pattern barrier = {0, one_message, barrier_step, NULL, NULL};

static void allreduce_step(const Trial *t) {
    MPI_Allreduce(t->send, t->recv, t->count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static double allreduce_expected(const Trial *t, size_t i) {
    double sum = 0;
    for (int rank = 0; rank < t->size; rank++)
        sum += sent(t, rank, i);
    return sum;
}

const Pattern allreduce = {0, one_message, allreduce_step, allreduce_expected, NULL};

// Each rank is the root in turn, of a block of its own. One root alone would run ahead of the
// others, and the row would time a stream of broadcasts, not the delivery of one.

static void bcast_prepare(Trial *t) {
    t->length = (size_t)t->count * t->size;
    t->operations = t->size;
}

static void bcast_step(const Trial *t) {
    for (int root = 0; root < t->size; root++) {
        double *blocks = root == t->rank ? t->send : t->recv;
        MPI_Bcast(blocks + (size_t)root * t->count, t->count, MPI_DOUBLE, root, MPI_COMM_WORLD);
    }
}

static double bcast_expected(const Trial *t, size_t i) {
    int root = (int)(i / t->count);
    return root == t->rank ? UNTOUCHED : sent(t, root, i);
}

const Pattern bcast = {0, bcast_prepare, bcast_step, bcast_expected, NULL};

static void alltoall_prepare(Trial *t) {
    t->length = (size_t)t->count * t->size;
    t->operations = 1;
}

static void alltoall_step(const Trial *t) {
    MPI_Alltoall(t->send, t->count, MPI_DOUBLE, t->recv, t->count, MPI_DOUBLE, MPI_COMM_WORLD);
}

static double alltoall_expected(const Trial *t, size_t i) {
    return sent(t, (int)(i / t->count), (size_t)t->rank * t->count + i % t->count);
}

const Pattern alltoall = {0, alltoall_prepare, alltoall_step, alltoall_expected, NULL};
