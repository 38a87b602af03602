/* Allocations. A device address is a mapping that forbids every access. Its bytes are in a file.
 *
 * The kernel picks the addresses, so a freed one soon comes back, for a device or for the host. A
 * place in the file never does, so a mapping that has gone stale reads zeros. */
#include <fcntl.h>

#include "standin.h"

#define FILE_BYTES ((off_t)1 << 44)

/* By address. */
static struct allocation **all;
static size_t count, used[MAX_DEVICES];

/* The index of the first allocation that begins above `address`. */
static size_t index_above(CUdeviceptr address) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (all[middle]->start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct allocation *allocation_at(CUdeviceptr address) {
    size_t index = index_above(address);
    return index && address - all[index - 1]->start < all[index - 1]->size ? all[index - 1] : NULL;
}

/* Null if the range runs off its allocation. */
char *resolve(CUdeviceptr address, size_t size) {
    struct allocation *found = allocation_at(address);
    if (!found)
        return (char *)(uintptr_t)address;
    size_t offset = address - found->start;
    return found->bytes && size <= found->size - offset ? found->bytes + offset : NULL;
}

/* A page more is mapped, so that no two allocations adjoin. */
struct allocation *add_allocation(enum kind kind, size_t size) {
    static unsigned long long ids;
    char *start = mmap(NULL, size + getpagesize(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MUST(start != MAP_FAILED);
    struct allocation *new = zeroed(sizeof *new);
    *new = (struct allocation){.kind = kind, .start = (uintptr_t)start, .size = size, .id = ++ids};
    new->context = kind == POOLED || kind == VIRTUAL ? NULL : current();
    new->device = current() ? current()->device : 0;
    if (kind == PINNED)
        MUST(!mprotect(new->bytes = start, size, PROT_READ | PROT_WRITE));
    size_t index = index_above(new->start);
    MUST(all = reallocarray(all, count + 1, sizeof *all));
    memmove(all + index + 1, all + index, (count++ - index) * sizeof *all);
    return all[index] = new;
}

void remove_allocation(struct allocation *old) {
    remove_bytes(old);
    size_t index = index_above(old->start);
    memmove(all + index - 1, all + index, (count-- - index) * sizeof *all);
    MUST(!munmap((void *)(uintptr_t)old->start, old->size + getpagesize()));
    free(old);
}

int memory_file(void) {
    static int file = -1;
    if (file < 0)
        MUST((file = memfd_create("cuda-standin", MFD_CLOEXEC)) >= 0 && !ftruncate(file, FILE_BYTES));
    return file;
}

int open_memory_file(pid_t pid, int descriptor) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, descriptor);
    return open(path, O_RDWR | O_CLOEXEC);
}

CUresult add_bytes(struct allocation *new) {
    static off_t end;
    size_t room = setting("CUDA_STANDIN_MEMORY", (size_t)4 << 30) - used[new->device];
    REFUSE_UNLESS(new->size <= room, CUDA_ERROR_OUT_OF_MEMORY);
    new->bytes = mmap(NULL, new->size, PROT_READ | PROT_WRITE, MAP_SHARED, memory_file(), end);
    MUST(new->bytes != MAP_FAILED);
    new->offset = end;
    end += roundup(new->size, getpagesize());
    used[new->device] += new->size;
    return CUDA_SUCCESS;
}

void remove_bytes(struct allocation *old) {
    if (!old->bytes || old->kind == PINNED)
        return;
    MUST(!munmap(old->bytes, old->size));
    old->bytes = NULL;
    if (old->kind == IMPORTED)
        return;
    int punch = FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE;
    MUST(!fallocate(memory_file(), punch, old->offset, roundup(old->size, getpagesize())));
    used[old->device] -= old->size;
}

void free_all_of(CUcontext context) {
    for (size_t index = count; index--;)
        if (all[index]->context == context)
            remove_allocation(all[index]);
}

static CUresult allocate(enum kind kind, CUdeviceptr *address, size_t size) {
    REFUSE_UNLESS(size, CUDA_ERROR_INVALID_VALUE);
    struct allocation *new = add_allocation(kind, size);
    CUresult result = add_bytes(new);
    if (result)
        remove_allocation(new);
    else
        *address = new->start;
    return result;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t size) {
    IN_CONTEXT;
    return allocate(CLASSIC, address, size);
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t size, unsigned flags) {
    IN_CONTEXT;
    REFUSE_UNLESS(flags == CU_MEM_ATTACH_GLOBAL, CUDA_ERROR_INVALID_VALUE);
    return allocate(MANAGED, address, size);
}

CUresult cuMemAllocAsync(CUdeviceptr *address, size_t size, CUstream stream) {
    IN_CONTEXT;
    REFUSE_UNLESS(!stream, CUDA_ERROR_NOT_SUPPORTED);
    return allocate(POOLED, address, size);
}

CUresult cuMemFree(CUdeviceptr address) {
    IN_CONTEXT;
    struct allocation *old = allocation_at(address);
    REFUSE_UNLESS(old && old->start == address && old->kind <= POOLED, CUDA_ERROR_INVALID_VALUE);
    finish(&current()->default_stream);
    remove_allocation(old);
    return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **address, size_t size, unsigned flags) {
    IN_CONTEXT;
    REFUSE_UNLESS(size && !(flags & ~(CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP)),
                  CUDA_ERROR_INVALID_VALUE);
    *address = add_allocation(PINNED, size)->bytes;
    return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *address) {
    IN_CONTEXT;
    struct allocation *old = allocation_at((uintptr_t)address);
    REFUSE_UNLESS(old && old->kind == PINNED && old->bytes == address, CUDA_ERROR_INVALID_VALUE);
    remove_allocation(old);
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttributes(unsigned number, CUpointer_attribute *attributes, void **values,
                                CUdeviceptr address) {
    STARTED;
    static const struct allocation unknown = {.device = -2};
    const struct allocation *found = allocation_at(address) ?: &unknown;
    unsigned type = found->kind == PINNED ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    for (unsigned i = 0; i < number; i++) {
        switch (attributes[i]) {
#define GIVE(name, type, value)                                                                    \
    case CU_POINTER_ATTRIBUTE_##name:                                                              \
        *(type *)values[i] = value;                                                                \
        break
            GIVE(CONTEXT, CUcontext, found->context);
            GIVE(MEMORY_TYPE, unsigned, found->bytes ? type : 0);
            GIVE(SYNC_MEMOPS, unsigned, found->is_synchronous);
            GIVE(BUFFER_ID, unsigned long long, found->id);
            GIVE(IS_MANAGED, unsigned, found->kind == MANAGED);
            GIVE(DEVICE_ORDINAL, int, found->device);
            GIVE(RANGE_START_ADDR, CUdeviceptr, found->start);
            GIVE(RANGE_SIZE, size_t, found->size);
        default:
            stop("no pointer attribute %d", attributes[i]);
        }
    }
    return CUDA_SUCCESS;
}

CUresult cuPointerSetAttribute(const void *value, CUpointer_attribute attribute,
                               CUdeviceptr address) {
    IN_CONTEXT;
    struct allocation *found = allocation_at(address);
    REFUSE_UNLESS(found && attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, CUDA_ERROR_INVALID_VALUE);
    REFUSE_UNLESS(found->context, CUDA_ERROR_NOT_SUPPORTED);
    finish(&found->context->default_stream);
    found->is_synchronous = *(const unsigned *)value;
    return CUDA_SUCCESS;
}
