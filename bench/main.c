// Times rows of communication, in standard MPI only, and checks the data that they moved.
//
//     mpicc -O2 -o bench *.c
//     mpiexec -n 2 ./bench [--ms BUDGET] [ROW...]
//
// ROW is a row's name or the start of it; with none, every row runs. Each prints its name and the
// microseconds that one operation took on the slowest rank.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"

enum { KiB = 1 << 10, MiB = 1 << 20 };

typedef struct {
    const char *name;
    const Pattern *pattern;
    int bytes; // in one message
} Row;

static const Row rows[] = {
    {"latency-8B", &ping_pong, 8},
    {"latency-1KiB", &ping_pong, KiB},
    {"latency-64KiB", &ping_pong, 64 * KiB},
    {"latency-4MiB", &ping_pong, 4 * MiB},
    {"fresh-64KiB", &fresh_ping_pong, 64 * KiB},
    {"rate-8B", &stream, 8},
    {"bandwidth-4MiB", &bulk_stream, 4 * MiB},
    {"matching-4096", &matching, 8},
    {"vector-32KiB", &strided_ping_pong, 32 * KiB},
    {"barrier", &barrier, 0},
    {"allreduce-8B", &allreduce, 8},
    {"allreduce-1MiB", &allreduce, MiB},
    {"bcast-64KiB", &bcast, 64 * KiB},
    {"alltoall-4KiB", &alltoall, 4 * KiB},
    {"put-8B", &put, 8},
    {"put-64KiB", &put, 64 * KiB},
    {"get-8B", &get, 8},
    {"get-64KiB", &get, 64 * KiB},
    {"fetch-and-op", &fetch_and_op, 8},
    {"write-all-64B", &strided_write, 64},
    {"write-all-4KiB", &strided_write, 4 * KiB},
};

enum {
    ROWS = sizeof rows / sizeof *rows,
    DEFAULT_BUDGET_MS = 40,
    // The budget is spent in batches, so a library that turns slow overruns it by one at most.
    BATCHES = 4,
    // Ranks do not leave the barrier together, which would dominate a shorter batch.
    MIN_STEPS = 4,
    ALIGNMENT = 4096
};

double sent(const Trial *trial, int rank, size_t i) {
    uint64_t key = (uint64_t)trial->seed << 56 | (uint64_t)rank << 32 | i;
    return (double)(key * 0x9e3779b97f4a7c15u >> 32);
}

static double *allocate(size_t length) {
    double *buffer =
        aligned_alloc(ALIGNMENT, (length * sizeof *buffer / ALIGNMENT + 1) * ALIGNMENT);
    if (!buffer) {
        fprintf(stderr, "bench: no memory for %zu doubles\n", length);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    return buffer;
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

static void check(const Row *row, const Trial *t) {
    for (size_t i = 0; i < t->length; i++) {
        double expected = row->pattern->expected(t, i);
        if (t->recv[i] != expected) {
            fprintf(stderr, "bench: %s: element %zu on rank %d is %.0f, not %.0f\n", row->name, i,
                    t->rank, t->recv[i], expected);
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
    long steps = MIN_STEPS;
    while (time_batch(pattern, t, steps) < seconds / 2)
        steps *= 2;
    return steps;
}

// The seconds that one operation takes.
static double measure(const Row *row, int rank, int size, double budget) {
    const Pattern *pattern = row->pattern;
    int count = row->bytes / (int)sizeof(double);
    Trial t = {.rank = rank, .size = size, .count = count, .type = MPI_DATATYPE_NULL};
    pattern->prepare(&t);
    t.send = allocate(t.length);
    t.recv = allocate(t.length);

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
    check(row, &t);

    free(t.send);
    free(t.recv);
    if (t.type != MPI_DATATYPE_NULL)
        MPI_Type_free(&t.type);
    return spent / operations;
}

typedef struct {
    double budget; // seconds for each row
    int chosen[ROWS];
} Options;

// Marks the rows whose names start with `prefix`, and returns how many there are.
static int choose(Options *options, const char *prefix) {
    int found = 0;
    for (int i = 0; i < ROWS; i++)
        if (strncmp(rows[i].name, prefix, strlen(prefix)) == 0) {
            options->chosen[i] = 1;
            found++;
        }
    return found;
}

// Returns the argument that it cannot use, or NULL.
static const char *parse(Options *options, int argc, char **argv) {
    int named = 0;
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--ms") == 0 && i + 1 < argc) {
            char *end;
            options->budget = strtol(argv[++i], &end, 10) / 1e3;
            if (*end || options->budget <= 0)
                return argv[i];
        } else if (choose(options, argv[i])) {
            named = 1;
        } else {
            return argv[i];
        }
    }
    if (!named)
        choose(options, "");
    return NULL;
}

static void print_usage(const char *bad_argument) {
    fprintf(stderr,
            "bench: cannot use '%s'\nusage: bench [--ms BUDGET] [ROW...]\nrows:", bad_argument);
    for (int i = 0; i < ROWS; i++)
        fprintf(stderr, " %s", rows[i].name);
    fputc('\n', stderr);
}

static void run(const Options *options, int rank, int size) {
    if (rank == 0) {
        static char version[MPI_MAX_LIBRARY_VERSION_STRING];
        int length;
        MPI_Get_library_version(version, &length);
        printf("# library: %.*s\n", (int)strcspn(version, ",\n"), version);
        printf("# microseconds for one operation, on %d ranks\n", size);
    }
    for (const Row *row = rows; row < rows + ROWS; row++) {
        if (!options->chosen[row - rows])
            continue;
        if (row->pattern->pairwise && size % 2 != 0) {
            if (rank == 0)
                printf("# %s needs an even number of ranks\n", row->name);
            continue;
        }
        double seconds = measure(row, rank, size, options->budget);
        if (rank == 0) {
            printf("%-16s %12.4f\n", row->name, seconds * 1e6);
            fflush(stdout);
        }
    }
}

int main(int argc, char **argv) {
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    Options options = {.budget = DEFAULT_BUDGET_MS / 1e3};
    const char *bad_argument = parse(&options, argc, argv);
    if (!bad_argument)
        run(&options, rank, size);
    else if (rank == 0)
        print_usage(bad_argument);

    MPI_Finalize();
    return bad_argument ? 2 : 0;
}
