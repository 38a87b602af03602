/* Protection domains, memory regions and their keys, and the limit on locked memory. */
#include <dlfcn.h>
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "standin.h"

/* A key is a serial number above the region's slot. An rkey differs, so that a mix-up shows. */
#define RKEY_BIT 0x80000000u

static struct region *regions[MAX_REGIONS];
static size_t locked_bytes;

static bool may_lock_any_amount(void) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
    return !syscall(SYS_capget, &header, sets) && sets[0].effective & 1u << CAP_IPC_LOCK;
}

static size_t lockable_bytes(void) {
    const char *forced = getenv("STANDIN_MEMLOCK");
    if (forced)
        return strcmp(forced, "unlimited") ? strtoull(forced, NULL, 0) : SIZE_MAX;
    struct rlimit limit;
    MUST(!getrlimit(RLIMIT_MEMLOCK, &limit));
    return may_lock_any_amount() ? SIZE_MAX : limit.rlim_cur;
}

bool lock_memory(size_t bytes) {
    if (locked_bytes + bytes > lockable_bytes())
        return false;
    locked_bytes += bytes;
    return true;
}

void unlock_memory(size_t bytes) {
    locked_bytes -= bytes;
}

/* Drivers lock their queues too, each with a power of two of entries. */
size_t queue_bytes(size_t entries, size_t entry_size) {
    size_t rounded = entries ? 1 : 0;
    while (rounded < entries)
        rounded *= 2;
    return roundup(rounded * entry_size, getpagesize());
}

/* The kernel counts whole pages, and counts a page again for each region that has it. */
static size_t span(const void *address, size_t length) {
    return roundup((uintptr_t)address % getpagesize() + length, getpagesize());
}

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context) {
    LOCKED;
    struct pd *pd = allocate(1, sizeof *pd);
    pd->ibv.context = context;
    context_of(context)->users++;
    return &pd->ibv;
}

int ibv_dealloc_pd(struct ibv_pd *pd) {
    LOCKED;
    int users = ((struct pd *)pd)->users;
    REQUIRE(!users, "ibv_dealloc_pd: %d regions or queues still use it", users);
    context_of(pd->context)->users--;
    free(pd);
    return 0;
}

static bool is_accessible(char *address, size_t length, unsigned access) {
    int advice = access & IBV_ACCESS_LOCAL_WRITE ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;
    return !madvise(address - (uintptr_t)address % getpagesize(), span(address, length), advice);
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *address, size_t length, uint64_t iova,
                                unsigned access) {
    static uint32_t serial;
    LOCKED;
    REQUIRE(access & IBV_ACCESS_LOCAL_WRITE ||
                !(access & (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)),
            "ibv_reg_mr: remote writing needs IBV_ACCESS_LOCAL_WRITE too");
    if (access & IBV_ACCESS_ON_DEMAND)
        return refuse(EOPNOTSUPP);
    if (!length)
        return refuse(EINVAL);
    uint32_t slot = 0;
    while (slot < MAX_REGIONS && regions[slot])
        slot++;
    if (slot == MAX_REGIONS || fault_strikes(FAULT_REG_MR) || !lock_memory(span(address, length)))
        return refuse(ENOMEM);
    if (!is_accessible(address, length, access)) {
        unlock_memory(span(address, length));
        return refuse(EFAULT);
    }
    uint32_t lkey = (++serial * MAX_REGIONS + slot) & ~RKEY_BIT;
    struct region *region = regions[slot] = allocate(1, sizeof *region);
    region->ibv = (struct ibv_mr){pd->context, pd, address, length, slot, lkey, lkey | RKEY_BIT};
    region->iova = iova;
    region->access = access;
    pin(region);
    ((struct pd *)pd)->users++;
    return &region->ibv;
}

struct ibv_mr *ibv_reg_mr_iova(struct ibv_pd *pd, void *address, size_t length, uint64_t iova,
                               int access) {
    return ibv_reg_mr_iova2(pd, address, length, iova, access);
}

