// The linker gives this program copies of the objects that it names. MPI and `early_library.c`
// must take those for the handles, and the originals for the rest.
#include "../../c/check.h"

extern int early_number;
MPI_Comm library_world(void);
int library_max(MPI_Comm comm, short mine);

int main(void) {
    MPI_Comm comm;
    MPI_Request request;
    int sum = 1;
    CHECK_EQ(early_number, MPI_Comm_c2f(MPI_COMM_SELF));
    CHECK(MPI_Comm_f2c(early_number) == MPI_COMM_SELF);
    start();
    CHECK(library_world() == MPI_COMM_WORLD);
    CHECK_EQ(library_max(MPI_COMM_WORLD, rank), size - 1);
    MPI_Comm_dup(library_world(), &comm);
    MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_free(&comm);
    CHECK(sum == size && request == MPI_REQUEST_NULL && comm == MPI_COMM_NULL);
    MPI_Finalize();
}
