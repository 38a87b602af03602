// Strided access by every route, against a model of the file.
#include "../file.h"

#include <fcntl.h>
#include <pthread.h>

#define BYTES 12000

static const char *const ROUTES[] = {
    "",
    "collective_buffering false romio_ds_read disable romio_ds_write disable",
    "romio_cb_read disable romio_cb_write disable ind_rd_buffer_size 700 ind_wr_buffer_size 900",
    "romio_cb_read enable romio_cb_write enable cb_buffer_size 1700",
    "romio_cb_read enable romio_cb_write enable cb_buffer_size 5000 striping_unit 1024 cb_nodes 1",
};

// Blocks are dealt to the ranks and to `idle` more. Their lengths go up to `longest`, if `ragged`.
static const struct Deal {
    int longest, idle;
    bool ragged, overlapping;
} DEALS[] = {{.longest = 24},
             {.longest = 8, .idle = 1},
             {.longest = 60, .idle = 1, .ragged = true},
             {.longest = 2500, .ragged = true},
             {.longest = 16, .idle = 1, .overlapping = true}};

static unsigned char before[BYTES], after[BYTES], mine[2 * BYTES], found[2 * BYTES];
static int lengths[BYTES], places[BYTES];

// Fills `after` and every other byte of `mine`, and gives this rank's filetype.
static MPI_Datatype deal(struct Deal how, int *total) {
    int blocks = *total = 0;
    memcpy(after, before, BYTES);
    for (int at = 5, turn = 0, length; at < BYTES - how.longest; at += length, turn++) {
        length = how.ragged ? 1 + pattern(turn, 7) * how.longest / 256 : how.longest;
        int owner = turn % (size + how.idle);
        for (int i = at; i < at + length && owner < size; i++)
            after[i] = ~before[i];
        // Ranks that overlap write as many bytes as the gaps have.
        if (owner == rank || (how.overlapping && owner == 0)) {
            lengths[blocks] = length, places[blocks++] = at;
            for (int i = at; i < at + length; i++)
                mine[2 * (*total)++] = after[i];
        }
    }
    MPI_Datatype filetype;
    MPI_Type_indexed(blocks, lengths, places, MPI_BYTE, &filetype);
    return committed(filetype);
}

static void only_the_view_is_touched(void) {
    fill(before, BYTES, 1);
    MPI_Datatype every_other = spaced(1, MPI_BYTE, 2);
    for (int route = 0; route < LENGTH(ROUTES); route++) {
        MPI_File file = open_temporary(ROUTES[route]);
        for (int way = 0, total; way < LENGTH(DEALS); way++) {
            CASE("route %d, deal %d", route, way);
            MPI_Datatype filetype = deal(DEALS[way], &total);
            MPI_Status status;
            put_contents(before, BYTES);
            set_view(file, 0, MPI_BYTE, filetype);
            MPI_File_write_all(file, mine, total, every_other, &status);
            CHECK_EQ(count_of(&status, MPI_BYTE), total);
            check_contents(after, BYTES);

            // Reading starts inside a block, and meets the end of the file.
            int skip = total > 3 ? 3 : total, left = 0, end = BYTES - 3001;
            for (int block = 0, seen = 0; seen < total; seen += lengths[block++])
                for (int i = 0; i < lengths[block]; i++)
                    left += seen + i >= skip && places[block] + i < end;
            MPI_File_set_size(file, end);
            memset(found, BLANK_BYTE, sizeof found);
            MPI_File_read_at_all(file, skip, found, total - skip, every_other, &status);
            CHECK_EQ(count_of(&status, MPI_BYTE), left);
            for (int i = 0; i < 2 * total; i++)
                CHECK_EQ(found[i], i % 2 == 0 && i < 2 * left ? mine[2 * skip + i] : BLANK_BYTE);
            MPI_Type_free(&filetype);
        }
        MPI_File_close(&file);
    }
    MPI_Type_free(&every_other);
}

// Rank 0 fills, a byte at a time and through its own handle, gaps that the others sieve over.
static void a_sieve_undoes_no_other_write(void) {
    enum { BLOCKS = 200 };
    put_contents("", 0);
    MPI_File file;
    MPI_File_open(MPI_COMM_SELF, name, MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_Datatype tile = spaced(1, MPI_BYTE, size);
    if (rank > 0)
        set_view(file, rank, MPI_BYTE, tile);
    unsigned char *expected = allocate(BLOCKS, size);
    for (int i = 0; i < BLOCKS * size; i++)
        expected[i] = 1 + i % size;
    memset(mine, 1 + rank, BLOCKS);
    MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < BLOCKS; i++)
        MPI_File_write_at(file, rank ? 0 : i * size, mine, rank ? BLOCKS : 1, MPI_BYTE, IGNORE);
    MPI_File_close(&file);
    check_contents(expected, BLOCKS * size);
    remove_file();
    MPI_Type_free(&tile);
    free(expected);
}

