// Spawning this very program. Its first argument says what a child is for.
#include "../check.h"

static char *self;

static int remote_size(MPI_Comm inter) {
    int count;
    MPI_Comm_remote_size(inter, &count);
    return count;
}

// Every process of one group sends to each of the other.
static void greet_all(MPI_Comm inter) {
    int count = remote_size(inter), own, *sent = allocate(count, sizeof(int)),
        *got = allocate(count, sizeof(int));
    MPI_Comm_rank(inter, &own);
    for (int other = 0; other < count; other++)
        sent[other] = 100 * own + other;
    MPI_Alltoall(sent, 1, MPI_INT, got, 1, MPI_INT, inter);
    for (int other = 0; other < count; other++)
        CHECK_EQ(got[other], 100 * other + own);
    free(sent);
    free(got);
}

// A long message round a ring, and a sum.
static void exercise(MPI_Comm comm) {
    enum { BYTES = 100 * KIB };
    int own, count, sum;
    MPI_Comm_rank(comm, &own);
    MPI_Comm_size(comm, &count);
    int before = (own + count - 1) % count;
    void *sent = filled(BYTES, own), *got = allocate(BYTES, 1);
    MPI_Sendrecv(sent, BYTES, MPI_BYTE, (own + 1) % count, 1, got, BYTES, MPI_BYTE, before, 1, comm,
                 MPI_STATUS_IGNORE);
    CHECK_FILLED(got, BYTES, before);
    MPI_Allreduce(&own, &sum, 1, MPI_INT, MPI_SUM, comm);
    CHECK_EQ(sum, count * (count - 1) / 2);
    free(sent);
    free(got);
}

// Both groups ask for the same end, and must still agree on the order.
static void merge_and_divide(MPI_Comm inter) {
    MPI_Comm merged, half, made;
    MPI_Intercomm_merge(inter, 0, &merged);
    exercise(merged);
    int own;
    MPI_Comm_rank(merged, &own);
    MPI_Comm_split(merged, own % 2, -own, &half);
    exercise(half);

    MPI_Group group;
    int outcome;
    MPI_Comm_group(half, &group);
    MPI_Comm_create(merged, group, &made);
    MPI_Comm_compare(half, made, &outcome);
    CHECK_EQ(outcome, MPI_CONGRUENT);
    MPI_Group_free(&group);
    MPI_Comm_free(&made);
    MPI_Comm_free(&half);
    MPI_Comm_disconnect(&merged);
}

static void two_commands_make_one_job(void) {
    char *commands[] = {self, self}, *first[] = {"first", "a b", ":", NULL},
         *second[] = {"second", NULL}, **argvs[] = {first, second};
    int counts[] = {1, 1}, codes[] = {BLANK, BLANK, BLANK};
    MPI_Info infos[] = {MPI_INFO_NULL, MPI_INFO_NULL};
    MPI_Comm children;
    MPI_Comm_spawn_multiple(2, commands, argvs, counts, infos, size - 1, MPI_COMM_WORLD, &children,
                            codes);
    CHECK_INTS(codes, MPI_SUCCESS, MPI_SUCCESS, BLANK);
    CHECK_EQ(remote_size(children), 2);
    greet_all(children);
    merge_and_divide(children);
    MPI_Comm_disconnect(&children);
    CHECK(children == MPI_COMM_NULL);
}

static void be_one_of_two(MPI_Comm parent, int argc, char **argv) {
    int *appnum, found, length;
    char name[MPI_MAX_OBJECT_NAME];
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &appnum, &found);
    CHECK(found && *appnum == rank && size == 2);
    MPI_Comm_get_name(parent, name, &length);
    CHECK_STR(name, "MPI_COMM_PARENT");
    if (rank == 0) {
        CHECK_EQ(argc, 4);
        CHECK_STR(argv[2], "a b");
        CHECK_STR(argv[3], ":");
    } else {
        CHECK_STR(argv[1], "second");
    }
    greet_all(parent);
    merge_and_divide(parent);
    MPI_Comm_disconnect(&parent);
    MPI_Comm_get_parent(&parent);
    CHECK(parent == MPI_COMM_NULL);
}

// Rank 0 and its elder child are one group, and its younger child the other.
static void meet_the_sibling(MPI_Comm local, MPI_Comm leaders, int remote_leader, bool is_younger) {
    MPI_Comm inter, all;
    MPI_Intercomm_create(local, 0, leaders, remote_leader, 7, &inter);
    greet_all(inter);
    MPI_Intercomm_merge(inter, is_younger, &all);
    exercise(all);
    MPI_Comm_free(&all);
    MPI_Comm_free(&inter);
}

// Nobody disconnects, so MPI_Finalize is collective over the three jobs.
static void children_who_have_never_met_are_introduced(void) {
    if (rank != 0)
        return;
    MPI_Comm elder, younger, with_elder, with_younger;
    int code = BLANK;
    MPI_Comm_spawn(self, (char *[]){"elder", NULL}, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, &elder,
                   &code);
    CHECK_EQ(code, MPI_SUCCESS);
    MPI_Comm_spawn(self, MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, &younger,
                   MPI_ERRCODES_IGNORE);
    MPI_Intercomm_merge(elder, 0, &with_elder);
    MPI_Intercomm_merge(younger, 0, &with_younger);
    meet_the_sibling(with_elder, with_younger, 1, false);
    MPI_Comm_free(&with_elder);
    MPI_Comm_free(&with_younger);
    MPI_Comm_free(&elder);
    MPI_Comm_free(&younger);
}

static void be_a_sibling(MPI_Comm parent, bool is_younger) {
    MPI_Comm family;
    MPI_Intercomm_merge(parent, 1, &family);
    meet_the_sibling(is_younger ? MPI_COMM_SELF : family, family, 0, is_younger);
    MPI_Comm_free(&family);
    MPI_Comm_free(&parent);
}

int main(int argc, char **argv) {
    start();
    self = argv[0];
    MPI_Comm parent;
    MPI_Comm_get_parent(&parent);
    if (parent == MPI_COMM_NULL) {
        RUN(two_commands_make_one_job);
        RUN(children_who_have_never_met_are_introduced);
    } else if (argc == 1 || strcmp(argv[1], "elder") == 0) {
        be_a_sibling(parent, argc == 1);
    } else {
        be_one_of_two(parent, argc, argv);
    }
    return MPI_Finalize();
}
