// The collectives, in their three forms. A buffer that does not matter on a rank is left alone.
#include "mirror.h"

static bool is_inter(MPI_Comm comm) {
    int flag;
    PMPI_Comm_test_inter(comm, &flag);
    return flag;
}

static int own_rank(MPI_Comm comm) {
    int own;
    PMPI_Comm_rank(comm, &own);
    return own;
}

static int locals(MPI_Comm comm) {
    int count;
    PMPI_Comm_size(comm, &count);
    return count;
}

static int peers(MPI_Comm comm) {
    int count = locals(comm);
    if (is_inter(comm))
        PMPI_Comm_remote_size(comm, &count);
    return count;
}

static int neighbours(MPI_Comm comm, bool are_sources) {
    int topology, counts[2], is_weighted;
    PMPI_Topo_test(comm, &topology);
    if (topology == MPI_DIST_GRAPH) {
        PMPI_Dist_graph_neighbors_count(comm, &counts[1], &counts[0], &is_weighted);
        return counts[are_sources];
    }
    if (topology == MPI_GRAPH)
        return PMPI_Graph_neighbors_count(comm, own_rank(comm), counts), counts[0];
    return topology == MPI_CART ? PMPI_Cartdim_get(comm, counts), 2 * counts[0] : 0;
}

static MPI_Count total(int blocks, const int *counts) {
    return blocks ? counts[0] + total(blocks - 1, counts + 1) : 0;
}

static void *varied(Mirrors *mirrors, const void *buffer, int blocks, const int *counts,
                    const int *places, MPI_Datatype type) {
    struct span span = {0};
    for (MPI_Aint i = 0, lower, extent; i < blocks && buffer != MPI_IN_PLACE; i++)
        if (counts[i] > 0 && !PMPI_Type_get_extent(type, &lower, &extent))
            cover(&span, places[i] * extent, counts[i], type);
    return mirror_span(mirrors, buffer, span);
}

#define DEFINE_TYPED(name, Place)                                                                  \
    static void *name(Mirrors *mirrors, const void *buffer, int blocks, const int *counts,         \
                      const Place *places, const MPI_Datatype *types) {                            \
        struct span span = {0};                                                                    \
        for (int i = 0; i < blocks && buffer != MPI_IN_PLACE; i++)                                 \
            cover(&span, places[i], counts[i], types[i]);                                          \
        return mirror_span(mirrors, buffer, span);                                                 \
    }
DEFINE_TYPED(typed_int, int)
DEFINE_TYPED(typed_MPI_Aint, MPI_Aint)

#define FORMS(name, nonblocking, parameters, arguments)                                            \
    BLOCKING(name, (UNWRAP parameters, MPI_Comm comm), (UNWRAP arguments, comm))                   \
    NONBLOCKING(nonblocking, (UNWRAP parameters, MPI_Comm comm), (UNWRAP arguments, comm))         \
    PERSISTENT(name##_init, (UNWRAP parameters, MPI_Comm comm, MPI_Info info),                     \
               (UNWRAP arguments, comm, info))

#define IS_ROOT (root == (is_inter(comm) ? MPI_ROOT : own_rank(comm)))
#define IS_SERVED (root != MPI_ROOT && root != MPI_PROC_NULL)
#define AT_ROOT (IS_ROOT ? peers(comm) : 0)

