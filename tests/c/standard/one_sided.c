// What each one-sided call does to the data, on every flavour of window.
#include "../window.h"

// Several batches of any route, and more than is sent eagerly.
enum { COUNT = 20011, ROOM = 3 * COUNT };

static int values[ROOM], fetched[ROOM];

static int value_of(int owner, int index) {
    return owner * ROOM + index;
}

static void blank(Window *w) {
    settle(w);
    memset(w->ints, BLANK_BYTE, ROOM * sizeof(int));
    memset(fetched, BLANK_BYTE, sizeof fetched);
    settle(w);
}

// Where item `i` lies in each shape: one run, a stride, an irregular list, and backwards.
enum { SHAPES = 4 };

static int place(int shape, int i) {
    const int places[SHAPES] = {i, 2 * i, 3 * i + (i % 7 < 2), COUNT - 1 - i};
    return places[shape];
}

static MPI_Datatype types[SHAPES];

static MPI_Datatype type_of(int shape) {
    MPI_Datatype type;
    for (int i = 0; i < COUNT; i++)
        fetched[i] = place(shape, i);
    MPI_Type_create_indexed_block(COUNT, 1, fetched, MPI_INT, &type);
    return committed(type);
}

static void check_window(const Window *w, int from, int to, int times) {
    int written = 0;
    for (int i = 0; i < COUNT; i++)
        CHECK_EQ(w->ints[place(to, i)], times * value_of(previous, place(from, i)));
    for (int i = 0; i < ROOM; i++)
        written += w->ints[i] != BLANK;
    CHECK_EQ(written, COUNT);
}

static void check_fetched(int shape, int times) {
    for (int i = 0; i < COUNT; i++)
        CHECK_EQ(fetched[place(shape, i)], times * value_of(rank, place(shape, i)));
}

static void shapes(Window *w) {
    const int pairs[][2] = {{0, 0}, {1, 0}, {0, 2}, {3, 1}};
    MPI_Aint start = at(w, next, 0);
    for (int i = 0; i < LENGTH(pairs); i++) {
        int from = pairs[i][0], to = pairs[i][1];
        MPI_Datatype here, there;
        MPI_Type_dup(types[from], &here);
        MPI_Type_dup(types[to], &there);
        blank(w);
        MPI_Put_c(values, 1, here, next, start, 1, there, w->win);
        settle(w);
        check_window(w, from, to, 1);
        MPI_Get_c(fetched, 1, here, next, start, 1, there, w->win);
        settle(w);
        check_fetched(from, 1);
        MPI_Accumulate_c(values, 1, here, next, start, 1, there, MPI_SUM, w->win);
        MPI_Get_accumulate_c(values, 1, here, fetched, 1, here, next, start, 1, there, MPI_SUM,
                             w->win);
        // The operations keep their types alive.
        MPI_Type_free(&here);
        MPI_Type_free(&there);
        settle(w);
        check_fetched(from, 2);
        check_window(w, from, to, 3);
    }
}

static void await(MPI_Request *request) {
    MPI_Wait(request, MPI_STATUS_IGNORE);
}

static void requests(Window *w) {
    MPI_Request request;
    MPI_Aint start = at(w, next, 0);
    int pair[2] = {3, 4}, got[2];
    MPI_Rput(pair, 1, MPI_INT, next, start, 1, MPI_INT, w->win, &request);
    await(&request);
    MPI_Rput_c(pair + 1, 1, MPI_INT, next, at(w, next, 1), 1, MPI_INT, w->win, &request);
    await(&request);
    MPI_Win_flush(next, w->win);
    MPI_Rget(got, 2, MPI_INT, next, start, 2, MPI_INT, w->win, &request);
    await(&request);
    CHECK_INTS(got, 3, 4);

    MPI_Raccumulate(pair, 2, MPI_INT, next, start, 2, MPI_INT, MPI_SUM, w->win, &request);
    await(&request);
    MPI_Raccumulate_c(pair, 2, MPI_INT, next, start, 2, MPI_INT, MPI_SUM, w->win, &request);
    await(&request);
    MPI_Rget_accumulate(pair, 2, MPI_INT, got, 2, MPI_INT, next, start, 2, MPI_INT, MPI_SUM,
                        w->win, &request);
    await(&request);
    CHECK_INTS(got, 9, 12);
    MPI_Rget_accumulate_c(NULL, 0, MPI_INT, got, 2, MPI_INT, next, start, 2, MPI_INT, MPI_NO_OP,
                          w->win, &request);
    await(&request);
    CHECK_INTS(got, 12, 16);

    MPI_Accumulate(pair, 2, MPI_INT, next, start, 2, MPI_INT, MPI_REPLACE, w->win);
    MPI_Win_flush(next, w->win);
    MPI_Rget_c(got, 2, MPI_INT, next, start, 2, MPI_INT, w->win, &request);
    await(&request);
    CHECK_INTS(got, 3, 4);
}

// Every ticket is drawn once, and one rank wins the swap.
static void atomics(Window *w) {
    enum { DRAWS = 40 };
    int one = 1, nobody = BLANK, tickets[DRAWS], sum = 0, winner, wins;
    blank(w);
    for (int i = 0; i < DRAWS; i++)
        MPI_Fetch_and_op(&one, &tickets[i], MPI_INT, 0, at(w, 0, 0), MPI_SUM, w->win);
    MPI_Compare_and_swap(&rank, &nobody, &winner, MPI_INT, 0, at(w, 0, 1), w->win);
    settle(w);
    for (int i = 0; i < DRAWS; i++) {
        CHECK(i == 0 || tickets[i] > tickets[i - 1]);
        sum += tickets[i] - BLANK;
    }
    wins = winner == BLANK;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, &wins, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    CHECK_EQ(sum, size * DRAWS * (size * DRAWS - 1) / 2);
    CHECK_EQ(wins, 1);
    int final[2];
    MPI_Get_accumulate(NULL, 0, MPI_INT, final, 2, MPI_INT, 0, at(w, 0, 0), 2, MPI_INT, MPI_NO_OP,
                       w->win);
    MPI_Win_flush(0, w->win);
    CHECK_INTS(final, BLANK + size * DRAWS, winner == BLANK ? rank : winner);
}

// An element with a gap in it is never cut in two.
static void pairs_with_padding(Window *w) {
    enum { PAIRS = 1500 };
    struct pair {
        short value;
        int index;
    } mine[PAIRS], *theirs = (struct pair *)w->ints;
    blank(w);
    for (int i = 0; i < PAIRS; i++)
        mine[i] = (struct pair){i % size == rank ? 9 : 1, rank};
    MPI_Accumulate(mine, PAIRS, MPI_SHORT_INT, 0, at(w, 0, 0), PAIRS, MPI_SHORT_INT, MPI_MAXLOC,
                   w->win);
    settle(w);
    for (int i = 0; rank == 0 && i < PAIRS; i++)
        CHECK(theirs[i].value == 9 && theirs[i].index == i % size);
}

static void every_call(Window *w) {
    MPI_Win_lock_all(0, w->win);
    requests(w);
    shapes(w);
    atomics(w);
    pairs_with_padding(w);
    MPI_Win_unlock_all(w->win);
}

int main(void) {
    start();
    for (int i = 0; i < ROOM; i++)
        values[i] = value_of(rank, i);
    for (int shape = 0; shape < SHAPES; shape++)
        types[shape] = type_of(shape);
    RUN_ON_WINDOWS(every_call, ROOM);
    for (int shape = 0; shape < SHAPES; shape++)
        MPI_Type_free(&types[shape]);
    MPI_Finalize();
}
