// Two ranks run something short, as the argument says.
//
//     flood          rank 0 sends far more than the budget before rank 1 receives; that prints its cost
//     memory         a collective needs more room than rank 1 may have
//     descriptors    they open a file, and make a window, with no descriptor left
//     disk FILE      they write 64 MiB there
//     wait FILE      rank 0 makes FILE, which holds its process id, and they wait until it is removed
#include "../c/heap.h"

#include <sys/resource.h>
#include <unistd.h>

enum { FLOOD = 40000, FLOOD_BYTES = 4 * KIB, LARGE = 64 * MIB };

static void flood(void) {
    char *bytes = filled(FLOOD_BYTES, 0);
    MPI_Request *requests = allocate(FLOOD, sizeof *requests);
    MPI_Barrier(MPI_COMM_WORLD);
    long long before = heap_bytes();
    for (int i = 0; rank == 0 && i < FLOOD; i++)
        MPI_Isend(bytes, FLOOD_BYTES, MPI_BYTE, 1, i, MPI_COMM_WORLD, &requests[i]);
    if (rank == 0) {
        MPI_Waitall(FLOOD, requests, MPI_STATUSES_IGNORE);
        return;
    }
    // Wildcards make the matcher keep its other indices too.
    MPI_Probe(0, FLOOD - 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Probe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Probe(0, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    printf("messages=%d heap=%lld\n", FLOOD, heap_bytes() - before);
    for (int i = 0; i < FLOOD; i++) {
        MPI_Recv(bytes, FLOOD_BYTES, MPI_BYTE, 0, i, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK_EQ(bytes[i % FLOOD_BYTES], (char)pattern(i % FLOOD_BYTES, 0));
    }
}

static void lack_memory(void) {
    char *bytes = calloc(LARGE, size);
    unsigned long pages;
    CHECK_EQ(fscanf(fopen("/proc/self/statm", "r"), "%lu", &pages), 1);
    rlim_t limit = pages * sysconf(_SC_PAGESIZE) + 8 * MIB;
    if (rank == 1)
        CHECK_EQ(setrlimit(RLIMIT_AS, &(struct rlimit){limit, limit}), 0);
    MPI_Alltoall(MPI_IN_PLACE, 0, MPI_BYTE, bytes, LARGE, MPI_BYTE, MPI_COMM_WORLD);
}

static void show(int code) {
    char text[MPI_MAX_ERROR_STRING];
    int length;
    CHECK(code != MPI_SUCCESS);
    MPI_Error_string(code, text, &length);
    puts(text);
}

static void lack_descriptors(void) {
    MPI_File file;
    MPI_Win win;
    void *memory;
    return_errors();
    CHECK_EQ(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64}), 0);
    while (dup(STDIN_FILENO) >= 0) {
    }
    show(MPI_File_open(MPI_COMM_WORLD, "/dev/null", MPI_MODE_RDONLY, MPI_INFO_NULL, &file));
    show(MPI_Win_allocate(8, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &win));
}

static void lack_disk(const char *path) {
    MPI_File file;
    int mode = MPI_MODE_CREATE | MPI_MODE_WRONLY;
    CHECK_EQ(MPI_File_open(MPI_COMM_WORLD, path, mode, MPI_INFO_NULL, &file), MPI_SUCCESS);
    int code = MPI_File_write_at_all(file, (MPI_Offset)rank * LARGE, calloc(LARGE, 1), LARGE,
                                     MPI_BYTE, MPI_STATUS_IGNORE);
    CHECK_CLASS(code, MPI_ERR_NO_SPACE);
    show(code);
    MPI_File_close(&file);
}

static void wait_while_it_exists(const char *path) {
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        FILE *file = fopen(path, "w");
        fprintf(file, "%d\n", getpid());
        fclose(file);
    }
    for (int exists = 1; exists; sleep_ms(5)) {
        exists = access(path, F_OK) == 0;
        MPI_Bcast(&exists, 1, MPI_INT, 0, MPI_COMM_WORLD);
    }
}

int main(int argc, char **argv) {
    start();
    CHECK(argc > 1 && size == 2);
    if (strcmp(argv[1], "flood") == 0)
        flood();
    if (strcmp(argv[1], "memory") == 0)
        lack_memory();
    if (strcmp(argv[1], "descriptors") == 0)
        lack_descriptors();
    if (strcmp(argv[1], "disk") == 0)
        lack_disk(argv[2]);
    if (strcmp(argv[1], "wait") == 0)
        wait_while_it_exists(argv[2]);
    return MPI_Finalize();
}
