// Point-to-point patterns. Rank 2k leads and rank 2k+1 follows.
#include "bench.h"

enum {
    STRIDE = 4,     // doubles from one element of the vector to the next
    WINDOW = 64,    // messages in flight in a stream
    FEW = 4,        // the same, for long messages
    DEPTH = 4096,   // receives posted before the first message is matched
    SCATTER = 2531, // coprime to DEPTH and near its golden section, so multiples spread evenly
    SIGNAL_TAG = DEPTH
};

static int partner(const Trial *t) {
    return t->rank ^ 1;
}
static int leads(const Trial *t) {
    return t->rank % 2 == 0;
}

// Latency: half of a round trip.

static void round_trip(const Trial *t, int count, MPI_Datatype type) {
    if (leads(t)) {
        MPI_Send(t->send, count, type, partner(t), 0, MPI_COMM_WORLD);
        MPI_Recv(t->recv, count, type, partner(t), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else {
        MPI_Recv(t->recv, count, type, partner(t), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Send(t->send, count, type, partner(t), 0, MPI_COMM_WORLD);
    }
}

static void ping_pong_prepare(Trial *t) {
    t->length = t->count;
    t->operations = 2;
}

static void ping_pong_step(const Trial *t) {
    round_trip(t, t->count, MPI_DOUBLE);
}
static double ping_pong_expected(const Trial *t, size_t i) {
    return sent(t, partner(t), i);
}

const Pattern ping_pong = {1, ping_pong_prepare, ping_pong_step, ping_pong_expected, NULL};

// The same, of data that the sender has just written, so that no other core has it in its cache.

static void fresh_step(const Trial *t) {
    enum { PER_CACHE_LINE = 8 };
    volatile double *data = t->send;
    for (int turn = 0; turn < 2; turn++) {
        if (turn == leads(t)) {
            MPI_Recv(t->recv, t->count, MPI_DOUBLE, partner(t), 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
            continue;
        }
        for (int i = 0; i < t->count; i += PER_CACHE_LINE)
            data[i] = data[i];
        MPI_Send(t->send, t->count, MPI_DOUBLE, partner(t), 0, MPI_COMM_WORLD);
    }
}

const Pattern fresh_ping_pong = {1, ping_pong_prepare, fresh_step, ping_pong_expected, NULL};

// The same, of single doubles with gaps between them on both sides.

static void strided_prepare(Trial *t) {
    t->length = (size_t)t->count * STRIDE;
    t->operations = 2;
    MPI_Type_vector(t->count, 1, STRIDE, MPI_DOUBLE, &t->type);
    MPI_Type_commit(&t->type);
}

static void strided_step(const Trial *t) {
    round_trip(t, 1, t->type);
}

static double strided_expected(const Trial *t, size_t i) {
    return i % STRIDE == 0 ? sent(t, partner(t), i) : UNTOUCHED;
}

const Pattern strided_ping_pong = {1, strided_prepare, strided_step, strided_expected, NULL};

// In the patterns below data goes one way, and an empty message back keeps the leader in step.

static MPI_Request requests[DEPTH];

static void signal_leader(const Trial *t) {
    MPI_Send(NULL, 0, MPI_BYTE, partner(t), SIGNAL_TAG, MPI_COMM_WORLD);
}

static void await_follower(const Trial *t) {
    MPI_Recv(NULL, 0, MPI_BYTE, partner(t), SIGNAL_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static double one_way_expected(const Trial *t, size_t i) {
    return leads(t) ? UNTOUCHED : sent(t, partner(t), i);
}

// Message rate: the time for one message of a window of nonblocking sends.

static void stream_prepare(Trial *t) {
    t->length = (size_t)t->count * WINDOW;
    t->operations = WINDOW;
}

static void bulk_stream_prepare(Trial *t) {
    t->length = (size_t)t->count * FEW;
    t->operations = FEW;
}

static void stream_step(const Trial *t) {
    const int n = t->count, other = partner(t);
    const size_t window = t->operations;
    if (leads(t)) {
        for (size_t i = 0; i < window; i++)
            MPI_Isend(t->send + i * n, n, MPI_DOUBLE, other, 0, MPI_COMM_WORLD, &requests[i]);
        MPI_Waitall(t->operations, requests, MPI_STATUSES_IGNORE);
        await_follower(t);
    } else {
        for (size_t i = 0; i < window; i++)
            MPI_Irecv(t->recv + i * n, n, MPI_DOUBLE, other, 0, MPI_COMM_WORLD, &requests[i]);
        MPI_Waitall(t->operations, requests, MPI_STATUSES_IGNORE);
        signal_leader(t);
    }
}

const Pattern stream = {1, stream_prepare, stream_step, one_way_expected, NULL};
const Pattern bulk_stream = {1, bulk_stream_prepare, stream_step, one_way_expected, NULL};

// Matching: the time to post, match and complete one of DEPTH receives, each with a tag of its own.
// They are all posted first, and the messages come in a scattered order.

static void matching_prepare(Trial *t) {
    t->length = (size_t)t->count * DEPTH;
    t->operations = DEPTH;
}

static void matching_step(const Trial *t) {
    const int n = t->count, other = partner(t);
    if (leads(t)) {
        await_follower(t);
        for (int i = 0; i < DEPTH; i++) {
            int tag = i * SCATTER % DEPTH;
            MPI_Send(t->send + (size_t)tag * n, n, MPI_DOUBLE, other, tag, MPI_COMM_WORLD);
        }
    } else {
        for (int tag = 0; tag < DEPTH; tag++)
            MPI_Irecv(t->recv + (size_t)tag * n, n, MPI_DOUBLE, other, tag, MPI_COMM_WORLD,
                      &requests[tag]);
        signal_leader(t);
        MPI_Waitall(DEPTH, requests, MPI_STATUSES_IGNORE);
    }
}

const Pattern matching = {1, matching_prepare, matching_step, one_way_expected, NULL};
