/* Virtual memory, where one piece fills each reservation. Its handle holds its device and size. */
#include "standin.h"

enum { GRANULE = 64 << 10 };

static struct allocation *reservation(CUdeviceptr address, size_t size) {
    struct allocation *found = allocation_at(address);
    REQUIRE(found && found->kind == VIRTUAL && found->start == address && found->size == size,
            "%zu bytes at %#llx are not one whole reservation", size, address);
    return found;
}

CUresult cuMemGetAllocationGranularity(size_t *granule, const CUmemAllocationProp *properties,
                                       CUmemAllocationGranularity_flags which) {
    STARTED;
    REFUSE_UNLESS(properties && which == CU_MEM_ALLOC_GRANULARITY_MINIMUM, CUDA_ERROR_INVALID_VALUE);
    *granule = GRANULE;
    return CUDA_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr *address, size_t size, size_t alignment, CUdeviceptr wish,
                             unsigned long long flags) {
    STARTED;
    REFUSE_UNLESS(size % GRANULE == 0 && !alignment && !wish && !flags, CUDA_ERROR_INVALID_VALUE);
    *address = add_allocation(VIRTUAL, size)->start;
    return CUDA_SUCCESS;
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t size) {
    STARTED;
    remove_allocation(reservation(address, size));
    return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
                     const CUmemAllocationProp *properties, unsigned long long flags) {
    STARTED;
    REFUSE_UNLESS(size % GRANULE == 0 && !flags && is_device(properties->location.id) &&
                      properties->type == CU_MEM_ALLOCATION_TYPE_PINNED &&
                      properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE,
                  CUDA_ERROR_INVALID_VALUE);
    *handle = size + properties->location.id;
    return CUDA_SUCCESS;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle) {
    return handle ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemMap(CUdeviceptr address, size_t size, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags) {
    STARTED;
    struct allocation *found = reservation(address, size);
    REFUSE_UNLESS(!found->bytes && !offset && !flags && handle - size < MAX_DEVICES,
                  CUDA_ERROR_INVALID_VALUE);
    found->device = handle - size;
    return add_bytes(found);
}

CUresult cuMemUnmap(CUdeviceptr address, size_t size) {
    STARTED;
    remove_bytes(reservation(address, size));
    return CUDA_SUCCESS;
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc *access,
                        size_t count) {
    STARTED;
    bool is_own = count == 1 && access->location.id == reservation(address, size)->device;
    return is_own ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED;
}
