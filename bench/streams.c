// Many messages in flight between two ranks. One operation is one message, or one each way.
#include "bench.h"

enum {
    MANY = 64,      // messages in flight, if they are short
    FEW = 4,        // the same, if they are long
    DEPTH = 4096,   // receives posted before the first message is matched
    SCATTER = 2531, // coprime to DEPTH and near its golden section, so multiples spread evenly
    SIGNAL_TAG = DEPTH
};

static MPI_Request requests[DEPTH];

static void in_flight(Trial *t, int messages) {
    t->length = (size_t)t->count * messages;
    t->operations = messages;
}

static void many(Trial *t) {
    in_flight(t, MANY);
}

static void few(Trial *t) {
    in_flight(t, FEW);
}

static void deep(Trial *t) {
    in_flight(t, DEPTH);
}

static void start_sends(const Trial *t, MPI_Request *started) {
    const int n = t->count, other = partner(t);
    for (size_t i = 0; i < (size_t)t->operations; i++)
        MPI_Isend(t->send + i * n, n, MPI_DOUBLE, other, 0, MPI_COMM_WORLD, &started[i]);
}

static void start_receives(const Trial *t, int source, int tag) {
    const int n = t->count;
    for (size_t i = 0; i < (size_t)t->operations; i++)
        MPI_Irecv(t->recv + i * n, n, MPI_DOUBLE, source, tag, MPI_COMM_WORLD, &requests[i]);
}

static void finish(int count) {
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

// Empty messages keep the two in step.

static void signal_partner(const Trial *t) {
    MPI_Send(NULL, 0, MPI_BYTE, partner(t), SIGNAL_TAG, MPI_COMM_WORLD);
}

static void await_partner(const Trial *t) {
    MPI_Recv(NULL, 0, MPI_BYTE, partner(t), SIGNAL_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void one_way_from(const Trial *t, int source, int tag) {
    if (leads(t)) {
        start_sends(t, requests);
        finish(t->operations);
        await_partner(t);
    } else {
        start_receives(t, source, tag);
        finish(t->operations);
        signal_partner(t);
    }
}

static void one_way(const Trial *t) {
    one_way_from(t, partner(t), 0);
}

static void wildcard(const Trial *t) {
    one_way_from(t, MPI_ANY_SOURCE, MPI_ANY_TAG);
}

// Every message has been sent before its receive is posted.
static void unexpected(const Trial *t) {
    if (leads(t)) {
        start_sends(t, requests);
        signal_partner(t);
        finish(t->operations);
        await_partner(t);
    } else {
        await_partner(t);
        one_way(t);
    }
}

static void two_way(const Trial *t) {
    start_receives(t, partner(t), 0);
    start_sends(t, requests + t->operations);
    finish(2 * t->operations);
}

// Each receive has a tag of its own. All are posted first, and the messages come scattered.
static void matching(const Trial *t) {
    const int n = t->count, other = partner(t);
    if (leads(t)) {
        await_partner(t);
        for (int i = 0; i < DEPTH; i++) {
            int tag = i * SCATTER % DEPTH;
            MPI_Send(t->send + (size_t)tag * n, n, MPI_DOUBLE, other, tag, MPI_COMM_WORLD);
        }
    } else {
        for (int tag = 0; tag < DEPTH; tag++)
            MPI_Irecv(t->recv + (size_t)tag * n, n, MPI_DOUBLE, other, tag, MPI_COMM_WORLD,
                      &requests[tag]);
        signal_partner(t);
        finish(DEPTH);
    }
}

static double from_leader(const Trial *t, size_t i) {
    return leads(t) ? UNTOUCHED : from_partner(t, i);
}

const Pattern streams[] = {
    {"rate", one_way, from_leader, many, 8, .pairwise = true},
    {"bandwidth", one_way, from_leader, few, 8, .pairwise = true},
    {"two-way-rate", two_way, from_partner, many, 8, .pairwise = true},
    {"two-way-bandwidth", two_way, from_partner, few, 8, .pairwise = true},
    {"wildcard", wildcard, from_leader, many, 8, .pairwise = true},
    {"unexpected", unexpected, from_leader, many, 8, .pairwise = true},
    {"matching", matching, from_leader, deep, 8, .pairwise = true},
    {0},
};
