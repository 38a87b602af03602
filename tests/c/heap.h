// The bytes that malloc has given out. Unlike the resident size, it counts only what is in use.
#ifndef HEAP_H
#define HEAP_H

#include "check.h"

#include <malloc.h>

// glibc counts the thread's cache of small freed blocks as in use. Full, it is at least constant.
static inline void fill_thread_cache(void) {
    for (size_t bytes = 24; bytes <= 1032; bytes += 16) {
        void *volatile blocks[32];
        for (int i = 0; i < LENGTH(blocks); i++)
            blocks[i] = malloc(bytes);
        for (int i = 0; i < LENGTH(blocks); i++)
            free(blocks[i]);
    }
}

static inline long long heap_bytes(void) {
    fill_thread_cache();
    struct mallinfo2 heap = mallinfo2();
    return (long long)(heap.uordblks + heap.hblkhd);
}

#endif
