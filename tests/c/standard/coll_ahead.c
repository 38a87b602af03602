// Calls in which some ranks need not wait for others, many in a row, while one rank lags.
#include "../check.h"

// Beside the lengths at which data leaves a flag, half a cell, and a cell.
static const int lengths[] = {
    1, 24, 25, 49, 5000, 32 * KIB, 32 * KIB + 1, 128 * KIB, 128 * KIB + 1, 256 * KIB, 256 * KIB + 1,
};
enum { LONGEST = 256 * KIB + 1, SHORT_CALLS = 300, CALLS = SHORT_CALLS + 22 };

static unsigned char *one, *all;

// The first are short, so that there are more of them than a board has flags.
static int length_of(int call, int owner) {
    return lengths[(call * 7 + owner * 3) % (call < SHORT_CALLS ? 5 : LENGTH(lengths))];
}

static void lag(int call, int laggard) {
    CASE("call %d", call);
    if (rank == laggard && call % SHORT_CALLS == 0)
        sleep_ms(5);
}

static void broadcasts(void) {
    for (int call = 0; call < CALLS; call++) {
        int length = length_of(call, 0), root = call % 50 == 49 ? size - 1 : 0;
        lag(call, size / 2);
        fill(one, length, rank == root ? call : 0);
        MPI_Bcast(one, length, MPI_BYTE, root, MPI_COMM_WORLD);
        CHECK_FILLED(one, length, call);
    }
}

// Short and long blocks meet in one call.
static void uneven_gathers(void) {
    int *counts = allocate(size, sizeof(int)), *starts = allocate(size, sizeof(int));
    for (int call = 0; call < CALLS; call++) {
        for (int owner = 0; owner < size; owner++) {
            counts[owner] = length_of(call, owner);
            starts[owner] = (size - 1 - owner) * LONGEST;
        }
        lag(call, 0);
        fill(one, counts[rank], call + rank);
        MPI_Gatherv(one, counts[rank], MPI_BYTE, all, counts, starts, MPI_BYTE, 0, MPI_COMM_WORLD);
        for (int owner = 0; rank == 0 && owner < size; owner++)
            CHECK_FILLED(all + starts[owner], counts[owner], call + owner);
    }
    free(counts);
    free(starts);
}

static void scans(void) {
    for (int call = 0; call < CALLS; call++) {
        int length = length_of(call, 0), is_inclusive = call % 2;
        unsigned char *result = call % 3 ? all : one;
        lag(call, call ? size - 1 : size / 2);
        for (int i = 0; i < length; i++)
            one[i] = pattern(i, call) * (2 * rank + 1);
        (is_inclusive ? MPI_Scan : MPI_Exscan)(result == one ? MPI_IN_PLACE : one, result, length,
                                               MPI_UNSIGNED_CHAR, MPI_SUM, MPI_COMM_WORLD);
        // The first n odd numbers add up to n squared.
        int terms = rank + is_inclusive;
        for (int i = 0; terms > 0 && i < length; i++)
            CHECK_EQ(result[i], (unsigned char)(pattern(i, call) * terms * terms));
    }
}

int main(void) {
    start();
    one = allocate(LONGEST, 1);
    all = allocate(size, LONGEST);
    RUN(broadcasts);
    RUN(uneven_gathers);
    RUN(scans);
    free(one);
    free(all);
    return MPI_Finalize();
}
