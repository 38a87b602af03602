// The floors under the rows: what two CPUs need with no MPI in the way, in microseconds. On a
// virtual machine they move from second to second, and every MPI's times move with them.
//
//     floor CPU CPU line 0          one cache line crosses between them
//     floor CPU CPU copy BYTES      the first does a memcpy
//     floor CPU CPU trip BYTES      half of a round trip over a TCP connection on loopback
//     floor CPU CPU stream BYTES    one of many writes to that connection
//     floor CPU CPU turns COUNT     so many processes on each yield it until all but one have run again
#define _GNU_SOURCE
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum { BATCHES = 11, PAGE = 4096 };

// A thread's share of the work. The first is timed, and the second answers.
typedef struct {
    bool is_first;
    const char *cpu;
    int socket;
    char *from, *to;
} Side;

typedef struct {
    const char *name;
    void (*batch)(const Side *);
    int operations; // in one step
    int most_steps; // in a batch, of short messages
} Floor;

static const Floor *chosen;
static size_t bytes;
static int steps;

static void need(bool worked, const char *what) {
    if (!worked) {
        perror(what);
        exit(1);
    }
}

// The first side makes the count odd and the second makes it even.
static void line(const Side *side) {
    // It is alone in the pair of lines that some CPUs fetch together.
    static struct {
        _Alignas(128) atomic_long count;
    } shared;
    for (int step = 0; step < steps; step++) {
        long count;
        do
            count = atomic_load_explicit(&shared.count, memory_order_acquire);
        while (count % 2 == side->is_first);
        atomic_store_explicit(&shared.count, count + 1, memory_order_release);
    }
}

static void copy(const Side *side) {
    static void *(*volatile opaque_memcpy)(void *, const void *, size_t) = memcpy;
    for (int step = 0; side->is_first && step < steps; step++)
        opaque_memcpy(side->to, side->from, bytes);
}

// Polls, as an MPI would.
static void transfer(const Side *side, bool sends, size_t length) {
    for (size_t done = 0; done < length;) {
        ssize_t moved = sends ? send(side->socket, side->from + done, length - done, MSG_DONTWAIT)
                              : recv(side->socket, side->to + done, length - done, MSG_DONTWAIT);
        need(moved > 0 || (moved < 0 && errno == EAGAIN), "floor: the connection");
        done += moved > 0 ? moved : 0;
    }
}

static void trip(const Side *side) {
    for (int step = 0; step < steps; step++) {
        transfer(side, side->is_first, bytes);
        transfer(side, !side->is_first, bytes);
    }
}

static void stream(const Side *side) {
    for (int step = 0; step < steps; step++)
        transfer(side, side->is_first, bytes);
    transfer(side, !side->is_first, 1);
}

// In each step, every process on this CPU has one turn.
static void turns(const Side *side) {
    (void)side;
    for (int step = 0; step < steps; step++)
        sched_yield();
}

// It ends with the thread that calls this.
static void start_yielder(void) {
    pid_t parent = getpid(), child = fork();
    need(child >= 0, "floor: fork");
    if (child > 0)
        return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (getppid() == parent)
        for (int step = 0; step < 1000; step++)
            sched_yield();
    _exit(0);
}

static const Floor floors[] = {
    {"line", line, 2, 4000},    {"copy", copy, 1, 20000}, {"trip", trip, 2, 200},
    {"stream", stream, 1, 200}, {"turns", turns, 1, 100}, {0},
};

static void connect_sides(Side sides[2]) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *any = (struct sockaddr *)&address;
    socklen_t length = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0), on = 1;
    sides[0].socket = socket(AF_INET, SOCK_STREAM, 0);
    need(!bind(listener, any, length) && !listen(listener, 1) &&
             !getsockname(listener, any, &length) && !connect(sides[0].socket, any, length) &&
             (sides[1].socket = accept(listener, NULL, NULL)) >= 0,
         "floor: connecting over loopback");
    for (int i = 0; i < 2; i++)
        setsockopt(sides[i].socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

static double microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static char *touched_buffer(void) {
    char *buffer = aligned_alloc(PAGE, (bytes / PAGE + 1) * PAGE);
    need(buffer, "floor: allocating");
    return memset(buffer, 1, bytes);
}

static void *run(void *argument) {
    Side *side = argument;
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(atoi(side->cpu), &set);
    need(sched_setaffinity(0, sizeof set, &set) == 0, "floor: sched_setaffinity");
    side->from = touched_buffer();
    side->to = touched_buffer();
    double share = chosen->batch == turns ? 1 - 1.0 / bytes : 1.0 / chosen->operations;
    for (size_t count = 1; chosen->batch == turns && count < bytes; count++)
        start_yielder();

    double times[BATCHES];
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = microseconds();
        chosen->batch(side);
        times[batch] = (microseconds() - start) / steps * share;
    }
    qsort(times, BATCHES, sizeof *times, ascending);
    if (side->is_first)
        printf("%.4f\n", times[BATCHES / 2]);
    return NULL;
}

int main(int argc, char **argv) {
    enum { BYTES_IN_A_BATCH = 8 << 20 };
    chosen = floors;
    while (argc == 5 && chosen->name && strcmp(chosen->name, argv[3]) != 0)
        chosen++;
    if (argc != 5 || !chosen->name || atoi(argv[1]) == atoi(argv[2])) {
        fputs("usage: floor CPU OTHER_CPU line|copy|trip|stream|turns NUMBER\n", stderr);
        return 2;
    }
    bytes = strtoul(argv[4], NULL, 10);
    steps = BYTES_IN_A_BATCH / (bytes + 1) + 1;
    steps = steps < chosen->most_steps ? steps : chosen->most_steps;

    Side sides[2] = {{.is_first = true, .cpu = argv[1]}, {.cpu = argv[2]}};
    if (chosen->batch == trip || chosen->batch == stream)
        connect_sides(sides);
    pthread_t second;
    errno = pthread_create(&second, NULL, run, &sides[1]);
    need(errno == 0, "floor: starting a thread");
    run(&sides[0]);
    return pthread_join(second, NULL);
}
