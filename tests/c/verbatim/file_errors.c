// Writes that the system refuses, bad arguments, and hints.
#include "../file.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

static char data[4000];
static MPI_Status status;
static MPI_Request request;

static void says(int code, const char *words) {
    char text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(code, text, &length);
    if (!strstr(text, words))
        FAIL("\"%s\" lacks \"%s\"", text, words);
}

static void interleave(MPI_File file) {
    MPI_Datatype tile = spaced(10, MPI_BYTE, 10 * size);
    set_view(file, 10 * rank, MPI_BYTE, tile);
    MPI_Type_free(&tile);
}

static void a_full_disk(void) {
    MPI_File file;
    CHECK_EQ(MPI_File_open(MPI_COMM_WORLD, "/dev/full", MPI_MODE_WRONLY, MPI_INFO_NULL, &file), 0);
    CHECK_CLASS(MPI_File_write(file, data, 8, MPI_BYTE, &status), MPI_ERR_NO_SPACE);
    CHECK_EQ(count_of(&status, MPI_BYTE), 0);
    says(MPI_ERR_NO_SPACE, "\"/dev/full\": No space left on device");
    CHECK_CLASS(MPI_File_write_ordered(file, data, 8, MPI_BYTE, IGNORE), MPI_ERR_NO_SPACE);
    interleave(file);
    CHECK_CLASS(MPI_File_write_all(file, data, 400, MPI_BYTE, IGNORE), MPI_ERR_NO_SPACE);
    // These go to the file's handler, not to MPI_COMM_WORLD's, which is fatal.
    CHECK_EQ(MPI_File_iwrite(file, data, 8, MPI_BYTE, &request), MPI_SUCCESS);
    CHECK_CLASS(MPI_Wait(&request, IGNORE), MPI_ERR_NO_SPACE);
    CHECK_EQ(MPI_File_iwrite_all(file, data, 8, MPI_BYTE, &request), MPI_SUCCESS);
    CHECK_CLASS(MPI_Wait(&request, IGNORE), MPI_ERR_NO_SPACE);
    CHECK_EQ(MPI_File_write_all_begin(file, data, 8, MPI_BYTE), MPI_SUCCESS);
    CHECK_CLASS(MPI_File_write_all_end(file, data, IGNORE), MPI_ERR_NO_SPACE);
    CHECK_EQ(MPI_File_close(&file), MPI_SUCCESS);
}

// Only rank 0 has the limit, and it writes for all.
static void a_limit_on_the_size(void) {
    MPI_File file = open_temporary("romio_cb_write enable cb_nodes 1 cb_buffer_size 600");
    struct rlimit old;
    getrlimit(RLIMIT_FSIZE, &old);
    signal(SIGXFSZ, SIG_IGN);
    if (rank == 0) {
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, old.rlim_max});
        CHECK_CLASS(MPI_File_write_at(file, 900, data, 300, MPI_BYTE, &status), MPI_ERR_IO);
        CHECK_EQ(count_of(&status, MPI_BYTE), 100);
        says(MPI_ERR_IO, "it stopped at byte 1000");
    }
    CHECK_CLASS(MPI_File_set_size(file, 2000), MPI_ERR_IO);
    CHECK_CLASS(MPI_File_preallocate(file, 2000), MPI_ERR_IO);
    interleave(file);
    if (rank == 0) {
        CHECK_CLASS(MPI_File_write_at(file, 0, data, 4000, MPI_BYTE, &status), MPI_ERR_IO);
        CHECK_EQ(count_of(&status, MPI_BYTE), (99 + size) / size * 10);
    }
    CHECK_CLASS(MPI_File_write_at_all(file, 0, data, 4000, MPI_BYTE, &status), MPI_ERR_IO);
    CHECK(count_of(&status, MPI_BYTE) <= 1000 / size + 10);
    says(MPI_ERR_IO, "File too large");
    MPI_File_iwrite_at_all(file, 0, data, 4000, MPI_BYTE, &request);
    CHECK_CLASS(MPI_Wait(&request, IGNORE), MPI_ERR_IO);
    setrlimit(RLIMIT_FSIZE, &old);
    CHECK_EQ(MPI_File_write_at_all(file, 0, data, 400, MPI_BYTE, IGNORE), MPI_SUCCESS);
    MPI_File_close(&file);
}

static int try_open(const char *path, int amode) {
    MPI_File file;
    int code = MPI_File_open(MPI_COMM_WORLD, path, amode, MPI_INFO_NULL, &file);
    if (code == MPI_SUCCESS)
        MPI_File_close(&file);
    return code;
}

