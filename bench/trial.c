// Times one row, and checks the data that it moved.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"

enum {
    // The budget is spent in batches, so a library that turns slow overruns it by one at most.
    BATCHES = 4,
    // Ranks do not leave the barrier together, which would dominate a shorter batch.
    MIN_OPERATIONS = 4,
    ALIGNMENT = 4096
};

double sent(const Trial *trial, int rank, size_t i) {
    uint64_t key = (uint64_t)trial->seed << 56 | (uint64_t)rank << 32 | i;
    return (double)(key * 0x9e3779b97f4a7c15u >> 32);
}

double sum_below(const Trial *trial, int end, size_t i) {
    double sum = 0;
    for (int rank = 0; rank < end; rank++)
        sum += sent(trial, rank, i);
    return sum;
}

void *allocate(size_t bytes) {
    void *memory = aligned_alloc(ALIGNMENT, (bytes / ALIGNMENT + 1) * ALIGNMENT);
    if (!memory) {
        fprintf(stderr, "bench: no memory for %zu bytes\n", bytes);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    return memory;
}

// Gives the buffers contents that they have not had before.
static void refill(const Pattern *pattern, Trial *t) {
    t->seed++;
    for (size_t i = 0; i < t->length; i++) {
        t->send[i] = sent(t, t->rank, i);
        t->recv[i] = UNTOUCHED;
    }
    if (pattern->store)
        pattern->store->load(t);
}

static void check(const Pattern *pattern, const Trial *t) {
    for (size_t i = 0; i < t->length; i++) {
        double expected = pattern->expected(t, i);
        if (memcmp(&t->recv[i], &expected, sizeof expected) != 0) {
            fprintf(stderr, "bench: %s of %d bytes: element %zu on rank %d is %.17g, not %.17g\n",
                    pattern->name, t->bytes, i, t->rank, t->recv[i], expected);
            MPI_Abort(MPI_COMM_WORLD, 1);
        }
    }
    MPI_Barrier(MPI_COMM_WORLD); // so that no time is printed for wrong data
}

// The seconds that the slowest rank took. Every rank gets the same answer.
static double time_batch(const Pattern *pattern, const Trial *t, long steps) {
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    for (long i = 0; i < steps; i++)
        pattern->step(t);
    double mine = MPI_Wtime() - start, slowest;
    MPI_Allreduce(&mine, &slowest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return slowest;
}

// Runs ever larger batches, and returns the steps in the first to take half of `seconds`.
static long warm_up(const Pattern *pattern, const Trial *t, double seconds) {
    time_batch(pattern, t, 1); // pays for connections and page faults
    long steps = (MIN_OPERATIONS + t->operations - 1) / t->operations;
    while (time_batch(pattern, t, steps) < seconds / 2)
        steps *= 2;
    return steps;
}

double measure(const Pattern *pattern, int bytes, double budget) {
    int count = (bytes + sizeof(double) - 1) / sizeof(double);
    Trial t = {.bytes = bytes, .count = count, .length = count, .operations = 1};
    t.type = MPI_DATATYPE_NULL;
    MPI_Comm_rank(MPI_COMM_WORLD, &t.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &t.size);
    if (pattern->prepare)
        pattern->prepare(&t);
    t.send = allocate(t.length * sizeof *t.send);
    t.recv = allocate(t.length * sizeof *t.recv);

    refill(pattern, &t);
    long steps = warm_up(pattern, &t, budget / BATCHES);

    refill(pattern, &t);
    double spent = 0, operations = 0;
    while (spent < budget) {
        double seconds = time_batch(pattern, &t, steps);
        spent += seconds;
        operations += (double)steps * t.operations;
        if (seconds < budget / BATCHES / 4) // a stall cut the warm-up short
            steps *= 2;
    }
    if (pattern->store)
        pattern->store->collect(&t);
    check(pattern, &t);

    free(t.send);
    free(t.recv);
    free(t.own);
    if (t.type != MPI_DATATYPE_NULL)
        MPI_Type_free(&t.type);
    return spent / operations;
}
