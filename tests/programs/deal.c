// Rank 0 sends long messages to all the others at once, and overwrites each as soon as it may.
#include "../c/check.h"

enum { ROUNDS = 3, BYTES = 3 * MIB + 5 };

int main(void) {
    start();
    unsigned char *memory = allocate(size, BYTES);
    MPI_Request *sends = allocate(size, sizeof *sends);
    for (int round = 0; round < ROUNDS; round++) {
        CASE("round %d", round);
        if (rank != 0) {
            MPI_Recv(memory, BYTES, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            CHECK_FILLED(memory, BYTES, round + rank);
            continue;
        }
        for (int to = 1; to < size; to++)
            fill(memory + to * BYTES, BYTES, round + to);
        for (int to = 1; to < size; to++)
            MPI_Isend(memory + to * BYTES, BYTES, MPI_BYTE, to, 0, MPI_COMM_WORLD, &sends[to - 1]);
        for (int left = size - 1, index; left > 0; left--) {
            MPI_Waitany(size - 1, sends, &index, MPI_STATUS_IGNORE);
            memset(memory + (index + 1) * BYTES, 0, BYTES);
        }
    }
    return MPI_Finalize();
}
