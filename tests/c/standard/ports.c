// Ports, published names and MPI_Comm_join, between the ranks of one job.
#include "../check.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

// MPICH's names can be longer than its MPI_MAX_PORT_NAME, and a hint says that there is room.
static char port[4 * KIB], service[64];
static MPI_Info roomy;

// Swaps world ranks with the other group's rank 0.
static int meet(MPI_Comm inter) {
    int other = BLANK;
    MPI_Sendrecv(&rank, 1, MPI_INT, 0, 0, &other, 1, MPI_INT, 0, 0, inter, MPI_STATUS_IGNORE);
    return other;
}

static void a_published_port_is_found(void) {
    if (rank == 0) {
        MPI_Open_port(roomy, port);
        snprintf(service, sizeof service, "ports-test-%ld", (long)getpid());
        MPI_Publish_name(service, roomy, port);
    }
    MPI_Bcast(service, sizeof service, MPI_CHAR, 0, MPI_COMM_WORLD);
    MPI_Bcast(port, sizeof port, MPI_CHAR, 0, MPI_COMM_WORLD);
    char found[sizeof port];
    MPI_Lookup_name(service, roomy, found);
    CHECK_STR(found, port);
}

static void two_halves_connect(void) {
    if (size == 1)
        return;
    // The port's owner is the last of the even ranks, and so their root.
    MPI_Comm half, inter;
    int evens = (size + 1) / 2, count, sum;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
    if (rank % 2 == 0)
        MPI_Comm_accept(port, MPI_INFO_NULL, evens - 1, half, &inter);
    else
        MPI_Comm_connect(port, MPI_INFO_NULL, 0, half, &inter);
    MPI_Comm_remote_size(inter, &count);
    CHECK_EQ(count, rank % 2 ? evens : size - evens);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, inter);
    CHECK_EQ(sum, rank % 2 ? count * (count - 1) : count * count);
    MPI_Comm_disconnect(&inter);
    MPI_Comm_disconnect(&half);
    CHECK(inter == MPI_COMM_NULL && half == MPI_COMM_NULL);
}

static void an_unpublished_name_is_gone(void) {
    if (rank == 0) {
        MPI_Unpublish_name(service, MPI_INFO_NULL, port);
        MPI_Close_port(port);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return_errors();
    CHECK_CLASS(MPI_Lookup_name(service, MPI_INFO_NULL, port), MPI_ERR_NAME);
}

// Over loopback, so only for a pair that shares a network namespace.
static void a_socket_joins_two_processes(void) {
    int *neighbours = allocate(size, sizeof(int)), count = find_neighbours(neighbours);
    int first = neighbours[0], second = count > 1 ? neighbours[1] : BLANK, fd;
    free(neighbours);
    if (count == 1 || rank > second)
        return;
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof address;
    if (rank == first) {
        int listener = socket(AF_INET, SOCK_STREAM, 0);
        CHECK(bind(listener, (struct sockaddr *)&address, length) == 0 && listen(listener, 1) == 0);
        getsockname(listener, (struct sockaddr *)&address, &length);
        MPI_Ssend(&address, length, MPI_BYTE, second, 0, MPI_COMM_WORLD);
        fd = accept(listener, NULL, NULL);
        close(listener);
    } else {
        MPI_Recv(&address, length, MPI_BYTE, first, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        fd = socket(AF_INET, SOCK_STREAM, 0);
        CHECK_EQ(connect(fd, (struct sockaddr *)&address, length), 0);
    }
    MPI_Comm inter;
    CHECK_EQ(MPI_Comm_join(fd, &inter), MPI_SUCCESS);
    // The socket is the program's again, with nothing taken and nothing left over.
    // MPICH leaves it nonblocking.
    char heard = 0;
    fcntl(fd, F_SETFL, 0);
    CHECK(write(fd, "!", 1) == 1 && read(fd, &heard, 1) == 1 && heard == '!');
    close(fd);
    CHECK_EQ(meet(inter), first + second - rank);
    MPI_Comm_disconnect(&inter);
}

int main(void) {
    start();
    MPI_Info_create(&roomy);
    MPI_Info_set(roomy, "port_name_size", "4096");
    RUN(a_published_port_is_found);
    RUN(two_halves_connect);
    RUN(a_socket_joins_two_processes);
    RUN(an_unpublished_name_is_gone);
    MPI_Info_free(&roomy);
    return MPI_Finalize();
}
