// Every rank exchanges short and long messages with every other, twice. The argument says what
// happens in between:
//
//     (none)       nothing
//     talk FILE    rank 0 writes its port to FILE, and all keep talking until that is removed
//     idle FILE    rank 0 writes the same, and every rank waits for a message that never comes
//     dawdle       rank 1 stays out of MPI while rank 0 sends more than a socket holds
//     hang-up, scribble, oversize    rank 1 does that to its own sockets, and sleeps
//
// With `slow-start`, a rank leaves MPI in the middle of its first connection. With `late-start`,
// rank 0 is outside MPI while all others call it. With `farewell`, rank 0 finalises while much of
// what it has sent is unread.
#include "../c/check.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

enum { LONG = 3 * MIB + 5, EAGER = 60 * KIB, BURST = 200, DESCRIPTORS = 256, PAUSE_MS = 2500 };

static void exchange(size_t length) {
    char *out = filled(length, rank), *in = allocate(length, 1);
    for (int step = 1; step < size; step++) {
        int to = (rank + step) % size, from = (rank + size - step) % size;
        MPI_Sendrecv(out, length, MPI_BYTE, to, 0, in, length, MPI_BYTE, from, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        CHECK_FILLED(in, length, from);
    }
    free(out);
    free(in);
}

// The local port of a TCP socket that listens, or that does not; else 0.
static int port_of(int descriptor, bool listening) {
    struct sockaddr_in6 address; // IPv4's has its family and port in the same places
    int listens;
    socklen_t length = sizeof address, flag_length = sizeof listens;
    bool found = getsockname(descriptor, (struct sockaddr *)&address, &length) == 0 &&
                 (address.sin6_family == AF_INET || address.sin6_family == AF_INET6) &&
                 getsockopt(descriptor, SOL_SOCKET, SO_ACCEPTCONN, &listens, &flag_length) == 0 &&
                 listens == listening;
    return found ? ntohs(address.sin6_port) : 0;
}

static void announce(const char *file) {
    char draft[PATH_MAX];
    snprintf(draft, sizeof draft, "%s.draft", file);
    FILE *stream = fopen(draft, "w");
    for (int descriptor = 0; descriptor < DESCRIPTORS; descriptor++)
        if (port_of(descriptor, true))
            fprintf(stream, "%d", port_of(descriptor, true));
    fclose(stream);
    rename(draft, file);
}

static void talk_while_it_exists(const char *file) {
    for (int exists = 1; exists; sleep_ms(5)) {
        exists = access(file, F_OK) == 0;
        MPI_Bcast(&exists, 1, MPI_INT, 0, MPI_COMM_WORLD);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

static void misuse_connections(const char *how) {
    const unsigned char scribble[40] = "these bytes are not the head of a frame";
    const unsigned char oversize[40] = {1, 0, 0, 0, 0xff, 0xff, 0xff, 0x7f};
    for (int descriptor = 3; descriptor < DESCRIPTORS; descriptor++) {
        bool is_connection = port_of(descriptor, false);
        if (strcmp(how, "hang-up") == 0) {
            if (is_connection || port_of(descriptor, true))
                shutdown(descriptor, SHUT_RDWR);
        } else if (is_connection)
            CHECK_EQ(write(descriptor, strcmp(how, "scribble") ? oversize : scribble, 40), 40);
    }
    pause();
}

// Rank 0 sends `count` messages that rank 1 takes only after a pause.
static void burst(int count, int pause_ms) {
    char *bytes = filled(EAGER, rank);
    if (rank == 1)
        sleep_ms(pause_ms);
    for (int i = 0; i < count; i++) {
        if (rank == 0)
            MPI_Send(bytes, EAGER, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        if (rank == 1) {
            MPI_Recv(bytes, EAGER, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            CHECK_FILLED(bytes, EAGER, 0);
        }
    }
    free(bytes);
}

static void start_slowly(void) {
    MPI_Request request;
    if (rank == 0) {
        MPI_Isend(NULL, 0, MPI_BYTE, 1, 1, MPI_COMM_WORLD, &request);
        sleep_ms(PAUSE_MS);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    if (rank == 1)
        MPI_Recv(NULL, 0, MPI_BYTE, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void start_late(void) {
    if (rank != 0)
        MPI_Send(NULL, 0, MPI_BYTE, 0, 1, MPI_COMM_WORLD);
    else
        sleep_ms(2 * PAUSE_MS);
    for (int from = 1; rank == 0 && from < size; from++)
        MPI_Recv(NULL, 0, MPI_BYTE, from, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv) {
    const char *how = argc > 1 ? argv[1] : "";
    start();
    if (strcmp(how, "slow-start") == 0)
        start_slowly();
    if (strcmp(how, "late-start") == 0)
        start_late();
    exchange(8);
    exchange(LONG);
    MPI_Barrier(MPI_COMM_WORLD);

    if (argc > 2 && rank == 0)
        announce(argv[2]);
    if (strcmp(how, "talk") == 0)
        talk_while_it_exists(argv[2]);
    if (strcmp(how, "idle") == 0)
        MPI_Recv(NULL, 0, MPI_BYTE, next, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (strcmp(how, "dawdle") == 0)
        burst(BURST, PAUSE_MS);
    if (rank == 1 && *how && strstr("hang-up scribble oversize", how))
        misuse_connections(how);

    exchange(EAGER);
    if (strcmp(how, "farewell") == 0)
        burst(BURST, 100);
    return MPI_Finalize();
}
