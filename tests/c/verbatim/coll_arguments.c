// Collectives refuse bad arguments, and the ranks stay in step.
#include "../check.h"

#define WORLD MPI_COMM_WORLD

static void check_still_in_step(void) {
    int members = 1;
    CHECK_EQ(MPI_Allreduce(MPI_IN_PLACE, &members, 1, MPI_INT, MPI_SUM, WORLD), MPI_SUCCESS);
    CHECK_EQ(members, size);
}

static void bad_arguments(void) {
    int *in = allocate(size, sizeof(int)), *out = allocate(size, sizeof(int));
    int *ones = allocate(size, sizeof(int)), *places = allocate(size, sizeof(int));
    for (int i = 0; i < size; i++)
        ones[i] = 1, places[i] = i;

    CHECK_CLASS(MPI_Bcast(in, 1, MPI_INT, size, WORLD), MPI_ERR_ROOT);
    CHECK_CLASS(MPI_Reduce(in, out, 1, MPI_INT, MPI_SUM, MPI_ROOT, WORLD), MPI_ERR_ROOT);
    CHECK_CLASS(MPI_Bcast(MPI_IN_PLACE, 1, MPI_INT, 0, WORLD), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Allreduce(in, MPI_IN_PLACE, 1, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Allreduce(in, in, 1, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Reduce_local(in, in, 1, MPI_INT, MPI_SUM), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Exscan(in, in, 1, MPI_INT, MPI_SUM, WORLD), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Alltoall(in, 1, MPI_INT, in, 1, MPI_INT, WORLD), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Allgather(in + rank, 1, MPI_INT, in, 1, MPI_INT, WORLD), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Allgatherv(in, 1, MPI_INT, NULL, ones, places, MPI_INT, WORLD), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Allgather(in, 1, MPI_INT, out, -1, MPI_INT, WORLD), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Allgather_c(in, 1, MPI_INT, out, INT64_MAX, MPI_INT, WORLD), MPI_ERR_COUNT);
    ones[size - 1] = -1;
    CHECK_CLASS(MPI_Reduce_scatter(in, out, ones, MPI_INT, MPI_SUM, WORLD), MPI_ERR_COUNT);
    check_still_in_step();
    free(in), free(out), free(ones), free(places);
}

static void send_and_receive_disagree(void) {
    int *in = allocate(2 * size, sizeof(int)), *out = allocate(2 * size, sizeof(int));
    CHECK_CLASS(MPI_Allgather(in, 2, MPI_INT, out, 1, MPI_INT, WORLD), MPI_ERR_TRUNCATE);
    CHECK_CLASS(MPI_Alltoall(in, 1, MPI_INT, out, 2, MPI_INT, WORLD), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Gather(in, rank == 0 ? 2 : 1, MPI_INT, out, 1, MPI_INT, 0, WORLD),
                rank == 0 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
    check_still_in_step();
    free(in), free(out);
}

static void blocking_and_nonblocking_calls_keep_separate_orders(void) {
    int members = 1;
    MPI_Request request;
    if (rank != 0)
        CHECK_EQ(MPI_Barrier(WORLD), MPI_SUCCESS);
    MPI_Iallreduce(MPI_IN_PLACE, &members, 1, MPI_INT, MPI_SUM, WORLD, &request);
    if (rank == 0)
        CHECK_EQ(MPI_Barrier(WORLD), MPI_SUCCESS);
    CHECK_EQ(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_SUCCESS);
    CHECK_EQ(members, size);
}

int main(void) {
    start();
    return_errors();
    RUN(bad_arguments);
    RUN(send_and_receive_disagree);
    RUN(blocking_and_nonblocking_calls_keep_separate_orders);
    return MPI_Finalize();
}
