// A collective write in which the ranks' blocks interleave, to a file in the current directory.
// One operation is 4 MiB from each rank. Nothing is synced, so the time is that of the page cache.
#include <stdio.h>
#include <unistd.h>

#include "bench.h"

enum { BYTES = 4 * MiB };

static MPI_File file = MPI_FILE_NULL;

static void prepare(Trial *t) {
    MPI_Datatype block;
    t->length = BYTES / sizeof(double);
    MPI_Type_contiguous(t->count, MPI_DOUBLE, &block);
    MPI_Type_create_resized(block, 0, t->size * t->count * sizeof(double), &t->type);
    MPI_Type_commit(&t->type);
    MPI_Type_free(&block);
}

static void view_blocks_of(const Trial *t, int rank) {
    MPI_Offset first = (MPI_Offset)rank * t->count * sizeof(double);
    MPI_File_set_view(file, first, MPI_DOUBLE, t->type, "native", MPI_INFO_NULL);
}

static void open_file(const Trial *t) {
    char name[32];
    if (file != MPI_FILE_NULL)
        return;
    snprintf(name, sizeof name, "bench-%d.data", (int)getpid());
    MPI_Bcast(name, sizeof name, MPI_CHAR, 0, MPI_COMM_WORLD);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    int mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
    MPI_File_open(MPI_COMM_WORLD, name, mode, MPI_INFO_NULL, &file);
    view_blocks_of(t, t->rank);
}

static void step(const Trial *t) {
    MPI_File_write_at_all(file, 0, t->send, t->length, MPI_DOUBLE, MPI_STATUS_IGNORE);
}

static void read_the_next_ranks(const Trial *t) {
    MPI_File_sync(file);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_sync(file);
    view_blocks_of(t, (t->rank + 1) % t->size);
    MPI_File_read_at(file, 0, t->recv, t->length, MPI_DOUBLE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

static double expected(const Trial *t, size_t i) {
    return sent(t, (t->rank + 1) % t->size, i);
}

const Pattern files[] = {
    {"write-all", step, expected, prepare, 64, .store = &(Store){open_file, read_the_next_ranks}},
    {0},
};
