// Opening, sizes, hints, views and atomic mode.
#include "../file.h"

static void a_file_knows_how_it_was_opened(void) {
    int amode = FRESH | MPI_MODE_UNIQUE_OPEN | MPI_MODE_DELETE_ON_CLOSE, found;
    MPI_File file = open_with(amode, "");
    MPI_File_get_amode(file, &found);
    CHECK_EQ(found, amode);
    MPI_Group group, world;
    MPI_File_get_group(file, &group);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_compare(group, world, &found);
    CHECK_EQ(found, MPI_IDENT);
    MPI_Group_free(&group);
    MPI_Group_free(&world);
    CHECK(MPI_File_f2c(MPI_File_c2f(file)) == file);
    MPI_File_close(&file);
    CHECK(file == MPI_FILE_NULL);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK(access(name, F_OK) != 0);
}

static void opening_can_fail(void) {
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
    MPI_File file;
    CHECK_CLASS(MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_RDWR, MPI_INFO_NULL, &file),
                MPI_ERR_NO_SUCH_FILE);
    CHECK_CLASS(MPI_File_delete(name, MPI_INFO_NULL), MPI_ERR_NO_SUCH_FILE);
    put_contents("", 0);
    CHECK_CLASS(MPI_File_open(MPI_COMM_SELF, name, FRESH, MPI_INFO_NULL, &file),
                MPI_ERR_FILE_EXISTS);
    CHECK_CLASS(MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_CREATE, MPI_INFO_NULL, &file),
                MPI_ERR_AMODE);
    remove_file();
    CHECK(access(name, F_OK) != 0);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
}

static void sizes(void) {
    put_contents("abcdef", 6);
    MPI_File file = open_with(MPI_MODE_RDWR, "");
    CHECK_EQ(size_of(file), 6);
    MPI_File_set_size(file, 4);
    CHECK_EQ(size_of(file), 4);
    MPI_File_preallocate(file, 100);
    MPI_File_preallocate(file, 2);
    CHECK_EQ(size_of(file), 100);
    MPI_File_set_size(file, 3);
    MPI_File_close(&file);
    check_contents("abc", 3);
}

static void appending_starts_both_pointers_at_the_end(void) {
    MPI_File file = open_with(MPI_MODE_WRONLY | MPI_MODE_APPEND, "");
    CHECK_EQ(position_of(file), 3);
    CHECK_EQ(shared_position_of(file), 3);
    MPI_File_write_ordered(file, "de", rank == 0 ? 2 : 0, MPI_CHAR, IGNORE);
    MPI_File_close(&file);
    check_contents("abcde", 5);
}

static void a_sequential_view_starts_at_the_shared_pointer(void) {
    int amode = MPI_MODE_RDONLY | MPI_MODE_SEQUENTIAL | MPI_MODE_DELETE_ON_CLOSE;
    MPI_File file = open_with(amode, "");
    char text[4] = "", datarep[MPI_MAX_DATAREP_STRING];
    MPI_File_read_ordered(file, text, rank == 0 ? 2 : 0, MPI_CHAR, IGNORE);
    MPI_Datatype tile = spaced(1, MPI_CHAR, 2), etype;
    set_view(file, MPI_DISPLACEMENT_CURRENT, MPI_CHAR, tile);
    MPI_Type_free(&tile);
    if (rank == size - 1) {
        MPI_File_read_shared(file, text, 2, MPI_CHAR, IGNORE);
        CHECK_STR(text, "ce");
    }

    MPI_Offset displacement;
    MPI_Aint lower, extent;
    MPI_File_get_view(file, &displacement, &etype, &tile, datarep);
    MPI_Type_get_extent(tile, &lower, &extent);
    CHECK(displacement == 2 && etype == MPI_CHAR && extent == 2);
    CHECK_STR(datarep, "native");
    MPI_Type_free(&tile);
    MPI_File_close(&file);
}

static void has_hint(MPI_File file, const char *key, const char *expected) {
    MPI_Info info;
    char value[64];
    int length = sizeof value, found;
    MPI_File_get_info(file, &info);
    MPI_Info_get_string(info, key, &length, value, &found);
    // A library may ignore any hint.
    if (found)
        CHECK_STR(value, expected);
    MPI_Info_free(&info);
}

static void hints(void) {
    MPI_File file = open_temporary("cb_buffer_size 65536");
    has_hint(file, "cb_buffer_size", "65536");
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "cb_buffer_size", "131072");
    MPI_File_set_info(file, info);
    MPI_Info_free(&info);
    has_hint(file, "cb_buffer_size", "131072");
    MPI_File_close(&file);
}

static void a_write_is_seen_after_sync(void) {
    MPI_File file = open_temporary("");
    int found;
    MPI_File_write_at(file, rank * sizeof(int), &rank, 1, MPI_INT, IGNORE);
    MPI_File_sync(file);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_sync(file);
    MPI_File_read_at(file, next * sizeof(int), &found, 1, MPI_INT, IGNORE);
    CHECK_EQ(found, next);
    MPI_File_close(&file);
}

static void atomic_accesses_never_mix(void) {
    enum { BLOCKS = 24 };
    MPI_File file = open_temporary("");
    int atomic, data[BLOCKS];
    MPI_File_get_atomicity(file, &atomic);
    CHECK(!atomic);
    MPI_File_set_atomicity(file, true);
    MPI_File_get_atomicity(file, &atomic);
    CHECK(atomic);
    // The gaps are so wide that each int is a write of its own.
    MPI_Datatype tile = spaced(1, MPI_INT, 5000);
    set_view(file, 0, MPI_INT, tile);
    for (int round = 0; round < 12; round++) {
        for (int i = 0; i < BLOCKS; i++)
            data[i] = round * size + rank;
        MPI_File_write_at(file, 0, data, BLOCKS, MPI_INT, IGNORE);
        MPI_File_read_at(file, 0, data, BLOCKS, MPI_INT, IGNORE);
        for (int i = 0; i < BLOCKS; i++)
            CHECK_EQ(data[i], data[0]);
    }
    MPI_File_close(&file);
    MPI_Type_free(&tile);
}

static void external32_is_big_endian(void) {
    MPI_File file = open_with(FRESH, "");
    MPI_Aint extent;
    MPI_Count large_extent;
    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "external32", MPI_INFO_NULL);
    MPI_File_get_type_extent(file, MPI_DOUBLE, &extent);
    MPI_File_get_type_extent_c(file, MPI_SHORT, &large_extent);
    CHECK(extent == 8 && large_extent == 2);
    int data[] = {0x01020304, -2};
    if (rank == 0) {
        MPI_File_write_at(file, 0, data, 2, MPI_INT, IGNORE);
        MPI_File_read_at(file, 1, data, 1, MPI_INT, IGNORE);
        CHECK_EQ(data[0], -2);
    }
    MPI_File_close(&file);
    check_contents("\1\2\3\4\xff\xff\xff\xfe", 8);
    remove_file();
}

int main(void) {
    start_with_file();
    RUN(a_file_knows_how_it_was_opened);
    RUN(opening_can_fail);
    RUN(sizes);
    RUN(appending_starts_both_pointers_at_the_end);
    RUN(a_sequential_view_starts_at_the_shared_pointer);
    RUN(hints);
    RUN(a_write_is_seen_after_sync);
    RUN(atomic_accesses_never_mix);
    RUN(external32_is_big_endian);
    return MPI_Finalize();
}
