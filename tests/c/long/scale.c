// A hundred thousand live communicators, and a million outstanding requests of each kind.
//
// Each may take only so many bytes. Time is not asserted, but quadratic work would never end. To
// see time and memory, name one load and its count: `mpiexec -n 2 ./scale receives 100000`.
#include "../heap.h"

#define WORLD MPI_COMM_WORLD

enum { MILLION = 1000000 };

static int count, *values, *indices;
static MPI_Request *requests;
static MPI_Comm *comms;
static long long peak;

// Keeps ranks in step while collectives are outstanding on MPI_COMM_WORLD.
static MPI_Comm aside;

static void at_peak(void) {
    MPI_Barrier(aside);
    peak = heap_bytes();
}

static void wait_for_all(void) {
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
}

static void check_values(int factor) {
    for (int i = 0; i < count; i++)
        CHECK_EQ(values[i], i * factor);
}

static void post_receives(void) {
    for (int i = 0; i < count; i++)
        MPI_Irecv(&values[i], 1, MPI_INT, previous, i, WORLD, &requests[i]);
    at_peak();
}

// Nobody waits for these sends, so messages go on arriving while the receives are searched.
static void send_and_forget(int stride) {
    for (int step = 0; step < count; step++) {
        int i = (int)((long long)step * stride % count);
        MPI_Request request;
        MPI_Isend(&indices[i], 1, MPI_INT, next, i, WORLD, &request);
        MPI_Request_free(&request);
    }
}

static void communicators(void) {
    for (int i = 0; i < count; i++)
        MPI_Comm_dup(WORLD, &comms[i]);
    at_peak();
    for (int i = 0; i < count; i++)
        MPI_Iallreduce(&indices[i], &values[i], 1, MPI_INT, MPI_SUM, comms[i], &requests[i]);
    wait_for_all();
    check_values(size);
    for (int i = 0; i < count; i++)
        MPI_Comm_free(&comms[i]);
}

static void duplications(void) {
    for (int i = 0; i < count; i++)
        MPI_Comm_idup(WORLD, &comms[i], &requests[i]);
    peak = heap_bytes();
    wait_for_all();
    for (int i = 0; i < count; i++)
        CHECK_EQ(MPI_Comm_free(&comms[i]), MPI_SUCCESS);
}

static void receives(void) {
    post_receives();
    for (int i = count - 1; i >= 0; i--)
        MPI_Send(&i, 1, MPI_INT, next, i, WORLD);
    wait_for_all();
    check_values(1);
}

static void sends(void) {
    for (int i = 0; i < count; i++)
        MPI_Issend(&indices[i], 1, MPI_INT, next, i, WORLD, &requests[i]);
    at_peak();
    for (int i = count - 1; i >= 0; i--)
        MPI_Recv(&values[i], 1, MPI_INT, previous, i, WORLD, MPI_STATUS_IGNORE);
    wait_for_all();
    check_values(1);
}

static void persistent(void) {
    for (int i = 0; i < count; i++)
        MPI_Recv_init(&values[i], 1, MPI_INT, previous, i, WORLD, &requests[i]);
    MPI_Startall(count, requests);
    at_peak();
    send_and_forget(1);
    for (int done = 0; !done;)
        MPI_Testall(count, requests, &done, MPI_STATUSES_IGNORE);
    check_values(1);
    for (int i = 0; i < count; i++)
        MPI_Request_free(&requests[i]);
}

static void wait_for_each(void) {
    for (int left = count, index; left > 0; left--) {
        MPI_Waitany(count, requests, &index, MPI_STATUS_IGNORE);
        CHECK_EQ(values[index], index);
    }
}

// The messages come in a scattered order: the stride is prime.
static void waitany(void) {
    post_receives();
    send_and_forget(7919);
    wait_for_each();
}

static void testsome(void) {
    int *found = allocate(count, sizeof(int));
    post_receives();
    send_and_forget(7919);
    for (int left = count, done; left > 0; left -= done)
        MPI_Testsome(count, requests, &done, found, MPI_STATUSES_IGNORE);
    check_values(1);
    free(found);
}

static int query(void *value, MPI_Status *status) {
    *(int *)value = (int)((int *)value - values);
    return MPI_Status_set_cancelled(status, false);
}

