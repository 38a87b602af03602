// Every form of reading and writing, and the pointers that they move.
#include "../file.h"

#define N 12

static MPI_File file;
static MPI_Status status;
static MPI_Request request;
static int data[N + 1], *expected, turn;

// Each turn uses the next N * size ints of the file.
static int value(int place) {
    return 3 * place + 1;
}

static void begin_turn(const char *form, bool writes, bool is_ordered) {
    CASE("%s", form);
    memset(&status, 0, sizeof status);
    for (int i = 0; i <= N; i++) {
        int place = turn * N * size + (is_ordered ? rank * N + i : i * size + rank);
        data[i] = writes ? value(place) : BLANK;
    }
}

static void end_turn(bool writes, bool is_ordered) {
    CHECK_EQ(count_of(&status, MPI_INT), N);
    for (int i = 0; i < N; i++)
        CHECK_EQ(data[i], value(turn * N * size + (is_ordered ? rank * N + i : i * size + rank)));
    CHECK(writes || data[N] == BLANK);
    turn++;
}

#define TURN(writes, is_ordered, ...)                                                              \
    (begin_turn(#__VA_ARGS__, writes, is_ordered), __VA_ARGS__, end_turn(writes, is_ordered))
#define DATA data, N, MPI_INT
#define WAIT MPI_Wait(&request, &status)

// `c` is empty, or the suffix of the large-count forms.
#define AT_OFFSETS(verb, writes, c)                                                                \
    TURN(writes, false, MPI_File_##verb##_at##c(file, turn * N, DATA, &status));                   \
    TURN(writes, false, MPI_File_##verb##_at_all##c(file, turn * N, DATA, &status));               \
    TURN(writes, false, MPI_File_i##verb##_at##c(file, turn * N, DATA, &request), WAIT);           \
    TURN(writes, false, MPI_File_i##verb##_at_all##c(file, turn * N, DATA, &request), WAIT);       \
    TURN(writes, false, MPI_File_##verb##_at_all_begin##c(file, turn * N, DATA),                   \
         MPI_File_##verb##_at_all_end(file, data, &status))

#define AT_POINTER(verb, writes, c)                                                                \
    TURN(writes, false, MPI_File_##verb##c(file, DATA, &status));                                  \
    TURN(writes, false, MPI_File_##verb##_all##c(file, DATA, &status));                            \
    TURN(writes, false, MPI_File_i##verb##c(file, DATA, &request), WAIT);                          \
    TURN(writes, false, MPI_File_i##verb##_all##c(file, DATA, &request), WAIT);                    \
    TURN(writes, false, MPI_File_##verb##_all_begin##c(file, DATA),                                \
         MPI_File_##verb##_all_end(file, data, &status))

// The ranks go one after another, each while the others are outside MPI-IO.
static void await_previous(void) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank > 0)
        MPI_Recv(NULL, 0, MPI_INT, previous, 0, MPI_COMM_WORLD, IGNORE);
}

static void release_next(void) {
    if (next > 0)
        MPI_Send(NULL, 0, MPI_INT, next, 0, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
}

#define AT_SHARED_POINTER(verb, writes, c)                                                         \
    TURN(writes, true, MPI_File_##verb##_ordered##c(file, DATA, &status));                         \
    TURN(writes, true, await_previous(), MPI_File_##verb##_shared##c(file, DATA, &status),         \
         release_next());                                                                          \
    TURN(writes, true, await_previous(), MPI_File_i##verb##_shared##c(file, DATA, &request), WAIT, \
         release_next());                                                                          \
    TURN(writes, true, MPI_File_##verb##_ordered_begin##c(file, DATA),                             \
         MPI_File_##verb##_ordered_end(file, data, &status))

#define EVERY_FORM(verb, writes)                                                                   \
    MPI_Datatype tile = spaced(1, MPI_INT, size * sizeof(int));                                    \
    set_view(file, rank * sizeof(int), MPI_INT, tile);                                             \
    MPI_Type_free(&tile);                                                                          \
    turn = 0;                                                                                      \
    AT_POINTER(verb, writes, );                                                                    \
    AT_POINTER(verb, writes, _c);                                                                  \
    AT_OFFSETS(verb, writes, );                                                                    \
    AT_OFFSETS(verb, writes, _c);                                                                  \
    CHECK_EQ(position_of(file), 10 * N);                                                           \
    CHECK_EQ(shared_position_of(file), 0);                                                         \
    set_view(file, turn * N * size * sizeof(int), MPI_INT, MPI_INT);                               \
    AT_SHARED_POINTER(verb, writes, );                                                             \
    AT_SHARED_POINTER(verb, writes, _c);                                                           \
    CHECK_EQ(position_of(file), 0);                                                                \
    CHECK_EQ(shared_position_of(file), 8 * N * size);                                              \
    MPI_File_close(&file)

static void writes(void) {
    file = open_with(MPI_MODE_CREATE | MPI_MODE_WRONLY, "");
    EVERY_FORM(write, true);
    expected = allocate(turn * N * size, sizeof(int));
    for (int place = 0; place < turn * N * size; place++)
        expected[place] = value(place);
    check_contents(expected, turn * N * size * sizeof(int));
}

static void reads(void) {
    file = open_with(MPI_MODE_RDONLY, "");
    EVERY_FORM(read, false);
}

static void seeks(void) {
    // The view has the ints 2, 3, 7, 8, 12 and so on, and the file ends after int 12.
    put_contents(expected, 13 * sizeof(int));
    file = open_with(MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE, "");
    MPI_Datatype tile = spaced(2, MPI_INT, 5 * sizeof(int));
    set_view(file, 2 * sizeof(int), MPI_INT, tile);
    MPI_Offset bytes;
    MPI_File_get_byte_offset(file, 3, &bytes);
    CHECK_EQ(bytes, 8 * sizeof(int));

    MPI_File_seek(file, -1, MPI_SEEK_END);
    CHECK_EQ(position_of(file), 4);
    MPI_File_seek(file, 3, MPI_SEEK_SET);
    MPI_File_seek(file, -2, MPI_SEEK_CUR);
    MPI_File_read(file, data, 3, MPI_INT, IGNORE);
    CHECK_INTS(data, value(3), value(7), value(8));

    MPI_File_seek_shared(file, -1, MPI_SEEK_END);
    CHECK_EQ(shared_position_of(file), 4);
    MPI_File_seek_shared(file, 3, MPI_SEEK_SET);
    MPI_File_seek_shared(file, -2, MPI_SEEK_CUR);
    MPI_File_read_ordered(file, data, rank == size - 1 ? 2 : 0, MPI_INT, IGNORE);
    CHECK(rank != size - 1 || (data[0] == value(3) && data[1] == value(7)));
    MPI_File_close(&file);
    MPI_Type_free(&tile);
}

static void racing_ranks_get_places_of_their_own(void) {
    file = open_with(FRESH, "");
    for (int i = 0; i < 20; i++)
        MPI_File_write_shared(file, (int[]){rank, i}, 2, MPI_INT, IGNORE);
    MPI_File_close(&file);

    file = open_with(MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE, "");
    int (*records)[2] = allocate(20 * size, sizeof *records), mine = 0;
    MPI_File_read_all(file, records, 40 * size + 1, MPI_INT, &status);
    CHECK_EQ(count_of(&status, MPI_INT), 40 * size);
    for (int i = 0; i < 20 * size; i++)
        if (records[i][0] == rank)
            CHECK_EQ(records[i][1], mine++);
    CHECK_EQ(mine, 20);
    MPI_File_close(&file);
    free(records);
}

static void a_nonblocking_collective_waits_for_nobody(void) {
    file = open_with(FRESH, "");
    MPI_Datatype tile = spaced(1, MPI_INT, size * sizeof(int));
    set_view(file, rank * sizeof(int), MPI_INT, tile);
    int mine[2 * N];
    for (int i = 0; i < 2 * N; i++)
        mine[i] = value(i * size + rank);
    MPI_Request requests[2];
    await_previous();
    MPI_File_iwrite_all(file, mine, N, MPI_INT, &requests[0]);
    MPI_File_iwrite_all(file, mine + N, N, MPI_INT, &requests[1]);
    release_next();
    MPI_Wait(&requests[1], IGNORE);
    MPI_Wait(&requests[0], IGNORE);
    MPI_File_close(&file);
    check_contents(expected, 2 * N * size * sizeof(int));
    remove_file();
    MPI_Type_free(&tile);
}

int main(void) {
    start_with_file();
    RUN(writes);
    RUN(reads);
    RUN(seeks);
    RUN(racing_ranks_get_places_of_their_own);
    RUN(a_nonblocking_collective_waits_for_nobody);
    return MPI_Finalize();
}
