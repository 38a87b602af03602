// Partitioned, generalised and persistent requests: bad input, and what other libraries get wrong.
#include "../check.h"

#define WORLD MPI_COMM_WORLD
#define NO_HINTS MPI_INFO_NULL

// MPICH's header and library lack these twins, whose types are the same.
#ifndef MPI_ABI_VERSION
#define MPI_Psend_init_c MPI_Psend_init
#define MPI_Precv_init_c MPI_Precv_init
#endif

static int out[4] = {1, 2, 3, 4}, in[5];
static MPI_Request requests[2];

static void finish_pair(void) {
    CHECK_EQ(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE), MPI_SUCCESS);
    CHECK_EQ(MPI_Request_free(&requests[0]), MPI_SUCCESS);
    CHECK_EQ(MPI_Request_free(&requests[1]), MPI_SUCCESS);
}

static void bad_ends(void) {
    MPI_Request *made = requests;
    CHECK_CLASS(MPI_Psend_init(out, -1, 1, MPI_INT, next, 0, WORLD, NO_HINTS, made), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Psend_init(out, 2, -1, MPI_INT, next, 0, WORLD, NO_HINTS, made), MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Psend_init(out, 4, INT64_MAX / 2, MPI_INT, next, 0, WORLD, NO_HINTS, made),
                MPI_ERR_COUNT);
    CHECK_CLASS(MPI_Precv_init(NULL, 1, 1, MPI_INT, 0, 0, WORLD, NO_HINTS, made), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_Precv_init(in, 1, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, NO_HINTS, made),
                MPI_ERR_RANK);
    CHECK_CLASS(MPI_Precv_init(in, 1, 1, MPI_INT, 0, MPI_ANY_TAG, WORLD, NO_HINTS, made),
                MPI_ERR_TAG);
}

// A call that is refused marks nothing.
static void bad_partitions(void) {
    int flag;
    MPI_Psend_init(out, 4, 1, MPI_INT, next, 0, WORLD, NO_HINTS, &requests[0]);
    MPI_Precv_init(in, 2, 2, MPI_INT, previous, 0, WORLD, NO_HINTS, &requests[1]);
    CHECK_CLASS(MPI_Pready(0, requests[0]), MPI_ERR_REQUEST);
    MPI_Startall(2, requests);
    CHECK_CLASS(MPI_Pready(0, requests[1]), MPI_ERR_REQUEST);
    CHECK_CLASS(MPI_Parrived(requests[0], 0, &flag), MPI_ERR_REQUEST);
    CHECK_CLASS(MPI_Parrived(requests[1], 2, &flag), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Pready(4, requests[0]), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Pready_range(0, INT_MAX, requests[0]), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Pready_range(2, 1, requests[0]), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Pready_list(3, (int[]){1, 2, 1}, requests[0]), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Request_free(&requests[0]), MPI_ERR_REQUEST);
    CHECK_CLASS(MPI_Cancel(&requests[0]), MPI_ERR_REQUEST);
    CHECK_EQ(MPI_Pready(3, requests[0]), MPI_SUCCESS);
    CHECK_CLASS(MPI_Pready_range(0, 3, requests[0]), MPI_ERR_ARG);
    CHECK_EQ(MPI_Pready_range(0, 2, requests[0]), MPI_SUCCESS);
    finish_pair();
    CHECK_INTS(in, 1, 2, 3, 4);
}

