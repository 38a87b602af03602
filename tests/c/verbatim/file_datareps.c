// Representations in which the predefined types have other sizes.
#include "../file.h"

static MPI_Status status;

static MPI_Aint extent_in(MPI_File file, MPI_Datatype type) {
    MPI_Aint extent;
    CHECK_EQ(MPI_File_get_type_extent(file, type, &extent), MPI_SUCCESS);
    return extent;
}

// A long has 4 bytes in external32, so each type must lie there as the same one of ints does here.
#define CONSTRUCTORS 11
static MPI_Datatype construct(int which, MPI_Datatype old) {
    MPI_Datatype type;
    const int lengths[] = {2, 1}, places[] = {1, 5}, sizes[] = {4, 7}, grid[] = {2, 2};
    const int ways[] = {MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC};
    const int blocks[] = {MPI_DISTRIBUTE_DFLT_DARG, 2};
    const MPI_Aint bytes[] = {8, 40};
    const MPI_Count large[][2] = {{4, 7}, {2, 1}, {1, 5}};
    switch (which) {
    case 0: MPI_Type_contiguous(3, old, &type); break;
    case 1: MPI_Type_vector(3, 2, 5, old, &type); break;
    case 2: MPI_Type_create_hvector_c(3, 2, 20, old, &type); break;
    case 3: MPI_Type_indexed(2, lengths, places, old, &type); break;
    case 4: MPI_Type_create_hindexed(2, lengths, bytes, old, &type); break;
    case 5: MPI_Type_create_indexed_block_c(2, 3, large[2], old, &type); break;
    case 6: MPI_Type_create_hindexed_block(2, 3, bytes, old, &type); break;
    case 7: MPI_Type_create_struct(2, lengths, bytes, (MPI_Datatype[]){old, old}, &type); break;
    case 8: MPI_Type_create_resized(old, 0, 12, &type); break;
    case 9:
        MPI_Type_create_subarray_c(2, large[0], large[1], large[2], MPI_ORDER_C, old, &type);
        break;
    default:
        MPI_Type_create_darray(4, 1, 2, sizes, ways, blocks, grid, MPI_ORDER_FORTRAN, old, &type);
    }
    return committed(type);
}

static void portable_types_scale(void) {
    MPI_File file = open_temporary("");
    for (int which = 0; which < CONSTRUCTORS; which++) {
        CASE("constructor %d", which);
        MPI_Datatype ints = construct(which, MPI_INT), longs = construct(which, MPI_LONG);
        MPI_Offset expected[12], found;
        set_view(file, 0, MPI_INT, ints);
        MPI_Aint extent = extent_in(file, ints);
        for (int i = 0; i < LENGTH(expected); i++)
            MPI_File_get_byte_offset(file, i, &expected[i]);
        MPI_File_set_view(file, 0, MPI_LONG, longs, "external32", MPI_INFO_NULL);
        CHECK_EQ(extent_in(file, longs), extent);
        for (int i = 0; i < LENGTH(expected); i++) {
            MPI_File_get_byte_offset(file, i, &found);
            CHECK_EQ(found, expected[i]);
        }
        MPI_Type_free(&ints);
        MPI_Type_free(&longs);
    }
    MPI_File_close(&file);
}

static void a_short_read_converts_whole_items(void) {
    struct {
        short small;
        long large[2];
    } found[2] = {{7, {7, 7}}, {7, {7, 7}}};
    MPI_Datatype record;
    MPI_Type_create_struct(2, (int[]){1, 2}, (MPI_Aint[]){0, sizeof(long)},
                           (MPI_Datatype[]){MPI_SHORT, MPI_LONG}, &record);
    put_contents("\0\1\0\0\0\2\xff\xff\xff\xfd\0\4\0\0\0\5\0\0", 18);
    MPI_File file = open_with(MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE, "romio_cb_read enable");
    MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "external32", MPI_INFO_NULL);
    MPI_File_read_all(file, found, 2, committed(record), &status);
    CHECK(found[0].small == 1 && found[0].large[0] == 2 && found[0].large[1] == -3);
    CHECK(found[1].small == 4 && found[1].large[0] == 5 && found[1].large[1] == 7);
    int items;
    MPI_Get_elements(&status, record, &items);
    CHECK_EQ(items, 5);
    MPI_File_close(&file);
    MPI_Type_free(&record);
}

// In the file, a short is one byte: its value plus the number that `state` points to.
static int narrow_extent(MPI_Datatype type, MPI_Aint *extent, void *state) {
    *extent = type == MPI_DOUBLE ? MPI_UNDEFINED : 1;
    return state && type != MPI_FLOAT ? MPI_SUCCESS : MPI_ERR_OTHER;
}

static int spacing(MPI_Datatype type) {
    MPI_Aint lower, extent;
    CHECK_EQ(MPI_Type_get_extent(type, &lower, &extent), MPI_SUCCESS);
    return extent / sizeof(short);
}

static int widen_c(void *memory, MPI_Datatype type, MPI_Count count, void *stored,
                   MPI_Offset position, void *state) {
    for (MPI_Count i = 0, step = spacing(type); i < count; i++)
        ((short *)memory)[(position + i) * step] = ((unsigned char *)stored)[i] - *(int *)state;
    return MPI_SUCCESS;
}

static int narrow_c(void *memory, MPI_Datatype type, MPI_Count count, void *stored,
                    MPI_Offset position, void *state) {
    for (MPI_Count i = 0, step = spacing(type); i < count; i++) {
        short value = ((short *)memory)[(position + i) * step];
        if (value < 0)
            return MPI_ERR_OTHER;
        ((unsigned char *)stored)[i] = value + *(int *)state;
    }
    return MPI_SUCCESS;
}

