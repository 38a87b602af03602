/* Device memory for other processes and for RDMA adapters, which map the owner's file. */
#include "standin.h"

union handle {
    CUipcMemHandle opaque;
    struct {
        pid_t pid;
        int file, device;
        off_t offset;
        size_t size;
    };
};

static size_t imports;

CUresult cuIpcGetMemHandle(CUipcMemHandle *opaque, CUdeviceptr address) {
    IN_CONTEXT;
    const struct allocation *own = allocation_at(address);
    REFUSE_UNLESS(own && own->kind == CLASSIC && own->start == address, CUDA_ERROR_INVALID_VALUE);
    union handle handle = {{{0}}};
    handle.pid = getpid(), handle.file = memory_file(), handle.device = own->device;
    handle.offset = own->offset, handle.size = own->size;
    *opaque = handle.opaque;
    return CUDA_SUCCESS;
}

CUresult cuIpcOpenMemHandle(CUdeviceptr *address, CUipcMemHandle opaque, unsigned flags) {
    IN_CONTEXT;
    union handle handle = {opaque};
    REFUSE_UNLESS(flags == CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS, CUDA_ERROR_INVALID_VALUE);
    REFUSE_UNLESS(handle.pid != getpid(), CUDA_ERROR_INVALID_CONTEXT);
    REFUSE_UNLESS(imports < setting("CUDA_STANDIN_IMPORTS", SIZE_MAX), CUDA_ERROR_OUT_OF_MEMORY);
    int file = open_memory_file(handle.pid, handle.file);
    REFUSE_UNLESS(file >= 0, CUDA_ERROR_INVALID_HANDLE);
    struct allocation *new = add_allocation(IMPORTED, handle.size);
    new->device = handle.device;
    new->bytes = mmap(NULL, handle.size, PROT_READ | PROT_WRITE, MAP_SHARED, file, handle.offset);
    MUST(new->bytes != MAP_FAILED && !close(file));
    imports++;
    *address = new->start;
    return CUDA_SUCCESS;
}

CUresult cuIpcCloseMemHandle(CUdeviceptr address) {
    IN_CONTEXT;
    struct allocation *old = allocation_at(address);
    REQUIRE(old && old->kind == IMPORTED && old->start == address && old->context == current(),
            "cuIpcCloseMemHandle: this context has opened nothing at %#llx", address);
    remove_allocation(old);
    imports--;
    return CUDA_SUCCESS;
}

/* Whole pages of an allocation that an adapter can be given, or null. */
static const struct allocation *owner_of_pages(CUdeviceptr address, size_t size) {
    const struct allocation *own = allocation_at(address);
    size_t page = getpagesize();
    bool suits = own && own->bytes && (own->kind == CLASSIC || own->kind == VIRTUAL) &&
                 address % page == 0 && size % page == 0 &&
                 size <= own->start + roundup(own->size, page) - address;
    return suits ? own : NULL;
}

/* The "dma-buf" is the file, with its position at the pages. */
CUresult cuMemGetHandleForAddressRange(void *handle, CUdeviceptr address, size_t size,
                                       CUmemRangeHandleType type, unsigned long long flags) {
    IN_CONTEXT;
    REQUIRE(setting("CUDA_STANDIN_DMA_BUF", 1), "a dma-buf is asked of a device that has none");
    const struct allocation *own = owner_of_pages(address, size);
    REFUSE_UNLESS(own && type == CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD && !flags,
                  CUDA_ERROR_INVALID_VALUE);
    int file = *(int *)handle = open_memory_file(getpid(), memory_file());
    MUST(lseek(file, own->offset + (address - own->start), SEEK_SET) >= 0);
    return CUDA_SUCCESS;
}

/* What a peer-memory module does for the stand-in libibverbs: the same file, or -1. */
__attribute__((visibility("default"))) int cuda_standin_peer_pages(void *address, size_t size) {
    LOCKED;
    const struct allocation *own = owner_of_pages((uintptr_t)address, size);
    if (!own)
        return -1;
    int file = open_memory_file(getpid(), memory_file());
    MUST(lseek(file, own->offset + ((uintptr_t)address - own->start), SEEK_SET) >= 0);
    return file;
}
