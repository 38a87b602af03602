// Cartesian topologies, and the choice of a grid's shape.
#include "../check.h"

// A grid of all the ranks. It wraps round in dimension 0, and not in dimension 1.
static MPI_Comm grid;
static int rows, columns, row, column;

static int topology_of(MPI_Comm comm) {
    int kind;
    MPI_Topo_test(comm, &kind);
    return kind;
}

#define CHECK_DIMS(nodes, given, ...)                                                              \
    do {                                                                                           \
        int *dims = given;                                                                         \
        MPI_Dims_create(nodes, LENGTH(given), dims);                                               \
        CHECK_INTS(dims, __VA_ARGS__);                                                             \
    } while (0)

static void dims_are_balanced_and_descending(void) {
    CHECK_DIMS(1, (int[3]){0}, 1, 1, 1);
    CHECK_DIMS(6, (int[2]){0}, 3, 2);
    CHECK_DIMS(7, (int[2]){0}, 7, 1);
    CHECK_DIMS(16, (int[3]){0}, 4, 2, 2);
    CHECK_DIMS(72, (int[2]){0}, 9, 8);
    CHECK_DIMS(5040, (int[3]){0}, 21, 16, 15);
    CHECK_DIMS(1000, (int[3]){0}, 10, 10, 10);
    CHECK_DIMS(1 << 30, (int[2]){0}, 1 << 15, 1 << 15);
    CHECK_DIMS(6, ((int[]){0, 3, 0}), 2, 3, 1);
    CHECK_DIMS(24, ((int[]){2, 0, 0}), 2, 4, 3);
    CHECK_DIMS(6, ((int[]){2, 3}), 2, 3);
}

static void check_is_the_grid(MPI_Comm comm) {
    int count, dims[2], periods[2], coords[2];
    CHECK_EQ(topology_of(comm), MPI_CART);
    MPI_Cartdim_get(comm, &count);
    CHECK_EQ(count, 2);
    MPI_Cart_get(comm, 2, dims, periods, coords);
    CHECK_INTS(dims, rows, columns);
    CHECK(periods[0] && !periods[1]);
    CHECK_INTS(coords, row, column);
}

static void a_duplicate_keeps_the_topology_and_a_split_does_not(void) {
    MPI_Comm copy, part;
    check_is_the_grid(grid);
    MPI_Comm_dup(grid, &copy);
    check_is_the_grid(copy);
    MPI_Comm_split(grid, 0, 0, &part);
    CHECK_EQ(topology_of(part), MPI_UNDEFINED);
    CHECK_EQ(topology_of(MPI_COMM_WORLD), MPI_UNDEFINED);
    MPI_Comm_free(&copy);
    MPI_Comm_free(&part);
}

static void ranks_are_row_major(void) {
    for (int r = 0; r < size; r++) {
        int coords[2], found;
        MPI_Cart_coords(grid, r, 2, coords);
        CHECK_INTS(coords, r / columns, r % columns);
        for (int laps = -2; laps <= 2; laps++) {
            MPI_Cart_rank(grid, (int[]){coords[0] + laps * rows, coords[1]}, &found);
            CHECK_EQ(found, r);
        }
    }
}

static int rank_at(int r, int c) {
    return c < 0 || c >= columns ? MPI_PROC_NULL : (r % rows + rows) % rows * columns + c;
}

static void shifts_wrap_or_fall_off(void) {
    for (int step = -rows - 1; step <= rows + 1; step++) {
        int ends[2], in = BLANK;
        MPI_Cart_shift(grid, 0, step, &ends[0], &ends[1]);
        CHECK_INTS(ends, rank_at(row - step, column), rank_at(row + step, column));
        MPI_Cart_shift(grid, 1, step, &ends[0], &ends[1]);
        CHECK_INTS(ends, rank_at(row, column - step), rank_at(row, column + step));
        MPI_Sendrecv(&rank, 1, MPI_INT, ends[1], 0, &in, 1, MPI_INT, ends[0], 0, grid,
                     MPI_STATUS_IGNORE);
        CHECK_EQ(in, ends[0] == MPI_PROC_NULL ? BLANK : ends[0]);
    }
}

static void rows_and_columns(void) {
    for (int kept = 0; kept < 2; kept++) {
        MPI_Comm line;
        int length, periodic, place, first;
        MPI_Cart_sub(grid, (int[]){kept == 0, kept == 1}, &line);
        MPI_Cart_get(line, 1, &length, &periodic, &place);
        CHECK_EQ(length, kept ? columns : rows);
        CHECK_EQ(place, kept ? column : row);
        CHECK_EQ(periodic != 0, kept == 0);
        MPI_Allreduce(&rank, &first, 1, MPI_INT, MPI_MIN, line);
        CHECK_EQ(first, kept ? rank_at(row, 0) : rank_at(0, column));
        MPI_Comm_free(&line);
    }
}

static void a_grid_of_no_dimensions_has_one_rank(void) {
    MPI_Comm point;
    int count, members;
    MPI_Cart_create(MPI_COMM_WORLD, 0, (int[]){0}, (int[]){0}, false, &point);
    CHECK((point != MPI_COMM_NULL) == (rank == 0));
    if (rank == 0) {
        MPI_Cartdim_get(point, &count);
        MPI_Comm_size(point, &members);
        CHECK(count == 0 && members == 1);
        MPI_Comm_free(&point);
    }
}

static void spare_ranks_are_left_out(void) {
    int dims[] = {1, (size + 1) / 2, 1}, periods[3] = {0}, mapped, counts[2];
    MPI_Comm small;
    MPI_Cart_map(MPI_COMM_WORLD, 3, dims, periods, &mapped);
    MPI_Cart_create(MPI_COMM_WORLD, 3, dims, periods, true, &small);
    MPI_Allreduce((int[]){mapped != MPI_UNDEFINED, small != MPI_COMM_NULL}, counts, 2, MPI_INT,
                  MPI_SUM, MPI_COMM_WORLD);
    CHECK_INTS(counts, dims[1], dims[1]);
    if (small != MPI_COMM_NULL)
        MPI_Comm_free(&small);
}

int main(void) {
    start();
    int dims[2] = {0};
    MPI_Dims_create(size, 2, dims);
    MPI_Cart_create(MPI_COMM_WORLD, 2, dims, (int[]){true, false}, false, &grid);
    rows = dims[0];
    columns = dims[1];
    row = rank / columns;
    column = rank % columns;
    RUN(dims_are_balanced_and_descending);
    RUN(a_duplicate_keeps_the_topology_and_a_split_does_not);
    RUN(ranks_are_row_major);
    RUN(shifts_wrap_or_fall_off);
    RUN(rows_and_columns);
    RUN(a_grid_of_no_dimensions_has_one_rank);
    RUN(spare_ranks_are_left_out);
    MPI_Comm_free(&grid);
    return MPI_Finalize();
}
