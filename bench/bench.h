// The benchmark's parts: a row is a pattern of communication at one message size.
//
// All data is doubles that hold small whole numbers, so a sum is exact in any order.
#ifndef BENCH_H
#define BENCH_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

// What a receive buffer holds where no message has written. No rank ever sends it.
#define UNTOUCHED (-1.0)

enum { KiB = 1 << 10, MiB = 1 << 20 };

// One row, as one rank sees it while it runs.
typedef struct {
    int rank, size;
    int bytes;     // in one message
    int count;     // the same in doubles, rounded up
    unsigned seed; // chooses the contents of the send buffers
    double *send, *recv;

    // These start as one message and one operation. The pattern's prepare() may change them.
    size_t length;     // doubles in each buffer
    int operations;    // in one step; the time reported is for one of them
    MPI_Datatype type; // a derived type, if it needs one; freed with the trial
    void *own;         // any memory that the pattern allocated; freed with the trial
} Trial;

// For a pattern whose data lies in a window or a file.
typedef struct {
    void (*load)(const Trial *);    // whenever the buffers have new contents; makes it at first
    void (*collect)(const Trial *); // brings the result to recv, and frees it
} Store;

typedef struct {
    const char *name; // NULL ends a list of patterns
    void (*step)(const Trial *);
    double (*expected)(const Trial *, size_t i); // recv[i], after any number of steps
    void (*prepare)(Trial *);
    int unit;      // bytes of which a message is a multiple, and the default size; 0 for no data
    bool pairwise; // ranks work in pairs, so there must be an even number
    bool threaded; // it needs MPI_THREAD_MULTIPLE
    const Store *store;
} Pattern;

extern const Pattern ping_pongs[], streams[], collectives[], overlaps[], windows[], files[];

// The seconds that one operation takes, measured for `budget` seconds. Aborts if the data is wrong.
double measure(const Pattern *pattern, int bytes, double budget);

// How far apart two ranks' cores are to be: whether a cache line takes longer than `border` seconds.
typedef struct {
    const char *file; // holds the line
    double border;
    bool is_far;
    void *line; // NULL if any distance will do
} Distance;

// Both ranks call these together.
void share_line(Distance *distance);
bool is_at(const Distance *distance);
void move_to(const Distance *distance);

// What send[i] holds on the given rank.
double sent(const Trial *trial, int rank, size_t i);

// The sum of send[i] over the ranks below `end`.
double sum_below(const Trial *trial, int end, size_t i);

// Page-aligned memory, or an abort.
void *allocate(size_t bytes);

// In a pairwise pattern, rank 2k leads and rank 2k+1 follows.
static inline int partner(const Trial *t) {
    return t->rank ^ 1;
}

static inline bool leads(const Trial *t) {
    return t->rank % 2 == 0;
}

static inline double from_partner(const Trial *t, size_t i) {
    return sent(t, partner(t), i);
}

#endif
