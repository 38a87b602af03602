// The collectives on MPI_COMM_WORLD, called back to back. A row's size is that of one rank's block.
//
// Where there is a root, each rank is the root in turn. One root alone would run ahead of the
// others or behind them, and the row would time a stream of calls, not the delivery of one.
#include "bench.h"

#define WORLD MPI_COMM_WORLD

// The arguments of the calls with varying counts, which here are all alike.
static struct {
    int *counts, *firsts, *offsets;
    MPI_Datatype *types;
} each;

static void each_a_root(Trial *t) {
    t->operations = t->size;
}

static void blocks(Trial *t) {
    t->length = (size_t)t->count * t->size;
    each.types = t->own = allocate(t->size * (sizeof *each.types + 3 * sizeof(int)));
    each.counts = (int *)(each.types + t->size);
    each.firsts = each.counts + t->size;
    each.offsets = each.firsts + t->size;
    for (int rank = 0; rank < t->size; rank++) {
        each.types[rank] = MPI_DOUBLE;
        each.counts[rank] = t->count;
        each.firsts[rank] = rank * t->count;
        each.offsets[rank] = rank * t->bytes;
    }
}

static void rooted_blocks(Trial *t) {
    blocks(t);
    each_a_root(t);
}

static void barrier(const Trial *t) {
    (void)t;
    MPI_Barrier(WORLD);
}

// Moving data.

static void bcast(const Trial *t) {
    for (int root = 0; root < t->size; root++) {
        double *buffer = root == t->rank ? t->send : t->recv;
        MPI_Bcast(buffer + each.firsts[root], t->count, MPI_DOUBLE, root, WORLD);
    }
}

static double broadcast(const Trial *t, size_t i) {
    int root = (int)(i / t->count);
    return root == t->rank ? UNTOUCHED : sent(t, root, i);
}

static void gather(const Trial *t) {
    for (int root = 0; root < t->size; root++)
        MPI_Gather(t->send, t->count, MPI_DOUBLE, t->recv, t->count, MPI_DOUBLE, root, WORLD);
}

static void gatherv(const Trial *t) {
    for (int root = 0; root < t->size; root++)
        MPI_Gatherv(t->send, t->count, MPI_DOUBLE, t->recv, each.counts, each.firsts, MPI_DOUBLE,
                    root, WORLD);
}

static void allgather(const Trial *t) {
    MPI_Allgather(t->send, t->count, MPI_DOUBLE, t->recv, t->count, MPI_DOUBLE, WORLD);
}

static void allgatherv(const Trial *t) {
    MPI_Allgatherv(t->send, t->count, MPI_DOUBLE, t->recv, each.counts, each.firsts, MPI_DOUBLE,
                   WORLD);
}

static double gathered(const Trial *t, size_t i) {
    return sent(t, (int)(i / t->count), i % t->count);
}

static void scatter(const Trial *t) {
    for (int root = 0; root < t->size; root++)
        MPI_Scatter(t->send, t->count, MPI_DOUBLE, t->recv + each.firsts[root], t->count,
                    MPI_DOUBLE, root, WORLD);
}

static void scatterv(const Trial *t) {
    for (int root = 0; root < t->size; root++)
        MPI_Scatterv(t->send, each.counts, each.firsts, MPI_DOUBLE, t->recv + each.firsts[root],
                     t->count, MPI_DOUBLE, root, WORLD);
}

static void alltoall(const Trial *t) {
    MPI_Alltoall(t->send, t->count, MPI_DOUBLE, t->recv, t->count, MPI_DOUBLE, WORLD);
}

static void alltoallv(const Trial *t) {
    MPI_Alltoallv(t->send, each.counts, each.firsts, MPI_DOUBLE, t->recv, each.counts, each.firsts,
                  MPI_DOUBLE, WORLD);
}

static void alltoallw(const Trial *t) {
    MPI_Alltoallw(t->send, each.counts, each.offsets, each.types, t->recv, each.counts,
                  each.offsets, each.types, WORLD);
}

static double transposed(const Trial *t, size_t i) {
    return sent(t, (int)(i / t->count), each.firsts[t->rank] + i % t->count);
}

// Sums.

static void reduce(const Trial *t) {
    for (int root = 0; root < t->size; root++)
        MPI_Reduce(t->send, t->recv, t->count, MPI_DOUBLE, MPI_SUM, root, WORLD);
}

static void allreduce(const Trial *t) {
    MPI_Allreduce(t->send, t->recv, t->count, MPI_DOUBLE, MPI_SUM, WORLD);
}

static double sum(const Trial *t, size_t i) {
    return sum_below(t, t->size, i);
}

static void reduce_scatter(const Trial *t) {
    MPI_Reduce_scatter(t->send, t->recv, each.counts, MPI_DOUBLE, MPI_SUM, WORLD);
}

static void reduce_scatter_block(const Trial *t) {
    MPI_Reduce_scatter_block(t->send, t->recv, t->count, MPI_DOUBLE, MPI_SUM, WORLD);
}

static double own_sum(const Trial *t, size_t i) {
    return i < (size_t)t->count ? sum(t, each.firsts[t->rank] + i) : UNTOUCHED;
}

static void scan(const Trial *t) {
    MPI_Scan(t->send, t->recv, t->count, MPI_DOUBLE, MPI_SUM, WORLD);
}

static double inclusive_sum(const Trial *t, size_t i) {
    return sum_below(t, t->rank + 1, i);
}

static void exscan(const Trial *t) {
    MPI_Exscan(t->send, t->recv, t->count, MPI_DOUBLE, MPI_SUM, WORLD);
}

// The standard leaves the first rank's result undefined.
static double exclusive_sum(const Trial *t, size_t i) {
    return t->rank == 0 ? t->recv[i] : sum_below(t, t->rank, i);
}

const Pattern collectives[] = {
    {"barrier", barrier, .unit = 0},
    {"bcast", bcast, broadcast, rooted_blocks, .unit = 8},
    {"gather", gather, gathered, rooted_blocks, .unit = 8},
    {"gatherv", gatherv, gathered, rooted_blocks, .unit = 8},
    {"allgather", allgather, gathered, blocks, .unit = 8},
    {"allgatherv", allgatherv, gathered, blocks, .unit = 8},
    {"scatter", scatter, transposed, rooted_blocks, .unit = 8},
    {"scatterv", scatterv, transposed, rooted_blocks, .unit = 8},
    {"alltoall", alltoall, transposed, blocks, .unit = 8},
    {"alltoallv", alltoallv, transposed, blocks, .unit = 8},
    {"alltoallw", alltoallw, transposed, blocks, .unit = 8},
    {"reduce", reduce, sum, each_a_root, .unit = 8},
    {"allreduce", allreduce, sum, .unit = 8},
    {"reduce-scatter", reduce_scatter, own_sum, blocks, .unit = 8},
    {"reduce-scatter-block", reduce_scatter_block, own_sum, blocks, .unit = 8},
    {"scan", scan, inclusive_sum, .unit = 8},
    {"exscan", exscan, exclusive_sum, .unit = 8},
    {0},
};
