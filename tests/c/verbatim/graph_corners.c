// Graphs: bad input strands no rank, and repeated edges keep their order.
#include "../check.h"

// MPI_UNWEIGHTED is a pointer to nothing, where the prototypes have arrays.
#if defined __GNUC__ && !defined __clang__
#pragma GCC diagnostic ignored "-Wstringop-overread"
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#endif

#define WORLD MPI_COMM_WORLD
#define NO_HINTS MPI_INFO_NULL

static MPI_Comm comm;

static int adjacent(int degree, int source, const int *inward, const int *outward) {
    return MPI_Dist_graph_create_adjacent(WORLD, degree, &source, inward, 1, &next, outward,
                                          NO_HINTS, 0, &comm);
}

static void bad_on_all_ranks(void) {
    const int one = 1, zero = 0, minus = -1;
    CHECK_CLASS(MPI_Graph_create(WORLD, size + 1, &one, &zero, 0, &comm), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Graph_create(WORLD, 1, &minus, &zero, 0, &comm), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Graph_create(WORLD, 1, &one, &one, 0, &comm), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Graph_create(WORLD, 1, &one, NULL, 0, &comm), MPI_ERR_ARG);
    CHECK_CLASS(adjacent(-1, previous, &one, &one), MPI_ERR_ARG);
    CHECK_CLASS(adjacent(1, previous, &minus, &one), MPI_ERR_ARG);
    CHECK_CLASS(adjacent(1, previous, MPI_WEIGHTS_EMPTY, &one), MPI_ERR_ARG);
    CHECK_CLASS(adjacent(1, previous, MPI_UNWEIGHTED, &one), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Dist_graph_create(WORLD, 1, &zero, &minus, &zero, &one, NO_HINTS, 0, &comm),
                MPI_ERR_ARG);
    CHECK(comm == MPI_COMM_NULL);
}

static void bad_on_one_rank(void) {
    const int one = 1, expected = rank == 0 ? MPI_ERR_RANK : MPI_ERR_TOPOLOGY;
    int other = rank == 0 ? size : previous;
    CHECK_CLASS(adjacent(1, other, &one, &one), expected);
    CHECK_CLASS(MPI_Dist_graph_create(WORLD, 1, &rank, &one, &other, &one, NO_HINTS, 0, &comm),
                expected);
}

static void wrong_topology(void) {
    int a = 0, b, c;
    CHECK_CLASS(MPI_Neighbor_allgather(&a, 1, MPI_INT, &b, 1, MPI_INT, WORLD), MPI_ERR_TOPOLOGY);
    CHECK_CLASS(MPI_Dist_graph_neighbors_count(WORLD, &a, &b, &c), MPI_ERR_TOPOLOGY);
    adjacent(1, previous, MPI_UNWEIGHTED, MPI_UNWEIGHTED);
    CHECK_CLASS(MPI_Graphdims_get(comm, &a, &b), MPI_ERR_TOPOLOGY);
    CHECK_CLASS(MPI_Cartdim_get(comm, &a), MPI_ERR_TOPOLOGY);
    CHECK_CLASS(MPI_Neighbor_alltoall(MPI_IN_PLACE, 1, MPI_INT, &b, 1, MPI_INT, comm),
                MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Neighbor_alltoall(&a, 1, MPI_INT, &b, 0, MPI_INT, comm), MPI_ERR_TRUNCATE);
    MPI_Comm_free(&comm);
}

// Only rank 0 lists an edge: to the last rank, which is itself if it is alone.
static void one_way_graph(void) {
    int *index = allocate(size, sizeof(int)), last = size - 1, in;
    for (int node = 0; node < size; node++)
        index[node] = 1;
    CHECK_EQ(MPI_Graph_create(WORLD, size, index, &last, 0, &comm), MPI_SUCCESS);
    CHECK_CLASS(MPI_Neighbor_allgather(&rank, 1, MPI_INT, &in, 1, MPI_INT, comm),
                size > 1 ? MPI_ERR_TOPOLOGY : MPI_SUCCESS);
    MPI_Comm_free(&comm);
    free(index);
}

// Each block carries its edge's weight, so it must land where that weight is listed.
static void repeated_edges(void) {
    const int from[] = {rank, previous}, degrees[] = {2, 1}, to[] = {next, next, rank};
    int ranks[4], inward[4] = {0, 0, 0, BLANK}, outward[4], in[3];
    MPI_Dist_graph_create(WORLD, 2, from, degrees, to, (int[]){1, 2, 3}, NO_HINTS, 0, &comm);
    MPI_Dist_graph_neighbors(comm, 4, ranks, inward, 4, ranks, outward);
    MPI_Neighbor_alltoall(outward, 1, MPI_INT, in, 1, MPI_INT, comm);
    CHECK_INTS(inward, in[0], in[1], in[2], BLANK);
    CHECK_EQ(in[0] * in[1] * in[2], 6);
    MPI_Comm_free(&comm);
}

static void nobody_as_a_neighbour(void) {
    const int from[] = {MPI_PROC_NULL, previous}, to[] = {next, MPI_PROC_NULL};
    int halo[] = {BLANK, rank, BLANK, BLANK};
    MPI_Dist_graph_create_adjacent(WORLD, 2, from, MPI_UNWEIGHTED, 2, to, MPI_UNWEIGHTED, NO_HINTS,
                                   0, &comm);
    MPI_Neighbor_alltoallv(halo, (int[]){1, 1}, (int[]){1, 1}, MPI_INT, halo, (int[]){1, 1},
                           (int[]){0, 2}, MPI_INT, comm);
    CHECK_INTS(halo, BLANK, rank, previous, BLANK);
    MPI_Comm_free(&comm);
}

int main(void) {
    start();
    return_errors();
    RUN(bad_on_all_ranks);
    RUN(bad_on_one_rank);
    RUN(wrong_topology);
    RUN(one_way_graph);
    RUN(repeated_edges);
    RUN(nobody_as_a_neighbour);
    return MPI_Finalize();
}
