// The mirrors of requests, and the calls that start and complete those. It serves one thread.
#include "mirror.h"

enum { BUCKETS = 1021 };

static struct entry {
    struct entry *next;
    MPI_Request request;
    Mirrors mirrors;
    bool is_persistent;
} *buckets[BUCKETS];

// Of requests that were freed, and may still be active.
static Mirrors orphans;

static struct entry **find(MPI_Request request) {
    struct entry **link = &buckets[(uintptr_t)request % BUCKETS];
    while (*link && (*link)->request != request)
        link = &(*link)->next;
    return link;
}

static Mirrors mirrors_of(MPI_Request request) {
    struct entry *entry = *find(request);
    return entry ? entry->mirrors : NULL;
}

static Mirrors withdraw(MPI_Request request) {
    struct entry **link = find(request), *entry = *link;
    Mirrors mirrors = mirrors_of(request);
    if (entry)
        *link = entry->next;
    free(entry);
    return mirrors;
}

void entrust(Mirrors mirrors, MPI_Request request, bool is_persistent) {
    struct entry **link = find(request);
    CHECK(!*link);
    *link = allocate(1, sizeof **link);
    **link = (struct entry){NULL, request, mirrors, is_persistent};
}

static void settle(int count, MPI_Request *before, const MPI_Request *after) {
    for (int i = 0; i < count; i++) {
        struct entry *entry = *find(before[i]);
        if (after[i] == MPI_REQUEST_NULL)
            retire(withdraw(before[i]));
        else if (entry && entry->is_persistent)
            download(entry->mirrors);
    }
    free(before);
}

#define COMPLETING(name, parameters, arguments, count)                                             \
    int MPI_##name parameters {                                                                    \
        MPI_Request *before = allocate(count, sizeof *before);                                     \
        for (int i = 0; i < count; i++)                                                            \
            before[i] = requests[i];                                                               \
        int code = PMPI_##name arguments;                                                          \
        settle(count, before, requests);                                                           \
        return code;                                                                               \
    }

#define MANY int count, MPI_Request requests[]
COMPLETING(Wait, (MPI_Request *requests, MPI_Status *s), (requests, s), 1)
COMPLETING(Test, (MPI_Request *requests, int *flag, MPI_Status *s), (requests, flag, s), 1)
COMPLETING(Waitall, (MANY, MPI_Status *s), (count, requests, s), count)
COMPLETING(Testall, (MANY, int *flag, MPI_Status *s), (count, requests, flag, s), count)
COMPLETING(Waitany, (MANY, int *at, MPI_Status *s), (count, requests, at, s), count)
COMPLETING(Testany, (MANY, int *at, int *flag, MPI_Status *s), (count, requests, at, flag, s), count)
COMPLETING(Waitsome, (MANY, int *n, int at[], MPI_Status *s), (count, requests, n, at, s), count)
COMPLETING(Testsome, (MANY, int *n, int at[], MPI_Status *s), (count, requests, n, at, s), count)

int MPI_Request_get_status(MPI_Request request, int *flag, MPI_Status *status) {
    int code = PMPI_Request_get_status(request, flag, status);
    download(*flag ? mirrors_of(request) : NULL);
    return code;
}

int MPI_Request_free(MPI_Request *request) {
    join(&orphans, withdraw(*request));
    return PMPI_Request_free(request);
}

int MPI_Start(MPI_Request *request) {
    upload(mirrors_of(*request));
    return PMPI_Start(request);
}

int MPI_Startall(MANY) {
    for (int i = 0; i < count; i++)
        upload(mirrors_of(requests[i]));
    return PMPI_Startall(count, requests);
}

int MPI_Pready(int partition, MPI_Request request) {
    upload(mirrors_of(request));
    return PMPI_Pready(partition, request);
}

int MPI_Pready_range(int first, int last, MPI_Request request) {
    upload(mirrors_of(request));
    return PMPI_Pready_range(first, last, request);
}

int MPI_Pready_list(int count, const int partitions[], MPI_Request request) {
    upload(mirrors_of(request));
    return PMPI_Pready_list(count, partitions, request);
}

int MPI_Parrived(MPI_Request request, int partition, int *flag) {
    int code = PMPI_Parrived(request, partition, flag);
    download(*flag ? mirrors_of(request) : NULL);
    return code;
}

// By these a program learns that operations have ended which it has no request for.
int MPI_Barrier(MPI_Comm comm) {
    reconcile_windows(upload);
    int code = PMPI_Barrier(comm);
    reconcile_windows(download);
    download(orphans);
    return code;
}

WRAP(Recv, (void *buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Status *s),
     (M(buffer, count, type), count, type, peer, tag, comm, s), (retire(mirrors), download(orphans)))