static void too_long_a_message(void) {
    memset(in, BLANK_BYTE, sizeof in);
    MPI_Psend_init(out, 2, 2, MPI_INT, next, 0, WORLD, NO_HINTS, &requests[0]);
    MPI_Precv_init(in, 3, 1, MPI_INT, previous, 0, WORLD, NO_HINTS, &requests[1]);
    MPI_Startall(2, requests);
    MPI_Pready_range(0, 1, requests[0]);
    CHECK_CLASS(MPI_Wait(&requests[1], MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
    CHECK_INTS(in, 1, 2, 3, BLANK);
    finish_pair();
}

// An end that is freed at once still takes its partner, and leaves the next to the next.
static void unused_ends_then_large_counts(void) {
    MPI_Psend_init(out, 1, 1, MPI_INT, next, 0, WORLD, NO_HINTS, &requests[0]);
    MPI_Request_free(&requests[0]);
    MPI_Precv_init(in, 1, 1, MPI_INT, previous, 0, WORLD, NO_HINTS, &requests[1]);
    MPI_Request_free(&requests[1]);
    MPI_Psend_init_c(out + 2, 2, 1, MPI_INT, next, 0, WORLD, NO_HINTS, &requests[0]);
    MPI_Precv_init_c(in, 1, 2, MPI_INT, previous, 0, WORLD, NO_HINTS, &requests[1]);
    MPI_Startall(2, requests);
    MPI_Pready_range(0, 1, requests[0]);
    finish_pair();
    CHECK_INTS(in, 3, 4);
}

static void no_partner_and_no_data(void) {
    MPI_Status status;
    int flag;
    MPI_Psend_init(out, 2, 2, MPI_INT, MPI_PROC_NULL, 0, WORLD, NO_HINTS, &requests[0]);
    MPI_Precv_init(in, 2, 2, MPI_INT, MPI_PROC_NULL, 0, WORLD, NO_HINTS, &requests[1]);
    MPI_Startall(2, requests);
    CHECK_EQ(MPI_Pready(1, requests[0]), MPI_SUCCESS);
    MPI_Parrived(requests[1], 1, &flag);
    CHECK(flag);
    MPI_Wait(&requests[1], &status);
    CHECK_STATUS(status, MPI_PROC_NULL, MPI_ANY_TAG, MPI_INT, 0);
    finish_pair();

    MPI_Psend_init(NULL, 0, 2, MPI_INT, next, 3, WORLD, NO_HINTS, &requests[0]);
    MPI_Precv_init(NULL, 2, 0, MPI_INT, previous, 3, WORLD, NO_HINTS, &requests[1]);
    MPI_Startall(2, requests);
    MPI_Wait(&requests[1], &status);
    CHECK_STATUS(status, previous, 3, MPI_INT, 0);
    finish_pair();
}

static void empty_partitions_arrive_when_marked(void) {
    int flag = false;
    MPI_Psend_init(NULL, 4, 0, MPI_INT, rank, 0, WORLD, NO_HINTS, &requests[0]);
    MPI_Precv_init(NULL, 2, 0, MPI_INT, rank, 0, WORLD, NO_HINTS, &requests[1]);
    MPI_Startall(2, requests);
    MPI_Pready_range(1, 3, requests[0]);
    while (!flag)
        MPI_Parrived(requests[1], 1, &flag);
    MPI_Parrived(requests[1], 0, &flag);
    CHECK(!flag);
    MPI_Pready(0, requests[0]);
    finish_pair();
}

static int frees;

static int query(void *code, MPI_Status *status) {
    (void)status;
    return (int)(intptr_t)code;
}

static int release(void *code) {
    (void)code;
    frees++;
    return MPI_SUCCESS;
}

static int cancel(void *code, int is_complete) {
    (void)is_complete;
    return (int)(intptr_t)code;
}

static void generalized(void) {
    MPI_Request request, copy;
    CHECK_CLASS(MPI_Grequest_start(query, NULL, cancel, NULL, &request), MPI_ERR_ARG);
    MPI_Grequest_start(query, release, cancel, (void *)(intptr_t)MPI_ERR_IO, &request);
    CHECK_CLASS(MPI_Cancel(&request), MPI_ERR_IO);
    MPI_Grequest_complete(request);
    CHECK_CLASS(MPI_Grequest_complete(request), MPI_ERR_REQUEST);
    CHECK_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_IO);
    CHECK(request == MPI_REQUEST_NULL && frees == 1);

    MPI_Grequest_start(query, release, cancel, NULL, &request);
    copy = request;
    MPI_Request_free(&request);
    CHECK(request == MPI_REQUEST_NULL && frees == 1);
    CHECK_CLASS(MPI_Wait(&copy, MPI_STATUS_IGNORE), MPI_ERR_REQUEST);
    CHECK_EQ(MPI_Grequest_complete(copy), MPI_SUCCESS);
    CHECK_EQ(frees, 2);
    CHECK_CLASS(MPI_Grequest_complete(copy), MPI_ERR_REQUEST);

    MPI_Ibarrier(WORLD, &request);
    CHECK_CLASS(MPI_Grequest_complete(request), MPI_ERR_REQUEST);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void a_persistent_collective_fails_each_time(void) {
    MPI_Request request;
    int *all = allocate(size, sizeof(int));
    MPI_Allgather_init(out, 2, MPI_INT, all, 1, MPI_INT, WORLD, NO_HINTS, &request);
    for (int round = 0; round < 2; round++) {
        MPI_Start(&request);
        CHECK_CLASS(MPI_Start(&request), MPI_ERR_REQUEST);
        CHECK_CLASS(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
    }
    MPI_Request_free(&request);
    free(all);
}

static void fortran_can_be_confirmed_once(void) {
    MPI_Info info;
    int32_t yes = 1, no = 0, other = -1, is_set;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_integer_size", "8");
    CHECK_CLASS(MPI_Abi_set_fortran_info(info), MPI_ERR_ABI);
    MPI_Info_set(info, "mpi_integer_size", "4");
    CHECK_EQ(MPI_Abi_set_fortran_info(info), MPI_SUCCESS);
    CHECK_CLASS(MPI_Abi_set_fortran_info(info), MPI_ERR_ABI);
    MPI_Info_free(&info);
    MPI_Abi_get_fortran_info(&info);
    CHECK_EQ(MPI_Info_free(&info), MPI_SUCCESS);
    CHECK_CLASS(MPI_Abi_get_fortran_booleans(3, &yes, &no, &is_set), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Abi_set_fortran_booleans(4, &other, &no), MPI_ERR_ABI);
    CHECK_EQ(MPI_Abi_set_fortran_booleans(4, &yes, &no), MPI_SUCCESS);
    CHECK_CLASS(MPI_Abi_set_fortran_booleans(4, &yes, &no), MPI_ERR_ABI);
}

int main(void) {
    start();
    return_errors();
    RUN(bad_ends);
    RUN(bad_partitions);
    RUN(too_long_a_message);
    RUN(unused_ends_then_large_counts);
    RUN(no_partner_and_no_data);
    RUN(empty_partitions_arrive_when_marked);
    RUN(generalized);
    RUN(a_persistent_collective_fails_each_time);
    RUN(fortran_can_be_confirmed_once);
    return MPI_Finalize();
}
