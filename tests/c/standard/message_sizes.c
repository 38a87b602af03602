// Messages of the sizes at which a library is likely to change protocol.
#include "../check.h"

enum { TAG = 1, SLACK = 9 };

static void for_each_length(void (*test)(int length)) {
    static const int large[] = {100000, 256 * KIB, 256 * KIB + 1, MIB + 7, 2 * MIB + 9};
    for (int length = 0; length <= 130; length++)
        test(length);
    for (int power = 256; power <= 64 * KIB; power *= 2)
        for (int length = power - 1; length <= power + 1; length++)
            test(length);
    for (int i = 0; i < LENGTH(large); i++)
        test(large[i]);
}

// Neither buffer is aligned, and the receive has room to spare.
static void pass_round_ring(int length, bool receive_first) {
    CASE("%d bytes", length);
    unsigned char *out = allocate(length + 3, 1), *in = allocate(length + SLACK, 1);
    fill(out + 3, length, rank + length);
    MPI_Request request;
    MPI_Status status;
    if (receive_first) {
        MPI_Irecv(in + 1, length + SLACK, MPI_BYTE, previous, TAG, MPI_COMM_WORLD, &request);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Send(out + 3, length, MPI_BYTE, next, TAG, MPI_COMM_WORLD);
        MPI_Wait(&request, &status);
    } else {
        MPI_Isend(out + 3, length, MPI_BYTE, next, TAG, MPI_COMM_WORLD, &request);
        MPI_Probe(previous, TAG, MPI_COMM_WORLD, &status);
        CHECK_STATUS(status, previous, TAG, MPI_BYTE, length);
        MPI_Recv(in + 1, length + SLACK, MPI_BYTE, previous, TAG, MPI_COMM_WORLD, &status);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    CHECK_STATUS(status, previous, TAG, MPI_BYTE, length);
    CHECK_FILLED(in + 1, length, previous + length);
    CHECK_EQ(in[0], BLANK_BYTE);
    for (int i = 1; i <= SLACK; i++)
        CHECK_EQ(in[length + i], BLANK_BYTE);
    free(out);
    free(in);
}

static void pass_expected(int length) {
    pass_round_ring(length, true);
}

static void pass_unexpected(int length) {
    pass_round_ring(length, false);
}

static void echo(int length) {
    CASE("%d bytes", length);
    unsigned char *data = allocate(length, 1);
    if (leads_pair()) {
        fill(data, length, length);
        MPI_Send(data, length, MPI_BYTE, next, TAG, MPI_COMM_WORLD);
        memset(data, 0, length);
        MPI_Recv(data, length, MPI_BYTE, next, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK_FILLED(data, length, length);
    } else if (follows_pair()) {
        MPI_Recv(data, length, MPI_BYTE, previous, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Send(data, length, MPI_BYTE, previous, TAG, MPI_COMM_WORLD);
    }
    CHECK_EQ(data[length], BLANK_BYTE);
    free(data);
}

static void receive_posted_first(void) {
    for_each_length(pass_expected);
}

static void message_arrives_first(void) {
    for_each_length(pass_unexpected);
}

static void blocking_ping_pong(void) {
    for_each_length(echo);
}

// A header shares a slot with the payload, so a threshold may lie a little under a power of two.
static void just_under_a_power_of_two(void) {
    for (int power = 4 * KIB; power <= 32 * KIB; power *= 2)
        for (int header = 8; header <= 64; header += 8) {
            echo(power - header);
            echo(power - header + 1);
        }
}

int main(void) {
    start();
    RUN(receive_posted_first);
    RUN(message_arrives_first);
    RUN(blocking_ping_pong);
    RUN(just_under_a_power_of_two);
    return MPI_Finalize();
}
