// A random mix of operations on checked data. Every rank draws the same plan from the seed.
//
//     mix SEED LENGTH [WORD...]
//
// LENGTH is a number of steps, a number of seconds such as 60s, or the path of a file, which rank 0
// makes when all are under way; the mix goes on until it is removed. The words are:
//
//     messages   no windows and no files
//     windows    nothing else
//     short      nothing above 96 KiB
//     flat       the heap must not grow in the second half
#include "../c/heap.h"

#include <unistd.h>

enum { STEPS_PER_LOOK = 8, MOST_MESSAGES = 6, PARTITIONS = 4, ATTACHED = 4 * MIB };
// Copies that are not yet acknowledged, and queues that have been a little deeper, may add this.
enum { HEAP_SLACK = 256 * KIB };

static uint64_t state;
static int longest = 600 * KIB;
static MPI_Datatype strided_byte;

static int draw(int bound) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (int)((state >> 33) % (uint64_t)bound);
}

// Each protocol's range is as likely as the next.
static int draw_length(void) {
    const int bounds[] = {25, 25, 1000, 9000, 70 * KIB, longest};
    return draw(bounds[draw(LENGTH(bounds))]);
}

// A strided block has a gap after every byte.
struct block {
    unsigned char *bytes;
    int length, stride;
    MPI_Datatype type;
};

static struct block blank(int length, bool strided) {
    int stride = strided ? 2 : 1;
    return (struct block){allocate(length, stride), length, stride, strided ? strided_byte : MPI_BYTE};
}

static struct block patterned(int length, bool strided, unsigned seed) {
    struct block block = blank(length, strided);
    for (int i = 0; i < length; i++)
        block.bytes[i * block.stride] = pattern(i, seed);
    return block;
}

static void check_and_free(struct block block, unsigned seed) {
    for (int i = 0; i < block.length; i++) {
        CHECK_EQ(block.bytes[i * block.stride], pattern(i, seed));
        if (block.stride == 2)
            CHECK_EQ(block.bytes[2 * i + 1], BLANK_BYTE);
    }
    CHECK_EQ(block.bytes[block.length * block.stride], BLANK_BYTE);
    free(block.bytes);
}

#define DATA(block) (block).bytes, (block).length, (block).type

