// A program that has sessions and never calls MPI_Init.
#include "../check.h"

static MPI_Session session;
static MPI_Group world;
static MPI_Comm comm;

static const char *value_of(MPI_Info info, const char *key) {
    static char value[MPI_MAX_INFO_VAL];
    int length = sizeof value, found;
    MPI_Info_get_string(info, key, &length, value, &found);
    MPI_Info_free(&info);
    CHECK(found);
    return value;
}

static MPI_Comm from_group(MPI_Group group, const char *tag) {
    MPI_Comm made;
    CHECK_EQ(MPI_Comm_create_from_group(group, tag, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &made), 0);
    return made;
}

static MPI_Group range(int first, int last, int stride) {
    MPI_Group group;
    MPI_Group_range_incl(world, 1, (int[][3]){{first, last, stride}}, &group);
    return group;
}

static int sum_over(MPI_Comm over, int mine) {
    int sum;
    MPI_Allreduce(&mine, &sum, 1, MPI_INT, MPI_SUM, over);
    return sum;
}

static void open_session(void) {
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "thread_level", "MPI_THREAD_SERIALIZED");
    MPI_Info_set(info, "mpi_memory_alloc_kinds", "mpi:alloc_mem,no_such_kind");
    CHECK_EQ(MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, &session), MPI_SUCCESS);
    MPI_Info_free(&info);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
    MPI_Group_rank(world, &rank);
    MPI_Group_size(world, &size);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    comm = from_group(world, "org.example.world");
    CHECK_EQ(sum_over(comm, rank), size * (size - 1) / 2);
}

static void close_session(void) {
    MPI_Comm_free(&comm);
    MPI_Group_free(&world);
    CHECK_EQ(MPI_Session_finalize(&session), MPI_SUCCESS);
    CHECK(session == MPI_SESSION_NULL);
}

static void hints_are_answered(void) {
    MPI_Info info;
    MPI_Session_get_info(session, &info);
    const char *level = value_of(info, "thread_level");
    CHECK(!strcmp(level, "MPI_THREAD_SERIALIZED") || !strcmp(level, "MPI_THREAD_MULTIPLE"));
    MPI_Session_get_info(session, &info);
    const char *kinds = value_of(info, "mpi_memory_alloc_kinds");
    CHECK(strstr(kinds, "mpi:alloc_mem") && !strstr(kinds, "no_such_kind"));
    MPI_Comm_get_info(comm, &info);
    CHECK(strstr(value_of(info, "mpi_memory_alloc_kinds"), "mpi:alloc_mem"));
    MPI_Win win;
    MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &win);
    MPI_Win_get_info(win, &info);
    CHECK(strstr(value_of(info, "mpi_memory_alloc_kinds"), "mpi:alloc_mem"));
    MPI_Win_free(&win);
}

static void process_sets_have_their_sizes(void) {
    int count, standard_sets = 0;
    MPI_Session_get_num_psets(session, MPI_INFO_NULL, &count);
    for (int n = 0; n < count; n++) {
        char name[MPI_MAX_PSET_NAME_LEN];
        int length = 0, members;
        MPI_Session_get_nth_pset(session, MPI_INFO_NULL, n, &length, NULL);
        MPI_Session_get_nth_pset(session, MPI_INFO_NULL, n, &length, name);
        CASE("%.100s", name);
        CHECK_EQ(length, strlen(name) + 1);
        MPI_Group group;
        MPI_Info info;
        MPI_Group_from_session_pset(session, name, &group);
        MPI_Group_size(group, &members);
        MPI_Group_free(&group);
        MPI_Session_get_pset_info(session, name, &info);
        CHECK_EQ(atoi(value_of(info, "mpi_size")), members);
        standard_sets += !strcmp(name, "mpi://WORLD") && members == size;
        standard_sets += !strcmp(name, "mpi://SELF") && members == 1;
    }
    CHECK_EQ(standard_sets, 2);
}

