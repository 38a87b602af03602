// Windows as objects, and each way of synchronising them.
#include "../window.h"

static int deleted;

static int count_deletion(MPI_Win win, int key, void *value, void *state) {
    (void)win, (void)key, (void)state;
    deleted += *(int *)value;
    return MPI_SUCCESS;
}

static void *attribute(MPI_Win win, int key) {
    void *value;
    int found;
    MPI_Win_get_attr(win, key, &value, &found);
    return found ? value : NULL;
}

static void check_shape(MPI_Win win, void *base, MPI_Aint bytes, int unit, int flavor) {
    CHECK(attribute(win, MPI_WIN_BASE) == base);
    CHECK_EQ(*(MPI_Aint *)attribute(win, MPI_WIN_SIZE), bytes);
    CHECK_EQ(*(int *)attribute(win, MPI_WIN_DISP_UNIT), unit);
    CHECK_EQ(*(int *)attribute(win, MPI_WIN_CREATE_FLAVOR), flavor);
    CHECK_EQ(*(int *)attribute(win, MPI_WIN_MODEL), MPI_WIN_UNIFIED);
}

static void attributes_names_and_hints(void) {
    double memory[4];
    int key, one = 1, ten = 10, length, found, comparison;
    MPI_Win win;
    MPI_Win_create_c(memory, sizeof memory, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    check_shape(win, memory, sizeof memory, 8, MPI_WIN_FLAVOR_CREATE);

    MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, count_deletion, &key, NULL);
    MPI_Win_set_attr(win, key, &one);
    CHECK(attribute(win, key) == &one);
    MPI_Win_delete_attr(win, key);
    CHECK(attribute(win, key) == NULL && deleted == 1);
    MPI_Win_set_attr(win, key, &ten);
    MPI_Win_free_keyval(&key);
    CHECK_EQ(key, MPI_KEYVAL_INVALID);

    char text[MPI_MAX_OBJECT_NAME];
    MPI_Win_set_name(win, "halo");
    MPI_Win_get_name(win, text, &length);
    CHECK(length == 4 && strcmp(text, "halo") == 0);

    MPI_Group group, world;
    MPI_Win_get_group(win, &group);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_compare(group, world, &comparison);
    CHECK_EQ(comparison, MPI_IDENT);
    MPI_Group_free(&group);
    MPI_Group_free(&world);

    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "accumulate_ordering", "none");
    MPI_Win_set_info(win, info);
    MPI_Info_free(&info);
    MPI_Win_get_info(win, &info);
    length = sizeof text;
    MPI_Info_get_string(info, "accumulate_ordering", &length, text, &found);
    CHECK(found && strcmp(text, "none") == 0);
    MPI_Info_free(&info);

    MPI_Win_free(&win);
    CHECK_EQ(deleted, 11);
}

static MPI_Win raised_on;
static int raised;

static void note_error(MPI_Win *win, int *code, ...) {
    raised_on = *win;
    raised = class_of(*code);
}

static void error_handler(void) {
    char *base;
    MPI_Win win;
    MPI_Errhandler handler, found;
    MPI_Win_allocate_c(3, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);
    check_shape(win, base, 3, 1, MPI_WIN_FLAVOR_ALLOCATE);
    MPI_Win_get_errhandler(win, &found);
    CHECK(found == MPI_ERRORS_ARE_FATAL);
    MPI_Win_create_errhandler(note_error, &handler);
    MPI_Win_set_errhandler(win, handler);
    MPI_Errhandler_free(&handler);
    MPI_Win_call_errhandler(win, MPI_ERR_OTHER);
    CHECK(raised_on == win && raised == MPI_ERR_OTHER);
    MPI_Win_lock(MPI_LOCK_SHARED, size, 0, win);
    CHECK_EQ(raised, MPI_ERR_RANK);
    MPI_Win_free(&win);
}

