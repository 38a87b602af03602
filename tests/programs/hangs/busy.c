// Jobs that go on until they are ended, for `verbatim status` and `--timeout` to describe.
#include "cases.h"

#include <signal.h>

void each_in_its_own_way(void) {
    MPI_Request request;
    int is_done = 0;
    MPI_Barrier(WORLD);
    switch (rank) {
    case 0:
        for (;;)
            pause();
    case 1:
        MPI_Irecv(results, 1, MPI_INT, 0, 4, WORLD, &request);
        for (; !is_done; sleep_ms(1))
            MPI_Test(&request, &is_done, IGNORE);
        break;
    case 2:
        raise(SIGSTOP);
        break;
    default:
        MPI_Recv(results, 1, MPI_INT, 0, 9, WORLD, IGNORE);
    }
}
