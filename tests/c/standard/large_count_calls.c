// The "_c" twins of the sends, the receives and the collectives, on little data.
#include "../check.h"

#define WORLD MPI_COMM_WORLD

static MPI_Request request;

static void complete(void) {
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

enum mode { BLOCKING, NONBLOCKING, PERSISTENT };

// The receive is posted before the barrier, as the ready mode needs.
#define CHECK_SEND(send, mode, ...)                                                                \
    do {                                                                                           \
        CASE(#send);                                                                               \
        int out_[] = {rank, __LINE__}, in_[] = {BLANK, BLANK, BLANK};                              \
        MPI_Request receive_;                                                                      \
        MPI_Recv_init_c(in_, 3, MPI_INT, previous, 1, WORLD, &receive_);                           \
        MPI_Start(&receive_);                                                                      \
        MPI_Barrier(WORLD);                                                                        \
        send(out_, 2, MPI_INT, next, 1, __VA_ARGS__);                                              \
        finish(mode, &receive_);                                                                   \
        CHECK_INTS(in_, previous, __LINE__, BLANK);                                                \
    } while (0)

static void finish(enum mode mode, MPI_Request *receive) {
    if (mode == PERSISTENT)
        MPI_Start(&request);
    if (mode != BLOCKING)
        complete();
    if (mode == PERSISTENT)
        MPI_Request_free(&request);
    MPI_Wait(receive, MPI_STATUS_IGNORE);
    MPI_Request_free(receive);
}

static void sends(void) {
    CHECK_SEND(MPI_Ssend_c, BLOCKING, WORLD);
    CHECK_SEND(MPI_Rsend_c, BLOCKING, WORLD);
    CHECK_SEND(MPI_Isend_c, NONBLOCKING, WORLD, &request);
    CHECK_SEND(MPI_Issend_c, NONBLOCKING, WORLD, &request);
    CHECK_SEND(MPI_Irsend_c, NONBLOCKING, WORLD, &request);
    CHECK_SEND(MPI_Send_init_c, PERSISTENT, WORLD, &request);
    CHECK_SEND(MPI_Ssend_init_c, PERSISTENT, WORLD, &request);
    CHECK_SEND(MPI_Rsend_init_c, PERSISTENT, WORLD, &request);
}

static void buffered_sends(void) {
    static char buffer[3 * (100 + MPI_BSEND_OVERHEAD)];
    void *address;
    MPI_Count room;
    MPI_Buffer_attach_c(buffer, sizeof buffer);
    CHECK_SEND(MPI_Bsend_c, BLOCKING, WORLD);
    CHECK_SEND(MPI_Ibsend_c, NONBLOCKING, WORLD, &request);
    MPI_Buffer_detach_c(&address, &room);
    CHECK(address == buffer && room == sizeof buffer);
    MPI_Comm_attach_buffer_c(WORLD, buffer + 8, sizeof buffer - 8);
    CHECK_SEND(MPI_Bsend_init_c, PERSISTENT, WORLD, &request);
    MPI_Comm_detach_buffer_c(WORLD, &address, &room);
    CHECK(address == buffer + 8 && room == sizeof buffer - 8);
}

static void exchanges(void) {
    int first[2], second[2];
    MPI_Status status;
    MPI_Sendrecv_c((int[]){rank, 5}, 2, MPI_INT, next, 0, first, 2, MPI_INT, previous, 0, WORLD,
                   &status);
    CHECK_STATUS(status, previous, 0, MPI_INT, 2);
    CHECK_INTS(first, previous, 5);
    MPI_Isendrecv_c(first, 2, MPI_INT, previous, 0, second, 2, MPI_INT, next, 0, WORLD, &request);
    complete();
    CHECK_INTS(second, rank, 5);
    MPI_Isendrecv_replace_c(second, 2, MPI_INT, next, 0, previous, 0, WORLD, &request);
    complete();
    CHECK_INTS(second, previous, 5);
}

static void receives(void) {
    int out[] = {rank, 6, 7}, in[3][2];
    MPI_Request sends[3];
    MPI_Message message;
    for (int i = 0; i < 3; i++)
        MPI_Isend(out + i % 2, 2, MPI_INT, next, 0, WORLD, &sends[i]);
    MPI_Mprobe(previous, 0, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv_c(in[0], 2, MPI_INT, &message, MPI_STATUS_IGNORE);
    MPI_Mprobe(previous, 0, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Imrecv_c(in[1], 2, MPI_INT, &message, &request);
    complete();
    MPI_Recv_c(in[2], 2, MPI_INT, previous, 0, WORLD, MPI_STATUS_IGNORE);
    MPI_Waitall(3, sends, MPI_STATUSES_IGNORE);
    CHECK_INTS(in[0], previous, 6);
    CHECK_INTS(in[1], 6, 7);
    CHECK_INTS(in[2], previous, 6);
}

// `out[r]` is `rank * size + r`. The arrays for the "v" and "w" calls put the blocks in reverse.
static int *out, *in;
static MPI_Count *ones;
static MPI_Aint *reversed, *reversed_bytes;
static MPI_Datatype *types;

// Runs both forms of a collective, and checks the first `length` ints of `in`, indexed by `r`.
#define CHECK_BOTH(name, nonblocking_name, length, expected, ...)                                  \
    for (int form_ = 0; form_ < 2; form_++) {                                                      \
        CASE("%s", form_ ? #nonblocking_name : #name);                                             \
        memset(in, BLANK_BYTE, size * sizeof *in);                                                 \
        form_ ? nonblocking_name(__VA_ARGS__, WORLD, &request), complete()                         \
              : (void)name(__VA_ARGS__, WORLD);                                                    \
        for (int r = 0; r < (length); r++)                                                         \
            CHECK_EQ(in[r], expected);                                                             \
        CHECK_EQ(in[size], BLANK);                                                                 \
    }

static void movements(void) {
    int last = size - 1, at_root = rank == last ? size : 0;
    CHECK_BOTH(MPI_Bcast_c, MPI_Ibcast_c, rank == last ? 0 : size, last * size + r,
               rank == last ? out : in, size, MPI_INT, last);
    CHECK_BOTH(MPI_Gather_c, MPI_Igather_c, at_root, r, &rank, 1, MPI_INT, in, 1, MPI_INT, last);
    CHECK_BOTH(MPI_Gatherv_c, MPI_Igatherv_c, at_root, last - r, &rank, 1, MPI_INT, in, ones,
               reversed, MPI_INT, last);
    CHECK_BOTH(MPI_Scatter_c, MPI_Iscatter_c, 1, rank, out, 1, MPI_INT, in, 1, MPI_INT, 0);
    CHECK_BOTH(MPI_Scatterv_c, MPI_Iscatterv_c, 1, last - rank, out, ones, reversed, MPI_INT, in, 1,
               MPI_INT, 0);
    CHECK_BOTH(MPI_Allgather_c, MPI_Iallgather_c, size, r, &rank, 1, MPI_INT, in, 1, MPI_INT);
    CHECK_BOTH(MPI_Allgatherv_c, MPI_Iallgatherv_c, size, last - r, &rank, 1, MPI_INT, in, ones,
               reversed, MPI_INT);
    CHECK_BOTH(MPI_Alltoall_c, MPI_Ialltoall_c, size, r * size + rank, out, 1, MPI_INT, in, 1,
               MPI_INT);
    CHECK_BOTH(MPI_Alltoallv_c, MPI_Ialltoallv_c, size, (last - r) * size + last - rank, out, ones,
               reversed, MPI_INT, in, ones, reversed, MPI_INT);
    CHECK_BOTH(MPI_Alltoallw_c, MPI_Ialltoallw_c, size, (last - r) * size + last - rank, out, ones,
               reversed_bytes, types, in, ones, reversed_bytes, types);
}

static void reductions(void) {
    int top = (size - 1) * size;
    CHECK_BOTH(MPI_Reduce_c, MPI_Ireduce_c, rank == 0 ? size : 0, top + r, out, in, size, MPI_INT,
               MPI_MAX, 0);
    CHECK_BOTH(MPI_Allreduce_c, MPI_Iallreduce_c, size, top + r, out, in, size, MPI_INT, MPI_MAX);
    CHECK_BOTH(MPI_Reduce_scatter_c, MPI_Ireduce_scatter_c, 1, top + rank, out, in, ones, MPI_INT,
               MPI_MAX);
    CHECK_BOTH(MPI_Reduce_scatter_block_c, MPI_Ireduce_scatter_block_c, 1, top + rank, out, in, 1,
               MPI_INT, MPI_MAX);
    CHECK_BOTH(MPI_Scan_c, MPI_Iscan_c, 1, rank * (rank + 1) / 2, &rank, in, 1, MPI_INT, MPI_SUM);
    CHECK_BOTH(MPI_Exscan_c, MPI_Iexscan_c, rank > 0, rank * (rank - 1) / 2, &rank, in, 1, MPI_INT,
               MPI_SUM);
    int sums[] = {10, 20, 30};
    MPI_Reduce_local_c((int[]){1, 2, 3}, sums, 2, MPI_INT, MPI_SUM);
    CHECK_INTS(sums, 11, 22, 30);
}

int main(void) {
    start();
    out = allocate(size, sizeof *out), in = allocate(size, sizeof *in);
    ones = allocate(size, sizeof *ones), types = allocate(size, sizeof *types);
    reversed = allocate(size, sizeof *reversed), reversed_bytes = allocate(size, sizeof *reversed);
    for (int r = 0; r < size; r++) {
        out[r] = rank * size + r, ones[r] = 1, types[r] = MPI_INT;
        reversed[r] = size - 1 - r, reversed_bytes[r] = reversed[r] * sizeof(int);
    }
    RUN(sends);
    RUN(buffered_sends);
    RUN(exchanges);
    RUN(receives);
    RUN(movements);
    RUN(reductions);
    return MPI_Finalize();
}