// Rank r has r ints, and the parts adjoin.
static void shared_memory(void) {
    MPI_Comm node;
    MPI_Win win;
    int me, ranks, unit, *mine, *first, *theirs;
    MPI_Aint bytes, wide_unit;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &me);
    MPI_Comm_size(node, &ranks);
    MPI_Win_allocate_shared(me * sizeof(int), sizeof(int), MPI_INFO_NULL, node, &mine, &win);
    MPI_Win_fence(0, win);
    for (int i = 0; i < me; i++)
        mine[i] = me;
    MPI_Win_fence(0, win);
    MPI_Win_shared_query(win, MPI_PROC_NULL, &bytes, &unit, &first);
    CHECK_EQ(bytes, ranks > 1 ? sizeof(int) : 0);
    for (int other = 1; other < ranks; first += other++) {
        MPI_Win_shared_query_c(win, other, &bytes, &wide_unit, &theirs);
        CHECK(bytes == other * (MPI_Aint)sizeof(int) && wide_unit == sizeof(int));
        CHECK(theirs == first && theirs[other - 1] == other);
    }
    MPI_Win_free(&win);
    MPI_Win_allocate_shared_c(8, 2, MPI_INFO_NULL, node, &mine, &win);
    check_shape(win, mine, 8, 2, MPI_WIN_FLAVOR_SHARED);
    MPI_Win_free(&win);
    MPI_Comm_free(&node);
}

static void fences(Window *w) {
    int got = BLANK;
    MPI_Win_fence(MPI_MODE_NOPRECEDE, w->win);
    MPI_Put(&rank, 1, MPI_INT, next, at(w, next, 1), 1, MPI_INT, w->win);
    MPI_Put(&rank, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, w->win);
    MPI_Win_fence(0, w->win);
    CHECK_INTS(w->ints, BLANK, previous, BLANK);
    MPI_Get(&got, 1, MPI_INT, next, at(w, next, 1), 1, MPI_INT, w->win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, w->win);
    CHECK_EQ(got, rank);
}

static MPI_Group group_of(int member) {
    MPI_Group world, group;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, 1, &member, &group);
    MPI_Group_free(&world);
    return group;
}

// A put that did not wait for the post would be overwritten.
static void post_and_start(Window *w) {
    MPI_Group origin = group_of(previous), target = group_of(next);
    for (int round = 0; round < 3; round++) {
        int assertion = round == 2 ? MPI_MODE_NOCHECK : 0, value = 10 * rank + round, done = 0;
        if (rank == 0 && round == 0)
            sleep_ms(2);
        w->ints[0] = BLANK;
        MPI_Win_post(origin, assertion, w->win);
        if (assertion)
            MPI_Barrier(MPI_COMM_WORLD);
        MPI_Win_start(target, assertion, w->win);
        MPI_Put(&value, 1, MPI_INT, next, at(w, next, 0), 1, MPI_INT, w->win);
        MPI_Win_complete(w->win);
        if (round == 0)
            MPI_Win_wait(w->win);
        while (round > 0 && !done)
            MPI_Win_test(w->win, &done);
        CHECK_EQ(w->ints[0], 10 * previous + round);
    }
    MPI_Group_free(&origin);
    MPI_Group_free(&target);
}

// Writers change two ints in two steps. No reader sees them differ, and no increment is lost.
static void locks(Window *w) {
    enum { ROUNDS = 6 };
    int pair[2];
    for (int round = 0; round < 2 * ROUNDS; round++) {
        bool writes = (round + rank) % 2;
        MPI_Win_lock(writes ? MPI_LOCK_EXCLUSIVE : MPI_LOCK_SHARED, 0, 0, w->win);
        MPI_Get(pair, 2, MPI_INT, 0, at(w, 0, 0), 2, MPI_INT, w->win);
        MPI_Win_flush_local(0, w->win);
        CHECK_EQ(pair[0], pair[1]);
        for (int i = 0; writes && i < 2; i++) {
            pair[i]++;
            MPI_Put(&pair[i], 1, MPI_INT, 0, at(w, 0, i), 1, MPI_INT, w->win);
            MPI_Win_flush(0, w->win);
        }
        MPI_Win_unlock(0, w->win);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_lock_all(0, w->win);
    MPI_Get(pair, 2, MPI_INT, 0, at(w, 0, 0), 2, MPI_INT, w->win);
    MPI_Win_flush_local_all(w->win);
    CHECK_INTS(pair, BLANK + size * ROUNDS, BLANK + size * ROUNDS);
    MPI_Win_unlock_all(w->win);
}

static void every_mode(Window *w) {
    locks(w);
    MPI_Barrier(MPI_COMM_WORLD);
    memset(w->ints, BLANK_BYTE, 3 * sizeof(int));
    fences(w);
    post_and_start(w);
}

int main(void) {
    start();
    RUN(attributes_names_and_hints);
    RUN(error_handler);
    RUN(shared_memory);
    RUN_ON_WINDOWS(every_mode, 3);
    MPI_Finalize();
}
