// Preloaded, it spoils what a process reads from TCP in bulk. Handshakes are read in small portions.
//
//     FLIP_EVERY=N     one bit of every Nth read is wrong; the process prints how many were
//     FLIP_BITS=N      so many bits of the read's first 40 bytes instead
//     BREAK_EVERY=N    the end of every Nth read is lost, and the connection with it
//     BREAK_BYTES=N    the same for the read that brings every Nth byte, however long the reads are
//     NO_SPLICE=1      vmsplice is refused, as in some containers
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum { SMALLEST_BULK_READ = 1024, HEAD_BYTES = 40 };

static unsigned long reads, bytes_read, flips;

static size_t draw(size_t bound) {
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (state >> 33) % bound;
}

static unsigned long number(const char *name) {
    return getenv(name) ? strtoul(getenv(name), NULL, 10) : 0;
}

static int is_turn(const char *name) {
    return number(name) && reads % number(name) == 0;
}

static int passes_mark(size_t length) {
    unsigned long apart = number("BREAK_BYTES");
    bytes_read += length;
    return apart && bytes_read / apart != (bytes_read - length) / apart;
}

static void flip(const struct iovec *part, size_t offset) {
    for (; offset >= part->iov_len; part++)
        offset -= part->iov_len;
    ((char *)part->iov_base)[offset] ^= 1 << draw(8);
    flips++;
}

static ssize_t spoil(int socket, const struct iovec *parts, ssize_t length) {
    int domain;
    socklen_t size = sizeof domain;
    if (length <= 0 || getsockopt(socket, SOL_SOCKET, SO_DOMAIN, &domain, &size) || domain == AF_UNIX)
        return length;
    reads++;
    if (is_turn("FLIP_EVERY") && !number("FLIP_BITS"))
        flip(parts, draw(length));
    for (size_t i = 0; is_turn("FLIP_EVERY") && i < number("FLIP_BITS") && length >= HEAD_BYTES; i++)
        flip(parts, (reads + i) % HEAD_BYTES);
    if (!passes_mark(length) && !is_turn("BREAK_EVERY"))
        return length;
    // Connecting to no address resets the connection, and drops what has not been read.
    connect(socket, &(struct sockaddr){.sa_family = AF_UNSPEC}, sizeof(struct sockaddr));
    return 1 + draw(length);
}

ssize_t recv(int socket, void *bytes, size_t room, int flags) {
    ssize_t (*real)(int, void *, size_t, int) = dlsym(RTLD_NEXT, "recv");
    ssize_t length = real(socket, bytes, room, flags);
    return room < SMALLEST_BULK_READ ? length : spoil(socket, &(struct iovec){bytes, room}, length);
}

ssize_t recvmsg(int socket, struct msghdr *message, int flags) {
    ssize_t (*real)(int, struct msghdr *, int) = dlsym(RTLD_NEXT, "recvmsg");
    return spoil(socket, message->msg_iov, real(socket, message, flags));
}

ssize_t vmsplice(int pipe, const struct iovec *parts, size_t count, unsigned flags) {
    ssize_t (*real)(int, const struct iovec *, size_t, unsigned) = dlsym(RTLD_NEXT, "vmsplice");
    return number("NO_SPLICE") ? (errno = EPERM, -1) : real(pipe, parts, count, flags);
}

__attribute__((destructor)) static void report(void) {
    if (flips)
        dprintf(STDOUT_FILENO, "flips=%lu\n", flips);
}
