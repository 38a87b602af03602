// Holds two ranks' cores at one distance from each other.
//
// The host of a virtual machine may put them under one cache or under two, and chooses again
// whenever they have been idle. That changes every MPI's times several times over. So the ranks
// time a cache line of their own, and nap until it takes as long as they were asked for.
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "bench.h"

enum { TRIPS = 500, TRIALS = 3, NAP_MICROSECONDS = 20000, MOST_NAPS = 200 };

static void bounce(atomic_long *line, int rank) {
    for (int trip = 0; trip < TRIPS; trip++) {
        long count;
        do
            count = atomic_load_explicit(line, memory_order_acquire);
        while (count % 2 != rank);
        atomic_store_explicit(line, count + 1, memory_order_release);
    }
}

void share_line(Distance *distance) {
    int file = open(distance->file, O_RDWR | O_CREAT, 0600), rank;
    void *page = MAP_FAILED;
    if (file >= 0 && ftruncate(file, sizeof(atomic_long)) == 0)
        page = mmap(NULL, sizeof(atomic_long), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (page == MAP_FAILED) {
        perror(distance->file);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    close(file);
    distance->line = page;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0)
        atomic_store((atomic_long *)page, 0);
    MPI_Barrier(MPI_COMM_WORLD);
}

bool is_at(const Distance *distance) {
    if (!distance->line)
        return true;
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double least = 1;
    for (int trial = 0; trial < TRIALS; trial++) {
        double start = MPI_Wtime();
        bounce(distance->line, rank);
        double seconds = (MPI_Wtime() - start) / (2 * TRIPS);
        least = seconds < least ? seconds : least;
    }
    MPI_Bcast(&least, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    return (least > distance->border) == distance->is_far;
}

void move_to(const Distance *distance) {
    for (int nap = 0; nap < MOST_NAPS && !is_at(distance); nap++)
        usleep(NAP_MICROSECONDS);
}
