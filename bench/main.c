// Times rows of communication, in standard MPI only, and checks the data that they moved.
//
//     mpicc -O2 -pthread -o bench *.c
//     mpiexec -n 2 ./bench [--ms BUDGET] [--near|--far NANOSECONDS FILE] [ROW...]
//
// ROW is a pattern and the size of a message, as in latency-33B or allreduce-1MiB. With none, every
// pattern runs at its least size. Each prints its name and the microseconds that one operation took
// on the slowest rank. distance.c explains --near and --far, which are for two ranks.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"

enum { DEFAULT_BUDGET_MS = 40, MOST_ROWS = 1024, MOST_TRIES = 4, MOST_BYTES = 1024 * MiB };

static const Pattern *const lists[] = {ping_pongs, streams, collectives, overlaps,
                                       windows,    files,   NULL};

#define FOR_EACH_PATTERN(pattern)                                                                  \
    for (const Pattern *const *list = lists; *list; list++)                                        \
        for (const Pattern *pattern = *list; pattern->name; pattern++)

typedef struct {
    const char *name;
    const Pattern *pattern;
    int bytes; // in one message
} Row;

typedef struct {
    double budget; // seconds for each row
    Distance distance;
    int count;
    Row rows[MOST_ROWS];
} Options;

// The bytes in a size such as 4KiB, or 0.
static int parse_size(const char *text) {
    char *unit;
    long number = strtol(text, &unit, 10);
    long scale = !strcmp(unit, "KiB") ? KiB : !strcmp(unit, "MiB") ? MiB : !strcmp(unit, "B");
    return number > 0 && scale && number <= MOST_BYTES / scale ? number * scale : 0;
}

static bool parse_row(Row *row, const char *text) {
    FOR_EACH_PATTERN(pattern) {
        size_t length = strlen(pattern->name);
        if (strncmp(text, pattern->name, length) != 0)
            continue;
        const char *rest = text + length;
        *row = (Row){text, pattern, *rest == '-' ? parse_size(rest + 1) : 0};
        if (!*rest)
            row->bytes = pattern->unit;
        if (!*rest || (row->bytes && pattern->unit && row->bytes % pattern->unit == 0))
            return true;
    }
    return false;
}

// Returns the argument that it cannot use, or NULL.
static const char *parse(Options *options, int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--ms") == 0 && i + 1 < argc) {
            char *end;
            options->budget = strtol(argv[++i], &end, 10) / 1e3;
            if (*end || options->budget <= 0)
                return argv[i];
        } else if ((!strcmp(argv[i], "--near") || !strcmp(argv[i], "--far")) && i + 2 < argc) {
            options->distance =
                (Distance){argv[i + 2], atof(argv[i + 1]) / 1e9, !strcmp(argv[i], "--far"), NULL};
            if (options->distance.border <= 0)
                return argv[i + 1];
            i += 2;
        } else if (options->count == MOST_ROWS ||
                   !parse_row(&options->rows[options->count++], argv[i])) {
            return argv[i];
        }
    }
    if (options->count == 0)
        FOR_EACH_PATTERN(pattern) {
            options->rows[options->count++] = (Row){pattern->name, pattern, pattern->unit};
        }
    return NULL;
}

static void print_usage(const char *bad_argument) {
    fprintf(stderr, "bench: cannot use '%s'\n", bad_argument);
    fputs("usage: bench [--ms BUDGET] [--near|--far NANOSECONDS FILE] [PATTERN[-SIZE]...]\n",
          stderr);
    fputs("patterns, each with what its size is a multiple of:\n", stderr);
    FOR_EACH_PATTERN(pattern) {
        fprintf(stderr, pattern->unit ? "  %s-%dB\n" : "  %s\n", pattern->name, pattern->unit);
    }
}

// Times the row again if the cores moved meanwhile.
static double measure_at_distance(const Options *options, const Row *row) {
    for (int try = 1;; try++) {
        move_to(&options->distance);
        double seconds = measure(row->pattern, row->bytes, options->budget);
        if (try == MOST_TRIES || is_at(&options->distance))
            return seconds;
    }
}

static void run(const Options *options, int rank, int size) {
    int level;
    MPI_Query_thread(&level);
    if (rank == 0) {
        static char version[MPI_MAX_LIBRARY_VERSION_STRING];
        int length;
        MPI_Get_library_version(version, &length);
        printf("# library: %.*s\n", (int)strcspn(version, ",\n"), version);
        printf("# microseconds for one operation, on %d ranks\n", size);
    }
    for (const Row *row = options->rows; row < options->rows + options->count; row++) {
        const char *lacking = NULL;
        if (row->pattern->pairwise && size % 2 != 0)
            lacking = "an even number of ranks";
        if (row->pattern->threaded && level < MPI_THREAD_MULTIPLE)
            lacking = "MPI_THREAD_MULTIPLE";
        double seconds = lacking ? 0 : measure_at_distance(options, row);
        if (rank != 0)
            continue;
        if (lacking)
            printf("# %s needs %s\n", row->name, lacking);
        else
            printf("%-28s %12.4f\n", row->name, seconds * 1e6);
        fflush(stdout);
    }
}

int main(int argc, char **argv) {
    static Options options = {.budget = DEFAULT_BUDGET_MS / 1e3};
    const char *bad_argument = parse(&options, argc, argv);
    bool threaded = false;
    for (int i = 0; i < options.count && !bad_argument; i++)
        threaded |= options.rows[i].pattern->threaded;

    int level, rank, size;
    if (threaded)
        MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    else
        MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (!bad_argument && options.distance.file && size == 2)
        share_line(&options.distance);
    if (!bad_argument)
        run(&options, rank, size);
    else if (rank == 0)
        print_usage(bad_argument);
    MPI_Finalize();
    return bad_argument ? 2 : 0;
}
