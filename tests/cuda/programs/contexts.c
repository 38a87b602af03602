// The library follows the program's contexts as they come and go, and leaves the current one alone.
#include "../gpu.h"

enum { LONG = 200 * KIB };

static CUcontext current(void) {
    CUcontext context;
    CU(cuCtxGetCurrent(&context));
    return context;
}

// Every other byte, so that it takes a kernel as well as a stream.
static void pass_strided(Memory out, Memory in) {
    CUcontext before = current();
    MPI_Datatype alternate;
    MPI_Type_vector(LONG / 2, 1, 2, MPI_BYTE, &alternate);
    MPI_Type_commit(&alternate);
    fill_anywhere(out.at, LONG, rank);
    fill_anywhere(in.at, LONG, 999);
    MPI_Sendrecv(out.at, 1, alternate, next, 0, in.at, 1, alternate, previous, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    CHECK(current() == before);
    unsigned char *got = fetched(in.at, LONG);
    for (int i = 0; i < LONG; i++)
        CHECK_EQ(got[i], pattern(i, i % 2 ? 999 : previous));
    free(got);
    MPI_Type_free(&alternate);
}

// The memory dies with the context.
static void exercise(void) {
    Memory out = take(DEVICE, LONG), in = take(DEVICE, LONG);
    pass_round(out.at, in.at, 100);
    pass_round(out.at, in.at, LONG);
    pass_strided(out, in);
    MPI_Barrier(MPI_COMM_WORLD);
}

static void the_device_is_reset(void) {
    for (int round = 0; round < 2; round++) {
        CUdevice device;
        use_gpu();
        exercise();
        CU(cuCtxGetDevice(&device));
        CU(cuDevicePrimaryCtxReset(device));
    }
}

static void contexts_are_destroyed(void) {
    for (int round = 0; round < 2; round++) {
        CUcontext context;
        CU(cuCtxCreate(&context, 0, 0));
        exercise();
        CU(cuCtxDestroy(context));
    }
}

static void buffers_belong_to_other_contexts(void) {
    int devices;
    CUcontext other;
    use_gpu();
    Memory first = take(DEVICE, LONG);
    CU(cuDeviceGetCount(&devices));
    CU(cuCtxCreate(&other, 0, (rank + 1) % devices));
    Memory second = take(DEVICE, LONG);
    pass_strided(first, second);
    pass_strided(second, first);

    fill_anywhere(first.at, LONG, 1);
    fill_anywhere(second.at, LONG, 2);
    MPI_Reduce_local(first.at, second.at, LONG, MPI_BYTE, MPI_BXOR);
    unsigned char *got = fetched(second.at, LONG);
    for (int i = 0; i < LONG; i++)
        CHECK_EQ(got[i], pattern(i, 1) ^ pattern(i, 2));
    free(got);
    CHECK(current() == other);
}

int main(void) {
    start();
    RUN(the_device_is_reset);
    RUN(contexts_are_destroyed);
    RUN(buffers_belong_to_other_contexts);
    return MPI_Finalize();
}
