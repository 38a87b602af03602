// Windows of each flavour, for the tests of one-sided calls.
#ifndef WINDOW_H
#define WINDOW_H

#include "check.h"

enum { MOST_RANKS = 64 };

static const int FLAVORS[] = {MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE,
                              MPI_WIN_FLAVOR_DYNAMIC};

// Each rank's part holds ints, and starts blank.
typedef struct {
    MPI_Win win;
    int flavor, *ints;
    MPI_Aint bases[MOST_RANKS];
} Window;

static inline Window open_window(int flavor, int count) {
    CHECK(size <= MOST_RANKS);
    Window w = {.flavor = flavor};
    MPI_Aint bytes = count * sizeof(int), base = 0;
    if (flavor == MPI_WIN_FLAVOR_ALLOCATE) {
        MPI_Win_allocate(bytes, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &w.ints, &w.win);
        memset(w.ints, BLANK_BYTE, bytes);
    } else if (flavor == MPI_WIN_FLAVOR_CREATE) {
        w.ints = allocate(count, sizeof(int));
        MPI_Win_create(w.ints, bytes, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &w.win);
    } else {
        w.ints = allocate(count, sizeof(int));
        MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &w.win);
        MPI_Win_attach(w.win, w.ints, bytes);
        MPI_Get_address(w.ints, &base);
    }
    MPI_Allgather(&base, 1, MPI_AINT, w.bases, 1, MPI_AINT, MPI_COMM_WORLD);
    return w;
}

// The displacement of one of a rank's ints.
static inline MPI_Aint at(const Window *w, int owner, int index) {
    return w->flavor == MPI_WIN_FLAVOR_DYNAMIC ? w->bases[owner] + index * (MPI_Aint)sizeof(int)
                                               : index;
}

static inline void close_window(Window *w) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (w->flavor == MPI_WIN_FLAVOR_DYNAMIC)
        MPI_Win_detach(w->win, w->ints);
    MPI_Win_free(&w->win);
    CHECK(w->win == MPI_WIN_NULL);
    if (w->flavor != MPI_WIN_FLAVOR_ALLOCATE)
        free(w->ints);
}

// Within MPI_Win_lock_all: makes every rank's accesses and stores visible to all.
static inline void settle(const Window *w) {
    MPI_Win_flush_all(w->win);
    MPI_Win_sync(w->win);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_sync(w->win);
}

static inline void on_each_flavor(void (*test)(Window *), int count) {
    for (int i = 0; i < LENGTH(FLAVORS); i++) {
        CASE("flavour %d", i);
        Window w = open_window(FLAVORS[i], count);
        test(&w);
        close_window(&w);
    }
}

#define RUN_ON_WINDOWS(test, count) (current_test = #test, on_each_flavor(test, count))

#endif
