// Generalised requests: when each callback runs, and what becomes of its result.
#include "../check.h"

#include <pthread.h>

struct work {
    int queries, frees, cancels, was_complete, failure;
};

// These call MPI, as they may.
static int query(void *state, MPI_Status *status) {
    struct work *work = state;
    work->queries++;
    status->MPI_SOURCE = 3;
    status->MPI_TAG = 7;
    MPI_Status_set_elements(status, MPI_INT, 5);
    MPI_Status_set_cancelled(status, work->cancels > 0);
    return MPI_SUCCESS;
}

static int release(void *state) {
    struct work *work = state;
    MPI_Request request;
    MPI_Irecv(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_SELF, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    work->frees++;
    return work->failure;
}

static int cancel(void *state, int is_complete) {
    struct work *work = state;
    work->cancels++;
    work->was_complete = is_complete;
    return MPI_SUCCESS;
}

static MPI_Request begin(struct work *work) {
    MPI_Request request;
    *work = (struct work){0};
    MPI_Grequest_start(query, release, cancel, work, &request);
    return request;
}

static void life(void) {
    struct work work;
    MPI_Request request = begin(&work);
    MPI_Status status;
    int flag;
    MPI_Test(&request, &flag, &status);
    CHECK(!flag && work.queries == 0);
    MPI_Grequest_complete(request);
    MPI_Request_get_status(request, &flag, &status);
    CHECK(flag && work.queries == 1 && work.frees == 0);
    CHECK_STATUS(status, 3, 7, MPI_INT, 5);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(request == MPI_REQUEST_NULL && work.queries == 2 && work.frees == 1);
}

static void cancelling(void) {
    struct work work;
    MPI_Request request = begin(&work);
    MPI_Status status;
    int flag;
    MPI_Cancel(&request);
    CHECK(work.cancels == 1 && !work.was_complete);
    MPI_Grequest_complete(request);
    MPI_Cancel(&request);
    CHECK(work.cancels == 2 && work.was_complete);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &flag);
    CHECK(flag);
}

static void freed_when_complete(void) {
    struct work work;
    MPI_Request request = begin(&work);
    MPI_Grequest_complete(request);
    MPI_Request_free(&request);
    CHECK(request == MPI_REQUEST_NULL && work.frees == 1 && work.queries == 0);
}

static void failing(void) {
    struct work works[2];
    MPI_Request requests[] = {begin(&works[0]), begin(&works[1])};
    MPI_Status statuses[2];
    works[1].failure = MPI_ERR_OTHER;
    MPI_Grequest_complete(requests[0]);
    MPI_Grequest_complete(requests[1]);
    CHECK_CLASS(MPI_Waitall(2, requests, statuses), MPI_ERR_IN_STATUS);
    CHECK_EQ(statuses[0].MPI_ERROR, MPI_SUCCESS);
    CHECK_CLASS(statuses[1].MPI_ERROR, MPI_ERR_OTHER);
}

static void *complete_later(void *request) {
    sleep_ms(10);
    MPI_Grequest_complete(*(MPI_Request *)request);
    return NULL;
}

static void completed_by_a_thread(void) {
    struct work works[2];
    MPI_Request requests[] = {begin(&works[0]), begin(&works[1])}, second = requests[1];
    pthread_t thread;
    int index;
    CHECK_EQ(pthread_create(&thread, NULL, complete_later, &second), 0);
    MPI_Waitany(2, requests, &index, MPI_STATUS_IGNORE);
    CHECK(index == 1 && works[1].queries == 1 && works[0].queries == 0);
    pthread_join(thread, NULL);
    MPI_Grequest_complete(requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
}

// Wherever in a long array the one complete request is, it is found.
static void found_in_a_long_array(void) {
    enum { MANY = 1031, JUMP = 389 };
    static struct work works[MANY];
    static MPI_Request requests[MANY];
    int index, flag;
    for (int i = 0; i < MANY; i++)
        requests[i] = begin(&works[i]);
    MPI_Testany(MANY, requests, &index, &flag, MPI_STATUS_IGNORE);
    CHECK(!flag);
    for (int step = 0; step < MANY; step++) {
        int chosen = step < 20 ? step * JUMP % MANY : step - 20;
        if (requests[chosen] == MPI_REQUEST_NULL)
            continue;
        MPI_Grequest_complete(requests[chosen]);
        MPI_Testany(MANY, requests, &index, &flag, MPI_STATUS_IGNORE);
        CHECK(flag && index == chosen);
    }
    for (int i = 0; i < MANY; i++)
        if (requests[i] != MPI_REQUEST_NULL)
            MPI_Grequest_complete(requests[i]), MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    MPI_Waitany(MANY, requests, &index, MPI_STATUS_IGNORE);
    CHECK_EQ(index, MPI_UNDEFINED);
}

int main(void) {
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
    CHECK_EQ(provided, MPI_THREAD_MULTIPLE);
    find_place();
    return_errors();
    RUN(life);
    RUN(cancelling);
    RUN(freed_when_complete);
    RUN(failing);
    RUN(completed_by_a_thread);
    RUN(found_in_a_long_array);
    return MPI_Finalize();
}
