/* Passes an array on a GPU round a ring of ranks, and sums the arrays where they are.
 *
 *     mpicc -I$CUDA_HOME/include -o gpu_ring gpu_ring.c -lcuda
 *     mpiexec -n 4 ./gpu_ring
 *
 * It uses CUDA's driver API, so that it needs no nvcc. Memory from cudaMalloc works alike. */
#include <cuda.h>
#include <mpi.h>
#include <stdio.h>

enum { COUNT = 1 << 18 };

static float host[COUNT];

static void check(CUresult result) {
    if (result != CUDA_SUCCESS) {
        const char *text;
        cuGetErrorString(result, &text);
        fprintf(stderr, "CUDA: %s\n", text);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

/* The ranks of a node take its GPUs in turn. */
static void choose_gpu(void) {
    MPI_Comm node;
    int place, gpus;
    CUdevice device;
    CUcontext context;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &place);
    MPI_Comm_free(&node);
    check(cuInit(0));
    check(cuDeviceGetCount(&gpus));
    check(cuDeviceGet(&device, place % gpus));
    check(cuDevicePrimaryCtxRetain(&context, device));
    check(cuCtxSetCurrent(context));
}

int main(void) {
    int rank, size;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    choose_gpu();

    CUdeviceptr mine, theirs;
    check(cuMemAlloc(&mine, sizeof host));
    check(cuMemAlloc(&theirs, sizeof host));
    for (int i = 0; i < COUNT; i++)
        host[i] = rank + 1;
    check(cuMemcpy(mine, (CUdeviceptr)host, sizeof host));
    /* MPI knows nothing of streams: whatever writes a buffer must have finished. */
    check(cuStreamSynchronize(NULL));

    MPI_Sendrecv((void *)mine, COUNT, MPI_FLOAT, (rank + 1) % size, 0, (void *)theirs, COUNT,
                 MPI_FLOAT, (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Allreduce(MPI_IN_PLACE, (void *)theirs, COUNT, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);

    check(cuMemcpy((CUdeviceptr)host, theirs, sizeof host));
    int wrong = 0;
    for (int i = 0; i < COUNT; i++)
        wrong += host[i] != size * (size + 1) / 2;
    if (wrong)
        fprintf(stderr, "rank %d: %d sums are wrong\n", rank, wrong);
    MPI_Finalize();
    return wrong != 0;
}
