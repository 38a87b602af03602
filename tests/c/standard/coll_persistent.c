// Persistent collectives: each one run twice, in both its widths, and several started in orders
// that differ from rank to rank.
#include "../check.h"

#define WORLD MPI_COMM_WORLD
#define NO_HINTS MPI_INFO_NULL

enum { COUNT = 3, ROUNDS = 2 };

// A block of COUNT ints for each rank. Varied blocks lie in reverse order.
static int *out, *in, *counts, *offsets, *bytes, root;
static MPI_Count *large_counts;
static MPI_Aint *large_offsets, *large_bytes;
static MPI_Datatype *ints;
static bool is_large;

#define INIT(name, ...)                                                                            \
    (is_large ? name##_init_c(__VA_ARGS__, WORLD, NO_HINTS, &request)                              \
              : name##_init(__VA_ARGS__, WORLD, NO_HINTS, &request))

// What `from` has at `index` of its buffer.
static int value(int round, int from, int index) {
    return 1000 * round + 100 * from + index;
}

static int sum(int round, int ranks, int index) {
    int total = 0;
    for (int r = 0; r < ranks; r++)
        total += value(round, r, index);
    return total;
}

static void run(MPI_Request *request, int round) {
    for (int i = 0; i < COUNT * size; i++)
        out[i] = value(round, rank, i), in[i] = BLANK;
    MPI_Start(request);
    MPI_Wait(request, MPI_STATUS_IGNORE);
    CHECK(*request != MPI_REQUEST_NULL);
}

// Runs the request, checks the first `length` ints of `buffer`, and frees it. `expected` may use
// the `round`, the index `i`, its `block`, that block's place `from_end`, and the `item` within it.
#define EXPECT(buffer, length, expected)                                                           \
    do {                                                                                           \
        CASE("line %d%s", __LINE__, is_large ? ", large" : "");                                    \
        for (int round = 0; round < ROUNDS; round++) {                                             \
            run(&request, round);                                                                  \
            for (int i = 0; i < (length); i++) {                                                   \
                int block = i / COUNT, from_end = size - 1 - block, item = i % COUNT;              \
                (void)from_end, (void)item;                                                        \
                CHECK_EQ((buffer)[i], expected);                                                   \
            }                                                                                      \
        }                                                                                          \
        MPI_Request_free(&request);                                                                \
    } while (0)

static void even_blocks(void) {
    MPI_Request request;
    INIT(MPI_Bcast, out, COUNT, MPI_INT, root);
    EXPECT(out, COUNT, value(round, root, i));
    INIT(MPI_Gather, out, COUNT, MPI_INT, in, COUNT, MPI_INT, root);
    EXPECT(in, COUNT * size, rank == root ? value(round, block, item) : BLANK);
    INIT(MPI_Scatter, out, COUNT, MPI_INT, in, COUNT, MPI_INT, root);
    EXPECT(in, COUNT, value(round, root, COUNT * rank + i));
    INIT(MPI_Allgather, out, COUNT, MPI_INT, in, COUNT, MPI_INT);
    EXPECT(in, COUNT * size, value(round, block, item));
    INIT(MPI_Alltoall, out, COUNT, MPI_INT, in, COUNT, MPI_INT);
    EXPECT(in, COUNT * size, value(round, block, COUNT * rank + item));
}

// Calls either width with its own arrays.
#define INIT_VARIED(name, ARGUMENTS)                                                               \
    (is_large ? name##_init_c(ARGUMENTS(large_counts, large_offsets, large_bytes), WORLD,          \
                              NO_HINTS, &request)                                                  \
              : name##_init(ARGUMENTS(counts, offsets, bytes), WORLD, NO_HINTS, &request))
#define ALLGATHERV(c, o, b) out, COUNT, MPI_INT, in, c, o, MPI_INT
#define GATHERV(c, o, b) ALLGATHERV(c, o, b), root
#define SCATTERV(c, o, b) out, c, o, MPI_INT, in, COUNT, MPI_INT, root
#define ALLTOALLV(c, o, b) out, c, o, MPI_INT, in, c, o, MPI_INT
#define ALLTOALLW(c, o, b) out, c, b, ints, in, c, b, ints
#define REDUCE_SCATTER(c, o, b) out, in, c, MPI_INT, MPI_SUM

static void varied_blocks(void) {
    MPI_Request request;
    INIT_VARIED(MPI_Gatherv, GATHERV);
    EXPECT(in, COUNT * size, rank == root ? value(round, from_end, item) : BLANK);
    INIT_VARIED(MPI_Scatterv, SCATTERV);
    EXPECT(in, COUNT, value(round, root, offsets[rank] + i));
    INIT_VARIED(MPI_Allgatherv, ALLGATHERV);
    EXPECT(in, COUNT * size, value(round, from_end, item));
    INIT_VARIED(MPI_Alltoallv, ALLTOALLV);
    EXPECT(in, COUNT * size, value(round, from_end, offsets[rank] + item));
    INIT_VARIED(MPI_Alltoallw, ALLTOALLW);
    EXPECT(in, COUNT * size, value(round, from_end, offsets[rank] + item));
}

static void reductions(void) {
    MPI_Request request;
    INIT(MPI_Reduce, out, in, COUNT, MPI_INT, MPI_SUM, root);
    EXPECT(in, rank == root ? COUNT : 0, sum(round, size, i));
    INIT(MPI_Allreduce, MPI_IN_PLACE, out, COUNT, MPI_INT, MPI_SUM);
    EXPECT(out, COUNT, sum(round, size, i));
    INIT(MPI_Reduce_scatter_block, out, in, COUNT, MPI_INT, MPI_SUM);
    EXPECT(in, COUNT, sum(round, size, COUNT * rank + i));
    INIT_VARIED(MPI_Reduce_scatter, REDUCE_SCATTER);
    EXPECT(in, COUNT, sum(round, size, COUNT * rank + i));
    INIT(MPI_Scan, out, in, COUNT, MPI_INT, MPI_SUM);
    EXPECT(in, COUNT, sum(round, rank + 1, i));
    INIT(MPI_Exscan, out, in, COUNT, MPI_INT, MPI_SUM);
    EXPECT(in, rank > 0 ? COUNT : 0, sum(round, rank, i));
}

// Rank 0 starts only once every other rank has seen that the barrier holds it.
static void barrier_holds(void) {
    MPI_Request request;
    MPI_Barrier_init(WORLD, NO_HINTS, &request);
    for (int round = 0; round < ROUNDS; round++) {
        int done = 0, anyone_done;
        if (rank > 0) {
            MPI_Start(&request);
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        }
        MPI_Allreduce(&done, &anyone_done, 1, MPI_INT, MPI_LOR, WORLD);
        CHECK(!anyone_done);
        if (rank == 0)
            MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
}

// There are more of them than could each have shared memory of its own. Their communicator is freed
// first, and other collectives run on it in between.
static void any_order(void) {
    enum { MANY = 20 };
    MPI_Request requests[MANY + 1];
    int values[MANY], others[2];
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    for (int i = 0; i < MANY; i++)
        MPI_Allreduce_init(MPI_IN_PLACE, &values[i], 1, MPI_INT, MPI_SUM, comm, NO_HINTS,
                           &requests[i]);
    for (int round = 0; round < ROUNDS; round++) {
        others[0] = others[1] = 1;
        for (int step = 0; step < MANY; step++) {
            int i = rank % 2 ? MANY - 1 - step : (step + rank) % MANY;
            values[i] = value(round, rank, i);
            MPI_Start(&requests[i]);
            if (step == (3 * rank) % MANY) {
                MPI_Iallreduce(MPI_IN_PLACE, &others[0], 1, MPI_INT, MPI_SUM, comm, &requests[MANY]);
                MPI_Allreduce(MPI_IN_PLACE, &others[1], 1, MPI_INT, MPI_SUM, comm);
            }
        }
        if (round == ROUNDS - 1)
            MPI_Comm_free(&comm);
        MPI_Waitall(MANY + 1, requests, MPI_STATUSES_IGNORE);
        CHECK_INTS(others, size, size);
        for (int i = 0; i < MANY; i++)
            CHECK_EQ(values[i], sum(round, size, i));
    }
    for (int i = 0; i < MANY; i++)
        MPI_Request_free(&requests[i]);
}

static void between_groups(void) {
    if (size < 2)
        return;
    MPI_Comm half, inter;
    MPI_Request request;
    MPI_Comm_split(WORLD, rank == 0, rank, &half);
    MPI_Intercomm_create(half, 0, WORLD, rank == 0, 0, &inter);
    MPI_Allreduce_init(out, in, COUNT, MPI_INT, MPI_SUM, inter, NO_HINTS, &request);
    EXPECT(in, COUNT, rank == 0 ? sum(round, size, i) - value(round, 0, i) : value(round, 0, i));
    MPI_Comm_free(&inter);
    MPI_Comm_free(&half);
}

int main(void) {
    start();
    root = size - 1;
    out = allocate(COUNT * size, sizeof(int)), in = allocate(COUNT * size, sizeof(int));
    counts = allocate(size, sizeof(int)), large_counts = allocate(size, sizeof(MPI_Count));
    offsets = allocate(size, sizeof(int)), large_offsets = allocate(size, sizeof(MPI_Aint));
    bytes = allocate(size, sizeof(int)), large_bytes = allocate(size, sizeof(MPI_Aint));
    ints = allocate(size, sizeof *ints);
    for (int r = 0; r < size; r++) {
        large_counts[r] = counts[r] = COUNT;
        large_offsets[r] = offsets[r] = COUNT * (size - 1 - r);
        large_bytes[r] = bytes[r] = offsets[r] * (int)sizeof(int);
        ints[r] = MPI_INT;
    }
    for (int width = 0; width < 2; width++) {
        is_large = width;
        RUN(even_blocks);
        RUN(varied_blocks);
        RUN(reductions);
    }
    RUN(barrier_holds);
    RUN(any_order);
    RUN(between_groups);
    return MPI_Finalize();
}
