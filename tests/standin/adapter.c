/* What stands for the hardware in each process: a socket in the fabric's directory, and a thread
 * that works while the program does not poll. The socket's name is the process's station. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <sys/un.h>

#include "wire.h"

enum { STATIONS = (1 << (24 - LOCAL_BITS)) - 1, NANOSECONDS = 1000 * 1000 * 1000 };
enum { SOCKET_TYPE = SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC };

static uint32_t station;
static int fabric, poller;
static struct wire listener, timer;
static uint64_t wake_at;

uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * (uint64_t)NANOSECONDS + time.tv_nsec;
}

void adapter_wake_by(uint64_t time) {
    if (wake_at && wake_at <= time)
        return;
    wake_at = time;
    struct itimerspec when = {.it_value = {time / NANOSECONDS, time % NANOSECONDS}};
    MUST(!timerfd_settime(timer.fd, TFD_TIMER_ABSTIME, &when, NULL));
}

/* The way through /proc is short enough for a socket's address, wherever the fabric is. */
static struct sockaddr_un address_of(uint32_t number) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%u", fabric, number);
    return address;
}

static void watch(struct wire *wire, int fd) {
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = wire};
    MUST((wire->fd = fd) >= 0 && !epoll_ctl(poller, EPOLL_CTL_ADD, fd, &event));
}

struct wire *wire_open(struct qp *qp, uint32_t to) {
    struct sockaddr_un address = address_of(to);
    int fd = socket(AF_UNIX, SOCKET_TYPE, 0);
    MUST(fd >= 0);
    if (connect(fd, &address, sizeof address)) {
        close(fd);
        return NULL;
    }
    struct wire *wire = allocate(1, sizeof *wire);
    *wire = (struct wire){.qp = qp, .station = to};
    watch(wire, fd);
    LIST_INSERT_HEAD(&qp->requester->wires, wire, link);
    return wire;
}

void wire_close(struct wire *wire) {
    if (wire->qp)
        LIST_REMOVE(wire, link);
    /* A child of the program may hold a copy of the descriptor. */
    epoll_ctl(poller, EPOLL_CTL_DEL, wire->fd, NULL);
    shutdown(wire->fd, SHUT_RDWR);
    close(wire->fd);
    free(wire);
}

static ssize_t serve_reply(struct wire *wire) {
    static char payload[PACKET_BYTES];
    struct reply reply;
    struct iovec parts[] = {{&reply, sizeof reply}, {payload, sizeof payload}};
    ssize_t length = readv(wire->fd, parts, COUNT(parts));
    if (length > 0)
        take_reply(wire->qp, &reply, payload);
    return length;
}

static ssize_t serve_packet(struct wire *wire) {
    static char payload[PACKET_BYTES];
    struct packet packet;
    struct iovec parts[] = {{&packet, sizeof packet}, {payload, sizeof payload}};
    ssize_t length = readv(wire->fd, parts, COUNT(parts));
    if (length > 0) {
        struct reply reply = respond(wire, &packet, payload);
        bool has_data = packet.opcode == IBV_WR_RDMA_READ && reply.verdict == ACCEPTED;
        struct iovec answer[] = {{&reply, sizeof reply}, {payload, has_data ? reply.length : 0}};
        struct msghdr message = {.msg_iov = answer, .msg_iovlen = COUNT(answer)};
        MUST(sendmsg(wire->fd, &message, MSG_NOSIGNAL) > 0 || errno == EPIPE ||
             errno == ECONNRESET);
    }
    return length;
}

static void serve(struct wire *wire) {
    ssize_t length;
    /* A reset is reported ahead of what the peer sent before it went. */
    do
        length = wire->qp ? serve_reply(wire) : serve_packet(wire);
    while (length > 0 || (length < 0 && errno == ECONNRESET));
    if (length < 0) {
        MUST(errno == EAGAIN);
        return;
    }
    if (wire->qp)
        lose_wire(wire);
    wire_close(wire);
}

void adapter_work(void) {
    if (!station)
        return;
    struct epoll_event events[64];
    int count = epoll_wait(poller, events, COUNT(events), 0);
    for (int i = 0; i < count; i++) {
        struct wire *wire = events[i].data.ptr;
        if (wire == &listener) {
            int fd = accept4(listener.fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
            watch(allocate(1, sizeof *wire), fd);
        } else if (wire == &timer) {
            MUST(read(timer.fd, &wake_at, sizeof wake_at) > 0);
            wake_at = 0;
        } else {
            serve(wire);
        }
    }
    struct qp *qp;
    LIST_FOREACH(qp, &qps, link)
        if (qp->requester)
            transmit(qp);
}

static void *work_for_ever(void *unused) {
    for (;;) {
        poll(&(struct pollfd){.fd = poller, .events = POLLIN}, 1, -1);
        LOCKED;
        adapter_work();
    }
    return unused;
}

/* A station is held by a lock on its byte of one file. Starting from the process id keeps a new
 * process from getting the packets that were meant for one that has just ended. */
static uint32_t claim_station(void) {
    int file = openat(fabric, "stations", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    MUST(file >= 0);
    for (int tries = 0; tries < STATIONS; tries++) {
        struct flock byte = {
            .l_type = F_WRLCK, .l_start = 1 + (getpid() + tries) % STATIONS, .l_len = 1};
        if (!fcntl(file, F_SETLK, &byte))
            return byte.l_start;
    }
    stop("the fabric has room for only %d processes", STATIONS);
}

static void start(void) {
    MUST((fabric = open(config()->fabric, O_PATH | O_CLOEXEC)) >= 0);
    MUST((poller = epoll_create1(EPOLL_CLOEXEC)) >= 0);
    station = claim_station();
    struct sockaddr_un address = address_of(station);
    unlink(address.sun_path);
    int fd = socket(AF_UNIX, SOCKET_TYPE, 0);
    MUST(fd >= 0 && !bind(fd, &address, sizeof address) && !listen(fd, SOMAXCONN));
    watch(&listener, fd);
    watch(&timer, timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC));

    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    MUST(!(errno = pthread_create(&thread, NULL, work_for_ever, NULL)));
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

uint32_t new_queue_number(void) {
    static uint32_t serial;
    if (!station)
        start();
    for (int tries = 0; tries < 1 << LOCAL_BITS; tries++) {
        uint32_t number = station << LOCAL_BITS | ++serial % (1 << LOCAL_BITS);
        if (!find_qp(number) && !find_srq(number))
            return number;
    }
    stop("more QPs and SRQs than the device's max_qp and max_srq");
}
