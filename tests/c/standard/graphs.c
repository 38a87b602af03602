// Graph and distributed graph topologies, and the neighbourhood collectives on every topology.
#include "../check.h"

// MPI_UNWEIGHTED is a pointer to nothing, where the prototypes have arrays.
#if defined __GNUC__ && !defined __clang__
#pragma GCC diagnostic ignored "-Wstringop-overread"
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#endif

#define WORLD MPI_COMM_WORLD
#define NO_HINTS MPI_INFO_NULL

enum { MOST = 4 };
enum form { BLOCKING, NONBLOCKING, PERSISTENT };

// Block `i` comes from `sources[i]`, which sends it as its block `theirs[i]`.
struct hood {
    MPI_Comm comm;
    int degree, sources[MOST], theirs[MOST];
};

static int out[MOST], in[MOST];

static void prepare(void) {
    for (int i = 0; i < MOST; i++)
        out[i] = 10 * rank + i, in[i] = BLANK;
}

static void finish(MPI_Request request, enum form form) {
    if (form == PERSISTENT)
        MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (form == PERSISTENT) {
        prepare();
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Request_free(&request);
    }
}

static void check_received(struct hood h, bool is_gather, bool is_reversed) {
    for (int i = 0; i < MOST; i++) {
        bool is_filled = i < h.degree && h.sources[i] != MPI_PROC_NULL;
        int expected = is_filled ? 10 * h.sources[i] + (is_gather ? 0 : h.theirs[i]) : BLANK;
        CHECK_EQ(in[is_reversed ? MOST - 1 - i : i], expected);
    }
}

