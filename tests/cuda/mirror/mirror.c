// A mirror, and the memory that mirrors are cut from.
#include "mirror.h"

#include <pthread.h>

enum { ALIGNMENT = 16, SIZE_CLASSES = 32, CHUNK = 256 };

struct mirror {
    struct mirror *next;
    Memory memory;
    int size_class;
    // `agreed` is what both held when they were last compared.
    char *host, *copy, *agreed;
    size_t size;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
// Allocating is slow on a real GPU, so retired mirrors are used again.
static struct mirror *idle[KINDS][SIZE_CLASSES];

static void enter(void) {
    static CUcontext context;
    pthread_mutex_lock(&lock);
    if (!context)
        context = use_gpu();
    CU(cuCtxSetCurrent(context));
}

// The library is left without a current context, which it must not need.
static void leave(void) {
    CU(cuCtxSetCurrent(NULL));
    pthread_mutex_unlock(&lock);
}

static enum kind next_kind(void) {
    static size_t turn;
    const char *choice = getenv("MIRROR");
    int seed;
    if (!choice || strcmp(choice, "mixed"))
        return DEVICE;
    PMPI_Comm_rank(MPI_COMM_WORLD, &seed);
    return pattern(turn++, seed) % KINDS;
}

void cover(struct span *span, MPI_Aint offset, MPI_Count count, MPI_Datatype type) {
    MPI_Count bytes = 0, lower, extent, true_lower, true_extent;
    if (count > 0 && type != MPI_DATATYPE_NULL)
        PMPI_Type_size_c(type, &bytes);
    if (!bytes)
        return;
    PMPI_Type_get_extent_c(type, &lower, &extent);
    PMPI_Type_get_true_extent_c(type, &true_lower, &true_extent);
    MPI_Aint reach = (count - 1) * extent, first = offset + true_lower;
    struct span more = {first + (reach < 0 ? reach : 0), first + true_extent + (reach > 0 ? reach : 0)};
    bool is_first = span->start == span->end;
    span->start = is_first || more.start < span->start ? more.start : span->start;
    span->end = is_first || more.end > span->end ? more.end : span->end;
}

void *mirror_span(Mirrors *mirrors, const void *buffer, struct span span) {
    size_t size = span.end - span.start;
    if (!size || buffer == MPI_BOTTOM || buffer == MPI_IN_PLACE)
        return (void *)buffer;
    int size_class = 8;
    while ((size_t)1 << size_class < size + ALIGNMENT)
        size_class++;
    CHECK(size_class < SIZE_CLASSES);
    enter();
    enum kind kind = next_kind();
    struct mirror *new = idle[kind][size_class];
    if (new) {
        idle[kind][size_class] = new->next;
    } else {
        new = allocate(1, sizeof *new);
        new->memory = take(kind, (size_t)1 << size_class);
        new->size_class = size_class;
    }
    new->host = (char *)buffer + span.start;
    new->size = size;
    new->agreed = memcpy(malloc(size), new->host, size);
    // At the end, so that an overrun shows, and aligned no better than the program's.
    char *last = new->memory.at + new->memory.size - size;
    new->copy = last - ((uintptr_t)last - (uintptr_t)new->host) % ALIGNMENT;
    copy(new->copy, new->agreed, size);
    new->next = *mirrors;
    *mirrors = new;
    leave();
    return new->copy - span.start;
}

void *mirror(Mirrors *mirrors, const void *buffer, MPI_Count count, MPI_Datatype type) {
    struct span span = {0};
    cover(&span, 0, count, type);
    return mirror_span(mirrors, buffer, span);
}

// Finds the next bytes from `*end` in which `now` differs from the mirror's agreed ones.
static bool find_change(const struct mirror *it, const char *now, size_t *start, size_t *end) {
    size_t at = *end;
    while (at + CHUNK <= it->size && !memcmp(now + at, it->agreed + at, CHUNK))
        at += CHUNK;
    while (at < it->size && now[at] == it->agreed[at])
        at++;
    for (*start = at; at < it->size && now[at] != it->agreed[at];)
        at++;
    *end = at;
    return *start < *end;
}

void upload(Mirrors mirrors) {
    for (struct mirror *it = mirrors; it; it = it->next) {
        enter();
        // Changes that are close go as one copy, unless an operation has written between them.
        char *now = memcmp(it->host, it->agreed, it->size) ? fetched(it->copy, it->size) : NULL;
        size_t first = 0, last = 0, start, end = 0;
        while (now && find_change(it, it->host, &start, &end)) {
            bool is_close = last && start - last < 4 && !memcmp(now + last, it->host + last, start - last);
            if (!is_close && last)
                copy(it->copy + first, it->host + first, last - first);
            first = is_close ? first : start, last = end;
            memcpy(it->agreed + start, it->host + start, end - start);
        }
        if (last)
            copy(it->copy + first, it->host + first, last - first);
        free(now);
        leave();
    }
}

void download(Mirrors mirrors) {
    for (struct mirror *it = mirrors; it; it = it->next) {
        enter();
        char *now = fetched(it->copy, it->size);
        for (size_t start, end = 0; find_change(it, now, &start, &end);)
            memcpy(it->host + start, now + start, end - start);
        free(it->agreed);
        it->agreed = now;
        leave();
    }
}

void retire(Mirrors mirrors) {
    download(mirrors);
    pthread_mutex_lock(&lock);
    for (struct mirror *it; (it = mirrors);) {
        mirrors = it->next;
        free(it->agreed);
        it->next = idle[it->memory.kind][it->size_class];
        idle[it->memory.kind][it->size_class] = it;
    }
    pthread_mutex_unlock(&lock);
}

void join(Mirrors *to, Mirrors more) {
    while (*to)
        to = &(*to)->next;
    *to = more;
}
