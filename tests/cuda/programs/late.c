// CUDA is loaded after MPI_Init and after messages. Until then the library has not opened it, and
// it opens nothing for each call, before or after. This program is not linked to the driver.
#define _GNU_SOURCE
#include "../../c/check.h"

#include <cuda.h>
#include <dlfcn.h>

enum { LONG = 100 * KIB };

// Any library that nothing else here needs.
#define BYSTANDER "libresolv.so.2"

static int opens;

void *dlopen(const char *name, int flags) {
    opens++;
    return ((void *(*)(const char *, int))dlsym(RTLD_NEXT, "dlopen"))(name, flags);
}

static void pass(void *out, void *in, int length) {
    MPI_Sendrecv(out, length, MPI_BYTE, next, 0, in, length, MPI_BYTE, previous, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
}

static void calls_open_nothing(void *out, void *in) {
    pass(out, in, 8);
    int before = opens;
    for (int i = 0; i < 50; i++)
        pass(out, in, 8);
    CHECK_EQ(opens, before);
}

#define NAME(function) #function
#define CALL(function, ...)                                                                        \
    CHECK_EQ(((__typeof__(function) *)dlsym(driver, NAME(function)))(__VA_ARGS__), CUDA_SUCCESS)

int main(void) {
    start();
    char *out = filled(LONG, rank), *in = allocate(LONG, 1);
    calls_open_nothing(out, in);
    void *bystander = dlopen(BYSTANDER, RTLD_NOW);
    CHECK(bystander);
    calls_open_nothing(out, in);
    CHECK(!dlclose(bystander) && !dlopen(BYSTANDER, RTLD_NOW | RTLD_NOLOAD));
    calls_open_nothing(out, in);
    CHECK(MPIX_Query_cuda_support());
    CHECK(!dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD));

    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    CHECK(driver);
    // One rank meets a driver that is loaded and not started, and the next one that is in use.
    if (rank % 2 == 0)
        MPI_Sendrecv(out, 8, MPI_BYTE, 0, 0, in, 8, MPI_BYTE, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    CUcontext context;
    CUdeviceptr device;
    CALL(cuInit, 0);
    CALL(cuDevicePrimaryCtxRetain, &context, 0);
    CALL(cuCtxSetCurrent, context);
    CALL(cuMemAlloc, &device, 2 * LONG);
    CALL(cuMemcpy, device, (uintptr_t)out, LONG);
    pass((void *)device, (void *)(device + LONG), LONG);
    CALL(cuMemcpy, (uintptr_t)in, device + LONG, LONG);
    CHECK_FILLED(in, LONG, previous);
    calls_open_nothing((void *)device, (void *)(device + LONG));
    return MPI_Finalize();
}
