// The stand-in itself: it shows the mistakes that the other tests count on it to show.
#include "../gpu.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void) {
    CUdeviceptr address;
    CUstream stream;
    CUipcMemHandle handle;
    CHECK_EQ(cuMemAlloc(&address, 8), CUDA_ERROR_NOT_INITIALIZED);
    CU(cuInit(0));
    CHECK_EQ(cuMemAlloc(&address, 8), CUDA_ERROR_INVALID_CONTEXT);
    use_gpu();
    Memory device = take(DEVICE, 8), pool = take(POOLED, 8);
    address = (uintptr_t)device.at;

    int status;
    if (!fork()) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        _exit(*(volatile char *)device.at);
    }
    CHECK(wait(&status) > 0 && WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);

    volatile char host[8] = "before";
    copy(device.at, "after..", 8);
    CU(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CU(cuMemcpyAsync((uintptr_t)host, address, 8, stream));
    CU(cuStreamSynchronize(NULL));
    CHECK_EQ(host[0], 'b');
    CU(cuStreamSynchronize(stream));
    CHECK_EQ(host[0], 'a');
    CHECK_EQ(cuMemcpyAsync((uintptr_t)host, address + 1, 8, stream), CUDA_ERROR_INVALID_VALUE);

    CHECK_EQ(cuIpcGetMemHandle(&handle, (uintptr_t)pool.at), CUDA_ERROR_INVALID_VALUE);
    CU(cuIpcGetMemHandle(&handle, address));
    CHECK(cuIpcOpenMemHandle(&address, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS) != CUDA_SUCCESS);
    give_back(device);
    CHECK(take(DEVICE, 8).at == device.at);
}
