// The bytes that malloc has given out. Unlike the resident size, it counts only what is in use.
#ifndef HEAP_H
#define HEAP_H

#include "check.h"

#include <malloc.h>

static inline long long heap_bytes(void) {
    struct mallinfo2 heap = mallinfo2();
    return (long long)(heap.uordblks + heap.hblkhd);
}

#endif
