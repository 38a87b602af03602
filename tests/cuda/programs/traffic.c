// The traffic that the argument names, for tests that read the counters to see which way it went.
#include "../gpu.h"

enum { LONG = MIB, ROUNDS = 8 };

static void allreduce(Memory out, Memory in) {
    unsigned *host = allocate(LONG / sizeof *host, sizeof *host);
    const unsigned count = LONG / sizeof *host;
    for (unsigned i = 0; i < count; i++)
        host[i] = i + rank;
    copy(in.at, host, LONG);
    // One on the host must not keep the next ones there.
    MPI_Allreduce(MPI_IN_PLACE, host, count, MPI_UNSIGNED, MPI_SUM, MPI_COMM_WORLD);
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

// The copies are left for the library to wait for.
static void from_the_bottom(Memory first, Memory second) {
    unsigned char *host = filled(128, rank), got[128];
    MPI_Bcast(first.at, 1, MPI_BYTE, 0, MPI_COMM_WORLD);
    CU(cuMemcpy((uintptr_t)first.at, (uintptr_t)host, 64));
    CU(cuMemcpy((uintptr_t)second.at, (uintptr_t)(host + 64), 64));
    MPI_Datatype both;
    MPI_Aint places[] = {(MPI_Aint)first.at, (MPI_Aint)second.at};
    MPI_Type_create_hindexed_block(2, 64, places, MPI_BYTE, &both);
    MPI_Type_commit(&both);
    MPI_Sendrecv(MPI_BOTTOM, 1, both, next, 0, got, 128, MPI_BYTE, previous, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    CHECK_FILLED(got, 128, previous);
    MPI_Type_free(&both);
    free(host);
}

// Each needs scratch memory, and all are under way at once.
static void halos(Memory out, Memory in) {
    enum { COUNT = 128, BYTES = 16 * KIB };
    MPI_Request requests[COUNT];
    MPI_Datatype halves;
    MPI_Type_vector(2, BYTES / 2, BYTES, MPI_BYTE, &halves);
    MPI_Type_commit(&halves);
    for (int i = 0; i < COUNT; i++)
        MPI_Isend(out.at, 1, halves, next, i, MPI_COMM_WORLD, &requests[i]);
    for (int i = 0; i < COUNT; i++)
        MPI_Recv(in.at, BYTES, MPI_BYTE, previous, i, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Waitall(COUNT, requests, MPI_STATUSES_IGNORE);
    MPI_Type_free(&halves);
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
    } else if (!strcmp(what, "bottom")) {
        from_the_bottom(out, in);
    } else if (!strcmp(what, "halos")) {
        halos(out, in);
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