// The parameters of a buffer, and the arguments that mirror so many blocks of it.
#define EVEN(x) void *x, int x##_count, MPI_Datatype x##_type
#define EVEN_OF(x, blocks)                                                                         \
    M(x, x == MPI_IN_PLACE ? 0 : (MPI_Count)(blocks) * x##_count, x##_type), x##_count, x##_type
#define VARIED(x) void *x, const int x##_counts[], const int x##_places[], MPI_Datatype x##_type
#define VARIED_OF(x, blocks)                                                                       \
    varied(&mirrors, x, blocks, x##_counts, x##_places, x##_type), x##_counts, x##_places, x##_type
#define TYPED(x, Place)                                                                            \
    void *x, const int x##_counts[], const Place x##_places[], const MPI_Datatype x##_types[]
#define TYPED_OF(x, Place, blocks)                                                                 \
    typed_##Place(&mirrors, x, blocks, x##_counts, x##_places, x##_types), x##_counts, x##_places, \
        x##_types

FORMS(Bcast, Ibcast, (EVEN(data), int root), (EVEN_OF(data, root != MPI_PROC_NULL), root))
FORMS(Gather, Igather, (const EVEN(out), EVEN(in), int root),
      (EVEN_OF(out, IS_SERVED), EVEN_OF(in, AT_ROOT), root))
FORMS(Gatherv, Igatherv, (const EVEN(out), VARIED(in), int root),
      (EVEN_OF(out, IS_SERVED), VARIED_OF(in, AT_ROOT), root))
FORMS(Scatter, Iscatter, (const EVEN(out), EVEN(in), int root),
      (EVEN_OF(out, AT_ROOT), EVEN_OF(in, IS_SERVED), root))
FORMS(Scatterv, Iscatterv, (const VARIED(out), EVEN(in), int root),
      (VARIED_OF(out, AT_ROOT), EVEN_OF(in, IS_SERVED), root))

#define EXCHANGES(prefix, nonblocking, Place, targets, sources)                                    \
    FORMS(prefix##llgather, nonblocking##llgather, (const EVEN(out), EVEN(in)),                    \
          (EVEN_OF(out, targets > 0), EVEN_OF(in, sources)))                                       \
    FORMS(prefix##llgatherv, nonblocking##llgatherv, (const EVEN(out), VARIED(in)),                \
          (EVEN_OF(out, targets > 0), VARIED_OF(in, sources)))                                     \
    FORMS(prefix##lltoall, nonblocking##lltoall, (const EVEN(out), EVEN(in)),                      \
          (EVEN_OF(out, targets), EVEN_OF(in, sources)))                                           \
    FORMS(prefix##lltoallv, nonblocking##lltoallv, (const VARIED(out), VARIED(in)),                \
          (VARIED_OF(out, targets), VARIED_OF(in, sources)))                                       \
    FORMS(prefix##lltoallw, nonblocking##lltoallw, (const TYPED(out, Place), TYPED(in, Place)),    \
          (TYPED_OF(out, Place, targets), TYPED_OF(in, Place, sources)))
EXCHANGES(A, Ia, int, peers(comm), peers(comm))
EXCHANGES(Neighbor_a, Ineighbor_a, MPI_Aint, neighbours(comm, false), neighbours(comm, true))

#define OPERANDS const void *out, void *in, int count, MPI_Datatype type, MPI_Op op
#define OPERANDS_OF(sent, received) M(out, sent, type), M(in, received, type), count, type, op
#define IN_PLACE (out == MPI_IN_PLACE)

BLOCKING(Reduce_local, (OPERANDS), (OPERANDS_OF(count, count)))
FORMS(Reduce, Ireduce, (OPERANDS, int root), (OPERANDS_OF(IS_SERVED * count, IS_ROOT * count), root))
FORMS(Allreduce, Iallreduce, (OPERANDS), (OPERANDS_OF(count, count)))
FORMS(Scan, Iscan, (OPERANDS), (OPERANDS_OF(count, count)))
FORMS(Exscan, Iexscan, (OPERANDS), (OPERANDS_OF(count, IN_PLACE || own_rank(comm) ? count : 0)))
FORMS(Reduce_scatter_block, Ireduce_scatter_block, (OPERANDS),
      (OPERANDS_OF(locals(comm) * count, IN_PLACE ? locals(comm) * count : count)))
FORMS(Reduce_scatter, Ireduce_scatter,
      (const void *out, void *in, const int count[], MPI_Datatype type, MPI_Op op),
      (OPERANDS_OF(total(locals(comm), count),
                   IN_PLACE ? total(locals(comm), count) : count[own_rank(comm)])))
