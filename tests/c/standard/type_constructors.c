// Each datatype constructor: the bounds of its type, and which ints it selects, in which order.
#include "../check.h"

enum { INT = sizeof(int), REACH = 128 };

// All in ints.
struct bounds {
    int lb, extent, true_lb, true_extent;
};

static void check_bounds(MPI_Datatype type, struct bounds expected) {
    MPI_Aint lb, extent, true_lb, true_extent;
    MPI_Type_get_extent(type, &lb, &extent);
    MPI_Type_get_true_extent(type, &true_lb, &true_extent);
    CHECK_EQ(lb, expected.lb * INT);
    CHECK_EQ(extent, expected.extent * INT);
    CHECK_EQ(true_lb, expected.true_lb * INT);
    CHECK_EQ(true_extent, expected.true_extent * INT);
}

// Sends two items of the type as plain ints and back, then frees the type.
static void check_type(MPI_Datatype type, struct bounds bounds, const int *map, int count) {
    int bytes, source[2 * REACH], packed[REACH], target[2 * REACH], expected[2 * REACH];
    check_bounds(type, bounds);
    MPI_Type_size(type, &bytes);
    CHECK_EQ(bytes, count * INT);
    MPI_Type_commit(&type);
    for (int i = 0; i < 2 * REACH; i++) {
        source[i] = 1000 + i - REACH;
        target[i] = expected[i] = BLANK;
    }
    MPI_Sendrecv(source + REACH, 2, type, next, 0, packed, 2 * count, MPI_INT, previous, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < 2 * count; i++) {
        int place = map[i % count] + i / count * bounds.extent;
        CHECK_EQ(packed[i], 1000 + place);
        expected[REACH + place] = packed[i];
    }
    MPI_Sendrecv(packed, 2 * count, MPI_INT, next, 0, target + REACH, 2, type, previous, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int i = 0; i < 2 * REACH; i++)
        CHECK_EQ(target[i], expected[i]);
    MPI_Type_free(&type);
    CHECK(type == MPI_DATATYPE_NULL);
}

#define BOUNDS(...) ((struct bounds){__VA_ARGS__})
#define CHECK_TYPE(type, bounds, ...)                                                              \
    (CASE("line %d", __LINE__),                                                                    \
     check_type(type, bounds, (int[]){__VA_ARGS__}, LENGTH(((int[]){__VA_ARGS__}))))

static MPI_Datatype type, inner;

static void contiguous(void) {
    MPI_Type_contiguous(3, MPI_INT, &type);
    CHECK_TYPE(type, BOUNDS(0, 3, 0, 3), 0, 1, 2);
}

static void vector(void) {
    MPI_Type_vector(3, 2, 4, MPI_INT, &type);
    CHECK_TYPE(type, BOUNDS(0, 10, 0, 10), 0, 1, 4, 5, 8, 9);
    MPI_Type_vector(2, 2, 2, MPI_INT, &type);
    CHECK_TYPE(type, BOUNDS(0, 4, 0, 4), 0, 1, 2, 3);
    MPI_Type_vector(3, 1, -2, MPI_INT, &type);
    CHECK_TYPE(type, BOUNDS(-4, 5, -4, 5), 0, -2, -4);
    MPI_Type_vector(3, 1, -1, MPI_INT, &type);
    CHECK_TYPE(type, BOUNDS(-2, 3, -2, 3), 0, -1, -2);
    MPI_Type_create_hvector(2, 3, 5 * INT, MPI_INT, &type);
    CHECK_TYPE(type, BOUNDS(0, 8, 0, 8), 0, 1, 2, 5, 6, 7);
}

static void indexed(void) {
    MPI_Type_indexed(3, (int[]){2, 1, 3}, (int[]){7, 1, 3}, MPI_INT, &type);
    CHECK_TYPE(type, BOUNDS(1, 8, 1, 8), 7, 8, 1, 3, 4, 5);
    MPI_Type_create_hindexed(2, (int[]){1, 2}, (MPI_Aint[]){2 * INT, -3 * INT}, MPI_INT, &type);
    CHECK_TYPE(type, BOUNDS(-3, 6, -3, 6), 2, -3, -2);
    MPI_Type_create_indexed_block(3, 2, (int[]){4, 0, 8}, MPI_INT, &type);
    CHECK_TYPE(type, BOUNDS(0, 10, 0, 10), 4, 5, 0, 1, 8, 9);
    MPI_Type_create_hindexed_block(2, 2, (MPI_Aint[]){INT, 6 * INT}, MPI_INT, &type);
    CHECK_TYPE(type, BOUNDS(1, 7, 1, 7), 1, 2, 6, 7);
}

