// Bad arguments to the functions on groups, communicators and grids give the standard's classes.
#include "../check.h"

static MPI_Comm comm;

static void groups(void) {
    MPI_Group world, group;
    int out;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    CHECK_CLASS(MPI_Group_incl(world, 1, &size, &group), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Group_excl(world, 2, (int[]){0, 0}, &group), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Group_incl(world, -1, &rank, &group), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Group_range_incl(world, 1, (int[][3]){{0, 0, 0}}, &group), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Group_range_incl(world, 1, (int[][3]){{0, INT_MAX, 1}}, &group), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Group_range_excl(world, 1, (int[][3]){{0, INT_MAX, INT_MIN}}, &group),
                MPI_ERR_ARG);
    CHECK_CLASS(MPI_Group_translate_ranks(world, 1, &size, world, &out), MPI_ERR_RANK);
    if (size > 1) {
        CHECK_CLASS(MPI_Comm_create(MPI_COMM_SELF, world, &comm), MPI_ERR_GROUP);
        CHECK_CLASS(MPI_Comm_create_group(MPI_COMM_SELF, world, 0, &comm), MPI_ERR_GROUP);
    }
    MPI_Group_free(&world);
}

static void communicators(void) {
    int out;
    comm = MPI_COMM_WORLD;
    CHECK_CLASS(MPI_Comm_free(&comm), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Comm_split(MPI_COMM_WORLD, -1, 0, &comm), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Comm_split_type(MPI_COMM_WORLD, 999, 0, MPI_INFO_NULL, &comm), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Comm_remote_size(MPI_COMM_WORLD, &out), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Intercomm_merge(MPI_COMM_WORLD, 0, &comm), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Intercomm_create(MPI_COMM_SELF, 1, MPI_COMM_WORLD, 0, 0, &comm), MPI_ERR_RANK);
}

static void a_leader_that_fails_releases_its_group(void) {
    CHECK_CLASS(MPI_Intercomm_create(MPI_COMM_WORLD, 0, MPI_COMM_WORLD, size - 1, 0, &comm),
                MPI_ERR_RANK);
}

static void a_duplicate_in_progress_is_refused_but_takes_a_name(void) {
    MPI_Request request;
    char name[MPI_MAX_OBJECT_NAME];
    int out;
    if (rank > 0)
        MPI_Recv(NULL, 0, MPI_INT, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Comm_idup(MPI_COMM_WORLD, &comm, &request);
    MPI_Comm_set_name(comm, "early");
    if (rank + 1 < size) {
        CHECK_CLASS(MPI_Comm_size(comm, &out), MPI_ERR_COMM);
        CHECK_CLASS(MPI_Comm_free(&comm), MPI_ERR_COMM);
        MPI_Send(NULL, 0, MPI_INT, next, 0, MPI_COMM_WORLD);
    }
    CHECK_EQ(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_SUCCESS);
    MPI_Comm_get_name(comm, name, &out);
    CHECK_STR(name, "early");
    CHECK_EQ(MPI_Comm_free(&comm), MPI_SUCCESS);
}

static void grids(void) {
    int out[3], open[3] = {0}, huge[] = {INT_MAX, INT_MAX, INT_MAX};
    CHECK_CLASS(MPI_Dims_create(7, 2, (int[]){2, 0}), MPI_ERR_DIMS);
    CHECK_CLASS(MPI_Dims_create(8, 2, (int[]){2, 2}), MPI_ERR_DIMS);
    CHECK_CLASS(MPI_Dims_create(8, -1, out), MPI_ERR_DIMS);
    CHECK_CLASS(MPI_Cart_create(MPI_COMM_WORLD, 3, huge, open, 0, &comm), MPI_ERR_DIMS);
    CHECK_CLASS(MPI_Cart_create(MPI_COMM_WORLD, 3, open, open, 0, &comm), MPI_ERR_DIMS);
    CHECK_CLASS(MPI_Cartdim_get(MPI_COMM_WORLD, out), MPI_ERR_TOPOLOGY);
    MPI_Cart_create(MPI_COMM_WORLD, 1, &size, open, 0, &comm);
    CHECK_CLASS(MPI_Cart_rank(comm, &size, out), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Cart_coords(comm, size, 1, out), MPI_ERR_RANK);
    CHECK_CLASS(MPI_Cart_coords(comm, 0, 0, out), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Cart_shift(comm, 1, 1, &out[0], &out[1]), MPI_ERR_DIMS);
    MPI_Cart_shift(comm, 0, INT_MIN, &out[0], &out[1]);
    CHECK_INTS(out, MPI_PROC_NULL, MPI_PROC_NULL);
    MPI_Comm_free(&comm);
}

int main(void) {
    start();
    return_errors();
    RUN(groups);
    RUN(communicators);
    RUN(a_leader_that_fails_releases_its_group);
    RUN(a_duplicate_in_progress_is_refused_but_takes_a_name);
    RUN(grids);
    return MPI_Finalize();
}
