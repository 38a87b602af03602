// Partitioned communication, round a ring.
#include "../check.h"

#include <pthread.h>

#define WORLD MPI_COMM_WORLD
#define NO_HINTS MPI_INFO_NULL

static void free_all(MPI_Request *requests, int count) {
    for (int i = 0; i < count; i++)
        MPI_Request_free(&requests[i]);
}

// The two ends cut the data differently, and partitions are marked from the last to the first.
static void exchange(int sent_parts, int received_parts, int unit) {
    CASE("%d into %d, of %d bytes", sent_parts, received_parts, unit);
    int length = sent_parts * received_parts * unit;
    char *out = allocate(length, 1), *in = allocate(length, 1);
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Psend_init(out, sent_parts, length / sent_parts, MPI_BYTE, next, 5, WORLD, NO_HINTS,
                   &requests[0]);
    MPI_Precv_init(in, received_parts, length / received_parts, MPI_BYTE, previous, 5, WORLD,
                   NO_HINTS, &requests[1]);
    for (int round = 0; round < 3; round++) {
        MPI_Startall(2, requests);
        fill(out, length, rank + round);
        int list[] = {sent_parts - 1, 0};
        if (round == 0)
            for (int part = sent_parts - 1; part >= 0; part--)
                MPI_Pready(part, requests[0]);
        else if (round == 1 || sent_parts < 3)
            MPI_Pready_range(0, sent_parts - 1, requests[0]);
        else
            MPI_Pready_list(2, list, requests[0]), MPI_Pready_range(1, sent_parts - 2, requests[0]);
        for (int part = 0, width = length / received_parts; part < received_parts; part++) {
            for (int arrived = 0; !arrived;)
                MPI_Parrived(requests[1], part, &arrived);
            int last = (part + 1) * width - 1;
            CHECK_EQ((unsigned char)in[last], pattern(last, previous + round));
        }
        MPI_Waitall(2, requests, statuses);
        CHECK_STATUS(statuses[1], previous, 5, MPI_BYTE, length);
        CHECK_FILLED(in, length, previous + round);
        CHECK_EQ((unsigned char)in[length], BLANK_BYTE);
    }
    free_all(requests, 2);
    free(out), free(in);
}

static void different_cuts(void) {
    exchange(1, 1, 1);
    exchange(7, 3, 5);
    exchange(3, 7, 5);
    exchange(3, 2, 40 * KIB);
}

static void nothing_arrives_unmarked(void) {
    int out[] = {rank, 1, 2, 3}, in[] = {BLANK, BLANK, BLANK, BLANK, BLANK, BLANK, BLANK}, arrived;
    MPI_Request requests[2];
    MPI_Datatype spaced;
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced);
    MPI_Type_commit(&spaced);
    MPI_Psend_init(out, 4, 1, MPI_INT, next, 0, WORLD, NO_HINTS, &requests[0]);
    MPI_Precv_init(in, 2, 2, spaced, previous, 0, WORLD, NO_HINTS, &requests[1]);
    MPI_Type_free(&spaced);
    MPI_Parrived(requests[1], 0, &arrived);
    CHECK(arrived);
    MPI_Startall(2, requests);
    MPI_Pready_range(1, 3, requests[0]);
    MPI_Barrier(WORLD);
    MPI_Parrived(requests[1], 0, &arrived);
    CHECK(!arrived);
    MPI_Barrier(WORLD);
    MPI_Pready(0, requests[0]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    CHECK_INTS(in, previous, BLANK, 1, BLANK, 2, BLANK, 3);
    free_all(requests, 2);
}

// They pair up in the order they were made, whatever the order of their starts, and never with an
// ordinary message.
static void matching(void) {
    int out[] = {10, 11, 12, 13}, in[4];
    MPI_Request sends[3], receives[3];
    const int send_tags[] = {1, 2, 2}, receive_tags[] = {2, 2, 1};
    for (int i = 0; i < 3; i++) {
        MPI_Psend_init(&out[i], 1, 1, MPI_INT, next, send_tags[i], WORLD, NO_HINTS, &sends[i]);
        MPI_Precv_init(&in[i], 1, 1, MPI_INT, previous, receive_tags[i], WORLD, NO_HINTS,
                       &receives[i]);
    }
    MPI_Startall(3, receives);
    for (int i = 2; i >= 0; i--)
        MPI_Start(&sends[i]), MPI_Pready(0, sends[i]);
    MPI_Sendrecv(&out[3], 1, MPI_INT, next, 2, &in[3], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG,
                 WORLD, MPI_STATUS_IGNORE);
    MPI_Waitall(3, receives, MPI_STATUSES_IGNORE);
    MPI_Waitall(3, sends, MPI_STATUSES_IGNORE);
    CHECK_INTS(in, 11, 12, 10, 13);
    free_all(sends, 3), free_all(receives, 3);
}

enum { THREADS = 4, EACH = 8 };
static int threaded_out[THREADS * EACH];
static MPI_Request threaded[2];

static void *produce(void *first) {
    for (int part = (int)(intptr_t)first; part < THREADS * EACH; part += THREADS) {
        threaded_out[part] = 100 * rank + part;
        MPI_Pready(part, threaded[0]);
    }
    return NULL;
}

static void marked_by_threads(void) {
    int in[THREADS * EACH];
    pthread_t threads[THREADS];
    MPI_Psend_init(threaded_out, THREADS * EACH, 1, MPI_INT, next, 0, WORLD, NO_HINTS, threaded);
    MPI_Precv_init(in, THREADS, EACH, MPI_INT, previous, 0, WORLD, NO_HINTS, &threaded[1]);
    MPI_Startall(2, threaded);
    for (intptr_t t = 0; t < THREADS; t++)
        CHECK_EQ(pthread_create(&threads[t], NULL, produce, (void *)t), 0);
    MPI_Wait(&threaded[1], MPI_STATUS_IGNORE);
    for (int t = 0; t < THREADS; t++)
        pthread_join(threads[t], NULL);
    MPI_Wait(&threaded[0], MPI_STATUS_IGNORE);
    for (int part = 0; part < THREADS * EACH; part++)
        CHECK_EQ(in[part], 100 * previous + part);
    free_all(threaded, 2);
}

int main(void) {
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    CHECK_EQ(provided, MPI_THREAD_MULTIPLE);
    find_place();
    RUN(different_cuts);
    RUN(nothing_arrives_unmarked);
    RUN(matching);
    RUN(marked_by_threads);
    return MPI_Finalize();
}