static void types_that_look_contiguous(void) {
    MPI_Type_indexed(2, (int[]){2, 2}, (int[]){2, 0}, MPI_INT, &type);
    CHECK_TYPE(type, BOUNDS(0, 4, 0, 4), 2, 3, 0, 1);
    MPI_Type_indexed(1, (int[]){2}, (int[]){5}, MPI_INT, &type);
    CHECK_TYPE(type, BOUNDS(5, 2, 5, 2), 5, 6);
}

static void an_empty_block_moves_no_bound(void) {
    MPI_Type_indexed(3, (int[]){0, 2, 0}, (int[]){-9, 1, 30}, MPI_INT, &type);
    CHECK_TYPE(type, BOUNDS(1, 2, 1, 2), 1, 2);
}

static void resized(void) {
    MPI_Type_create_resized(MPI_INT, -INT, 3 * INT, &inner);
    MPI_Type_contiguous(3, inner, &type);
    CHECK_TYPE(type, BOUNDS(-1, 9, 0, 7), 0, 3, 6);
    MPI_Type_vector(2, 2, 3, inner, &type);
    CHECK_TYPE(type, BOUNDS(-1, 15, 0, 13), 0, 3, 9, 12);
    CHECK_TYPE(inner, BOUNDS(-1, 3, 0, 1), 0);

    MPI_Type_vector(3, 1, 4, MPI_INT, &inner);
    MPI_Type_create_resized(inner, 0, INT, &type);
    MPI_Type_free(&inner);
    CHECK_TYPE(type, BOUNDS(0, 1, 0, 9), 0, 4, 8);

    MPI_Type_create_resized(MPI_INT, 0, -2 * INT, &type);
    CHECK_TYPE(type, BOUNDS(0, -2, 0, 1), 0);
}

static void nested(void) {
    MPI_Type_vector(2, 1, 2, MPI_INT, &inner);
    MPI_Type_vector(2, 2, 3, inner, &type);
    CHECK_TYPE(type, BOUNDS(0, 15, 0, 15), 0, 2, 3, 5, 9, 11, 12, 14);
    MPI_Type_indexed(2, (int[]){1, 2}, (int[]){3, 0}, inner, &type);
    CHECK_TYPE(type, BOUNDS(0, 12, 0, 12), 9, 11, 0, 2, 3, 5);
    MPI_Type_create_struct(3, (int[]){2, 1, 1}, (MPI_Aint[]){4 * INT, INT, 12 * INT},
                           (MPI_Datatype[]){inner, MPI_INT, inner}, &type);
    CHECK_TYPE(type, BOUNDS(1, 14, 1, 14), 4, 6, 7, 9, 1, 12, 14);
    MPI_Type_dup(inner, &type);
    MPI_Type_free(&inner);
    CHECK_TYPE(type, BOUNDS(0, 3, 0, 3), 0, 2);
}

static void deeply_nested(void) {
    MPI_Type_vector(2, 1, 3, MPI_INT, &type);
    for (int depth = 0; depth < 40; depth++) {
        inner = type;
        MPI_Type_create_hindexed(1, (int[]){1}, (MPI_Aint[]){INT}, inner, &type);
        MPI_Type_free(&inner);
    }
    CHECK_TYPE(type, BOUNDS(40, 4, 40, 4), 40, 43);
}

static void subarray(void) {
    const int sizes[] = {4, 5}, part[] = {2, 3}, starts[] = {1, 2};
    MPI_Type_create_subarray(2, sizes, part, starts, MPI_ORDER_C, MPI_INT, &type);
    CHECK_TYPE(type, BOUNDS(0, 20, 7, 8), 7, 8, 9, 12, 13, 14);
    MPI_Type_create_subarray(2, sizes, part, starts, MPI_ORDER_FORTRAN, MPI_INT, &type);
    CHECK_TYPE(type, BOUNDS(0, 20, 9, 10), 9, 10, 13, 14, 17, 18);
    MPI_Type_create_subarray(3, (int[]){3, 3, 4}, (int[]){2, 2, 1}, (int[]){1, 0, 3}, MPI_ORDER_C,
                             MPI_INT, &type);
    CHECK_TYPE(type, BOUNDS(0, 36, 15, 17), 15, 19, 27, 31);
}

