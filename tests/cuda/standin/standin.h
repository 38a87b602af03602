/* What the files of the stand-in libcuda.so.1 share. One lock guards all of it. */
#ifndef STANDIN_H
#define STANDIN_H

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

enum { MAX_DEVICES = 8, MAX_ARGUMENTS = 8 };

struct CUstream_st {
    CUcontext context;
    /* The life of the context in which it was made. */
    unsigned life;
    struct work *first, *last;
};

struct CUctx_st {
    int device;
    bool is_active;
    /* Counts its resets. */
    unsigned life;
    struct CUstream_st default_stream;
};

enum kind { CLASSIC, MANAGED, POOLED, VIRTUAL, IMPORTED, PINNED };

struct allocation {
    enum kind kind;
    CUdeviceptr start;
    size_t size;
    unsigned long long id;
    /* Null for a pool's and for virtual memory. */
    CUcontext context;
    int device;
    /* Where the bytes really are, and their place in the process's file. Null while unmapped. */
    char *bytes;
    off_t offset;
    bool is_synchronous;
};

struct launch {
    CUfunction function;
    unsigned blocks[2], threads;
    uint64_t arguments[MAX_ARGUMENTS];
};

/* support.c */
__attribute__((noreturn, format(printf, 1, 2))) void stop(const char *format, ...);
void *zeroed(size_t size);
size_t setting(const char *name, size_t otherwise);
bool lock(void);
void unlock(bool *held);
CUresult admit(const char *function);

/* For what no correct caller does, and a real driver would not always notice. */
#define REQUIRE(condition, ...) ((condition) ? (void)0 : stop(__VA_ARGS__))
#define MUST(condition) REQUIRE(condition, "%s failed: %m", #condition)
#define REFUSE_UNLESS(condition, error)                                                            \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return error;                                                                          \
    } while (0)

#define LOCKED __attribute__((cleanup(unlock))) bool held_ = lock()
/* Opens a function that needs cuInit. */
#define STARTED                                                                                    \
    LOCKED;                                                                                        \
    CUresult admitted_ = admit(__func__);                                                          \
    REFUSE_UNLESS(!admitted_, admitted_)
/* Opens one that needs a current context too. */
#define IN_CONTEXT                                                                                 \
    STARTED;                                                                                       \
    REFUSE_UNLESS(current() && current()->is_active, CUDA_ERROR_INVALID_CONTEXT)

/* context.c */
CUcontext current(void);
bool is_device(int device);

/* memory.c */
struct allocation *allocation_at(CUdeviceptr address);
struct allocation *add_allocation(enum kind kind, size_t size);
void remove_allocation(struct allocation *allocation);
CUresult add_bytes(struct allocation *allocation);
void remove_bytes(struct allocation *allocation);
void free_all_of(CUcontext context);
char *resolve(CUdeviceptr address, size_t size);
int open_memory_file(pid_t pid, int descriptor);
int memory_file(void);

/* stream.c */
void finish(CUstream stream);
CUresult queue_launch(CUstream stream, const struct launch *launch);

/* kernel.c */
void run_kernel(const struct launch *launch);

#endif
