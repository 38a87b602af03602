// The traffic that the argument names, for tests that read the counters to see which way it went.
#include "../gpu.h"

enum { LONG = MIB, ROUNDS = 8 };

static void allreduce(Memory out, Memory in) {
    unsigned *host = allocate(LONG / sizeof *host, sizeof *host);
    const unsigned count = LONG / sizeof *host;
    for (unsigned i = 0; i < count; i++)
        host[i] = i + rank;
    copy(in.at, host, LONG);
    MPI_Allreduce(MPI_IN_PLACE, in.at, count, MPI_UNSIGNED, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allreduce(in.at, out.at, count, MPI_UNSIGNED, MPI_MAX, MPI_COMM_WORLD);
    copy(host, out.at, LONG);
    for (unsigned i = 0; i < count; i++)
        CHECK_EQ(host[i], i * size + size * (size - 1) / 2);
    free(host);
}

static void strided(Memory out, Memory in) {
    MPI_Datatype column;
    MPI_Type_vector(LONG / 64, 8, 64, MPI_BYTE, &column);
    MPI_Type_commit(&column);
    fill_anywhere(out.at, LONG, rank);
    MPI_Sendrecv(out.at, 1, column, next, 0, in.at, LONG / 8, MPI_BYTE, previous, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    unsigned char *got = fetched(in.at, LONG / 8);
    for (int i = 0; i < LONG / 8; i++)
        CHECK_EQ(got[i], pattern(i / 8 * 64 + i % 8, previous));
    free(got);
    MPI_Type_free(&column);
}

static void use_up_the_device(void) {
    CUdeviceptr address;
    for (size_t bytes = (size_t)1 << 32; bytes; bytes /= 2)
        while (cuMemAlloc(&address, bytes) == CUDA_SUCCESS)
            ;
}

int main(int count, char **arguments) {
    CHECK(count >= 2);
    const char *what = arguments[1];
    use_gpu();
    start();
    enum kind kind = strcmp(what, "pool") ? DEVICE : POOLED;
    Memory out = take(kind, LONG), in = take(kind, LONG);
    if (count > 2 && !strcmp(arguments[2], "full"))
        use_up_the_device();
    if (!strcmp(what, "allreduce")) {
        allreduce(out, in);
    } else if (!strcmp(what, "strided")) {
        strided(out, in);
    } else {
        for (int round = 0; round < ROUNDS; round++) {
            pass_round(out.at, in.at, strcmp(what, "short") ? LONG : 100);
            if (!strcmp(what, "fresh")) {
                give_back(out), give_back(in);
                out = take(kind, LONG), in = take(kind, LONG);
            }
        }
    }
    return MPI_Finalize();
}
