// Collectives in which the ranks describe like data in unlike ways, or one block dwarfs the rest,
// at lengths on both sides of a cache line and of 32 KiB.
#include "../check.h"

static const int counts[] = {1, 12, 13, 1000, 8 * KIB, 8 * KIB + 1, 40 * KIB};

// One rank at a time leaves a gap after each int.
static MPI_Datatype type;
static int stride;

static int value(int from, int to, int i) {
    return from * 1000003 + to * 1009 + i;
}

static int *blocks_for_all(const int *lengths, const int *starts) {
    int *data = allocate((size_t)stride * (starts[size - 1] + lengths[size - 1]), sizeof(int));
    for (int to = 0; to < size; to++)
        for (int i = 0; i < lengths[to]; i++)
            data[stride * (starts[to] + i)] = value(rank, to, i);
    return data;
}

static void check_block(const int *block, int count, int from, int to) {
    for (int i = 0; i < count; i++)
        CHECK_EQ(block[stride * i], value(from, to, i));
}

static void even_blocks(int count, int root) {
    int lengths[size], starts[size];
    for (int other = 0; other < size; other++)
        lengths[other] = count, starts[other] = other * count;
    int *out = blocks_for_all(lengths, starts), *in = blocks_for_all(lengths, starts);
    MPI_Alltoall(out, count, type, in, count, type, MPI_COMM_WORLD);
    for (int from = 0; from < size; from++)
        check_block(in + stride * starts[from], count, from, rank);
    MPI_Allgather(out, count, type, in, count, type, MPI_COMM_WORLD);
    for (int from = 0; from < size; from++)
        check_block(in + stride * starts[from], count, from, 0);
    MPI_Scatter(out, count, type, in, count, type, root, MPI_COMM_WORLD);
    check_block(in, count, root, rank);
    MPI_Gather(out, count, type, in, count, type, root, MPI_COMM_WORLD);
    for (int from = 0; from < size && rank == root; from++)
        check_block(in + stride * starts[from], count, from, 0);
    MPI_Bcast(out, count, type, root, MPI_COMM_WORLD);
    check_block(out, count, root, 0);
    free(out);
    free(in);
}

// Only the last rank's blocks have `count` ints.
static void one_long_block(int count, int root) {
    int last = size - 1, mine = rank == last ? count : 2;
    int by_sender[size], sender_starts[size], own[size], own_starts[size];
    for (int other = 0; other < size; other++) {
        by_sender[other] = other == last ? count : 2, sender_starts[other] = 2 * other;
        own[other] = mine, own_starts[other] = mine * other;
    }
    int *out = blocks_for_all(own, own_starts), *in = blocks_for_all(by_sender, sender_starts);
    MPI_Alltoallv(out, own, own_starts, type, in, by_sender, sender_starts, type, MPI_COMM_WORLD);
    for (int from = 0; from < size; from++)
        check_block(in + stride * sender_starts[from], by_sender[from], from, rank);
    MPI_Allgatherv(out, mine, type, in, by_sender, sender_starts, type, MPI_COMM_WORLD);
    for (int from = 0; from < size; from++)
        check_block(in + stride * sender_starts[from], by_sender[from], from, 0);
    free(in);
    in = blocks_for_all(by_sender, sender_starts);
    MPI_Scatterv(in, by_sender, sender_starts, type, out, mine, type, root, MPI_COMM_WORLD);
    check_block(out, mine, root, rank);
    free(out);
    free(in);
}

int main(void) {
    start();
    MPI_Datatype spaced;
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced);
    MPI_Type_commit(&spaced);
    for (int turn = 0; turn < 2 * LENGTH(counts); turn++) {
        int count = counts[turn / 2], odd_one = turn % 2 ? size - 1 : 0;
        CASE("%d ints, spaced on rank %d", count, odd_one);
        stride = rank == odd_one ? 2 : 1;
        type = rank == odd_one ? spaced : MPI_INT;
        even_blocks(count, turn / 2 % size);
        one_long_block(count, turn / 2 % size);
    }
    MPI_Type_free(&spaced);
    return MPI_Finalize();
}