// All have one tag, so a message that is lost, doubled or overtaken meets the wrong receive.
static void messages(MPI_Comm comm) {
    int count = 1 + draw(MOST_MESSAGES), shift = draw(size), seed = draw(1000);
    int to = (rank + shift) % size, from = (rank + size - shift) % size;
    struct block out[MOST_MESSAGES], in[MOST_MESSAGES];
    MPI_Request requests[2 * MOST_MESSAGES];
    for (int i = 0; i < count; i++) {
        int length = draw_length(), mode = draw(8);
        out[i] = patterned(length, draw(8) == 0, seed + i + rank);
        in[i] = blank(length, draw(8) == 0);
        (mode == 0 ? MPI_Issend : mode == 1 && length < 9000 ? MPI_Ibsend : MPI_Isend)(
            DATA(out[i]), to, 1, comm, &requests[i]);
    }
    for (int i = 0; i < count; i++) {
        MPI_Message message;
        requests[count + i] = MPI_REQUEST_NULL;
        switch (draw(4)) {
        case 0:
            MPI_Mprobe(from, 1, comm, &message, MPI_STATUS_IGNORE);
            MPI_Imrecv(DATA(in[i]), &message, &requests[count + i]);
            break;
        case 1:
            MPI_Recv(DATA(in[i]), from, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
            break;
        default:
            MPI_Irecv(DATA(in[i]), from, 1, comm, &requests[count + i]);
        }
    }
    MPI_Waitall(2 * count, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < count; i++) {
        check_and_free(in[i], seed + i + from);
        free(out[i].bytes);
    }
}

static void relay(MPI_Comm comm) {
    for (int lap = draw(20), token = 0; lap > 0; lap--) {
        int expected = lap * size + previous;
        if (rank != 0)
            MPI_Recv(&token, 1, MPI_INT, previous, 2, comm, MPI_STATUS_IGNORE);
        MPI_Send(&(int){lap * size + rank}, 1, MPI_INT, next, 2, comm);
        if (rank == 0)
            MPI_Recv(&token, 1, MPI_INT, previous, 2, comm, MPI_STATUS_IGNORE);
        CHECK_EQ(token, expected);
    }
}

static void persistent(MPI_Comm comm) {
    int length = draw_length() / PARTITIONS, seed = draw(1000);
    char *out = allocate(length, PARTITIONS), *in = allocate(length, PARTITIONS);
    MPI_Request requests[2];
    bool is_partitioned = draw(2);
    if (is_partitioned) {
        MPI_Psend_init(out, PARTITIONS, length, MPI_BYTE, next, 3, comm, MPI_INFO_NULL, requests);
        MPI_Precv_init(in, PARTITIONS, length, MPI_BYTE, previous, 3, comm, MPI_INFO_NULL,
                       requests + 1);
    } else {
        MPI_Send_init(out, PARTITIONS * length, MPI_BYTE, next, 3, comm, requests);
        MPI_Recv_init(in, PARTITIONS * length, MPI_BYTE, previous, 3, comm, requests + 1);
    }
    for (int round = 0; round < 2; round++) {
        fill(out, PARTITIONS * length, seed + round + rank);
        MPI_Startall(2, requests);
        for (int part = PARTITIONS; is_partitioned && part-- > 0;)
            MPI_Pready(part, requests[0]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        CHECK_FILLED(in, PARTITIONS * length, seed + round + previous);
    }
    MPI_Request_free(requests);
    MPI_Request_free(requests + 1);
    free(out);
    free(in);
}

static void cancelled(MPI_Comm comm) {
    MPI_Request request;
    MPI_Status status;
    int flag;
    MPI_Irecv(&flag, 1, MPI_INT, MPI_ANY_SOURCE, 4, comm, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &flag);
    CHECK(flag);
}

static void broadcast(MPI_Comm comm) {
    int length = draw_length(), root = draw(size), seed = draw(1000);
    bool strided = draw(8) == 0;
    struct block block = rank == root ? patterned(length, strided, seed) : blank(length, strided);
    MPI_Request request = MPI_REQUEST_NULL;
    draw(2) ? MPI_Bcast(DATA(block), root, comm) : MPI_Ibcast(DATA(block), root, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    check_and_free(block, seed);
}

static void reductions(MPI_Comm comm) {
    int count = draw_length() / sizeof(int), root = draw(size), kind = draw(5), terms = size;
    int *out = allocate(count, sizeof(int)), *in = allocate(count, sizeof(int)), first = 0;
    for (int i = 0; i < count; i++)
        out[i] = i + rank;
    MPI_Request request = MPI_REQUEST_NULL;
    if (kind == 0)
        MPI_Allreduce(out, in, count, MPI_INT, MPI_SUM, comm);
    if (kind == 1)
        MPI_Iallreduce(out, in, count, MPI_INT, MPI_SUM, comm, &request);
    if (kind == 2) {
        MPI_Reduce(out, in, count, MPI_INT, MPI_SUM, root, comm);
        count *= rank == root;
    }
    if (kind == 3) {
        MPI_Scan(out, in, count, MPI_INT, MPI_SUM, comm);
        terms = rank + 1;
    }
    if (kind == 4) {
        count /= size;
        MPI_Reduce_scatter_block(out, in, count, MPI_INT, MPI_SUM, comm);
        first = rank * count;
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < count; i++)
        CHECK_EQ(in[i], terms * (first + i) + terms * (terms - 1) / 2);
    free(out);
    free(in);
}

static void exchanges(MPI_Comm comm) {
    int each = draw_length() / size, root = draw(size), seed = draw(1000), kind = draw(4);
    char *out = allocate(each, size), *in = allocate(each, size);
    for (int to = 0; to < size; to++)
        fill(out + to * each, each, seed + rank * size + to);
    if (kind == 0)
        MPI_Alltoall(out, each, MPI_BYTE, in, each, MPI_BYTE, comm);
    if (kind == 1)
        MPI_Allgather(out, each, MPI_BYTE, in, each, MPI_BYTE, comm);
    if (kind == 2)
        MPI_Gather(out, each, MPI_BYTE, in, each, MPI_BYTE, root, comm);
    if (kind == 3)
        MPI_Scatter(out, each, MPI_BYTE, in + root * each, each, MPI_BYTE, root, comm);
    for (int from = 0; from < size; from++)
        if (kind < 2 || (kind == 2 ? rank == root : from == root))
            CHECK_FILLED(in + from * each, each, seed + from * size + (kind % 3 ? 0 : rank));
    free(out);
    free(in);
}

static void communicators(MPI_Comm comm) {
    int colours = 1 + draw(3), members, place, left = BLANK, gathered[2];
    MPI_Comm part, ring;
    MPI_Comm_split(comm, rank % colours, -rank, &part);
    MPI_Comm_size(part, &members);
    CHECK_EQ(members, (size - rank % colours + colours - 1) / colours);
    MPI_Comm_rank(part, &place);
    MPI_Exscan(&(int){1}, &left, 1, MPI_INT, MPI_SUM, part);
    CHECK(place == 0 || left == place);
    MPI_Comm_free(&part);
    MPI_Cart_create(comm, 1, &size, &(int){1}, 0, &ring);
    MPI_Neighbor_allgather(&rank, 1, MPI_INT, gathered, 1, MPI_INT, ring);
    CHECK_INTS(gathered, previous, next);
    MPI_Comm_free(&ring);
}

static void windows(MPI_Comm comm) {
    int length = draw_length(), seed = draw(1000), bytes = sizeof(int) + length, old;
    bool is_allocated = draw(2);
    char *memory, *out = filled(length, seed + rank), *in = allocate(length, 1);
    MPI_Win win;
    if (is_allocated)
        MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, comm, &memory, &win);
    else
        MPI_Win_create(memory = allocate(bytes, 1), bytes, 1, MPI_INFO_NULL, comm, &win);
    *(int *)memory = 0;
    MPI_Win_fence(0, win);
    MPI_Put(out, length, MPI_BYTE, next, sizeof(int), length, MPI_BYTE, win);
    MPI_Accumulate(&(int){1}, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    CHECK_FILLED(memory + sizeof(int), length, seed + previous);
    MPI_Barrier(comm);
    MPI_Win_lock_all(0, win);
    MPI_Get(in, length, MPI_BYTE, next, sizeof(int), length, MPI_BYTE, win);
    MPI_Fetch_and_op(&(int){1}, &old, MPI_INT, 0, 0, MPI_SUM, win);
    MPI_Win_unlock_all(win);
    CHECK_FILLED(in, length, seed + rank);
    CHECK(size <= old && old < 2 * size);
    MPI_Win_free(&win);
    if (!is_allocated)
        free(memory);
    free(out);
    free(in);
}

static void files(MPI_Comm comm) {
    int length = draw_length(), seed = draw(1000), owner = getpid();
    char name[64], *out = filled(length, seed + rank), *in = allocate(length, 1);
    MPI_Bcast(&owner, 1, MPI_INT, 0, comm);
    snprintf(name, sizeof name, "mix.%d", owner);
    MPI_File file;
    int mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
    CHECK_EQ(MPI_File_open(comm, name, mode, MPI_INFO_NULL, &file), MPI_SUCCESS);
    MPI_File_write_at_all(file, rank * length, out, length, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_set_atomicity(file, 1);
    MPI_Barrier(comm);
    MPI_File_read_at(file, next * length, in, length, MPI_BYTE, MPI_STATUS_IGNORE);
    CHECK_FILLED(in, length, seed + next);
    MPI_File_close(&file);
    free(out);
    free(in);
}

#define STEP(function) {#function, function}
static const struct {
    const char *name;
    void (*take)(MPI_Comm);
} steps[] = {
    STEP(messages),   STEP(messages),      STEP(messages),  STEP(messages),   STEP(relay),
    STEP(persistent), STEP(cancelled),     STEP(broadcast), STEP(reductions), STEP(reductions),
    STEP(exchanges),  STEP(communicators), STEP(windows),   STEP(files),
};

static bool has_word(int argc, char **argv, const char *word) {
    while (--argc > 2)
        if (strcmp(argv[argc], word) == 0)
            return true;
    return false;
}

// How much of the length has passed, as rank 0 sees it.
static double part_done(const char *length, long taken, double began) {
    char *unit;
    double whole = strtod(length, &unit), part;
    if (unit != length)
        part = (*unit == 's' ? MPI_Wtime() - began : taken) / whole;
    else if (taken == STEPS_PER_LOOK && rank == 0)
        part = fclose(fopen(length, "w"));
    else
        part = access(length, F_OK) != 0;
    MPI_Bcast(&part, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    return part;
}

int main(int argc, char **argv) {
    start();
    CHECK(argc > 2 && size > 1);
    state = strtoull(argv[1], NULL, 10);
    int kinds = LENGTH(steps) - 2 * has_word(argc, argv, "messages");
    longest = has_word(argc, argv, "short") ? 96 * KIB : longest;
    MPI_Type_create_resized(MPI_BYTE, 0, 2, &strided_byte);
    MPI_Type_commit(&strided_byte);
    MPI_Buffer_attach(allocate(ATTACHED, 1), ATTACHED);
    MPI_Comm comms[2] = {MPI_COMM_WORLD};
    MPI_Comm_dup(MPI_COMM_WORLD, &comms[1]);

    // The least that the heap has held in each quarter of the run.
    long long least[4] = {LLONG_MAX, LLONG_MAX, LLONG_MAX, LLONG_MAX};
    long taken = 0;
    for (double began = MPI_Wtime(), part = 0; part < 1; part = part_done(argv[2], taken, began)) {
        long long heap = heap_bytes(), *quarter = &least[(int)(4 * part)];
        *quarter = heap < *quarter ? heap : *quarter;
        for (int i = 0; i < STEPS_PER_LOOK; i++) {
            int kind = has_word(argc, argv, "windows") ? kinds - 2 : draw(kinds);
            current_test = steps[kind].name;
            CASE("step %ld", taken++);
            steps[kind].take(comms[draw(2)]);
        }
    }
    if (has_word(argc, argv, "flat")) {
        printf("rank %d: %ld steps; heap by quarter: %lld %lld %lld %lld\n", rank, taken, least[0],
               least[1], least[2], least[3]);
        CHECK(least[3] - least[1] < HEAP_SLACK);
    }
    return MPI_Finalize();
}
