// One-sided calls. The memory of MPI_Win_create is mirrored too, and kept equal to the program's at
// every synchronisation. It serves one thread.
#include "mirror.h"

enum { MOST_WINDOWS = 64, MOST_RANKS = 64, ALL = -1 };

static struct window {
    MPI_Win win;
    void *base;
    // `accesses` are by target.
    Mirrors memory, accesses[MOST_RANKS];
} windows[MOST_WINDOWS];
static int window_count;

static struct window *find(MPI_Win win) {
    for (int i = 0; i < window_count; i++)
        if (windows[i].win == win)
            return &windows[i];
    CHECK(window_count < MOST_WINDOWS);
    windows[window_count] = (struct window){.win = win};
    return &windows[window_count++];
}

void reconcile_windows(void (*action)(Mirrors)) {
    for (int i = 0; i < window_count; i++)
        action(windows[i].memory);
}

static void complete(struct window *window, int target) {
    for (int i = 0; i < MOST_RANKS; i++)
        if (target == ALL || target == i)
            retire(window->accesses[i]), window->accesses[i] = NULL;
}

static void keep(Mirrors mirrors, MPI_Win win, int target) {
    if (0 <= target && target < MOST_RANKS)
        join(&find(win)->accesses[target], mirrors);
    else
        retire(mirrors);
}

WRAP(Win_create, (void *base, MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm, MPI_Win *win),
     (M(base, size, MPI_BYTE), size, unit, info, comm, win),
     (find(*win)->memory = mirrors, find(*win)->base = base))

int MPI_Win_get_attr(MPI_Win win, int key, void *value, int *flag) {
    int code = PMPI_Win_get_attr(win, key, value, flag);
    if (key == MPI_WIN_BASE && find(win)->memory)
        *(void **)value = find(win)->base;
    return code;
}

int MPI_Win_free(MPI_Win *win) {
    struct window *window = find(*win);
    int code = PMPI_Win_free(win);
    if (!code) {
        retire(window->memory);
        *window = windows[--window_count];
    }
    return code;
}

// `completed` is the target whose accesses it completes.
#define SYNCHRONISING(name, parameters, arguments, completed)                                      \
    int MPI_##name parameters {                                                                    \
        upload(find(win)->memory);                                                                 \
        int code = PMPI_##name arguments;                                                          \
        complete(find(win), code ? MOST_RANKS : completed);                                        \
        download(find(win)->memory);                                                               \
        return code;                                                                               \
    }
#define NONE MOST_RANKS
#define TO_ONE(name) SYNCHRONISING(name, (int to, MPI_Win win), (to, win), to < 0 ? NONE : to)

SYNCHRONISING(Win_fence, (int flags, MPI_Win win), (flags, win), ALL)
SYNCHRONISING(Win_post, (MPI_Group group, int flags, MPI_Win win), (group, flags, win), NONE)
SYNCHRONISING(Win_complete, (MPI_Win win), (win), ALL)
SYNCHRONISING(Win_wait, (MPI_Win win), (win), NONE)
SYNCHRONISING(Win_test, (MPI_Win win, int *flag), (win, flag), NONE)
SYNCHRONISING(Win_lock, (int how, int to, int flags, MPI_Win win), (how, to, flags, win), NONE)
SYNCHRONISING(Win_lock_all, (int flags, MPI_Win win), (flags, win), NONE)
SYNCHRONISING(Win_unlock_all, (MPI_Win win), (win), ALL)
SYNCHRONISING(Win_flush_all, (MPI_Win win), (win), ALL)
SYNCHRONISING(Win_flush_local_all, (MPI_Win win), (win), ALL)
SYNCHRONISING(Win_sync, (MPI_Win win), (win), NONE)
TO_ONE(Win_unlock)
TO_ONE(Win_flush)
TO_ONE(Win_flush_local)

#define ACCESS(name, parameters, arguments)                                                        \
    WRAP(name, (UNWRAP parameters, MPI_Win win), (UNWRAP arguments, win), keep(mirrors, win, to))
#define ACCESSES(name, with_request, parameters, arguments)                                        \
    ACCESS(name, parameters, arguments)                                                            \
    NONBLOCKING(with_request, (UNWRAP parameters, MPI_Win win), (UNWRAP arguments, win))

#define DATA(x) void *x, int x##_count, MPI_Datatype x##_type
#define MIRRORED(x) M(x, x##_count, x##_type), x##_count, x##_type
#define TARGET int to, MPI_Aint at, int count, MPI_Datatype type

ACCESSES(Put, Rput, (const DATA(out), TARGET), (MIRRORED(out), to, at, count, type))
ACCESSES(Get, Rget, (DATA(in), TARGET), (MIRRORED(in), to, at, count, type))
ACCESSES(Accumulate, Raccumulate, (const DATA(out), TARGET, MPI_Op op),
         (MIRRORED(out), to, at, count, type, op))
ACCESSES(Get_accumulate, Rget_accumulate, (const DATA(out), DATA(in), TARGET, MPI_Op op),
         (M(out, op == MPI_NO_OP ? 0 : out_count, out_type), out_count, out_type, MIRRORED(in), to,
          at, count, type, op))
ACCESS(Fetch_and_op, (const void *out, void *in, MPI_Datatype type, int to, MPI_Aint at, MPI_Op op),
       (M(out, op != MPI_NO_OP, type), M(in, 1, type), type, to, at, op))
ACCESS(Compare_and_swap,
       (const void *out, const void *old, void *in, MPI_Datatype type, int to, MPI_Aint at),
       (M(out, 1, type), M(old, 1, type), M(in, 1, type), type, to, at))
