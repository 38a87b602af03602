// An error of the driver becomes an MPI error in the driver's words, and the next call works again.
// It needs the stand-in, which fails on demand. The argument `old` says that the driver is too old.
#include "../gpu.h"

enum { LONG = 300 * KIB };

static void check_failure(int code, int class, const char *words) {
    char text[MPI_MAX_ERROR_STRING];
    CHECK_CLASS(code, class);
    MPI_Error_string(code, text, &(int){0});
    if (!strstr(text, words))
        FAIL("\"%s\" is not in \"%s\"", words, text);
}

static int pass(void *out, void *in, int length) {
    return MPI_Sendrecv(out, length, MPI_BYTE, next, 0, in, length, MPI_BYTE, previous, 0,
                        MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int count, char **arguments) {
    use_gpu();
    start();
    return_errors();
    Memory out = take(DEVICE, LONG), in = take(DEVICE, LONG), small = take(DEVICE, 8);
    if (count > 1 && !strcmp(arguments[1], "old")) {
        CHECK(!MPIX_Query_cuda_support());
        check_failure(pass(out.at, in.at, LONG), MPI_ERR_OTHER, "CUDA 11.0 or later");
        CHECK_EQ(pass(&rank, &(int){0}, sizeof rank), MPI_SUCCESS);
        return MPI_Finalize();
    }
    for (int length = 3; length <= LONG; length *= 300) {
        CASE("%d bytes", length);
        setenv("CUDA_STANDIN_FAIL", "cuMemcpyAsync", 1);
        int code = pass(out.at, in.at, length);
        unsetenv("CUDA_STANDIN_FAIL");
        check_failure(code, MPI_ERR_OTHER,
                      "cuMemcpyAsync: the memory is damaged (CUDA_ERROR_ECC_UNCORRECTABLE)");
        MPI_Barrier(MPI_COMM_WORLD);
        pass_round(out.at, in.at, length);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    CASE("a kernel");
    setenv("CUDA_STANDIN_FAIL", "cuLaunchKernel", 1);
    check_failure(MPI_Reduce_local(out.at, in.at, 9, MPI_INT, MPI_SUM), MPI_ERR_OTHER, "cuLaunchKernel");
    unsetenv("CUDA_STANDIN_FAIL");
    CASE("a driver that does not say where a buffer is");
    setenv("CUDA_STANDIN_FAIL", "cuPointerGetAttributes", 1);
    pass_round(out.at, in.at, 100);
    unsetenv("CUDA_STANDIN_FAIL");
    CASE("a buffer that is too short");
    check_failure(pass(small.at, in.at, 100), MPI_ERR_OTHER, "CUDA_ERROR_INVALID_VALUE");
    return MPI_Finalize();
}
