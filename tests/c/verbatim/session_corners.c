// Sessions before, beside and after the world model, on some ranks only, and with bad arguments.
#include "../check.h"

static MPI_Session session;
static MPI_Group world;
static int handled;

static void open_session(void) {
    CHECK_EQ(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session), MPI_SUCCESS);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &world);
    MPI_Group_rank(world, &rank);
    MPI_Group_size(world, &size);
}

static void close_session(void) {
    MPI_Group_free(&world);
    CHECK_EQ(MPI_Session_finalize(&session), MPI_SUCCESS);
}

static MPI_Group range(int first, int last) {
    MPI_Group group;
    MPI_Group_range_incl(world, 1, (int[][3]){{first, last, 1}}, &group);
    return group;
}

static MPI_Comm from_range(int first, int last) {
    MPI_Group group = range(first, last);
    MPI_Comm comm;
    MPI_Comm_create_from_group(group, "range", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    return comm;
}

static void count_error(MPI_Session *owner, int *code, ...) {
    CHECK(*owner == MPI_SESSION_NULL && *code == MPI_ERR_INFO_VALUE);
    handled++;
}

static void a_failed_start_goes_to_the_given_handler(void) {
    MPI_Info info;
    MPI_Errhandler handler;
    MPI_Info_create(&info);
    MPI_Info_set(info, "thread_level", "many");
    MPI_Session_create_errhandler(count_error, &handler);
    CHECK_CLASS(MPI_Session_init(info, handler, &session), MPI_ERR_INFO_VALUE);
    CHECK_EQ(handled, 1);
    CHECK_CLASS(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, NULL), MPI_ERR_ARG);
    MPI_Errhandler_free(&handler);
    MPI_Info_free(&info);
}

// The test has made MPI_ERRORS_RETURN the initial handler.
static void there_is_no_world(void) {
    CHECK_CLASS(MPI_Barrier(MPI_COMM_WORLD), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Barrier(MPI_COMM_SELF), MPI_ERR_COMM);
    CHECK_CLASS(MPI_Finalize(), MPI_ERR_OTHER);
}

static void bad_process_sets_are_refused(void) {
    MPI_Group group;
    MPI_Info info;
    char name[8] = "unset";
    int length = 5, count;
    MPI_Session_get_num_psets(session, MPI_INFO_NULL, &count);
    CHECK_CLASS(MPI_Group_from_session_pset(session, "mpi://MOON", &group), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Session_get_pset_info(session, "", &info), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Session_get_nth_pset(session, MPI_INFO_NULL, count, &length, name), MPI_ERR_ARG);
    CHECK_CLASS(MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, &length, NULL), MPI_ERR_ARG);
    MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, &length, name);
    CHECK_STR(name, "mpi:");
    CHECK_EQ(length, sizeof "mpi://WORLD");
}

static int join(MPI_Group local, int leader, MPI_Group remote, int other, MPI_Comm *made) {
    return MPI_Intercomm_create_from_groups(local, leader, remote, other, "join", MPI_INFO_NULL,
                                            MPI_ERRORS_RETURN, made);
}

static int create(MPI_Group group, const char *tag, MPI_Comm *made) {
    return MPI_Comm_create_from_group(group, tag, MPI_INFO_NULL, MPI_ERRORS_RETURN, made);
}

static void bad_groups_strand_nobody(void) {
    char long_tag[MPI_MAX_STRINGTAG_LEN + 2] = {0};
    MPI_Comm made;
    CHECK_CLASS(create(world, memset(long_tag, 'x', sizeof long_tag - 1), &made), MPI_ERR_ARG);
    CHECK_CLASS(create(MPI_GROUP_NULL, "", &made), MPI_ERR_GROUP);
    CHECK(create(MPI_GROUP_EMPTY, "", &made) == MPI_SUCCESS && made == MPI_COMM_NULL);
    CHECK(join(world, 0, MPI_GROUP_EMPTY, 0, &made) == MPI_SUCCESS && made == MPI_COMM_NULL);
    CHECK_CLASS(join(world, size, world, 0, &made), MPI_ERR_RANK);
    CHECK_CLASS(join(world, 0, world, size, &made), MPI_ERR_RANK);
    CHECK_CLASS(join(world, 0, world, 0, &made), MPI_ERR_GROUP);
    if (size == 1)
        return;

    MPI_Group first = range(0, 0), rest = range(1, size - 1);
    MPI_Group ours = rank == 0 ? first : rest, theirs = rank == 0 ? rest : first;
    int remote_size;
    CHECK_CLASS(create(theirs, "", &made), MPI_ERR_GROUP);
    // Only a leader looks at the remote group.
    CHECK_EQ(join(ours, 0, rank < 2 ? theirs : MPI_GROUP_NULL, rank < 2 ? 0 : -1, &made), 0);
    MPI_Comm_remote_size(made, &remote_size);
    CHECK_EQ(remote_size, rank == 0 ? size - 1 : 1);
    MPI_Comm_free(&made);
    MPI_Group_free(&first);
    MPI_Group_free(&rest);
}

