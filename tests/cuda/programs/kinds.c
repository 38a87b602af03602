// Every kind of memory with every other, and addresses that are freed and come back.
#include "../gpu.h"

enum { LONG = 3 * MIB + 5, MEDIUM = 256 * KIB };

static void pass_between(enum kind from, enum kind to, int length) {
    Memory out = take(from, length + 1), in = take(to, length + 3);
    pass_round(out.at + 1, in.at + 3, length);
    give_back(out);
    give_back(in);
}

static void every_pair_of_kinds(void) {
    const int lengths[] = {1, 5000, 40 * KIB, MEDIUM + 1};
    for (int pair = 0; pair < KINDS * KINDS; pair++) {
        for (int i = 0; i < LENGTH(lengths); i++) {
            CASE("kind %d to kind %d, %d bytes", pair / KINDS, pair % KINDS, lengths[i]);
            pass_between(pair / KINDS, pair % KINDS, lengths[i]);
        }
    }
}

static void long_messages(void) {
    pass_between(DEVICE, DEVICE, LONG);
    pass_between(POOLED, HOST, LONG);
    pass_between(HOST, VIRTUAL, LONG);
}

static void a_freed_address_comes_back(void) {
    Memory in = take(DEVICE, MEDIUM);
    for (int round = 0; round < 24; round++) {
        CASE("round %d", round);
        Memory out = take(round % 4 == 3 ? HOST : DEVICE, MEDIUM);
        pass_round(out.at, in.at, MEDIUM);
        pass_round(in.at, out.at, MEDIUM);
        give_back(out);
    }
    give_back(in);
}

static void virtual_memory_is_mapped_anew(void) {
    Memory out = take(VIRTUAL, MEDIUM), in = take(VIRTUAL, MEDIUM);
    for (int round = 0; round < 4; round++) {
        pass_round(out.at, in.at, MEDIUM);
        CUdeviceptr address = (uintptr_t)(round % 2 ? out.at : in.at);
        CU(cuMemUnmap(address, out.size));
        map_virtual(address, out.size);
    }
    give_back(out);
    give_back(in);
}

// Programs send what cudaMemcpy has just written, though that may return early.
static void a_plain_copy_needs_no_wait(void) {
    Memory out = take(DEVICE, KIB);
    char host[KIB], received[KIB];
    for (int round = 0; round < 2; round++) {
        fill(host, KIB, rank + round);
        CU(cuMemcpy((uintptr_t)out.at, (uintptr_t)host, KIB));
        MPI_Sendrecv(out.at, KIB, MPI_BYTE, next, 0, received, KIB, MPI_BYTE, previous, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK_FILLED(received, KIB, previous + round);
    }
    give_back(out);
}

// One datatype whose fields lie in several allocations, with the host's at both ends.
static void fields_lie_anywhere(void) {
    const enum kind kinds[] = {HOST, DEVICE, MANAGED, DEVICE, HOST};
    enum { FIELDS = LENGTH(kinds) };
    for (int length = 10; length < MEDIUM; length *= 100) {
        Memory fields[2][FIELDS];
        MPI_Datatype types[2];
        for (int side = 0; side < 2; side++) {
            MPI_Aint places[FIELDS];
            for (int i = 0; i < FIELDS; i++) {
                fields[side][i] = take(kinds[i], length);
                fill_anywhere(fields[side][i].at, length, side ? 999 : rank * FIELDS + i);
                MPI_Get_address(fields[side][i].at, &places[i]);
            }
            MPI_Type_create_hindexed_block(FIELDS, length, places, MPI_BYTE, &types[side]);
            MPI_Type_commit(&types[side]);
        }
        MPI_Sendrecv(MPI_BOTTOM, 1, types[0], next, 0, MPI_BOTTOM, 1, types[1], previous, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        for (int i = 0; i < FIELDS; i++) {
            CHECK_FILLED_ANYWHERE(fields[1][i].at, length, previous * FIELDS + i);
            give_back(fields[0][i]), give_back(fields[1][i]);
        }
        MPI_Type_free(&types[0]), MPI_Type_free(&types[1]);
    }
}

// More than there are pinned buffers for.
static void many_messages_at_once(void) {
    enum { MESSAGES = 40 };
    Memory out = take(POOLED, MESSAGES * MEDIUM), in = take(DEVICE, MESSAGES * MEDIUM);
    MPI_Request requests[2 * MESSAGES];
    fill_anywhere(out.at, out.size, rank);
    for (int i = 0; i < MESSAGES; i++) {
        MPI_Isend(out.at + i * MEDIUM, MEDIUM, MPI_BYTE, next, i, MPI_COMM_WORLD, &requests[i]);
        int tag = MESSAGES - 1 - i;
        MPI_Irecv(in.at + tag * MEDIUM, MEDIUM, MPI_BYTE, previous, tag, MPI_COMM_WORLD,
                  &requests[MESSAGES + i]);
    }
    MPI_Waitall(2 * MESSAGES, requests, MPI_STATUSES_IGNORE);
    CHECK_FILLED_ANYWHERE(in.at, in.size, previous);
    give_back(out);
    give_back(in);
}

static void a_dynamic_window_has_device_memory(void) {
    Memory part = take(DEVICE, MEDIUM), own = take(DEVICE, MEDIUM);
    MPI_Aint mine, theirs;
    MPI_Win win;
    MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_attach(win, part.at, MEDIUM);
    MPI_Get_address(part.at, &mine);
    MPI_Sendrecv(&mine, 1, MPI_AINT, previous, 0, &theirs, 1, MPI_AINT, next, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    for (int length = 16; length <= MEDIUM; length *= 128) {
        fill_anywhere(own.at, length, rank + length);
        MPI_Win_fence(0, win);
        MPI_Put(own.at, length, MPI_BYTE, next, theirs, length, MPI_BYTE, win);
        MPI_Win_fence(0, win);
        CHECK_FILLED_ANYWHERE(part.at, length, previous + length);
        MPI_Get(own.at, length, MPI_BYTE, rank, mine, length, MPI_BYTE, win);
        MPI_Win_fence(0, win);
        CHECK_FILLED_ANYWHERE(own.at, length, previous + length);
    }
    MPI_Win_detach(win, part.at);
    MPI_Win_free(&win);
    give_back(part);
    give_back(own);
}

int main(void) {
    use_gpu();
    start();
    RUN(every_pair_of_kinds);
    RUN(long_messages);
    RUN(a_freed_address_comes_back);
    RUN(virtual_memory_is_mapped_anew);
    RUN(a_plain_copy_needs_no_wait);
    RUN(fields_lie_anywhere);
    RUN(many_messages_at_once);
    RUN(a_dynamic_window_has_device_memory);
    return MPI_Finalize();
}
