// MPICH's functions for GPUs, which PETSc and others import. Verbatim has CUDA alone.
#include "../c/check.h"

int main(void) {
    int is_supported = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    CHECK(MPIX_Query_cuda_support() && !MPIX_Query_hip_support() && !MPIX_Query_ze_support());
    start();
    return_errors();
    CHECK_EQ(MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &is_supported), MPI_SUCCESS);
    CHECK(is_supported);
    CHECK_CLASS(MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, NULL), MPI_ERR_ARG);
    CHECK_CLASS(MPIX_Isend_enqueue(&rank, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request),
                MPI_ERR_UNSUPPORTED_OPERATION);
    CHECK_CLASS(MPIX_Irecv_enqueue(&rank, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request),
                MPI_ERR_UNSUPPORTED_OPERATION);
    CHECK_CLASS(MPIX_Waitall_enqueue(1, &request, MPI_STATUSES_IGNORE),
                MPI_ERR_UNSUPPORTED_OPERATION);
    CHECK_CLASS(MPIX_ERR_REVOKED, MPIX_ERR_REVOKED);
    MPI_Finalize();
}