#define EXCHANGE(name, width, is_gather, is_reversed, ...)                                         \
    do {                                                                                           \
        MPI_Request request = MPI_REQUEST_NULL;                                                    \
        CASE("%s, form %d", #name #width, form);                                                   \
        prepare();                                                                                 \
        if (form == BLOCKING)                                                                      \
            MPI_Neighbor_##name##width(__VA_ARGS__, h.comm);                                       \
        else if (form == NONBLOCKING)                                                              \
            MPI_Ineighbor_##name##width(__VA_ARGS__, h.comm, &request);                            \
        else                                                                                       \
            MPI_Neighbor_##name##_init##width(__VA_ARGS__, h.comm, NO_HINTS, &request);            \
        finish(request, form);                                                                     \
        check_received(h, is_gather, is_reversed);                                                 \
    } while (0)

#define EXCHANGES(width, count_type, offset_type)                                                  \
    do {                                                                                           \
        const count_type ones[] = {1, 1, 1, 1};                                                    \
        const offset_type up[] = {0, 1, 2, 3}, down[] = {3, 2, 1, 0};                              \
        EXCHANGE(allgather, width, true, false, out, 1, MPI_INT, in, 1, MPI_INT);                  \
        EXCHANGE(allgatherv, width, true, true, out, 1, MPI_INT, in, ones, down, MPI_INT);         \
        EXCHANGE(alltoall, width, false, false, out, 1, MPI_INT, in, 1, MPI_INT);                  \
        EXCHANGE(alltoallv, width, false, true, out, ones, up, MPI_INT, in, ones, down, MPI_INT);  \
        EXCHANGE(alltoallw, width, false, true, out, ones, bytes_up, ints, in, ones, bytes_down,   \
                 ints);                                                                            \
    } while (0)

static void exchange_and_free(struct hood h) {
    const MPI_Aint bytes_up[] = {0, 4, 8, 12}, bytes_down[] = {12, 8, 4, 0};
    const MPI_Datatype ints[] = {MPI_INT, MPI_INT, MPI_INT, MPI_INT};
    for (enum form form = BLOCKING; form <= PERSISTENT; form++) {
        EXCHANGES(, int, int);
        EXCHANGES(_c, MPI_Count, MPI_Aint);
    }
    MPI_Comm_free(&h.comm);
}

// What is sent down an axis comes from above, also where the axis has one rank or two.
static void on_grids(void) {
    for (int periodic = 0; periodic < 2; periodic++) {
        struct hood h = {.degree = 4, .theirs = {1, 0, 3, 2}};
        int rows = size % 2 == 0 ? 2 : 1;
        MPI_Cart_create(WORLD, 2, (int[]){rows, size / rows}, (int[]){1, periodic}, 0, &h.comm);
        MPI_Cart_shift(h.comm, 0, 1, &h.sources[0], &h.sources[1]);
        MPI_Cart_shift(h.comm, 1, 1, &h.sources[2], &h.sources[3]);
        exchange_and_free(h);
    }
}

static void check_kind(MPI_Comm comm, int expected) {
    int kind;
    MPI_Comm copy;
    MPI_Comm_dup(comm, &copy);
    MPI_Topo_test(copy, &kind);
    CHECK_EQ(kind, expected);
    MPI_Comm_free(&copy);
}

// A ring of all but the last rank.
static void whole_graph(void) {
    int nodes = size - 1, found, edge_count, near[3] = {BLANK, BLANK, BLANK};
    int *index = allocate(size, sizeof(int)), *edges = allocate(2 * size, sizeof(int));
    for (int node = 0; node < nodes; node++) {
        index[node] = 2 * node + 2;
        edges[2 * node] = (node + 1) % nodes;
        edges[2 * node + 1] = (node + nodes - 1) % nodes;
    }
    struct hood h = {.degree = 2, .theirs = {nodes > 2, nodes <= 2}};
    MPI_Graph_create(WORLD, nodes, index, edges, 0, &h.comm);
    CHECK_EQ(h.comm == MPI_COMM_NULL, rank == nodes);
    if (nodes > 0) {
        MPI_Graph_map(WORLD, nodes, index, edges, &found);
        CHECK_EQ(found == MPI_UNDEFINED, rank == nodes);
    }
    if (rank < nodes) {
        check_kind(h.comm, MPI_GRAPH);
        MPI_Graphdims_get(h.comm, &found, &edge_count);
        CHECK(found == nodes && edge_count == 2 * nodes);
        int *copy = allocate(3 * nodes, sizeof(int));
        MPI_Graph_get(h.comm, nodes, 2 * nodes, copy, copy + nodes);
        CHECK(memcmp(copy, index, nodes * sizeof(int)) == 0);
        CHECK(memcmp(copy + nodes, edges, 2 * nodes * sizeof(int)) == 0);
        free(copy);
        MPI_Graph_neighbors_count(h.comm, 0, &found);
        CHECK_EQ(found, 2);
        MPI_Graph_neighbors(h.comm, 0, 3, near);
        CHECK_INTS(near, edges[0], edges[1], BLANK);
        MPI_Graph_neighbors(h.comm, rank, 2, h.sources);
        // Libraries differ on which copy of a repeated edge carries which block.
        if (nodes > 2)
            exchange_and_free(h);
        else
            MPI_Comm_free(&h.comm);
    }
    free(index), free(edges);
}

static void check_degrees(MPI_Comm comm, int indegree, int outdegree, bool is_weighted) {
    int found[3];
    check_kind(comm, MPI_DIST_GRAPH);
    MPI_Dist_graph_neighbors_count(comm, &found[0], &found[1], &found[2]);
    found[2] = found[2] != 0;
    CHECK_INTS(found, indegree, outdegree, is_weighted);
}

// Each rank has an edge to the next, and only the last has none to the first.
static void adjacent(void) {
    int ins = rank > 0, outs = rank < size - 1, found[] = {BLANK, BLANK, BLANK, BLANK};
    int inward = 10 + rank, outward = 11 + rank;
    struct hood h = {.degree = ins, .sources = {previous}};
    MPI_Dist_graph_create_adjacent(WORLD, ins, &previous, ins ? &inward : MPI_WEIGHTS_EMPTY, outs,
                                   &next, outs ? &outward : MPI_WEIGHTS_EMPTY, NO_HINTS, 0, &h.comm);
    check_degrees(h.comm, ins, outs, true);
    MPI_Dist_graph_neighbors(h.comm, ins, &found[0], &found[1], outs, &found[2], &found[3]);
    CHECK_INTS(found, ins ? previous : BLANK, ins ? inward : BLANK, outs ? next : BLANK,
               outs ? outward : BLANK);
    exchange_and_free(h);

    MPI_Dist_graph_create_adjacent(WORLD, 1, &previous, MPI_UNWEIGHTED, 1, &next, MPI_UNWEIGHTED,
                                   NO_HINTS, 0, &h.comm);
    check_degrees(h.comm, 1, 1, false);
    MPI_Dist_graph_neighbors(h.comm, 1, &found[0], MPI_UNWEIGHTED, 1, &found[1], MPI_UNWEIGHTED);
    CHECK_INTS(found, previous, next);
    MPI_Comm_free(&h.comm);
}

// A ring in which each edge is there twice: once as rank 0 lists it, with weight 1, and once as its
// destination does, with weight 2.
static void listed_by_others(void) {
    int count = rank == 0 ? size + 1 : 1, ranks[4], weights[4];
    int *from = allocate(count, sizeof(int)), *to = allocate(count, sizeof(int));
    int *ones = allocate(count, sizeof(int)), *given = allocate(count, sizeof(int));
    for (int i = 0; i < count; i++) {
        from[i] = i == 0 ? previous : i - 1, to[i] = (from[i] + 1) % size;
        ones[i] = 1, given[i] = i == 0 ? 2 : 1;
    }
    MPI_Comm comm;
    MPI_Dist_graph_create(WORLD, count, from, ones, to, given, NO_HINTS, 0, &comm);
    check_degrees(comm, 2, 2, true);
    MPI_Dist_graph_neighbors(comm, 2, ranks, weights, 2, ranks + 2, weights + 2);
    CHECK_INTS(ranks, previous, previous, next, next);
    CHECK(weights[0] * weights[1] == 2 && weights[2] * weights[3] == 2);
    MPI_Comm_free(&comm);

    MPI_Dist_graph_create(WORLD, rank == 0 ? size : 0, from + 1, ones, to + 1, MPI_UNWEIGHTED,
                          NO_HINTS, 0, &comm);
    check_degrees(comm, 1, 1, false);
    exchange_and_free((struct hood){.comm = comm, .degree = 1, .sources = {previous}});
    free(from), free(to), free(ones), free(given);
}

int main(void) {
    start();
    RUN(on_grids);
    RUN(whole_graph);
    RUN(adjacent);
    RUN(listed_by_others);
    return MPI_Finalize();
}
