// Spawns and connections that cannot work fail on every rank, with the cause; and soft spawns.
#include "../check.h"

#include <sys/socket.h>
#include <unistd.h>

static char *self, port[MPI_MAX_PORT_NAME];
static MPI_Comm inter = MPI_COMM_NULL;

#define CHECK_FAILS(call, class, words)                                                            \
    do {                                                                                           \
        char text_[MPI_MAX_ERROR_STRING];                                                          \
        int length_;                                                                               \
        CHECK_CLASS(call, class);                                                                  \
        MPI_Error_string(class, text_, &length_);                                                  \
        if (!strstr(text_, words) || inter != MPI_COMM_NULL)                                       \
            FAIL("%s says \"%s\", not \"%s\"", #call, text_, words);                               \
    } while (0)

static MPI_Info hint(const char *key, const char *value) {
    static MPI_Info info = MPI_INFO_NULL;
    if (info != MPI_INFO_NULL)
        MPI_Info_free(&info);
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    return info;
}

static int codes[3];

static int spawn(const char *command, int maxprocs, MPI_Info info) {
    codes[0] = codes[1] = codes[2] = BLANK;
    return MPI_Comm_spawn(command, MPI_ARGV_NULL, maxprocs, info, 0, MPI_COMM_WORLD, &inter, codes);
}

static void bad_spawns_fail_everywhere(void) {
    CHECK_FAILS(spawn("./no-such-program", 2, MPI_INFO_NULL), MPI_ERR_SPAWN, "cannot find");
    CHECK_INTS(codes, MPI_ERR_SPAWN, MPI_ERR_SPAWN, BLANK);
    CHECK_FAILS(spawn("true", 1, MPI_INFO_NULL), MPI_ERR_SPAWN, "without calling MPI_Init");
    CHECK_FAILS(spawn("false", 1, MPI_INFO_NULL), MPI_ERR_SPAWN, "status 1");
    CHECK_FAILS(spawn(self, 1, hint("wdir", "/no/such/place")), MPI_ERR_SPAWN, "/no/such/place");
    CHECK_FAILS(spawn(self, 1, hint("soft", "some")), MPI_ERR_SPAWN, "soft");
    CHECK_FAILS(spawn(self, 1, hint("host", "-bad")), MPI_ERR_SPAWN, "not a host name");
    CHECK_FAILS(spawn(NULL, 1, MPI_INFO_NULL), MPI_ERR_ARG, "command");
    CHECK_FAILS(spawn(self, -1, MPI_INFO_NULL), MPI_ERR_ARG, "maxprocs");
    CHECK_FAILS(spawn(self, 0, MPI_INFO_NULL), MPI_ERR_ARG, "no process");
    CHECK_FAILS(MPI_Comm_spawn(self, NULL, 1, MPI_INFO_NULL, size, MPI_COMM_WORLD, &inter, NULL),
                MPI_ERR_ROOT, "root");
    CHECK_FAILS(MPI_Comm_spawn_multiple(1, NULL, NULL, NULL, NULL, 0, MPI_COMM_WORLD, &inter, NULL),
                MPI_ERR_ARG, "array_of_commands");
}

static void a_soft_spawn_starts_fewer(void) {
    setenv("INHERITED", "yes", 1);
    MPI_Info info = hint("soft", "1");
    MPI_Info_set(info, "env", "GIVEN=a=b\nOTHER=c");
    CHECK_EQ(spawn(self, 2, info), MPI_SUCCESS);
    CHECK_INTS(codes, MPI_SUCCESS, MPI_ERR_SPAWN, BLANK);

    // Jobs share no memory, wherever they run.
    MPI_Comm merged, node;
    MPI_Intercomm_merge(inter, 0, &merged);
    MPI_Comm_split_type(merged, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    int count, *neighbours = allocate(size, sizeof(int));
    MPI_Comm_size(node, &count);
    CHECK_EQ(count, find_neighbours(neighbours));
    free(neighbours);
    MPI_Comm_free(&node);
    MPI_Comm_free(&merged);
    MPI_Comm_disconnect(&inter);
}

static void be_the_child(MPI_Comm parent) {
    CHECK_EQ(size, 1);
    CHECK_STR(getenv("INHERITED"), "yes");
    CHECK_STR(getenv("GIVEN"), "a=b");
    MPI_Comm merged, node;
    MPI_Intercomm_merge(parent, 1, &merged);
    MPI_Comm_split_type(merged, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_free(&node);
    MPI_Comm_free(&merged);
    MPI_Comm_disconnect(&parent);
}

static int connect_all(const char *name, MPI_Info info) {
    return MPI_Comm_connect(name, info, 0, MPI_COMM_WORLD, &inter);
}

static void bad_ports_fail_everywhere(void) {
    CHECK_EQ(MPI_Open_port(MPI_INFO_NULL, port), MPI_SUCCESS);
    CHECK(strlen(port) <= 255);
    CHECK_FAILS(connect_all(port, hint("timeout", "0.01")), MPI_ERR_PORT, "MPI_Comm_accept");
    // The caller that gave up is still in the queue.
    CHECK_FAILS(MPI_Comm_accept(port, hint("timeout", "0.01"), 0, MPI_COMM_WORLD, &inter),
                MPI_ERR_PORT, "no process has connected");
    CHECK_FAILS(connect_all(port, hint("timeout", "soon")), MPI_ERR_INFO_VALUE, "soon");
    port[strlen(port) - 12] ^= 1;
    CHECK_FAILS(connect_all(port, MPI_INFO_NULL), MPI_ERR_PORT, "not a name");
    port[strlen(port) - 12] ^= 1;
    CHECK_FAILS(connect_all(NULL, MPI_INFO_NULL), MPI_ERR_ARG, "port_name");

    CHECK_EQ(MPI_Close_port(port), MPI_SUCCESS);
    CHECK_FAILS(connect_all(port, MPI_INFO_NULL), MPI_ERR_PORT, "closed");
    CHECK_FAILS(MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter), MPI_ERR_PORT,
                "port_name");
    CHECK_FAILS(MPI_Close_port(port), MPI_ERR_PORT, "port_name");
}

// The standard promises this too, but MPICH can crash.
static void clients_queue_at_a_port(void) {
    if (rank == 0)
        MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Bcast(port, sizeof port, MPI_CHAR, 0, MPI_COMM_WORLD);
    int sum = 0, other;
    for (int turn = 1; turn < (rank == 0 ? size : 2); turn++) {
        CHECK_EQ((rank == 0 ? MPI_Comm_accept : MPI_Comm_connect)(port, MPI_INFO_NULL, 0,
                                                                  MPI_COMM_SELF, &inter),
                 MPI_SUCCESS);
        MPI_Sendrecv(&rank, 1, MPI_INT, 0, 0, &other, 1, MPI_INT, 0, 0, inter, MPI_STATUS_IGNORE);
        sum += other;
        MPI_Comm_disconnect(&inter);
    }
    CHECK_EQ(sum, rank == 0 ? size * (size - 1) / 2 : 0);
}

static void bad_names_are_refused(void) {
    char service[64];
    snprintf(service, sizeof service, "a name; with=anything\n%ld", (long)getpid());
    CHECK_FAILS(MPI_Unpublish_name(service, MPI_INFO_NULL, "x"), MPI_ERR_SERVICE, "not published");
    CHECK_EQ(MPI_Publish_name(service, MPI_INFO_NULL, "x y"), MPI_SUCCESS);
    CHECK_FAILS(MPI_Publish_name(service, MPI_INFO_NULL, "z"), MPI_ERR_SERVICE, "already");
    CHECK_FAILS(MPI_Unpublish_name(service, MPI_INFO_NULL, "z"), MPI_ERR_SERVICE, "that port");
    CHECK_FAILS(MPI_Publish_name("", MPI_INFO_NULL, "z"), MPI_ERR_SERVICE, "service_name");
    CHECK_EQ(MPI_Lookup_name(service, MPI_INFO_NULL, port), MPI_SUCCESS);
    CHECK_STR(port, "x y");
    CHECK_FAILS(MPI_Lookup_name(service, MPI_INFO_NULL, NULL), MPI_ERR_ARG, "port_name");
}

static void bad_sockets_and_communicators_are_refused(void) {
    int ends[2];
    CHECK_FAILS(MPI_Comm_join(-1, &inter), MPI_ERR_ARG, "fd");
    CHECK_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    CHECK_EQ(write(ends[1], "hello", 5), 5);
    CHECK_FAILS(MPI_Comm_join(ends[0], &inter), MPI_ERR_OTHER, "other than Verbatim");
    close(ends[1]);
    CHECK_FAILS(MPI_Comm_join(ends[0], &inter), MPI_ERR_OTHER, "has failed");
    close(ends[0]);
    MPI_Comm world = MPI_COMM_WORLD;
    CHECK_FAILS(MPI_Comm_disconnect(&world), MPI_ERR_COMM, "MPI_COMM_WORLD");
    CHECK_FAILS(MPI_Comm_disconnect(&inter), MPI_ERR_COMM, "MPI_COMM_NULL");
}

static void a_disconnect_completes_freed_requests(void) {
    MPI_Comm comm;
    MPI_Request request;
    char *sent = filled(MIB, rank), *received = allocate(MIB, 1);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Isend(sent, MIB, MPI_BYTE, next, 0, comm, &request);
    MPI_Request_free(&request);
    MPI_Irecv(received, MIB, MPI_BYTE, previous, 0, comm, &request);
    MPI_Request_free(&request);
    MPI_Comm_disconnect(&comm);
    CHECK_FILLED(received, MIB, previous);
    free(sent);
    free(received);
}

int main(int argc, char **argv) {
    start();
    self = argv[argc - 1];
    MPI_Comm parent;
    MPI_Comm_get_parent(&parent);
    if (parent != MPI_COMM_NULL) {
        be_the_child(parent);
        return MPI_Finalize();
    }
    return_errors();
    RUN(bad_spawns_fail_everywhere);
    RUN(a_soft_spawn_starts_fewer);
    RUN(bad_ports_fail_everywhere);
    RUN(clients_queue_at_a_port);
    RUN(bad_names_are_refused);
    RUN(a_disconnect_completes_freed_requests);
    RUN(bad_sockets_and_communicators_are_refused);
    return MPI_Finalize();
}
