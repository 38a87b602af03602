// Preloaded, it has a rank believe in 64 CPUs, so that a job takes the paths of a large node.
#include <stdint.h>
#include <string.h>

int sched_getaffinity(int process, size_t bytes, uint64_t *mask) {
    (void)process;
    memset(mask, 0, bytes);
    mask[0] = UINT64_MAX;
    return 0;
}