static void bad_openings(void) {
    bool last = rank == size - 1;
    CHECK_CLASS(try_open(last ? NULL : name, FRESH), MPI_ERR_ARG);
    CHECK_CLASS(try_open("", FRESH), MPI_ERR_BAD_FILE);
    CHECK_CLASS(try_open(".", MPI_MODE_RDONLY), MPI_ERR_BAD_FILE);
    CHECK_CLASS(try_open(name, last ? FRESH | 1 << 20 : FRESH), MPI_ERR_AMODE);
    CHECK_CLASS(try_open(name, MPI_MODE_RDONLY | MPI_MODE_CREATE), MPI_ERR_AMODE);
    CHECK_CLASS(try_open(name, MPI_MODE_RDWR | MPI_MODE_SEQUENTIAL), MPI_ERR_AMODE);
    if (size > 1)
        CHECK_CLASS(try_open(name, last ? FRESH : MPI_MODE_RDWR), MPI_ERR_NOT_SAME);

    char prefixed[80];
    snprintf(prefixed, sizeof prefixed, "ufs:%s", name);
    CHECK_EQ(try_open(prefixed, FRESH), MPI_SUCCESS);
    CHECK_CLASS(try_open(name, FRESH), MPI_ERR_FILE_EXISTS);
    CHECK_CLASS(try_open(last ? "no-such-file" : name, MPI_MODE_RDONLY), MPI_ERR_NO_SUCH_FILE);
    remove_file();
}

static int try_view(MPI_File file, MPI_Offset at, MPI_Datatype filetype, const char *datarep) {
    // Only the last rank makes the mistake, and all are told.
    if (rank < size - 1)
        return MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    return MPI_File_set_view(file, at, MPI_INT, filetype, datarep, MPI_INFO_NULL);
}

static void bad_views(void) {
    MPI_File file = open_temporary("");
    CHECK_CLASS(try_view(file, -7, MPI_INT, "native"), MPI_ERR_ARG);
    CHECK_CLASS(try_view(file, MPI_DISPLACEMENT_CURRENT, MPI_INT, "native"), MPI_ERR_ARG);
    CHECK_CLASS(try_view(file, 0, MPI_DATATYPE_NULL, "native"), MPI_ERR_TYPE);
    CHECK_CLASS(try_view(file, 0, MPI_SHORT, "native"), MPI_ERR_TYPE);
    CHECK_CLASS(try_view(file, 0, MPI_INT, "ebcdic"), MPI_ERR_UNSUPPORTED_DATAREP);
    const int places[][2] = {{-1, 4}, {4, 0}, {0, 1}};
    for (int i = 0; i < LENGTH(places); i++) {
        MPI_Datatype type;
        MPI_Type_create_indexed_block(2, 2, places[i], MPI_INT, &type);
        CHECK_CLASS(try_view(file, 0, type, "native"), MPI_ERR_TYPE);
        CHECK_CLASS(try_view(file, 0, committed(type), "native"), MPI_ERR_IO);
        MPI_Type_free(&type);
    }
    MPI_Datatype empty = spaced(0, MPI_INT, 8);
    set_view(file, 0, MPI_INT, empty);
    CHECK_CLASS(MPI_File_write_all(file, data, 1, MPI_INT, IGNORE), MPI_ERR_TYPE);
    CHECK_EQ(MPI_File_read_all(file, data, 1, MPI_INT, &status), MPI_SUCCESS);
    CHECK_EQ(count_of(&status, MPI_INT), 0);
    CHECK_EQ(MPI_File_seek(file, 0, MPI_SEEK_END), MPI_SUCCESS);
    MPI_File_close(&file);
    MPI_Type_free(&empty);
}

