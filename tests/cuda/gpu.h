// Memory of each kind that CUDA has, for tests that run on the stand-in and on a real GPU alike.
#ifndef GPU_H
#define GPU_H

#include "../c/check.h"

#include <cuda.h>

#define CU(call) CHECK_EQ(call, CUDA_SUCCESS)

enum kind { DEVICE, HOST, MANAGED, POOLED, PINNED, VIRTUAL, KINDS };

typedef struct {
    enum kind kind;
    char *at;
    size_t size;
} Memory;

// Makes a GPU's primary context current. The ranks take the GPUs in turn.
static inline CUcontext use_gpu(void) {
    const char *own_rank = getenv("VERBATIM_RANK");
    int count;
    CUdevice device;
    CUcontext context;
    CU(cuInit(0));
    CU(cuDeviceGetCount(&count));
    CU(cuDeviceGet(&device, (own_rank ? atoi(own_rank) : 0) % count));
    CU(cuDevicePrimaryCtxRetain(&context, device));
    CU(cuCtxSetCurrent(context));
    return context;
}

static inline CUmemAllocationProp virtual_properties(void) {
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED};
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    CU(cuCtxGetDevice(&properties.location.id));
    return properties;
}

// Puts new memory behind reserved addresses.
static inline void map_virtual(CUdeviceptr address, size_t size) {
    CUmemAllocationProp properties = virtual_properties();
    CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUmemGenericAllocationHandle handle;
    CU(cuMemCreate(&handle, size, &properties, 0));
    CU(cuMemMap(address, size, 0, handle, 0));
    CU(cuMemRelease(handle));
    CU(cuMemSetAccess(address, size, &access, 1));
}

static inline Memory take(enum kind kind, size_t size) {
    CUdeviceptr address = 0;
    void *host = NULL;
    if (kind == HOST) {
        host = allocate(size, 1);
    } else if (kind == PINNED) {
        CU(cuMemHostAlloc(&host, size, 0));
    } else if (kind == DEVICE) {
        CU(cuMemAlloc(&address, size));
    } else if (kind == MANAGED) {
        CU(cuMemAllocManaged(&address, size, CU_MEM_ATTACH_GLOBAL));
    } else if (kind == POOLED) {
        CU(cuMemAllocAsync(&address, size, NULL));
        CU(cuStreamSynchronize(NULL));
    } else {
        CUmemAllocationProp properties = virtual_properties();
        size_t granule;
        CU(cuMemGetAllocationGranularity(&granule, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
        size = (size + granule - 1) / granule * granule;
        CU(cuMemAddressReserve(&address, size, 0, 0, 0));
        map_virtual(address, size);
    }
    return (Memory){kind, host ? host : (char *)(uintptr_t)address, size};
}

static inline void give_back(Memory memory) {
    CUdeviceptr address = (uintptr_t)memory.at;
    if (memory.kind == HOST) {
        free(memory.at);
    } else if (memory.kind == PINNED) {
        CU(cuMemFreeHost(memory.at));
    } else if (memory.kind == VIRTUAL) {
        CU(cuMemUnmap(address, memory.size));
        CU(cuMemAddressFree(address, memory.size));
    } else {
        CU(cuMemFree(address));
    }
}

// Between memory of any kinds. It waits for no stream but the default one, so it cannot make up
// for a wait that the library has missed.
static inline void copy(void *to, const void *from, size_t size) {
    CU(cuMemcpy((uintptr_t)to, (uintptr_t)from, size));
    CU(cuStreamSynchronize(NULL));
}

static inline void fill_anywhere(void *bytes, size_t length, unsigned seed) {
    void *host = filled(length, seed);
    copy(bytes, host, length);
    free(host);
}

// The caller frees it.
static inline void *fetched(const void *bytes, size_t length) {
    void *host = allocate(length, 1);
    copy(host, bytes, length);
    return host;
}

#define CHECK_FILLED_ANYWHERE(bytes, length, seed)                                                 \
    do {                                                                                           \
        void *host_ = fetched(bytes, length);                                                      \
        CHECK_FILLED(host_, length, seed);                                                         \
        free(host_);                                                                               \
    } while (0)

// Collective. Sends new contents of `out` to the next rank, and checks what comes into `in`.
static inline void pass_round(void *out, void *in, int length) {
    static unsigned round;
    round += size;
    fill_anywhere(out, length, round + rank);
    CHECK_EQ(MPI_Sendrecv(out, length, MPI_BYTE, next, 0, in, length, MPI_BYTE, previous, 0,
                          MPI_COMM_WORLD, MPI_STATUS_IGNORE),
             MPI_SUCCESS);
    CHECK_FILLED_ANYWHERE(in, length, round + previous);
}

#endif
