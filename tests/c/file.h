// What the tests of file I/O share.
#ifndef FILE_H
#define FILE_H

#include "check.h"

#include <unistd.h>

#define IGNORE MPI_STATUS_IGNORE
#define FRESH (MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR)

// The one file that a test program uses at a time.
static char name[64];

static inline void start_with_file_at(int thread_level) {
    int provided;
    MPI_Init_thread(NULL, NULL, thread_level, &provided);
    find_place();
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    snprintf(name, sizeof name, "file-%ld-%ld", (long)getpid(), now.tv_nsec);
    MPI_Bcast(name, sizeof name, MPI_CHAR, 0, MPI_COMM_WORLD);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
}

static inline void start_with_file(void) {
    start_with_file_at(MPI_THREAD_SINGLE);
}

// `hints` is keys and values in turn, with a space after each.
static inline MPI_File open_with(int amode, const char *hints) {
    MPI_Info info;
    MPI_Info_create(&info);
    char key[64], value[64];
    for (int used; sscanf(hints, "%63s %63s%n", key, value, &used) == 2; hints += used)
        MPI_Info_set(info, key, value);
    MPI_File file;
    CHECK_EQ(MPI_File_open(MPI_COMM_WORLD, name, amode, info, &file), MPI_SUCCESS);
    MPI_Info_free(&info);
    return file;
}

static inline MPI_File open_temporary(const char *hints) {
    return open_with(FRESH | MPI_MODE_DELETE_ON_CLOSE, hints);
}

static inline void set_view(MPI_File file, MPI_Offset at, MPI_Datatype etype, MPI_Datatype tile) {
    CHECK_EQ(MPI_File_set_view(file, at, etype, tile, "native", MPI_INFO_NULL), MPI_SUCCESS);
}

// `length` items of `type`, and then a gap up to `extent` bytes.
static inline MPI_Datatype spaced(int length, MPI_Datatype type, MPI_Aint extent) {
    MPI_Datatype block, tile;
    MPI_Type_contiguous(length, type, &block);
    MPI_Type_create_resized(block, 0, extent, &tile);
    MPI_Type_free(&block);
    return committed(tile);
}

// Collective. Makes the file hold just these bytes, without MPI's help.
static inline void put_contents(const void *bytes, size_t length) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        FILE *stream = fopen(name, "ab");
        CHECK(stream != NULL && ftruncate(fileno(stream), 0) == 0);
        CHECK(fwrite(bytes, 1, length, stream) == length && fclose(stream) == 0);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

// Collective. Checks, without MPI's help, that the file holds just these bytes.
static inline void check_contents(const void *expected, size_t length) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        unsigned char *found = allocate(length, 1);
        FILE *stream = fopen(name, "rb");
        CHECK(stream != NULL);
        CHECK_EQ(fread(found, 1, length + 1, stream), length);
        for (size_t i = 0; i < length; i++)
            if (found[i] != ((const unsigned char *)expected)[i])
                FAIL("byte %zu of the file is %d, not %d", i, found[i],
                     ((const unsigned char *)expected)[i]);
        fclose(stream);
        free(found);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static inline void remove_file(void) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        CHECK_EQ(MPI_File_delete(name, MPI_INFO_NULL), MPI_SUCCESS);
    MPI_Barrier(MPI_COMM_WORLD);
}

static inline MPI_Offset position_of(MPI_File file) {
    MPI_Offset position;
    MPI_File_get_position(file, &position);
    return position;
}

// Collective, so that no rank moves the pointer before all have looked.
static inline MPI_Offset shared_position_of(MPI_File file) {
    MPI_Offset position;
    MPI_File_get_position_shared(file, &position);
    MPI_Barrier(MPI_COMM_WORLD);
    return position;
}

// Collective, likewise.
static inline MPI_Offset size_of(MPI_File file) {
    MPI_Offset bytes;
    MPI_File_get_size(file, &bytes);
    MPI_Barrier(MPI_COMM_WORLD);
    return bytes;
}

#endif