static void bad_accesses(void) {
    MPI_File file = open_with(MPI_MODE_CREATE | MPI_MODE_WRONLY, "romio_cb_write enable");
    set_view(file, 0, MPI_INT, MPI_INT);
    CHECK_CLASS(MPI_File_read(file, data, 1, MPI_INT, IGNORE), MPI_ERR_ACCESS);
    CHECK_CLASS(MPI_File_write(file, data, 3, MPI_BYTE, IGNORE), MPI_ERR_TYPE);
    CHECK_CLASS(MPI_File_write(file, NULL, 1, MPI_INT, IGNORE), MPI_ERR_BUFFER);
    CHECK_CLASS(MPI_File_write_at(file, -1, data, 1, MPI_INT, IGNORE), MPI_ERR_ARG);
    CHECK_CLASS(MPI_File_write_at(file, INT64_MAX / 4, data, 1, MPI_INT, IGNORE), MPI_ERR_ARG);
    CHECK_CLASS(MPI_File_seek(file, -1, MPI_SEEK_CUR), MPI_ERR_ARG);
    CHECK_CLASS(MPI_File_seek_shared(file, 0, rank ? MPI_SEEK_SET : SEEK_SET), MPI_ERR_ARG);
    CHECK_CLASS(MPI_File_set_size(file, rank ? 0 : -1), MPI_ERR_ARG);
    CHECK_CLASS(MPI_File_set_atomicity(file, rank), size > 1 ? MPI_ERR_NOT_SAME : MPI_SUCCESS);
    CHECK(position_of(file) == 0 && size_of(file) == 0);

    // The other ranks' data is written all the same.
    int count = rank ? 1 : -1, class = rank ? MPI_SUCCESS : MPI_ERR_COUNT;
    CHECK_CLASS(MPI_File_write_ordered(file, data, count, MPI_INT, IGNORE), class);
    CHECK_CLASS(MPI_File_write_at_all(file, rank, data, count, MPI_INT, IGNORE), class);
    request = MPI_REQUEST_NULL;
    CHECK_CLASS(MPI_File_iwrite_at_all(file, 2 * rank, data, count, MPI_INT, &request), class);
    MPI_Wait(&request, IGNORE);

    MPI_File_sync(file);
    CHECK_EQ(size_of(file), size > 1 ? (2 * size - 1) * sizeof(int) : 0);
    CHECK_CLASS(MPI_File_write_all_end(file, data, IGNORE), MPI_ERR_IO);
    MPI_File_write_all_begin(file, data, 0, MPI_INT);
    CHECK_CLASS(MPI_File_write_ordered_begin(file, data, 0, MPI_INT), MPI_ERR_IO);
    CHECK_CLASS(MPI_File_write_ordered_end(file, data, IGNORE), MPI_ERR_IO);
    says(MPI_ERR_IO, "MPI_File_write_all_end first");
    CHECK_EQ(MPI_File_write_all_end(file, data, IGNORE), MPI_SUCCESS);
    MPI_File stale = file;
    MPI_File_close(&file);
    CHECK_CLASS(MPI_File_sync(stale), MPI_ERR_FILE);
    CHECK_CLASS(MPI_File_close(&file), MPI_ERR_FILE);

    file = open_with(MPI_MODE_RDONLY | MPI_MODE_SEQUENTIAL | MPI_MODE_DELETE_ON_CLOSE, "");
    CHECK_CLASS(MPI_File_write_shared(file, data, 1, MPI_INT, IGNORE), MPI_ERR_READ_ONLY);
    CHECK_CLASS(MPI_File_read(file, data, 1, MPI_INT, IGNORE), MPI_ERR_UNSUPPORTED_OPERATION);
    CHECK_CLASS(try_view(file, 0, MPI_INT, "native"), MPI_ERR_ARG);
    MPI_File_close(&file);
}

static void has_hint(MPI_File file, const char *key, const char *expected) {
    MPI_Info info;
    char value[64] = "none";
    int length = sizeof value, found;
    MPI_File_get_info(file, &info);
    MPI_Info_get_string(info, key, &length, value, &found);
    CHECK_STR(value, expected);
    MPI_Info_free(&info);
}

static void the_first_ranks_valid_hints_hold(void) {
    const char *hints = "file_perm 0600 cb_nodes 99 striping_factor 2 romio_cb_read perhaps "
                        "cb_buffer_size 4096 colour blue";
    MPI_File file = open_temporary(rank == 0 ? hints : "cb_buffer_size 100");
    has_hint(file, "cb_buffer_size", "4096");
    has_hint(file, "cb_nodes", size > 1 ? "2" : "1");
    has_hint(file, "romio_cb_read", "automatic");
    has_hint(file, "colour", "none");
    has_hint(file, "filename", name);
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "cb_nodes", "1");
    MPI_Info_set(info, "file_perm", "0644");
    MPI_File_set_info(file, info);
    has_hint(file, "cb_nodes", "1");
    MPI_Info_set(info, "collective_buffering", "false");
    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "internal", rank == 0 ? info : MPI_INFO_NULL);
    has_hint(file, "collective_buffering", "false");
    has_hint(file, "cb_buffer_size", "4096");
    has_hint(file, "file_perm", "0600");
    struct stat facts;
    CHECK(stat(name, &facts) == 0 && (facts.st_mode & 0777) == 0600);
    MPI_Info_free(&info);
    MPI_File_close(&file);
}

static void the_shared_pointer_is_in_no_directory(void) {
    char path[80];
    snprintf(path, sizeof path, "%s/only", name);
    CHECK(rank > 0 || mkdir(name, 0700) == 0);
    MPI_File file;
    CHECK_EQ(MPI_File_open(MPI_COMM_WORLD, path, FRESH, MPI_INFO_NULL, &file), MPI_SUCCESS);
    CHECK_EQ(MPI_File_write_shared(file, data, 1, MPI_BYTE, IGNORE), MPI_SUCCESS);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK_EQ(shared_position_of(file), size);
    CHECK(rank > 0 || (unlink(path) == 0 && rmdir(name) == 0));
    MPI_File_close(&file);
}

int main(void) {
    start_with_file();
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
    RUN(a_full_disk);
    RUN(a_limit_on_the_size);
    RUN(bad_openings);
    RUN(bad_views);
    RUN(bad_accesses);
    RUN(the_first_ranks_valid_hints_hold);
    RUN(the_shared_pointer_is_in_no_directory);
    return MPI_Finalize();
}
