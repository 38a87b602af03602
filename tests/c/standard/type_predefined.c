// The predefined datatypes: their sizes, extents and names, and that each carries its bytes.
#include "../check.h"

#define TYPE(handle, c_type) {handle, #handle, sizeof(c_type), sizeof(c_type)}
#define PAIR(handle, c_type)                                                                       \
    {handle, #handle, sizeof(c_type) + sizeof(int), sizeof(struct {                                \
         c_type value;                                                                             \
         int index;                                                                                \
     })}

static const struct {
    MPI_Datatype handle;
    const char *name;
    int size, extent;
} types[] = {
    TYPE(MPI_CHAR, char),
    TYPE(MPI_SIGNED_CHAR, signed char),
    TYPE(MPI_UNSIGNED_CHAR, unsigned char),
    TYPE(MPI_BYTE, char),
    TYPE(MPI_PACKED, char),
    TYPE(MPI_WCHAR, wchar_t),
    TYPE(MPI_SHORT, short),
    TYPE(MPI_UNSIGNED_SHORT, unsigned short),
    TYPE(MPI_INT, int),
    TYPE(MPI_UNSIGNED, unsigned),
    TYPE(MPI_LONG, long),
    TYPE(MPI_UNSIGNED_LONG, unsigned long),
    TYPE(MPI_UNSIGNED_LONG_LONG, unsigned long long),
    TYPE(MPI_INT8_T, int8_t),
    TYPE(MPI_INT16_T, int16_t),
    TYPE(MPI_INT32_T, int32_t),
    TYPE(MPI_INT64_T, int64_t),
    TYPE(MPI_UINT8_T, uint8_t),
    TYPE(MPI_UINT16_T, uint16_t),
    TYPE(MPI_UINT32_T, uint32_t),
    TYPE(MPI_UINT64_T, uint64_t),
    TYPE(MPI_AINT, MPI_Aint),
    TYPE(MPI_OFFSET, MPI_Offset),
    TYPE(MPI_COUNT, MPI_Count),
    TYPE(MPI_FLOAT, float),
    TYPE(MPI_DOUBLE, double),
    TYPE(MPI_LONG_DOUBLE, long double),
    TYPE(MPI_C_BOOL, bool),
    TYPE(MPI_CXX_BOOL, bool),
    TYPE(MPI_C_DOUBLE_COMPLEX, double _Complex),
    TYPE(MPI_C_LONG_DOUBLE_COMPLEX, long double _Complex),
    TYPE(MPI_CXX_FLOAT_COMPLEX, float _Complex),
    TYPE(MPI_CXX_DOUBLE_COMPLEX, double _Complex),
    TYPE(MPI_CXX_LONG_DOUBLE_COMPLEX, long double _Complex),
    PAIR(MPI_FLOAT_INT, float),
    PAIR(MPI_DOUBLE_INT, double),
    PAIR(MPI_LONG_INT, long),
    PAIR(MPI_2INT, int),
    PAIR(MPI_SHORT_INT, short),
    PAIR(MPI_LONG_DOUBLE_INT, long double),
};

static void sizes_extents_and_names(void) {
    for (int t = 0; t < LENGTH(types); t++) {
        CASE("%s", types[t].name);
        int bytes, length, integers, addresses, inner, combiner;
        MPI_Aint lb, extent;
        char name[MPI_MAX_OBJECT_NAME];
        MPI_Type_size(types[t].handle, &bytes);
        CHECK_EQ(bytes, types[t].size);
        MPI_Type_get_extent(types[t].handle, &lb, &extent);
        CHECK_EQ(lb, 0);
        CHECK_EQ(extent, types[t].extent);
        MPI_Type_get_name(types[t].handle, name, &length);
        CHECK_STR(name, types[t].name);
        CHECK_EQ(length, strlen(name));
        MPI_Type_get_envelope(types[t].handle, &integers, &addresses, &inner, &combiner);
        CHECK_EQ(combiner, MPI_COMBINER_NAMED);
    }
}

static void each_type_travels(void) {
    enum { COUNT = 5 };
    for (int t = 0; t < LENGTH(types); t++) {
        CASE("%s", types[t].name);
        int extent = types[t].extent;
        unsigned char *out = filled(COUNT * extent, t), *in = allocate(COUNT * extent, 1);
        MPI_Status status;
        MPI_Sendrecv(out, COUNT, types[t].handle, next, 0, in, COUNT, types[t].handle, previous, 0,
                     MPI_COMM_WORLD, &status);
        CHECK_STATUS(status, previous, 0, types[t].handle, COUNT);
        for (int i = 0; i < COUNT; i++)
            CHECK_EQ(in[i * extent], out[i * extent]);
        CHECK_EQ(in[COUNT * extent], BLANK_BYTE);
        free(out);
        free(in);
    }
}

static void a_pair_with_a_hole_travels(void) {
    struct {
        short value;
        int index;
    } out[2] = {{1, 100000}, {-2, -200000}}, in[2];
    MPI_Sendrecv(out, 2, MPI_SHORT_INT, next, 0, in, 2, MPI_SHORT_INT, previous, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    for (int i = 0; i < 2; i++)
        CHECK(in[i].value == out[i].value && in[i].index == out[i].index);
}

static void types_are_found_by_description(void) {
    MPI_Datatype found;
    int bytes;
    MPI_Type_match_size(MPI_TYPECLASS_REAL, 8, &found);
    MPI_Type_size(found, &bytes);
    CHECK_EQ(bytes, 8);
    MPI_Type_match_size(MPI_TYPECLASS_INTEGER, 2, &found);
    MPI_Type_size(found, &bytes);
    CHECK_EQ(bytes, 2);
    MPI_Type_get_value_index(MPI_DOUBLE, MPI_INT, &found);
    CHECK(found == MPI_DOUBLE_INT);
}

// Each of the three is the same handle each time, and remembers what it was asked for.
static void types_of_a_fortran_kind(void) {
    MPI_Datatype types[3], again;
    MPI_Type_create_f90_integer(9, &types[0]);
    MPI_Type_create_f90_real(15, 300, &types[1]);
    MPI_Type_create_f90_complex(6, MPI_UNDEFINED, &types[2]);
    MPI_Type_create_f90_real(15, 300, &again);
    CHECK(again == types[1]);
    const int sizes[] = {4, 8, 8}, first_arguments[] = {9, 15, 6};
    const int combiners[] = {MPI_COMBINER_F90_INTEGER, MPI_COMBINER_F90_REAL,
                             MPI_COMBINER_F90_COMPLEX};
    for (int i = 0; i < LENGTH(types); i++) {
        CASE("type %d", i);
        int bytes, ints, addresses, inner, combiner, arguments[2];
        MPI_Type_size(types[i], &bytes);
        CHECK_EQ(bytes, sizes[i]);
        MPI_Type_get_envelope(types[i], &ints, &addresses, &inner, &combiner);
        CHECK_EQ(combiner, combiners[i]);
        MPI_Type_get_contents(types[i], ints, 0, 0, arguments, NULL, NULL);
        CHECK_EQ(arguments[0], first_arguments[i]);
    }
}

int main(void) {
    start();
    RUN(sizes_extents_and_names);
    RUN(each_type_travels);
    RUN(a_pair_with_a_hole_travels);
    RUN(types_are_found_by_description);
    RUN(types_of_a_fortran_kind);
    return MPI_Finalize();
}
