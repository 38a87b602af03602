// Rank 1 flips bits of the messages that wait for it in shared memory, and checks what it receives.
//
//     damage FLIPS    goes on until there have been so many, and prints how many
//
// It knows nothing of the queues. It finds the data by a mark that changes with each round.
#include "../c/check.h"

enum { MESSAGES = 200, LONG_WORDS = 12 * KIB };
// The word before a payload this short is the end of its header, and the word behind it is checked too.
enum { SHORT_WORDS = 3 };

static uint64_t *shared, *shared_end, state = 1;

static uint64_t draw(uint64_t bound) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (state >> 33) % bound;
}

static void find_shared_memory(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    for (char line[512]; !shared && fgets(line, sizeof line, maps);)
        if (strstr(line, "memfd:verbatim"))
            CHECK_EQ(sscanf(line, "%p-%p", (void **)&shared, (void **)&shared_end), 2);
    CHECK(shared);
    fclose(maps);
}

static int words_of(int message) {
    return message % 50 == 49 ? LONG_WORDS : message % 4 == 3 ? 100 + message : 1 + message % 3;
}

// Its parity is even, so one that has been hit is not taken for another.
static uint64_t word_at(int round, int message, int index) {
    uint64_t word = (uint64_t)message << 48 | (uint64_t)index << 32 | 0xda3au << 16 | round;
    return word | (uint64_t)__builtin_parityll(word) << 63;
}

// Flips a bit in or beside the start of half the messages, and a few further on.
static long attack(int round) {
    long flips = 0;
    for (volatile uint64_t *word = shared; word < shared_end; word++) {
        uint64_t found = *word;
        if ((uint32_t)found != (uint32_t)word_at(round, 0, 0))
            continue;
        int message = found >> 48 & 0xff, words = words_of(message), index = found >> 32 & 0xffff;
        if (found != word_at(round, message, index) || draw(index == 0 ? 2 : 4000))
            continue;
        int offset = index == 0 && words <= SHORT_WORDS ? (int)draw(words + 2) - 1 : 0;
        word[offset] ^= 1ull << draw(64);
        flips++;
    }
    return flips;
}

static long play(int round) {
    static uint64_t data[MESSAGES][LONG_WORDS];
    MPI_Request requests[MESSAGES];
    for (int i = 0; i < MESSAGES; i++) {
        for (int index = 0; index < words_of(i); index++)
            data[i][index] = rank == 0 ? word_at(round, i, index) : 0;
        if (rank == 0)
            MPI_Isend(data[i], words_of(i), MPI_UINT64_T, 1, 0, MPI_COMM_WORLD, &requests[i]);
        else
            MPI_Irecv(data[i], words_of(i), MPI_UINT64_T, 0, 0, MPI_COMM_WORLD, &requests[i]);
    }
    long flips = 0;
    for (int done = 0, looks = 0; !done; looks++) {
        // By the second time, pieces of the long messages may be there.
        if (rank == 1 && (looks == 0 || looks == 150)) {
            sleep_ms(2);
            flips += attack(round);
        }
        MPI_Testall(MESSAGES, requests, &done, MPI_STATUSES_IGNORE);
    }
    for (int i = 0; i < MESSAGES; i++)
        for (int index = 0; index < words_of(i); index++)
            CHECK_EQ(data[i][index], word_at(round, i, index));
    return flips;
}

int main(int argc, char **argv) {
    start();
    CHECK(argc == 2 && size == 2);
    find_shared_memory();
    long flips = 0;
    for (int round = 0; flips < atol(argv[1]); round++) {
        flips += play(round);
        MPI_Bcast(&flips, 1, MPI_LONG, 1, MPI_COMM_WORLD);
    }
    if (rank == 1)
        printf("flips=%ld\n", flips);
    return MPI_Finalize();
}
