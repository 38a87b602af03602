// Runs one test of a collective in both its forms, on several communicators and at many sizes.
#ifndef COLLECTIVE_H
#define COLLECTIVE_H

#include "check.h"

// One case of a test. `rank` and `size` are those of `comm`.
struct trial {
    MPI_Comm comm;
    int rank, size, count, root;
    bool nonblocking, in_place;
};

// Calls a collective on the trial's communicator, in the trial's form.
#define CALL(trial, blocking_form, nonblocking_form, ...)                                          \
    do {                                                                                           \
        if ((trial).nonblocking) {                                                                 \
            MPI_Request request_;                                                                  \
            nonblocking_form(__VA_ARGS__, (trial).comm, &request_);                                \
            MPI_Wait(&request_, MPI_STATUS_IGNORE);                                                \
        } else {                                                                                   \
            blocking_form(__VA_ARGS__, (trial).comm);                                              \
        }                                                                                          \
    } while (0)

// What a collective has, and so what its trials vary.
enum { HAS_ROOT = 1, HAS_IN_PLACE = 2, HAS_BLOCK_PER_RANK = 4 };

// Element `index` of the block that one rank has for another. Never BLANK.
// It rises with `from`, for up to 64 ranks.
static inline int element(int from, int to, int index) {
    return (int)((((unsigned)from * 131 + (unsigned)to) * 200003 + (unsigned)index) & INT_MAX);
}

static inline void fill_block(int *block, int count, int from, int to) {
    for (int i = 0; i < count; i++)
        block[i] = element(from, to, i);
}

#define CHECK_BLOCK(block, count, from, to)                                                        \
    do {                                                                                           \
        for (int at_ = 0; at_ < (count); at_++)                                                    \
            CHECK_EQ((block)[at_], element(from, to, at_));                                        \
    } while (0)

static inline void run_forms(void (*test)(struct trial), struct trial t, int traits,
                             const char *comm_name) {
    for (int form = 0; form < (traits & HAS_IN_PLACE ? 4 : 2); form++) {
        t.nonblocking = form & 1;
        t.in_place = form & 2;
        CASE("%s, count %d, root %d%s%s", comm_name, t.count, t.root,
             t.nonblocking ? ", nonblocking" : "", t.in_place ? ", in place" : "");
        test(t);
    }
}

// Small counts take every root, and large ones a different root each. The last count is `largest`
// ints, in all.
static inline void run_counts(void (*test)(struct trial), MPI_Comm comm, int traits,
                              const char *comm_name, int largest) {
    struct trial t = {.comm = comm};
    MPI_Comm_rank(comm, &t.rank);
    MPI_Comm_size(comm, &t.size);
    int last = traits & HAS_BLOCK_PER_RANK ? largest / t.size : largest;
    const int counts[] = {0, 1, 15, 257, 1024, 4099, last};
    for (int c = 0; c < LENGTH(counts); c++) {
        t.count = counts[c];
        int roots = traits & HAS_ROOT && t.count < 16 ? t.size : 1;
        for (int r = 0; r < roots; r++) {
            t.root = (c + r) % t.size;
            run_forms(test, t, traits, comm_name);
        }
    }
}

static inline void run_trials(void (*test)(struct trial), int traits) {
    run_counts(test, MPI_COMM_WORLD, traits, "world", MIB / 4 + 3);
    // Two uneven parts, in reverse order: 8 ranks give 3 and 5.
    MPI_Comm part;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 3 == 0, -rank, &part);
    run_counts(test, part, traits, "part", 40001);
    MPI_Comm_free(&part);
}

#define RUN_TRIALS(test, traits) (current_test = #test, run_trials(test, traits))

// The blocks of a "v" collective. They differ in length, some are empty, they lie in reverse
// order, and each is followed by a gap of one int.
struct blocks {
    int *counts, *offsets, *data;
};

static inline int uneven_count(int count, int key) {
    return key % 3 == 2 ? 0 : count + count / 2 * (key % 3);
}

// Block `r` has `uneven_count(count, r + key)` ints.
static inline struct blocks uneven_blocks(int blocks, int count, int key) {
    struct blocks b = {allocate(blocks, sizeof(int)), allocate(blocks, sizeof(int)), NULL};
    int end = 0;
    for (int r = blocks - 1; r >= 0; r--) {
        b.counts[r] = uneven_count(count, r + key);
        b.offsets[r] = end;
        end += b.counts[r] + 1;
    }
    b.data = allocate(end, sizeof(int));
    return b;
}

#define CHECK_UNEVEN_BLOCK(blocks, from, to)                                                       \
    do {                                                                                           \
        const int *block_ = (blocks).data + (blocks).offsets[from];                                \
        CHECK_BLOCK(block_, (blocks).counts[from], from, to);                                      \
        CHECK_EQ(block_[(blocks).counts[from]], BLANK);                                            \
    } while (0)

static inline void free_blocks(struct blocks b) {
    free(b.counts);
    free(b.offsets);
    free(b.data);
}

#endif
