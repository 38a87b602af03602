// What a program can ask about GPUs. The argument `no` says that support has been switched off.
#include "../../c/check.h"

#include <mpi-ext.h>

#if !MPIX_CUDA_AWARE_SUPPORT
#error "mpi-ext.h does not announce CUDA"
#endif

int main(int count, char **arguments) {
    bool is_on = count < 2 || strcmp(arguments[1], "no");
    int flag, length = MPI_MAX_INFO_VAL;
    char kinds[MPI_MAX_INFO_VAL];
    CHECK_EQ(MPIX_Query_cuda_support(), is_on);

    MPI_Info info;
    MPI_Session session;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_memory_alloc_kinds", "rocm,cuda:device,cuda:managed,cuda:host,cuda");
    MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Info_free(&info);
    MPI_Session_get_info(session, &info);
    MPI_Info_get_string(info, "mpi_memory_alloc_kinds", &length, kinds, &flag);
    const char *expected = is_on ? "cuda:device,cuda:managed,cuda:host,cuda,mpi,system" : "mpi,system";
    CHECK_STR(kinds, expected);
    MPI_Info_free(&info);

    start();
    MPI_Comm_get_info(MPI_COMM_WORLD, &info);
    length = MPI_MAX_INFO_VAL;
    MPI_Info_get_string(info, "mpi_memory_alloc_kinds", &length, kinds, &flag);
    expected = is_on ? "mpi,system,cuda" : "mpi,system";
    CHECK_STR(kinds, expected);
    MPI_Info_free(&info);
    CHECK_EQ(MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &flag), MPI_SUCCESS);
    CHECK_EQ(flag, is_on);
    CHECK_EQ(MPIX_GPU_query_support(MPIX_GPU_SUPPORT_HIP, &flag), MPI_SUCCESS);
    CHECK(!flag);
    MPI_Session_finalize(&session);
    return MPI_Finalize();
}