static int release(void *value) {
    return *(int *)value == BLANK ? MPI_ERR_OTHER : MPI_SUCCESS;
}

static int cancel(void *value, int is_complete) {
    (void)value, (void)is_complete;
    return MPI_ERR_OTHER;
}

static void generalized(void) {
    for (int i = 0; i < count; i++)
        MPI_Grequest_start(query, release, cancel, &values[i], &requests[i]);
    at_peak();
    for (int i = count - 1, index; i >= 0; i--) {
        MPI_Grequest_complete(requests[i]);
        MPI_Waitany(count, requests, &index, MPI_STATUS_IGNORE);
        CHECK_EQ(index, i);
    }
    check_values(1);
}

// Rank 0 holds back until the others have started all of theirs.
static void hold_back(void (*start_one)(int)) {
    if (rank == 0)
        at_peak();
    for (int i = 0; i < count; i++)
        start_one(i);
    if (rank > 0)
        at_peak();
    for (int i = 0; i < count; i++)
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
}

static void start_exchange(int i) {
    MPI_Isendrecv(&indices[i], 1, MPI_INT, next, i, &values[i], 1, MPI_INT, previous, i, WORLD,
                  &requests[i]);
}

static void exchanges(void) {
    hold_back(start_exchange);
    check_values(1);
}

static void start_sum(int i) {
    MPI_Iallreduce(&indices[i], &values[i], 1, MPI_INT, MPI_SUM, WORLD, &requests[i]);
}

static void collectives(void) {
    hold_back(start_sum);
    check_values(size);
}

static void start_in_own_order(int i) {
    MPI_Start(&requests[rank % 2 ? count - 1 - i : i]);
}

static void persistent_collectives(void) {
    for (int i = 0; i < count; i++)
        MPI_Allreduce_init(&indices[i], &values[i], 1, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL,
                           &requests[i]);
    hold_back(start_in_own_order);
    check_values(size);
    for (int i = 0; i < count; i++)
        MPI_Request_free(&requests[i]);
}

#define LOAD(run, count, bytes_each) {#run, run, count, bytes_each}
static const struct load {
    const char *name;
    void (*run)(void);
    int count, bytes_each;
} LOADS[] = {
    LOAD(communicators, MILLION / 10, 1000),
    LOAD(duplications, MILLION / 10, 4000),
    LOAD(receives, MILLION, 500),
    LOAD(sends, MILLION, 800),
    LOAD(persistent, MILLION, 600),
    LOAD(waitany, MILLION, 500),
    LOAD(testsome, MILLION, 500),
    LOAD(generalized, MILLION, 300),
    LOAD(exchanges, MILLION, 1600),
    LOAD(collectives, MILLION / 10, 3000),
    LOAD(persistent_collectives, MILLION / 10, 5000),
};

static void carry(struct load load, bool prints) {
    current_test = load.name;
    count = load.count;
    values = allocate(count, sizeof(int)), indices = allocate(count, sizeof(int));
    requests = allocate(count, sizeof *requests), comms = allocate(count, sizeof *comms);
    for (int i = 0; i < count; i++)
        indices[i] = i;
    MPI_Barrier(WORLD);
    long long before = heap_bytes();
    double began = MPI_Wtime();
    load.run();
    long long bytes = peak - before;
    MPI_Allreduce(MPI_IN_PLACE, &bytes, 1, MPI_LONG_LONG, MPI_MAX, WORLD);
    if (prints && rank == 0)
        printf("%-22s %8d %8.3f s %8.1f MB %5lld B each\n", load.name, count, MPI_Wtime() - began,
               bytes / 1e6, bytes / count);
    if (!prints && bytes / count > load.bytes_each)
        FAIL("each takes %lld bytes, not at most %d", bytes / count, load.bytes_each);
    free(values), free(indices), free(requests), free(comms);
}

int main(int argc, char **argv) {
    start();
    MPI_Comm_dup(WORLD, &aside);
    int carried = 0;
    for (int i = 0; i < LENGTH(LOADS); i++) {
        struct load load = LOADS[i];
        if (argc == 3)
            load.count = atoi(argv[2]);
        if (argc != 3 || strcmp(argv[1], load.name) == 0)
            carry(load, argc == 3), carried++;
    }
    CHECK(carried > 0);
    MPI_Comm_free(&aside);
    return MPI_Finalize();
}
