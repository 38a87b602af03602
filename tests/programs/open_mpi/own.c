// What Open MPI's headers have and the standard does not.
#include "../../c/check.h"

#include <complex.h>
#include <mpi-ext.h>

static void status_has_the_public_fields(void) {
    MPI_Status status;
    MPI_Request request;
    int sent[3] = {0}, received[4], cancelled;
    MPI_Sendrecv(sent, 3, MPI_INT, next, 5, received, 4, MPI_INT, previous, 5, MPI_COMM_WORLD,
                 &status);
    CHECK(status._ucount == sizeof sent && !status._cancelled);
    MPI_Irecv(received, 4, MPI_INT, previous, 6, MPI_COMM_WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    CHECK(status._cancelled);

    // Fortran's status need not be aligned for a size_t.
    _Alignas(size_t) MPI_Fint words[1 + 6];
    MPI_Count count;
    status._ucount = (size_t)5 << 32;
    MPI_Status_c2f(&status, words + 1);
    memset(&status, 0, sizeof status);
    MPI_Status_f2c(words + 1, &status);
    MPI_Get_elements_x(&status, MPI_BYTE, &count);
    MPI_Test_cancelled(&status, &cancelled);
    CHECK(count == (MPI_Count)5 << 32 && cancelled);
}

static void no_pointer_is_followed(void) {
    char *world = (char *)MPI_COMM_WORLD;
    void *bad[] = {NULL, (void *)8, (void *)0x12345600, (void *)-1, &rank, world + 8, world + 256,
                   world + 512 * 256 * KIB, MPI_INT};
    for (int i = 0, number; i < LENGTH(bad); i++) {
        CASE("%p", bad[i]);
        CHECK_CLASS(MPI_Comm_size(bad[i], &number), MPI_ERR_COMM);
        CHECK_CLASS(MPI_Comm_size(MPI_Comm_f2c(MPI_Comm_c2f(bad[i])), &number), MPI_ERR_COMM);
    }
    CHECK_CLASS(MPI_Barrier(MPI_Comm_f2c(12345)), MPI_ERR_COMM);
}

static void every_split_type_gives_a_communicator(void) {
    for (int type = OMPI_COMM_TYPE_HWTHREAD; type <= OMPI_COMM_TYPE_CLUSTER; type++) {
        MPI_Comm part;
        int members;
        CASE("%d", type);
        CHECK_EQ(MPI_Comm_split_type(MPI_COMM_WORLD, type, 0, MPI_INFO_NULL, &part), MPI_SUCCESS);
        CHECK_EQ(MPI_Comm_size(part, &members), MPI_SUCCESS);
        CHECK(type < OMPI_COMM_TYPE_BOARD || members == size);
        MPI_Comm_free(&part);
    }
}

static void pairs_of_complex_numbers_travel(void) {
    float complex narrow[2] = {rank, rank + I};
    double complex wide[2] = {rank, rank + I};
    MPI_Bcast(narrow, 1, MPI_2COMPLEX, size - 1, MPI_COMM_WORLD);
    MPI_Bcast(wide, 1, MPI_2DOUBLE_COMPLEX, size - 1, MPI_COMM_WORLD);
    CHECK(narrow[1] == size - 1 + I && wide[1] == size - 1 + I);
}

static void hints_fit_the_short_keys(void) {
    MPI_Info info;
    int keys, length, found;
    MPI_Comm_get_info(MPI_COMM_WORLD, &info);
    MPI_Info_get_nkeys(info, &keys);
    CHECK(keys > 0);
    for (int i = 0; i < keys; i++) {
        char key[10 * MPI_MAX_INFO_KEY];
        MPI_Info_get_nthkey(info, i, key);
        MPI_Info_get_valuelen(info, key, &length, &found);
        CHECK(strlen(key) < MPI_MAX_INFO_KEY && found);
    }
    MPI_Info_free(&info);
}

static void extensions_tell_the_truth(void) {
    CHECK_EQ(MPIX_Query_cuda_support(), 1);
#if OMPI_MAJOR_VERSION == 4
    MPI_Request request;
    int sum = 1;
    MPIX_Allreduce_init(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL,
                        &request);
    MPI_Start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
    CHECK_EQ(sum, size);
#else
    CHECK_EQ(MPIX_Query_rocm_support(), 0);
    CHECK_CLASS(MPIX_ERR_REVOKED, MPIX_ERR_REVOKED);
#endif
}

int main(void) {
    start();
    return_errors();
    RUN(status_has_the_public_fields);
    RUN(no_pointer_is_followed);
    RUN(every_split_type_gives_a_communicator);
    RUN(pairs_of_complex_numbers_travel);
    RUN(hints_fit_the_short_keys);
    RUN(extensions_tell_the_truth);
    MPI_Finalize();
}