/* The stand-in libcuda's "dma-buf" is a file whose position is at the pages. */
struct ibv_mr *ibv_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova,
                                 int file, int access) {
    off_t start = lseek(file, 0, SEEK_CUR) + offset;
    void *pages = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, file, start);
    if (pages == MAP_FAILED)
        return NULL;
    struct ibv_mr *mr = ibv_reg_mr_iova2(pd, pages, length, iova, access);
    if (mr)
        ((struct region *)mr)->is_own_mapping = true;
    else
        munmap(pages, length);
    return mr;
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *address, size_t length, int access) {
    int (*peer_pages)(void *, size_t) =
        getenv("STANDIN_PEER_MEMORY") ? dlsym(RTLD_DEFAULT, "cuda_standin_peer_pages") : NULL;
    int file = peer_pages ? peer_pages(address, length) : -1;
    if (file >= 0) {
        struct ibv_mr *mr = ibv_reg_dmabuf_mr(pd, 0, length, (uintptr_t)address, file, access);
        close(file);
        return mr;
    }
    return ibv_reg_mr_iova2(pd, address, length, (uintptr_t)address, access);
}

int ibv_dereg_mr(struct ibv_mr *mr) {
    LOCKED;
    unpin((struct region *)mr);
    unlock_memory(span(mr->addr, mr->length));
    ((struct pd *)mr->pd)->users--;
    regions[mr->handle] = NULL;
    if (((struct region *)mr)->is_own_mapping)
        munmap(mr->addr, mr->length);
    free(mr);
    return 0;
}

/* The region that `key` names, which has to allow this access to these bytes. */
struct region *region_for(enum key_kind kind, uint32_t key, struct ibv_pd *pd, uint64_t iova,
                          uint64_t length, unsigned access) {
    const char *name = kind == LKEY ? "lkey" : "rkey";
    struct region *region = regions[key % MAX_REGIONS];
    REQUIRE(region && key == (kind == LKEY ? region->ibv.lkey : region->ibv.rkey),
            "%s %#x names no region: it is wrong, or was deregistered while in use", name, key);
    REQUIRE(region->ibv.pd == pd, "%s %#x belongs to another protection domain", name, key);
    REQUIRE(iova >= region->iova && length <= region->ibv.length &&
                iova - region->iova <= region->ibv.length - length,
            "%lu bytes at %#lx are outside the region of %s %#x, which is %zu bytes at %#lx",
            length, iova, name, key, region->ibv.length, region->iova);
    REQUIRE((region->access & access) == access, "the region of %s %#x lacks IBV_ACCESS_%s_WRITE",
            name, key, kind == LKEY ? "LOCAL" : "REMOTE");
    return region;
}

struct scatter scatter_of(const struct ibv_sge *parts, int count, uint32_t max_sge) {
    REQUIRE(count >= 0 && (uint32_t)count <= max_sge,
            "a work request has %d scatter entries, and its queue allows %u", count, max_sge);
    struct scatter memory = {0};
    for (int i = 0; i < count; i++) {
        if (parts[i].length)
            memory.parts[memory.count++] = parts[i];
        memory.length += parts[i].length;
    }
    return memory;
}

void scatter_check(const struct scatter *memory, struct ibv_pd *pd, unsigned access) {
    for (const struct ibv_sge *part = memory->parts; part < memory->parts + memory->count; part++)
        region_for(LKEY, part->lkey, pd, part->addr, part->length, access);
}

void scatter_copy(const struct scatter *memory, struct ibv_pd *pd, enum direction direction,
                  uint64_t offset, char *bytes, size_t length) {
    for (const struct ibv_sge *part = memory->parts; length; part++) {
        if (offset >= part->length) {
            offset -= part->length;
            continue;
        }
        size_t piece = MIN(length, part->length - offset);
        struct region *region = region_for(LKEY, part->lkey, pd, part->addr, part->length, 0);
        region_copy(region, direction, part->addr + offset, bytes, piece);
        bytes += piece;
        length -= piece;
        offset = 0;
    }
}