// The ranks have made different numbers of communicators by now.
static void the_world_begins_late(void) {
    MPI_Comm mine = rank == 0 ? from_range(0, 0) : MPI_COMM_NULL;
    start();
    int *ranks = allocate(size, sizeof(int)), members;
    MPI_Group node;
    MPI_Group_from_session_pset(session, "verbatim://NODE", &node);
    MPI_Group_size(node, &members);
    CHECK_EQ(members, find_neighbours(ranks));
    MPI_Errhandler handler;
    MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler);
    CHECK(handler == MPI_ERRORS_RETURN);
    MPI_Group_free(&node);
    if (rank == 0)
        MPI_Comm_free(&mine);
    free(ranks);
}

static void a_sessions_buffer_is_not_the_worlds(void) {
    MPI_Session_attach_buffer(session, MPI_BUFFER_AUTOMATIC, 0);
    CHECK_CLASS(MPI_Bsend(&rank, 1, MPI_INT, 0, 0, MPI_COMM_SELF), MPI_ERR_BUFFER);
}

// The last two ranks go on by themselves. One is done before the other has begun to receive.
static void a_sender_stays_until_its_messages_have_left(void) {
    enum { SENT = 300 * KIB };
    if (size < 2 || rank < size - 2)
        return;
    open_session();
    MPI_Comm pair = from_range(size - 2, size - 1);
    char *data = rank == size - 1 ? filled(SENT, 1) : allocate(SENT, 1);
    if (rank == size - 1) {
        MPI_Request request;
        MPI_Session_attach_buffer(session, MPI_BUFFER_AUTOMATIC, 0);
        MPI_Bsend(data, SENT, MPI_BYTE, 0, 0, pair);
        MPI_Isend(data, SENT, MPI_BYTE, 0, 0, pair, &request);
        MPI_Request_free(&request);
    }
    for (int message = 0; message < 2 && rank == size - 2; message++) {
        sleep_ms(10);
        MPI_Recv(memset(data, 0, SENT), SENT, MPI_BYTE, 1, 0, pair, MPI_STATUS_IGNORE);
        CHECK_FILLED(data, SENT, 1);
    }
    MPI_Comm_free(&pair);
    close_session();
    free(memset(data, 0, SENT));
}

int main(void) {
    RUN_LAST(a_failed_start_goes_to_the_given_handler);
    setenv("VERBATIM_INITIAL_ERRHANDLER", "mpi_errors_return", 1);
    CHECK_CLASS(MPI_Barrier(MPI_COMM_WORLD), MPI_ERR_OTHER);
    RUN_LAST(open_session);
    RUN_LAST(there_is_no_world);
    RUN_LAST(bad_process_sets_are_refused);
    RUN_LAST(bad_groups_strand_nobody);
    RUN(the_world_begins_late);
    RUN(a_sessions_buffer_is_not_the_worlds);
    CHECK_EQ(MPI_Finalize(), MPI_SUCCESS);
    RUN_LAST(there_is_no_world);
    MPI_Session stale = session;
    RUN_LAST(close_session);
    CHECK_CLASS(MPI_Session_finalize(&stale), MPI_ERR_OTHER);
    CHECK_CLASS(MPI_Init(NULL, NULL), MPI_ERR_OTHER);
    RUN_LAST(a_sender_stays_until_its_messages_have_left);
    return 0;
}
