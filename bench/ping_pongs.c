// Messages that go back and forth between two ranks. One operation is half of a round trip.
#include <pthread.h>
#include <string.h>

#include "bench.h"

static void round_trip(const Trial *t, size_t first, int count, MPI_Datatype type, int tag) {
    if (leads(t))
        MPI_Send(t->send + first, count, type, partner(t), tag, MPI_COMM_WORLD);
    MPI_Recv(t->recv + first, count, type, partner(t), tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (!leads(t))
        MPI_Send(t->send + first, count, type, partner(t), tag, MPI_COMM_WORLD);
}

static void two_halves(Trial *t) {
    t->operations = 2;
}

static void latency(const Trial *t) {
    round_trip(t, 0, t->bytes, MPI_BYTE, 0);
}

// The message may end inside the last double.
static double bytes_from_partner(const Trial *t, size_t i) {
    double whole = from_partner(t, i), value = UNTOUCHED;
    size_t left = t->bytes - i * sizeof value;
    memcpy(&value, &whole, left < sizeof value ? left : sizeof value);
    return value;
}

// The sender has just written its data, so no other core has it in its cache.
static void fresh(const Trial *t) {
    enum { PER_CACHE_LINE = 8 };
    volatile double *data = t->send;
    for (int turn = 0; turn < 2; turn++) {
        if (turn == leads(t)) {
            MPI_Recv(t->recv, t->count, MPI_DOUBLE, partner(t), 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
            continue;
        }
        for (int i = 0; i < t->count; i += PER_CACHE_LINE)
            data[i] = data[i];
        MPI_Send(t->send, t->count, MPI_DOUBLE, partner(t), 0, MPI_COMM_WORLD);
    }
}

// Derived types, the same on both sides.

static void typed(const Trial *t) {
    round_trip(t, 0, 1, t->type, 0);
}

static void commit(Trial *t, size_t length) {
    MPI_Type_commit(&t->type);
    t->length = length;
    t->operations = 2;
}

// A vector of single doubles.

enum { STRIDE = 4 };

static void make_vector(Trial *t) {
    MPI_Type_vector(t->count, 1, STRIDE, MPI_DOUBLE, &t->type);
    commit(t, (size_t)t->count * STRIDE);
}

static double in_vector(const Trial *t, size_t i) {
    return i % STRIDE == 0 ? from_partner(t, i) : UNTOUCHED;
}

// A box inside a grid of three dimensions: of each plane, some rows, and of those, some columns.

enum { ROWS = 8, COLUMNS = 32, BOX_ROWS = 4, BOX_COLUMNS = 16, MARGIN = 1 };
enum { BOX_PLANE_BYTES = BOX_ROWS * BOX_COLUMNS * sizeof(double) };

static void make_subarray(Trial *t) {
    int planes = t->bytes / BOX_PLANE_BYTES;
    int grid[] = {planes, ROWS, COLUMNS}, box[] = {planes, BOX_ROWS, BOX_COLUMNS};
    int corner[] = {0, MARGIN, MARGIN};
    MPI_Type_create_subarray(3, grid, box, corner, MPI_ORDER_C, MPI_DOUBLE, &t->type);
    commit(t, (size_t)planes * ROWS * COLUMNS);
}

static double in_subarray(const Trial *t, size_t i) {
    size_t row = i / COLUMNS % ROWS - MARGIN, column = i % COLUMNS - MARGIN;
    return row < BOX_ROWS && column < BOX_COLUMNS ? from_partner(t, i) : UNTOUCHED;
}

// An array of particles, of which three members travel.

typedef struct {
    double position[3], velocity[3];
    int cell[2];
    double mass;
    char name[8];
    double scratch;
} Particle;

enum { PARTICLE_BYTES = 3 * sizeof(double) + 2 * sizeof(int) + 8 };

static void make_struct(Trial *t) {
    int particles = t->bytes / PARTICLE_BYTES, lengths[] = {3, 2, 8};
    MPI_Aint offsets[] = {0, offsetof(Particle, cell), offsetof(Particle, name)};
    MPI_Datatype types[] = {MPI_DOUBLE, MPI_INT, MPI_CHAR}, members, particle;
    MPI_Type_create_struct(3, lengths, offsets, types, &members);
    MPI_Type_create_resized(members, 0, sizeof(Particle), &particle);
    MPI_Type_contiguous(particles, particle, &t->type);
    MPI_Type_free(&members);
    MPI_Type_free(&particle);
    commit(t, particles * sizeof(Particle) / sizeof(double));
}

static double in_struct(const Trial *t, size_t i) {
    size_t at = i * sizeof(double) % sizeof(Particle);
    bool travels = at < offsetof(Particle, velocity) || at == offsetof(Particle, cell) ||
                   at == offsetof(Particle, name);
    return travels ? from_partner(t, i) : UNTOUCHED;
}

// Two threads in each rank, each with a tag and a buffer of its own.

enum { TRIPS = 512 }; // enough to hide the making of a thread

static void two_lanes(Trial *t) {
    t->length = 2 * (size_t)t->count;
    t->operations = 2 * 2 * TRIPS;
}

static void run_lane(const Trial *t, int lane) {
    for (int trip = 0; trip < TRIPS; trip++)
        round_trip(t, (size_t)lane * t->count, t->count, MPI_DOUBLE, lane);
}

static void *second_lane(void *trial) {
    run_lane(trial, 1);
    return NULL;
}

static void threads(const Trial *t) {
    pthread_t second;
    if (pthread_create(&second, NULL, second_lane, (void *)t) != 0)
        MPI_Abort(MPI_COMM_WORLD, 1);
    run_lane(t, 0);
    pthread_join(second, NULL);
}

const Pattern ping_pongs[] = {
    {"latency", latency, bytes_from_partner, two_halves, 1, .pairwise = true},
    {"fresh", fresh, from_partner, two_halves, 8, .pairwise = true},
    {"vector", typed, in_vector, make_vector, 8, .pairwise = true},
    {"subarray", typed, in_subarray, make_subarray, BOX_PLANE_BYTES, .pairwise = true},
    {"struct", typed, in_struct, make_struct, PARTICLE_BYTES, .pairwise = true},
    {"threads", threads, from_partner, two_lanes, 8, .pairwise = true, .threaded = true},
    {0},
};
