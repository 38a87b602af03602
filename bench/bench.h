// The benchmark's parts: a row is a pattern of communication at one message size.
//
// All data is doubles that hold small whole numbers, so a sum is exact in any order.
#ifndef BENCH_H
#define BENCH_H

#include <mpi.h>
#include <stddef.h>

// What a receive buffer holds where no message has written. No rank ever sends it.
#define UNTOUCHED (-1.0)

// One row, as one rank sees it while it runs.
typedef struct {
    int rank, size;
    int count;     // doubles in one message
    unsigned seed; // chooses the contents of the send buffers
    double *send, *recv;

    // Set by the pattern's prepare().
    size_t length;     // doubles in each buffer
    int operations;    // in one step; the time reported is for one of them
    MPI_Datatype type; // a derived type, if it needs one; freed with the trial
} Trial;

// For a pattern whose data lies in a window or a file.
typedef struct {
    void (*load)(const Trial *);    // whenever the buffers have new contents; makes it at first
    void (*collect)(const Trial *); // brings the result to recv, and frees it
} Store;

typedef struct {
    int pairwise; // ranks work in pairs, so there must be an even number
    void (*prepare)(Trial *);
    void (*step)(const Trial *);
    double (*expected)(const Trial *, size_t i); // recv[i], after any number of steps
    const Store *store;
} Pattern;

extern const Pattern ping_pong, fresh_ping_pong, strided_ping_pong, stream, bulk_stream, matching;
extern const Pattern barrier, allreduce, bcast, alltoall;
extern const Pattern put, get, fetch_and_op, strided_write;

// What send[i] holds on the given rank.
double sent(const Trial *trial, int rank, size_t i);

#endif
