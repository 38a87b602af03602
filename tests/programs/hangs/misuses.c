// Erroneous programs that may well seem to work, for `mpiexec --check` to find out.
#include "cases.h"

static float reals[16];

//$ -n 3
//> MPI_Bcast at misuses.c:N (different_roots): the ranks disagree on the root
//> gives root 2
//> gives root 0
void different_roots(void) { MPI_Bcast(results, 0, MPI_INT, rank == 2 ? 2 : 0, WORLD); }

//$ -n 3
//> MPI_Allreduce at misuses.c:N (different_operations): the ranks disagree on the operation
//> gives MPI_MAX
//> gives MPI_SUM
void different_operations(void) {
    MPI_Allreduce(numbers, results, 1, MPI_INT, rank == 1 ? MPI_MAX : MPI_SUM, WORLD);
}

//$ -n 3 -x VERBATIM_SHM=off -x VERBATIM_NETWORK=tcp
//> error: rank 2 on
//> the ranks disagree on the amount of data
//>   rank 0 of MPI_COMM_WORLD gives 16 bytes of MPI_INT; this rank expects 20 bytes of MPI_INT
void different_counts(void) { MPI_Bcast(results, rank == 2 ? 5 : 4, MPI_INT, 0, WORLD); }

//$ -n 3
//> MPI_Gatherv at misuses.c:N (one_block_is_short): the ranks disagree on the amount of data
//> rank 2 of MPI_COMM_WORLD gives 4 bytes of MPI_INT; this rank expects 8 bytes of MPI_INT
void one_block_is_short(void) {
    int counts[] = {1, 1, 2}, starts[] = {0, 1, 2};
    MPI_Gatherv(numbers, 1, MPI_INT, results, counts, starts, MPI_INT, 0, WORLD);
}

//$ -n 2
//> MPI_Reduce at misuses.c:N (different_types): the ranks disagree on the types of the data
//> rank 1 of MPI_COMM_WORLD gives 4 bytes of MPI_FLOAT; this rank expects 4 bytes of MPI_INT
void different_types(void) {
    MPI_Reduce(numbers, results, 1, rank == 0 ? MPI_INT : MPI_FLOAT, MPI_SUM, 0, WORLD);
}

//$ -n 2
//> the ranks call different collectives
//> calls MPI_Scan
//> calls MPI_Exscan
void different_collectives(void) {
    if (rank == 0)
        MPI_Scan(numbers, results, 1, MPI_INT, MPI_SUM, WORLD);
    else
        MPI_Exscan(numbers, results, 1, MPI_INT, MPI_SUM, WORLD);
}

//$ -n 2
//> MPI_Ibcast at misuses.c:N (nonblocking_roots): the ranks disagree on the root
void nonblocking_roots(void) {
    MPI_Request request;
    MPI_Ibcast(results, 1, MPI_INT, rank, WORLD, &request);
    MPI_Wait(&request, IGNORE);
}

//$ -n 2
//> MPI_Allreduce_init at misuses.c:N (persistent_operations): the ranks disagree on the operation
void persistent_operations(void) {
    MPI_Request request;
    MPI_Op op = rank == 0 ? MPI_MIN : MPI_MAX;
    MPI_Allreduce_init(numbers, results, 1, MPI_INT, op, WORLD, MPI_INFO_NULL, &request);
    MPI_Request_free(&request);
}

//$ -n 2
//> rank 0 of the remote group of an unnamed intercommunicator of 1 and 1 ranks gives
//> the ranks disagree on the root
void two_roots_between_groups(void) {
    MPI_Comm between;
    MPI_Intercomm_create(MPI_COMM_SELF, 0, WORLD, next, 0, &between);
    MPI_Bcast(results, 1, MPI_INT, MPI_ROOT, between);
}