static int widen(void *memory, MPI_Datatype type, int count, void *stored, MPI_Offset position,
                 void *state) {
    return widen_c(memory, type, count, stored, position, state);
}

static int narrow(void *memory, MPI_Datatype type, int count, void *stored, MPI_Offset position,
                  void *state) {
    return narrow_c(memory, type, count, stored, position, state);
}

static int bias[] = {'a', 'A'};
static const char *const NAMES[] = {"lower", "upper"};

static void registering(void) {
    CHECK_EQ(MPI_Register_datarep(NAMES[0], widen, narrow, narrow_extent, &bias[0]), 0);
    CHECK_EQ(MPI_Register_datarep_c(NAMES[1], widen_c, narrow_c, narrow_extent, &bias[1]), 0);
    CHECK_CLASS(MPI_Register_datarep("upper", widen, narrow, narrow_extent, bias),
                MPI_ERR_DUP_DATAREP);
    CHECK_CLASS(MPI_Register_datarep("native", widen, narrow, narrow_extent, bias),
                MPI_ERR_DUP_DATAREP);
    CHECK_CLASS(MPI_Register_datarep("", widen, narrow, narrow_extent, bias), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Register_datarep("other", widen, narrow, NULL, bias), MPI_ERR_ARG);
}

static void the_programs_functions_convert(void) {
    enum { N = 10 };
    MPI_Datatype tile;
    MPI_Type_create_subarray(1, &size, (int[]){1}, &rank, MPI_ORDER_C, MPI_SHORT, &tile);
    for (int which = 0; which < 2; which++) {
        MPI_File file = open_temporary("romio_cb_read enable");
        MPI_File_set_view(file, 0, MPI_SHORT, committed(tile), NAMES[which], MPI_INFO_NULL);
        CHECK_EQ(extent_in(file, tile), size);
        short data[N], found[N + 1][2] = {{0}};
        char *expected = allocate(N, size);
        for (int i = 0; i < N; i++)
            data[i] = i + rank;
        for (int i = 0; i < N * size; i++)
            expected[i] = bias[which] + i / size + i % size;
        MPI_File_write_all(file, data, N, MPI_SHORT, &status);
        CHECK_EQ(count_of(&status, MPI_SHORT), N);
        check_contents(expected, N * size);

        MPI_Request request;
        MPI_Datatype every_other = spaced(1, MPI_SHORT, sizeof found[0]);
        MPI_File_iread_at_all(file, 0, found, N + 1, every_other, &request);
        MPI_Type_free(&every_other);
        CHECK_EQ(MPI_Wait(&request, &status), MPI_SUCCESS);
        CHECK_EQ(count_of(&status, MPI_SHORT), N);
        for (int i = 0; i <= N; i++)
            CHECK(found[i][0] == (i < N ? data[i] : 0) && found[i][1] == 0);
        MPI_File_close(&file);
        free(expected);
    }
    MPI_Type_free(&tile);
}

static void long_data_is_converted_in_batches(void) {
    enum { N = MIB + 3 };
    MPI_File file = open_temporary("");
    MPI_File_set_view(file, 0, MPI_SHORT, MPI_SHORT, "lower", MPI_INFO_NULL);
    if (rank == 0) {
        short *data = calloc(N, sizeof(short)), last[4];
        memcpy(data + N - 4, (short[]){1, 2, 3, 4}, sizeof last);
        MPI_File_write(file, data, N, MPI_SHORT, IGNORE);
        MPI_File_read_at(file, N - 4, last, 4, MPI_SHORT, IGNORE);
        CHECK_INTS(last, 1, 2, 3, 4);
        free(data);
    }
    MPI_File_close(&file);
}

static void the_programs_functions_may_fail_or_be_absent(void) {
    MPI_File file = open_temporary("");
    MPI_Aint extent;
    MPI_File_set_view(file, 0, MPI_SHORT, MPI_SHORT, "lower", MPI_INFO_NULL);
    CHECK_CLASS(MPI_File_write(file, (short[]){-1}, 1, MPI_SHORT, IGNORE), MPI_ERR_CONVERSION);
    CHECK_CLASS(MPI_File_get_type_extent(file, MPI_FLOAT, &extent), MPI_ERR_CONVERSION);
    CHECK_CLASS(MPI_File_get_type_extent(file, MPI_DOUBLE, &extent), MPI_ERR_VALUE_TOO_LARGE);

    MPI_Register_datarep("plain", MPI_CONVERSION_FN_NULL, MPI_CONVERSION_FN_NULL, narrow_extent,
                         bias);
    MPI_File_set_view(file, 0, MPI_CHAR, MPI_CHAR, "plain", MPI_INFO_NULL);
    CHECK_CLASS(MPI_File_write(file, (short[]){1}, 1, MPI_SHORT, IGNORE), MPI_ERR_CONVERSION);
    MPI_File_write_all(file, "abc", 3, MPI_CHAR, IGNORE);
    check_contents("abc", 3);
    MPI_File_close(&file);
}

int main(void) {
    start_with_file();
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
    RUN(portable_types_scale);
    RUN(a_short_read_converts_whole_items);
    RUN(registering);
    RUN(the_programs_functions_convert);
    RUN(long_data_is_converted_in_batches);
    RUN(the_programs_functions_may_fail_or_be_absent);
    return MPI_Finalize();
}
