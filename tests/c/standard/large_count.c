// The "_c" calls, whose counts and arrays are 64 bits wide, on little data.
#include "../check.h"

static const MPI_Count billions = 3000000000;

static void point_to_point(void) {
    int out[] = {rank, 5}, in[2];
    MPI_Count count;
    MPI_Request request;
    MPI_Status status;
    MPI_Irecv_c(in, 2, MPI_INT, previous, 0, MPI_COMM_WORLD, &request);
    MPI_Send_c(out, 2, MPI_INT, next, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, &status);
    MPI_Get_count_c(&status, MPI_INT, &count);
    CHECK_EQ(count, 2);
    CHECK_INTS(in, previous, 5);
    MPI_Sendrecv_replace_c(in, 2, MPI_INT, previous, 0, next, 0, MPI_COMM_WORLD, &status);
    CHECK_INTS(in, rank, 5);
}

static void a_type_too_large_for_int(void) {
    MPI_Datatype type;
    MPI_Count bytes, lb, extent;
    int narrow;
    MPI_Type_vector_c(billions, 1, 2, MPI_SHORT, &type);
    MPI_Type_commit(&type);
    MPI_Type_size(type, &narrow);
    CHECK_EQ(narrow, MPI_UNDEFINED);
    MPI_Type_size_c(type, &bytes);
    CHECK_EQ(bytes, 2 * billions);
    MPI_Type_size_x(type, &bytes);
    CHECK_EQ(bytes, 2 * billions);
    MPI_Type_get_extent_c(type, &lb, &extent);
    CHECK(lb == 0 && extent == 4 * billions - 2);
    MPI_Type_get_true_extent_x(type, &lb, &extent);
    CHECK(lb == 0 && extent == 4 * billions - 2);
    MPI_Pack_size_c(1, type, MPI_COMM_WORLD, &bytes);
    CHECK(bytes >= 2 * billions);
    MPI_Type_free(&type);
}

static void decoding_gives_large_counts(void) {
    MPI_Datatype type, inner;
    MPI_Count ints, addresses, counts, types, values[3];
    int combiner;
    MPI_Type_create_hvector_c(billions, 2, 16, MPI_INT, &type);
    MPI_Type_get_envelope_c(type, &ints, &addresses, &counts, &types, &combiner);
    CHECK_EQ(combiner, MPI_COMBINER_HVECTOR);
    CHECK(ints == 0 && addresses == 0 && counts == 3 && types == 1);
    MPI_Type_get_contents_c(type, 0, 0, 3, 1, NULL, NULL, values, &inner);
    CHECK(values[0] == billions && values[1] == 2 && values[2] == 16 && inner == MPI_INT);
    MPI_Type_free(&type);
}

// Each type selects ints 1 and 3.
static void constructors_with_arrays(void) {
    const MPI_Count ones[] = {1, 1}, places[] = {1, 3}, bytes[] = {sizeof(int), 3 * sizeof(int)};
    MPI_Datatype types[7];
    MPI_Type_indexed_c(2, ones, places, MPI_INT, &types[0]);
    MPI_Type_create_hindexed_c(2, ones, bytes, MPI_INT, &types[1]);
    MPI_Type_create_indexed_block_c(2, 1, places, MPI_INT, &types[2]);
    MPI_Type_create_hindexed_block_c(2, 1, bytes, MPI_INT, &types[3]);
    MPI_Type_create_struct_c(2, ones, bytes, (MPI_Datatype[]){MPI_INT, MPI_INT}, &types[4]);
    MPI_Type_create_subarray_c(2, (MPI_Count[]){2, 2}, (MPI_Count[]){2, 1}, (MPI_Count[]){0, 1},
                               MPI_ORDER_C, MPI_INT, &types[5]);
    MPI_Type_create_darray_c(2, 1, 1, (MPI_Count[]){4}, (int[]){MPI_DISTRIBUTE_CYCLIC}, (int[]){1},
                             (int[]){2}, MPI_ORDER_C, MPI_INT, &types[6]);
    for (int i = 0; i < LENGTH(types); i++) {
        CASE("type %d", i);
        char packed[64];
        int in[2];
        MPI_Count end = 0, position = 0;
        MPI_Type_commit(&types[i]);
        MPI_Pack_c((int[]){10, 11, 12, 13}, 1, types[i], packed, 64, &end, MPI_COMM_WORLD);
        MPI_Unpack_c(packed, end, &position, in, 2, MPI_INT, MPI_COMM_WORLD);
        CHECK_INTS(in, 11, 13);
        MPI_Type_free(&types[i]);
    }
}

static void a_resized_type_too_large_for_int(void) {
    MPI_Datatype row, padded;
    MPI_Count lb, extent, elements;
    MPI_Status status = {0};
    MPI_Type_contiguous_c(billions, MPI_CHAR, &row);
    MPI_Type_create_resized_c(row, -billions, 3 * billions, &padded);
    MPI_Type_get_extent_x(padded, &lb, &extent);
    CHECK(lb == -billions && extent == 3 * billions);
    MPI_Type_get_true_extent_c(padded, &lb, &extent);
    CHECK(lb == 0 && extent == billions);
    MPI_Status_set_elements_x(&status, MPI_CHAR, billions);
    MPI_Get_elements_c(&status, MPI_CHAR, &elements);
    CHECK_EQ(elements, billions);
    MPI_Type_free(&padded);
    MPI_Type_free(&row);
}

static void the_portable_form(void) {
    unsigned char packed[8];
    int in[2];
    MPI_Count bytes, end = 0, position = 0;
    MPI_Pack_external_size_c("external32", billions, MPI_INT, &bytes);
    CHECK_EQ(bytes, 4 * billions);
    MPI_Pack_external_c("external32", (int[]){1, 258}, 2, MPI_INT, packed, sizeof packed, &end);
    CHECK_INTS(packed, 0, 0, 0, 1, 0, 0, 1, 2);
    MPI_Unpack_external_c("external32", packed, end, &position, in, 2, MPI_INT);
    CHECK_INTS(in, 1, 258);
    CHECK(end == 8 && position == 8);
}

static void add(void *left, void *right, MPI_Count *count, MPI_Datatype *type) {
    CHECK(*type == MPI_INT);
    for (MPI_Count i = 0; i < *count; i++)
        ((int *)right)[i] += ((int *)left)[i];
}

static void a_user_op_with_a_wide_count(void) {
    int sums[] = {1, rank};
    MPI_Op op;
    MPI_Op_create_c(add, true, &op);
    MPI_Allreduce_c(MPI_IN_PLACE, sums, 2, MPI_INT, op, MPI_COMM_WORLD);
    CHECK_INTS(sums, size, size * (size - 1) / 2);
    MPI_Op_free(&op);
}

int main(void) {
    start();
    RUN(point_to_point);
    RUN(a_type_too_large_for_int);
    RUN(decoding_gives_large_counts);
    RUN(constructors_with_arrays);
    RUN(a_resized_type_too_large_for_int);
    RUN(the_portable_form);
    RUN(a_user_op_with_a_wide_count);
    return MPI_Finalize();
}
