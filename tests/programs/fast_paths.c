// The calls whose instructions are counted. One rank talks to itself, through the same ring as to
// a neighbour, so no call ever waits and the counts do not depend on timing.
#include "../c/check.h"

enum { ROUNDS = 1000, BURST = 16 };

static double sent = 1.5, received[BURST];

static void blocking(void) {
    MPI_Send(&sent, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
    MPI_Recv(received, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void nonblocking(void) {
    MPI_Request requests[2 * BURST];
    for (int i = 0; i < BURST; i++)
        MPI_Irecv(&received[i], 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &requests[i]);
    for (int i = 0; i < BURST; i++)
        MPI_Isend(&sent, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &requests[BURST + i]);
    MPI_Waitall(2 * BURST, requests, MPI_STATUSES_IGNORE);
}

static void one_sided(MPI_Win window) {
    MPI_Put(&sent, 1, MPI_DOUBLE, 0, 0, 1, MPI_DOUBLE, window);
    MPI_Get(received, 1, MPI_DOUBLE, 0, 0, 1, MPI_DOUBLE, window);
    MPI_Win_flush(0, window);
}

int main(void) {
    start();
    double *memory;
    MPI_Win window;
    MPI_Win_allocate(sizeof sent, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
    MPI_Win_lock_all(0, window);
    for (int round = 0; round < ROUNDS; round++) {
        sent++;
        blocking();
        CHECK(received[0] == sent);
        sent++;
        nonblocking();
        CHECK(received[BURST - 1] == sent);
        sent++;
        one_sided(window);
        CHECK(*memory == sent);
    }
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    return MPI_Finalize();
}
