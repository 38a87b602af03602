// What the library says of its ABI agrees with what the program was compiled with.
#include "../check.h"

static void version(void) {
    int major = 99, minor = 99;
    MPI_Abi_get_version(&major, &minor);
#ifdef MPI_ABI_VERSION
    CHECK(major == MPI_ABI_VERSION && minor == MPI_ABI_SUBVERSION);
#else
    CHECK(major == -1 && minor == -1);
#endif
}

static int number(MPI_Info info, const char *key) {
    char value[16];
    int length = sizeof value, found;
    MPI_Info_get_string(info, key, &length, value, &found);
    CHECK(found);
    return atoi(value);
}

static void sizes(void) {
    MPI_Info info;
    MPI_Abi_get_info(&info);
    CHECK_EQ(number(info, "mpi_aint_size"), sizeof(MPI_Aint));
    CHECK_EQ(number(info, "mpi_count_size"), sizeof(MPI_Count));
    CHECK_EQ(number(info, "mpi_offset_size"), sizeof(MPI_Offset));
    MPI_Info_free(&info);
}

static void fortran_sizes(void) {
    MPI_Info info;
    int bytes;
    MPI_Abi_get_fortran_info(&info);
#ifndef MPI_ABI_VERSION
    if (info == MPI_INFO_NULL)
        return;
#endif
    MPI_Type_size(MPI_INTEGER, &bytes);
    CHECK_EQ(number(info, "mpi_integer_size"), bytes);
    MPI_Type_size(MPI_DOUBLE_PRECISION, &bytes);
    CHECK_EQ(number(info, "mpi_double_precision_size"), bytes);
    MPI_Info_free(&info);
}

static void fortran_booleans(void) {
    int32_t yes = BLANK, no = BLANK, result;
    int is_set;
    MPI_Abi_get_fortran_booleans(sizeof yes, &yes, &no, &is_set);
    CHECK(is_set && yes != no);
    result = no;
    MPI_Reduce_local(&yes, &result, 1, MPI_LOGICAL, MPI_LOR);
    CHECK_EQ(result, yes);
    MPI_Reduce_local(&no, &result, 1, MPI_LOGICAL, MPI_LAND);
    CHECK_EQ(result, no);
}

int main(void) {
    version();
    start();
    RUN(sizes);
    RUN(fortran_sizes);
    RUN(fortran_booleans);
    return MPI_Finalize();
}