enum { THREADS = 3, STRIPES = 20, ROUNDS = 10 };
static MPI_File common;

// Every thread of every rank sieves, at the pointer that they all share.
static void *write_stripes(void *unused) {
    for (int round = 0; round < ROUNDS; round++)
        MPI_File_write_shared(common, mine, STRIPES, MPI_BYTE, IGNORE);
    return unused;
}

static void threads_share_a_handle(void) {
    common = open_temporary("");
    MPI_Datatype tile = spaced(1, MPI_BYTE, 2);
    set_view(common, 0, MPI_BYTE, tile);
    fill(mine, STRIPES, 3);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        CHECK_EQ(pthread_create(&threads[i], NULL, write_stripes, NULL), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    int length = 2 * STRIPES * ROUNDS * THREADS * size - 1;
    unsigned char *expected = allocate(length, 1);
    for (int i = 0; i < length; i++)
        expected[i] = i % 2 ? 0 : mine[i / 2 % STRIPES];
    check_contents(expected, length);
    MPI_File_close(&common);
    MPI_Type_free(&tile);
    free(expected);
}

static void the_programs_own_lock_stops_no_write(void) {
    MPI_File file = open_temporary("");
    int descriptor = open(name, O_RDWR);
    if (rank == 0)
        CHECK_EQ(fcntl(descriptor, F_SETLK, &(struct flock){.l_type = F_WRLCK}), 0);
    MPI_Datatype tile = spaced(1, MPI_CHAR, 2);
    set_view(file, 0, MPI_CHAR, tile);
    MPI_File_write(file, "abcd", 4, MPI_CHAR, IGNORE);
    check_contents("a\0b\0c\0d", 7);
    close(descriptor);
    MPI_File_close(&file);
    MPI_Type_free(&tile);
}

// A filetype of 2^36 blocks, and an access that leaps over 2^30 windows.
static void huge_views_cost_nothing(void) {
    MPI_File file = open_temporary(ROUTES[3]);
    MPI_Datatype row, plane;
    MPI_Type_vector(1 << 18, 1, size, MPI_INT, &row);
    MPI_Type_create_hvector(1 << 18, 1, (MPI_Aint)size << 21, row, &plane);
    set_view(file, rank * sizeof(int), MPI_INT, plane = committed(plane));
    MPI_Offset bytes, last = (1LL << 36) - 1;
    MPI_File_get_byte_offset(file, last, &bytes);
    CHECK_EQ(bytes, ((1LL << 18) - 1) * size * ((1 << 21) + 4) + rank * 4);

    MPI_Datatype leap = spaced(1, MPI_INT, 1LL << 39);
    set_view(file, rank * sizeof(int), MPI_INT, leap);
    int data[4] = {rank, 1, 2};
    MPI_Status status;
    MPI_File_write_all(file, data, 3, MPI_INT, IGNORE);
    CHECK_EQ(size_of(file), (1LL << 40) + size * sizeof(int));
    memset(data, BLANK_BYTE, sizeof data);
    MPI_File_read_at_all(file, 0, data, 4, MPI_INT, &status);
    CHECK_INTS(data, rank, 1, 2, BLANK);
    CHECK_EQ(count_of(&status, MPI_INT), 3);
    MPI_File_close(&file);
    MPI_Type_free(&leap);
    MPI_Type_free(&plane);
    MPI_Type_free(&row);
}

static void a_reader_may_see_bytes_twice(void) {
    put_contents("abcdefgh", 8);
    MPI_File file = open_with(MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE, ROUTES[3]);
    MPI_Datatype tile = spaced(3, MPI_CHAR, rank % 2 ? 3 : 2);
    set_view(file, 0, MPI_CHAR, tile);
    char text[20] = "";
    MPI_File_read_all(file, text, 19, MPI_CHAR, IGNORE);
    CHECK_STR(text, rank % 2 ? "abcdefgh" : "abccdeefggh");
    MPI_File_close(&file);
    MPI_Type_free(&tile);
}

int main(void) {
    start_with_file_at(MPI_THREAD_MULTIPLE);
    RUN(only_the_view_is_touched);
    RUN(a_sieve_undoes_no_other_write);
    RUN(threads_share_a_handle);
    RUN(the_programs_own_lock_stops_no_write);
    RUN(huge_views_cost_nothing);
    RUN(a_reader_may_see_bytes_twice);
    return MPI_Finalize();
}