//$ -n 2
//> error: rank 1 on
//> MPI_Recv at misuses.c:N (ints_as_floats): the types of the send and the receive do not match
//>   rank 0 sent 16 bytes of MPI_INT with tag 7 on MPI_COMM_WORLD; the receive has MPI_FLOAT
void ints_as_floats(void) {
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    if (rank == 0)
        MPI_Send(numbers, 4, MPI_INT, 1, 7, WORLD);
    else
        MPI_Recv(reals, 16, MPI_FLOAT, 0, 7, WORLD, IGNORE);
}

// The first receive, which is completed last, is the wrong one.
//$ -n 2 -x VERBATIM_SHM=off -x VERBATIM_NETWORK=tcp
//> MPI_Irecv at misuses.c:N (fields_in_another_order): the types of the send and the receive
//> sent 8 bytes of a derived datatype with tag 0 on MPI_COMM_WORLD; the receive has swapped
void fields_in_another_order(void) {
    MPI_Datatype record, swapped;
    MPI_Request requests[2];
    int ones[] = {1, 1};
    MPI_Aint offsets[] = {0, 4};
    MPI_Type_create_struct(2, ones, offsets, (MPI_Datatype[]){MPI_INT, MPI_FLOAT}, &record);
    MPI_Type_create_struct(2, ones, offsets, (MPI_Datatype[]){MPI_FLOAT, MPI_INT}, &swapped);
    MPI_Type_set_name(swapped, "swapped");
    MPI_Type_commit(&record);
    MPI_Type_commit(&swapped);
    if (rank == 0) {
        MPI_Send(numbers, 1, record, 1, 0, WORLD);
        MPI_Send(numbers, 1, record, 1, 0, WORLD);
    } else {
        MPI_Irecv(results, 1, swapped, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[1]);
        MPI_Irecv(reals, 1, record, 0, 0, WORLD, &requests[0]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
}

//$ -n 2
//> MPI_Mrecv at misuses.c:N (buffered_and_probed): the types of the send and the receive
void buffered_and_probed(void) {
    MPI_Message message;
    MPI_Buffer_attach(results, sizeof results);
    MPI_Bsend(numbers, 3, MPI_INT, next, 0, WORLD);
    MPI_Mprobe(previous, 0, WORLD, &message, IGNORE);
    MPI_Mrecv(reals, 2, MPI_DOUBLE, &message, IGNORE);
}

//$ -n 2
//> MPI_Isend at misuses.c:N (buffer_used_again): the send buffer was changed before the operation
//>   it holds 100000 x MPI_INT at 0x
void buffer_used_again(void) {
    MPI_Request request;
    MPI_Isend(numbers, 100000, MPI_INT, next, 0, WORLD, &request);
    MPI_Recv(results, LARGE, MPI_INT, previous, 0, WORLD, IGNORE);
    MPI_Barrier(WORLD);
    numbers[99999]++;
    MPI_Wait(&request, IGNORE);
}

//$ -n 2
//> the send buffer was changed before the operation
void exchanged_buffer_changed(void) {
    MPI_Request request;
    if (rank == 1)
        MPI_Barrier(WORLD);
    MPI_Isendrecv(numbers, 4, MPI_INT, next, 0, results, 4, MPI_INT, next, 0, WORLD, &request);
    if (rank == 0) {
        numbers[0]++;
        MPI_Barrier(WORLD);
    }
    MPI_Wait(&request, IGNORE);
}

//$ -n 1
//> MPI_Start at misuses.c:N (persistent_buffer_changed): the send buffer was changed
void persistent_buffer_changed(void) {
    MPI_Request request;
    MPI_Send_init(numbers, 1, MPI_INT, 0, 0, WORLD, &request);
    MPI_Start(&request);
    numbers[0]++;
    MPI_Recv(results, 1, MPI_INT, 0, 0, WORLD, IGNORE);
    for (int is_done = 0; !is_done;)
        MPI_Test(&request, &is_done, IGNORE);
}

//$ -n 2
//> MPI_Iallreduce at misuses.c:N (operand_changed): the send buffer was changed
void operand_changed(void) {
    MPI_Request request;
    if (rank == 1)
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, IGNORE);
    MPI_Iallreduce(numbers, results, 1, MPI_INT, MPI_SUM, WORLD, &request);
    if (rank == 0) {
        numbers[0]++;
        MPI_Send(NULL, 0, MPI_INT, 1, 0, WORLD);
    }
    MPI_Wait(&request, IGNORE);
}

//$ -n 2
//> MPI_Alltoall_init at misuses.c:N (block_changed): the send buffer was changed
void block_changed(void) {
    MPI_Request request;
    MPI_Alltoall_init(numbers, 3, MPI_INT, results, 3, MPI_INT, WORLD, MPI_INFO_NULL, &request);
    if (rank == 1)
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, IGNORE);
    MPI_Start(&request);
    if (rank == 0) {
        numbers[5]++;
        MPI_Send(NULL, 0, MPI_INT, 1, 0, WORLD);
    }
    MPI_Wait(&request, IGNORE);
}