static void darray(void) {
    enum { BLOCK = MPI_DISTRIBUTE_BLOCK, CYCLIC = MPI_DISTRIBUTE_CYCLIC };
    enum { NONE = MPI_DISTRIBUTE_NONE, DEFAULT = MPI_DISTRIBUTE_DFLT_DARG };
    MPI_Type_create_darray(3, 2, 1, (int[]){10}, (int[]){BLOCK}, (int[]){DEFAULT}, (int[]){3},
                           MPI_ORDER_C, MPI_INT, &type);
    CHECK_TYPE(type, BOUNDS(0, 10, 8, 2), 8, 9);
    MPI_Type_create_darray(2, 1, 1, (int[]){11}, (int[]){CYCLIC}, (int[]){3}, (int[]){2},
                           MPI_ORDER_C, MPI_INT, &type);
    CHECK_TYPE(type, BOUNDS(0, 11, 3, 8), 3, 4, 5, 9, 10);
    MPI_Type_create_darray(2, 1, 2, (int[]){2, 4}, (int[]){NONE, BLOCK}, (int[]){DEFAULT, 3},
                           (int[]){1, 2}, MPI_ORDER_C, MPI_INT, &type);
    CHECK_TYPE(type, BOUNDS(0, 8, 3, 5), 3, 7);

    // The grid of processes is row-major in either order: rank 1 is at (0, 1).
    const int sizes[] = {4, 5}, ways[] = {BLOCK, CYCLIC}, blocks[] = {DEFAULT, DEFAULT};
    MPI_Type_create_darray(4, 1, 2, sizes, ways, blocks, (int[]){2, 2}, MPI_ORDER_C, MPI_INT,
                           &type);
    CHECK_TYPE(type, BOUNDS(0, 20, 1, 8), 1, 3, 6, 8);
    MPI_Type_create_darray(4, 1, 2, sizes, ways, blocks, (int[]){2, 2}, MPI_ORDER_FORTRAN, MPI_INT,
                           &type);
    CHECK_TYPE(type, BOUNDS(0, 20, 4, 10), 4, 5, 12, 13);
}

static void a_misaligned_element_lies_within_the_extent(void) {
    MPI_Datatype inner;
    MPI_Aint lb, inner_extent, extent;
    MPI_Type_create_hvector(3, 4, 25, MPI_INT, &inner);
    MPI_Type_get_extent(inner, &lb, &inner_extent);
    MPI_Type_create_hvector(2, 3, 4 * inner_extent + 1, inner, &type);
    MPI_Type_get_extent(type, &lb, &extent);
    CHECK(extent >= 7 * inner_extent + 1);
    MPI_Type_free(&type);
    MPI_Type_free(&inner);
}

static void a_struct_is_padded_as_in_c(void) {
    struct padded {
        double number;
        char letter;
    };
    MPI_Aint lb, extent;
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){0, offsetof(struct padded, letter)},
                           (MPI_Datatype[]){MPI_DOUBLE, MPI_CHAR}, &type);
    MPI_Type_get_extent(type, &lb, &extent);
    CHECK_EQ(extent, sizeof(struct padded));
    MPI_Type_get_true_extent(type, &lb, &extent);
    CHECK_EQ(extent, sizeof(double) + 1);
    MPI_Type_free(&type);
}

static void empty_types(void) {
    MPI_Datatype empty[5];
    MPI_Type_contiguous(0, MPI_INT, &empty[0]);
    MPI_Type_vector(0, 2, 3, MPI_INT, &empty[1]);
    MPI_Type_indexed(0, NULL, NULL, MPI_INT, &empty[2]);
    MPI_Type_create_struct(0, NULL, NULL, NULL, &empty[3]);
    MPI_Type_contiguous(4, empty[0], &empty[4]);
    for (int i = 0; i < LENGTH(empty); i++) {
        CASE("type %d", i);
        int in = BLANK;
        MPI_Status status;
        check_bounds(empty[i], BOUNDS(0, 0, 0, 0));
        MPI_Type_commit(&empty[i]);
        MPI_Sendrecv(&rank, 3, empty[i], next, 0, &in, 3, empty[i], previous, 0, MPI_COMM_WORLD,
                     &status);
        CHECK_STATUS(status, previous, 0, empty[i], 0);
        CHECK_EQ(in, BLANK);
        MPI_Type_free(&empty[i]);
    }
}

int main(void) {
    start();
    RUN(contiguous);
    RUN(vector);
    RUN(indexed);
    RUN(types_that_look_contiguous);
    RUN(an_empty_block_moves_no_bound);
    RUN(resized);
    RUN(nested);
    RUN(deeply_nested);
    RUN(subarray);
    RUN(darray);
    RUN(a_struct_is_padded_as_in_c);
    RUN(a_misaligned_element_lies_within_the_extent);
    RUN(empty_types);
    return MPI_Finalize();
}
