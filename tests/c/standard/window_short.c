// Short and longer accesses from every rank to the program's own memory in rank 0, which now waits in MPI and
// now does not.
#include "../check.h"

enum { SHORT = 260, LONGEST = 1400 * KIB, PART = LONGEST + 2 };

static void write_and_read(MPI_Win window) {
    static unsigned char out[LONGEST], in[PART];
    for (int length = 1; length <= LONGEST; length += length < SHORT ? 1 : length / 3) {
        CASE("%d bytes", length);
        fill(out, length, rank + length);
        MPI_Put(out, length, MPI_BYTE, 0, rank * PART + 1, length, MPI_BYTE, window);
        MPI_Win_flush(0, window);
        MPI_Get(in, length + 2, MPI_BYTE, 0, rank * PART, length + 2, MPI_BYTE, window);
        MPI_Win_flush(0, window);
        CHECK(in[0] == BLANK_BYTE && in[length + 1] == BLANK_BYTE);
        CHECK_FILLED(in + 1, length, rank + length);
    }
}

static void count_up(MPI_Win window) {
    int one = 1, before, last = -1;
    for (int i = 0; i < SHORT; i++, last = before) {
        MPI_Fetch_and_op(&one, &before, MPI_INT, 0, 0, MPI_SUM, window);
        MPI_Win_flush(0, window);
        CHECK(before > last);
    }
}

int main(void) {
    start();
    for (int nap = 0; nap <= 2; nap += 2) {
        unsigned char *memory = allocate(size, PART);
        memset(memory, 0, sizeof(int));
        MPI_Win window;
        MPI_Win_create(memory, size * PART, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
        if (rank == 0) {
            sleep_ms(nap);
        } else {
            MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
            write_and_read(window);
            count_up(window);
            MPI_Win_unlock(0, window);
        }
        MPI_Win_free(&window);
        CHECK_EQ(*(int *)memory, rank == 0 ? (size - 1) * SHORT : 0);
        free(memory);
    }
    return MPI_Finalize();
}
