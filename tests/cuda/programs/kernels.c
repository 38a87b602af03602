// Reductions and packing on a GPU give the bytes that they give on the host.
#include "../gpu.h"

#include <math.h>

enum { COUNT = 1003, MORE_THAN_A_GRID = 2048 * 256 + 777 };

static const MPI_Op OPS[] = {MPI_MAX, MPI_MIN,  MPI_SUM,  MPI_PROD, MPI_LAND,   MPI_LOR,
                             MPI_LXOR, MPI_BAND, MPI_BOR, MPI_BXOR, MPI_MAXLOC};
static const MPI_Datatype TYPES[] = {
    MPI_INT8_T,   MPI_UINT8_T, MPI_INT16_T,  MPI_UINT16_T, MPI_INT32_T,
    MPI_UINT32_T, MPI_INT64_T, MPI_UINT64_T, MPI_BYTE,     MPI_C_BOOL,
    MPI_FLOAT,    MPI_DOUBLE,  MPI_2INT,     MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX};

// A sum or a product that is not a number has other bits on a GPU, so only MAX and MIN meet one.
static double real_operand(int index, unsigned seed, MPI_Op op) {
    const double special[] = {0.0, -0.0, 1e-42, -1e-310, INFINITY, -INFINITY, NAN};
    unsigned choice = pattern(index, seed) % 16, kinds = op == MPI_MAX || op == MPI_MIN ? 7 : 4;
    return choice < kinds ? special[choice] : (pattern(index, seed + 9) - 128.0) / 7;
}

static char *operands(MPI_Datatype type, MPI_Op op, size_t bytes, unsigned seed) {
    char *data = filled(bytes, seed);
    if (type == MPI_FLOAT || type == MPI_C_FLOAT_COMPLEX)
        for (size_t i = 0; i < bytes / sizeof(float); i++)
            ((float *)data)[i] = real_operand(i, seed, op);
    else if (type == MPI_DOUBLE || type == MPI_C_DOUBLE_COMPLEX)
        for (size_t i = 0; i < bytes / sizeof(double); i++)
            ((double *)data)[i] = real_operand(i, seed, op);
    else
        memset(data + seed * 64, 0, 96);
    return data;
}

static void check_same(const void *device, const unsigned char *host, size_t bytes) {
    unsigned char *got = fetched(device, bytes);
    for (size_t i = 0; i < bytes; i++)
        if (got[i] != host[i])
            FAIL("byte %zu is %d, and %d on the host", i, got[i], host[i]);
    free(got);
}

static void reduce_both_ways(MPI_Datatype type, MPI_Op op, int count, enum kind left, int shift) {
    MPI_Aint lower, extent;
    MPI_Type_get_extent(type, &lower, &extent);
    size_t bytes = count * extent;
    char *in = operands(type, op, bytes, 1), *inout = operands(type, op, bytes, 2);
    Memory a = take(left, bytes), b = take(DEVICE, bytes + shift);
    copy(a.at, in, bytes);
    copy(b.at + shift, inout, bytes);
    int code = MPI_Reduce_local(in, inout, count, type, op);
    CHECK_EQ(MPI_Reduce_local(a.at, b.at + shift, count, type, op), code);
    check_same(b.at + shift, (unsigned char *)inout, bytes);
    give_back(a), give_back(b);
    free(in), free(inout);
}

static void every_operation_on_every_type(void) {
    for (int t = 0; t < LENGTH(TYPES); t++) {
        for (int o = 0; o < LENGTH(OPS); o++) {
            CASE("type %d, operation %d", t, o);
            reduce_both_ways(TYPES[t], OPS[o], COUNT, DEVICE, 0);
            reduce_both_ways(TYPES[t], OPS[o], COUNT, HOST, 1);
        }
    }
}

static void long_reductions(void) {
    reduce_both_ways(MPI_INT16_T, MPI_MAX, MORE_THAN_A_GRID, DEVICE, 0);
    reduce_both_ways(MPI_DOUBLE, MPI_SUM, 100000, HOST, 0);
    reduce_both_ways(MPI_2INT, MPI_MINLOC, 100000, DEVICE, 0);
}

static void pack_both_ways(MPI_Datatype type, int count) {
    MPI_Aint lower, extent, true_extent;
    int len;
    MPI_Type_commit(&type);
    MPI_Type_get_extent(type, &lower, &extent);
    MPI_Type_get_true_extent(type, &lower, &true_extent);
    MPI_Pack_size(count, type, MPI_COMM_SELF, &len);
    size_t bytes = (count - 1) * extent + true_extent;
    for (enum kind kind = DEVICE; kind <= HOST; kind++) {
        unsigned char *data = filled(bytes, 1), *packed = allocate(len, 1);
        Memory device = take(DEVICE, bytes), other = take(kind, len);
        copy(device.at, data, bytes);
        MPI_Pack(data - lower, count, type, packed, len, &(int){0}, MPI_COMM_SELF);
        MPI_Pack(device.at - lower, count, type, other.at, len, &(int){0}, MPI_COMM_SELF);
        check_same(other.at, packed, len);

        fill(data, bytes, 2);
        copy(device.at, data, bytes);
        MPI_Unpack(packed, len, &(int){0}, data - lower, count, type, MPI_COMM_SELF);
        MPI_Unpack(other.at, len, &(int){0}, device.at - lower, count, type, MPI_COMM_SELF);
        check_same(device.at, data, bytes);
        give_back(device), give_back(other);
        free(data), free(packed);
    }
    MPI_Type_free(&type);
}

static void strided_types(void) {
    // Runs, their length and their stride, in bytes.
    const int shapes[][3] = {{100, 8, 24},  {100, 4, 12}, {100, 3, 7},
                             {100, 16, -40}, {3, 400001, 400008}, {MORE_THAN_A_GRID, 1, 2}};
    for (int i = 0; i < LENGTH(shapes); i++) {
        CASE("shape %d", i);
        MPI_Datatype type;
        MPI_Type_create_hvector(shapes[i][0], shapes[i][1], shapes[i][2], MPI_BYTE, &type);
        pack_both_ways(type, 1);
    }
}

static void irregular_types(void) {
    enum { RUNS = 2500 };
    static int lengths[RUNS], places[RUNS];
    MPI_Datatype type;
    for (int i = 0; i < RUNS; i++)
        lengths[i] = 1 + pattern(i, 0) % 5, places[i] = 8 * i + pattern(i, 1) % 3;
    MPI_Type_indexed(RUNS, lengths, places, MPI_INT, &type);
    pack_both_ways(type, 2);
    MPI_Type_create_subarray(3, (int[]){20, 30, 40}, (int[]){18, 27, 2}, (int[]){1, 2, 37},
                             MPI_ORDER_C, MPI_DOUBLE, &type);
    pack_both_ways(type, 2);
}

int main(void) {
    use_gpu();
    start();
    return_errors();
    RUN(every_operation_on_every_type);
    RUN(long_reductions);
    RUN(strided_types);
    RUN(irregular_types);
    return MPI_Finalize();
}