//$ -n 3
//> MPI_Neighbor_allgather at misuses.c:N (halo_too_thin): the ranks disagree on the amount of data
//> gives 4 bytes of MPI_INT; this rank expects 8 bytes of MPI_INT
void halo_too_thin(void) {
    MPI_Comm line;
    MPI_Cart_create(WORLD, 1, &size, (int[]){0}, 0, &line);
    MPI_Neighbor_allgather(numbers, rank == 2 ? 1 : 2, MPI_INT, results, 2, MPI_INT, line);
}

//$ -n 2
//> ranks 0-1: MPI_Send at misuses.c:N (unsafe_exchange)
//> under --check rank 0's send waits for its receive; a program that ends otherwise works only
void unsafe_exchange(void) {
    MPI_Send(numbers, 1, MPI_INT, next, 0, WORLD);
    MPI_Recv(results, 1, MPI_INT, previous, 0, WORLD, IGNORE);
}

//$ -n 2
//> rank 1 is not in MPI_Bcast on MPI_COMM_WORLD
//> under --check rank 0's MPI_Bcast waits for all the ranks
void unsafe_broadcast(void) {
    MPI_Barrier(WORLD);
    if (rank == 1)
        MPI_Recv(results, 1, MPI_INT, 0, 0, WORLD, IGNORE);
    MPI_Bcast(results, 1, MPI_INT, 0, WORLD);
    if (rank == 0)
        MPI_Send(numbers, 1, MPI_INT, 1, 0, WORLD);
}

//$ -n 4
//> warning: the program has ended with objects left over
//>   ranks 0-3: 4 communicators not freed, from MPI_Comm_dup at cases.h:N (named_copy)
//>   ranks 0-3: 12 datatypes not freed, from MPI_Type_contiguous at misuses.c:N (leaks_objects)
//>   rank 2: 1 group not freed, from MPI_Comm_group at misuses.c:N (leaks_objects)
//>   ranks 0-3: 4 windows not freed, from MPI_Win_allocate at cases.h:N (open_window)
void leaks_objects(void) {
    MPI_Datatype type;
    MPI_Group group;
    named_copy("forgotten");
    open_window();
    for (volatile int count = 1; count <= 3; count++)
        MPI_Type_contiguous(count, MPI_INT, &type);
    if (rank == 2)
        MPI_Comm_group(WORLD, &group);
}

//$ -n 2
//> rank 0: 1 request not completed or freed, from MPI_Isend at misuses.c:N (leaks_operations)
//> ranks 0-1: 2 requests not completed or freed, from MPI_Recv_init at misuses.c:N
//> rank 1: 1 message not received
void leaks_operations(void) {
    MPI_Request request;
    if (rank == 0)
        MPI_Isend(numbers, 1, MPI_INT, 1, 0, WORLD, &request);
    MPI_Recv_init(results, 1, MPI_INT, previous, 1, WORLD, &request);
}

//$ -n 1
//> rank 0: 1 communicator not freed, from MPI_Comm_create_from_group at cases.h:N (open_session)
void session_leaks(void) {
    MPI_Session session;
    open_session(&session);
    MPI_Session_finalize(&session);
}