// Rank 0 is in both groups, and is late: rank 1 of each has sent to it by the time it listens.
static void overlapping_groups_may_share_a_tag(void) {
    if (rank == 0)
        sleep_ms(10);
    for (int stride = 1; stride <= 2; stride++) {
        int last = stride == 1 ? size > 1 : size - 1, expected = 0;
        if (rank > last || rank % stride)
            continue;
        MPI_Group group = range(0, last, stride);
        MPI_Comm made = from_group(group, "shared");
        for (int member = 0; member <= last; member += stride)
            expected += member;
        CHECK_EQ(sum_over(made, rank), expected);
        MPI_Comm_free(&made);
        MPI_Group_free(&group);
    }
}

static void a_communicator_has_its_groups_order_and_its_handler(void) {
    MPI_Group reversed = range(size - 1, 0, -1);
    MPI_Comm made;
    MPI_Errhandler handler;
    int mine;
    MPI_Comm_create_from_group(reversed, "reversed", MPI_INFO_NULL, MPI_ERRORS_RETURN, &made);
    MPI_Comm_rank(made, &mine);
    CHECK_EQ(mine, size - 1 - rank);
    MPI_Comm_get_errhandler(made, &handler);
    CHECK(handler == MPI_ERRORS_RETURN);
    MPI_Errhandler_free(&handler);
    MPI_Comm_free(&made);
    MPI_Group_free(&reversed);
}

static void two_groups_make_an_intercommunicator(void) {
    if (size < 2)
        return;
    MPI_Group sides[2] = {range(0, size - 1, 2), range(1, size - 1, 2)};
    int sizes[2] = {(size + 1) / 2, size / 2}, us = rank % 2, them = 1 - us, expected = 0;
    MPI_Comm inter;
    MPI_Intercomm_create_from_groups(sides[us], sizes[us] - 1, sides[them], sizes[them] - 1, "odds",
                                     MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &inter);
    for (int other = them; other < size; other += 2)
        expected += other;
    CHECK_EQ(sum_over(inter, rank), expected);
    MPI_Comm_free(&inter);
    MPI_Group_free(&sides[0]);
    MPI_Group_free(&sides[1]);
}

// The process has no buffer, so each send shows that the duplicate leads to the session's.
static void derived_communicators_use_the_sessions_buffer(void) {
    enum { SENT = 100 * KIB, ROOM = SENT + MPI_BSEND_OVERHEAD };
    char *room = allocate(ROOM, 1), *out = filled(SENT, rank), *in = allocate(SENT, 1), *detached;
    MPI_Comm copy;
    MPI_Comm_dup(comm, &copy);
    MPI_Session_attach_buffer(session, room, ROOM);
    for (int round = 0; round < 2; round++) {
        MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
        MPI_Irecv(memset(in, 0, SENT), SENT, MPI_BYTE, previous, 0, copy, &requests[0]);
        MPI_Bsend(out, SENT, MPI_BYTE, next, 0, copy);
        if (round == 0)
            MPI_Session_flush_buffer(session);
        else
            MPI_Session_iflush_buffer(session, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        CHECK_FILLED(in, SENT, previous);
    }
    int length;
    MPI_Count large_length;
    MPI_Session_detach_buffer(session, &detached, &length);
    CHECK(detached == room && length == ROOM);
    MPI_Session_attach_buffer_c(session, room + 1, ROOM - 1);
    MPI_Session_detach_buffer_c(session, &detached, &large_length);
    CHECK(detached == room + 1 && large_length == ROOM - 1);
    MPI_Comm_free(&copy);
    free(room);
    free(out);
    free(in);
}

static void the_world_model_is_untouched(void) {
    int answers[2];
    MPI_Initialized(&answers[0]);
    MPI_Finalized(&answers[1]);
    CHECK_INTS(answers, false, false);
}

int main(void) {
    RUN_LAST(open_session);
    RUN_LAST(hints_are_answered);
    RUN_LAST(process_sets_have_their_sizes);
    RUN_LAST(overlapping_groups_may_share_a_tag);
    RUN_LAST(a_communicator_has_its_groups_order_and_its_handler);
    RUN_LAST(two_groups_make_an_intercommunicator);
    RUN_LAST(derived_communicators_use_the_sessions_buffer);
    RUN_LAST(the_world_model_is_untouched);
    RUN_LAST(close_session);
    RUN_LAST(the_world_model_is_untouched);
    RUN_LAST(open_session);
    RUN_LAST(close_session);
    return 0;
}
