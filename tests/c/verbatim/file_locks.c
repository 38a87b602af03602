// Writes that meet the program's own fcntl locks, and a failure that only a close can report.
#include "../file.h"

#include <fcntl.h>

// Rank 0's blocks begin under the lock, so it cannot sieve. The others' sieves must spare them.
static void a_lock_loses_no_write(void) {
    enum { EACH = 1500 };
    int *all = allocate(size * EACH, sizeof(int)), mine[EACH];
    MPI_File file = open_with(FRESH, "");
    MPI_Datatype tile = spaced(1, MPI_INT, size * sizeof(int));
    set_view(file, rank * sizeof(int), MPI_INT, tile);
    int descriptor = open(name, O_RDWR);
    if (rank == 0)
        CHECK_EQ(fcntl(descriptor, F_SETLK, &(struct flock){.l_type = F_RDLCK, .l_len = 1}), 0);
    for (int i = 0; i < size * EACH; i++)
        all[i] = mine[i / size] = i / size;
    MPI_Barrier(MPI_COMM_WORLD);
    for (int round = 0; round < (rank ? 20 : 1); round++)
        MPI_File_write_at(file, 0, mine, EACH, MPI_INT, IGNORE);

    MPI_File_set_atomicity(file, 1);
    MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
    if (rank == 0)
        CHECK_CLASS(MPI_File_write_at(file, 0, mine, 1, MPI_INT, IGNORE), MPI_ERR_IO);
    MPI_File_close(&file);
    close(descriptor);
    check_contents(all, size * EACH * sizeof(int));
    remove_file();
    MPI_Type_free(&tile);
    free(all);
}

static void a_close_reports_an_unfinished_split_write(void) {
    MPI_File file;
    MPI_File_open(MPI_COMM_SELF, "/dev/full", MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_set_errhandler(file, MPI_ERRORS_RETURN);
    CHECK_EQ(MPI_File_write_all_begin(file, &rank, 1, MPI_INT), MPI_SUCCESS);
    CHECK_CLASS(MPI_File_close(&file), MPI_ERR_NO_SPACE);
}

int main(void) {
    start_with_file();
    RUN(a_lock_loses_no_write);
    RUN(a_close_reports_an_unfinished_split_write);
    return MPI_Finalize();
}
