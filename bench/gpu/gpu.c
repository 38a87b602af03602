// Two ranks with buffers on a GPU, beside the same work staged by hand through pinned memory.
// Rank 0 prints a table. The argument is the longest message, in bytes.
#include "../../tests/cuda/gpu.h"

enum { ROUNDS = 5, SHORTEST_JUDGED = 64 * KIB };

static char *out, *in, *pinned;
static int length;

static void send_to(int peer, bool by_hand) {
    if (by_hand)
        copy(pinned, out, length);
    MPI_Send(by_hand ? pinned : out, length, MPI_BYTE, peer, 0, MPI_COMM_WORLD);
}

static void receive_from(int peer, bool by_hand) {
    MPI_Recv(by_hand ? pinned : in, length, MPI_BYTE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (by_hand)
        copy(in, pinned, length);
}

static void ping_pong(bool by_hand) {
    if (rank == 0)
        send_to(1, by_hand);
    receive_from(next, by_hand);
    if (rank == 1)
        send_to(0, by_hand);
}

static void allreduce(bool by_hand) {
    if (by_hand)
        copy(pinned, out, length);
    MPI_Allreduce(by_hand ? MPI_IN_PLACE : out, by_hand ? pinned : in, length / sizeof(float),
                  MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    if (by_hand)
        copy(in, pinned, length);
}

// In one direction, so that one process has the GPU to itself, as it has for the plain copy.
static void transfer(bool is_plain_copy) {
    if (is_plain_copy && rank == 1)
        copy(in, out, length);
    else if (!is_plain_copy)
        (rank ? receive_from : send_to)(next, false);
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// The median microseconds of a step in each of its two forms, which take turns.
static void time_both(void (*step)(bool), double micros[2]) {
    int steps = length < MIB ? 40 : 6;
    double samples[2][ROUNDS];
    for (int round = 0; round < 2 * ROUNDS; round++) {
        step(round % 2);
        MPI_Barrier(MPI_COMM_WORLD);
        double began = MPI_Wtime();
        for (int i = 0; i < steps; i++)
            step(round % 2);
        MPI_Barrier(MPI_COMM_WORLD);
        samples[round % 2][round / 2] = (MPI_Wtime() - began) * 1e6 / steps;
    }
    for (int form = 0; form < 2; form++) {
        qsort(samples[form], ROUNDS, sizeof(double), ascending);
        micros[form] = samples[form][ROUNDS / 2];
    }
}

int main(int count, char **arguments) {
    int longest = count > 1 ? atoi(arguments[1]) : 64 * MIB, losses = 0;
    char name[256];
    CUdevice device;
    use_gpu();
    start();
    CHECK_EQ(size, 2);
    CU(cuCtxGetDevice(&device));
    CU(cuDeviceGetName(name, sizeof name, device));
    out = take(DEVICE, longest).at, in = take(DEVICE, longest).at, pinned = take(PINNED, longest).at;
    copy(out, memset(pinned, 0, longest), longest);
    if (rank == 0)
        printf("%s; microseconds\n\n| bytes | latency | by hand | allreduce | by hand |\n"
               "|--:|--:|--:|--:|--:|\n",
               name);
    for (length = 4; length <= longest; length *= length < SHORTEST_JUDGED ? 4 : 2) {
        double trip[2], sum[2];
        time_both(ping_pong, trip);
        time_both(allreduce, sum);
        losses += length >= SHORTEST_JUDGED ? (trip[0] >= trip[1]) + (sum[0] >= sum[1]) : 0;
        if (rank == 0)
            printf("| %d | %.1f | %.1f | %.1f | %.1f |\n", length, trip[0] / 2, trip[1] / 2, sum[0],
                   sum[1]);
    }
    double one_way[2];
    length = longest;
    time_both(transfer, one_way);
    if (rank == 0)
        printf("\nFrom 64 KiB, staging by hand wins in %d places.\nAt %d bytes a message moves %.1f "
               "GB/s, which is %.2f of a copy on the device.\n",
               losses, length, length / one_way[0] / 1e3, one_way[1] / one_way[0]);
    return MPI_Finalize();
}
