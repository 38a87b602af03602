// A nonblocking call, a fixed amount of computing with no call to MPI, and the wait. One operation
// is all three, so whatever a library does meanwhile shortens it.
#include "bench.h"

// A chain of multiplications that touches no memory, and takes about as long as copying a message.
static void compute(const Trial *t) {
    enum { BYTES_PER_LINK = 32 };
    static volatile double kept = 1;
    double value = kept;
    for (int i = 0; i < t->bytes / BYTES_PER_LINK; i++)
        value = value * 0.5 + 1;
    kept = value;
}

static void exchange(const Trial *t) {
    MPI_Request requests[2];
    MPI_Irecv(t->recv, t->count, MPI_DOUBLE, partner(t), 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(t->send, t->count, MPI_DOUBLE, partner(t), 0, MPI_COMM_WORLD, &requests[1]);
    compute(t);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void allreduce(const Trial *t) {
    MPI_Request request;
    MPI_Iallreduce(t->send, t->recv, t->count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
    compute(t);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static double sum(const Trial *t, size_t i) {
    return sum_below(t, t->size, i);
}

const Pattern overlaps[] = {
    {"overlap-exchange", exchange, from_partner, NULL, 8, .pairwise = true},
    {"overlap-allreduce", allreduce, sum, .unit = 8},
    {0},
};
