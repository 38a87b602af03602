// Programs that can never end.
#include "cases.h"

//$ -n 2
//> error: deadlock: every rank waits in MPI, and no message is on its way
//>   ranks 0-1: MPI_Recv at deadlocks.c:N (both_receive_first)
//>     for a message from rank 1, rank 0 respectively with tag 7 on MPI_COMM_WORLD
//>   note: 2 ranks wait in a circle: 0 -> 1 -> 0
//>   help: to keep the job for a debugger, set VERBATIM_DEADLOCK=warn
void both_receive_first(void) {
    MPI_Recv(results, 1, MPI_INT, next, 7, WORLD, IGNORE);
    MPI_Send(numbers, 1, MPI_INT, next, 7, WORLD);
}

//$ -n 2
//> ranks 0-1: MPI_Send at deadlocks.c:N (both_send_first)
//> to receive 1048576 bytes with tag 0 on MPI_COMM_WORLD
//> 0 -> 1 -> 0; a send need not end before its receive begins
void both_send_first(void) {
    MPI_Send(numbers, LARGE, MPI_INT, next, 0, WORLD);
    MPI_Recv(results, LARGE, MPI_INT, next, 0, WORLD, IGNORE);
}

//$ -n 8
//> ranks 0-7: MPI_Ssend at deadlocks.c:N (ring)
//> for its own rank+1 to receive 4 bytes with tag 3
//> 8 ranks wait in a circle: 0 -> 1 -> 2 -> 3 -> 4 -> 5 -> ... -> 0
void ring(void) {
    MPI_Ssend(numbers, 1, MPI_INT, next, 3, WORLD);
    MPI_Recv(results, 1, MPI_INT, previous, 3, WORLD, IGNORE);
}

//$ -n 1
//> rank 0: MPI_Recv at deadlocks.c:N (from_itself)
//> rank 0 waits for itself
void from_itself(void) { MPI_Recv(results, 1, MPI_INT, 0, 0, WORLD, IGNORE); }

//$ -n 2
//> rank 0: MPI_Finalize at cases.h:N (main)
//> rank 1 has a message from rank 0 with tag 8 on MPI_COMM_WORLD, but asks for tag 7
void wrong_tag(void) {
    if (rank == 0)
        MPI_Send(numbers, 1, MPI_INT, 1, 8, WORLD);
    else
        MPI_Recv(results, 1, MPI_INT, 0, 7, WORLD, IGNORE);
}

//$ -n 4
//> with tag 0 on MPI_COMM_WORLD, but asks for one from rank 1; likewise ranks 1-3
void wrong_source(void) {
    MPI_Sendrecv(numbers, 1, MPI_INT, next, 0, results, 1, MPI_INT, next, 0, WORLD, IGNORE);
}

//$ -n 2
//> rank 1 has a message from rank 0 with tag 0 on halo, but asks on MPI_COMM_WORLD
void wrong_communicator(void) {
    MPI_Comm halo = named_copy("halo");
    if (rank == 0)
        MPI_Ssend(numbers, 1, MPI_INT, 1, 0, halo);
    else
        MPI_Recv(results, 1, MPI_INT, 0, 0, WORLD, IGNORE);
}

//$ -n 3
//> rank 2 waits for rank 1, which has already finalised
void sender_has_finalised(void) {
    if (rank == 2)
        MPI_Recv(results, 1, MPI_INT, 1, 0, WORLD, IGNORE);
}

//$ -n 4
//> for a message from any rank with any tag on MPI_COMM_WORLD
//> rank 0 waits for ranks 1-3, which have already finalised
void one_result_too_many(void) {
    if (rank > 0)
        MPI_Send(numbers, 1, MPI_INT, 0, rank, WORLD);
    for (int i = 0; rank == 0 && i < size; i++)
        MPI_Recv(results, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, IGNORE);
}

//$ -n 2
//> ranks 0-1: MPI_Wait at deadlocks.c:N (wait_before_send)
//> with tag 5 on MPI_COMM_WORLD
void wait_before_send(void) {
    MPI_Request request;
    MPI_Irecv(results, 1, MPI_INT, next, 5, WORLD, &request);
    MPI_Wait(&request, IGNORE);
    MPI_Send(numbers, 1, MPI_INT, next, 5, WORLD);
}

//$ -n 2
//> rank 0: MPI_Waitall at deadlocks.c:N (many_requests)
//> with tag 2 on MPI_COMM_WORLD
//> and 97 more
void many_requests(void) {
    MPI_Request requests[100];
    for (int i = 0; rank == 0 && i < LENGTH(requests); i++)
        MPI_Irecv(&results[i], 1, MPI_INT, 1, 2, WORLD, &requests[i]);
    MPI_Waitall(rank == 0 ? LENGTH(requests) : 0, requests, MPI_STATUSES_IGNORE);
}

//$ -n 2
//> rank 1: MPI_Waitany at deadlocks.c:N (send_never_started)
//> rank 1 waits for rank 0, which has already finalised
void send_never_started(void) {
    MPI_Request request;
    int index;
    if (rank == 0) {
        MPI_Send_init(numbers, 1, MPI_INT, 1, 0, WORLD, &request);
    } else {
        MPI_Recv_init(results, 1, MPI_INT, 0, 0, WORLD, &request);
        MPI_Start(&request);
    }
    MPI_Waitany(1, &request, &index, IGNORE);
}

//$ -n 2
//> rank 1: MPI_Probe at deadlocks.c:N (probe_for_wrong_tag)
//> but asks for tag 2
void probe_for_wrong_tag(void) {
    if (rank == 0)
        MPI_Send(numbers, 1, MPI_INT, 1, 1, WORLD);
    else
        MPI_Probe(0, 2, WORLD, IGNORE);
}

//$ -n 2
//> rank 0: MPI_Buffer_detach at deadlocks.c:N (buffered_and_never_received)
//> for rank 1 to receive 524288 bytes
void buffered_and_never_received(void) {
    void *buffer;
    int length;
    MPI_Buffer_attach(results, sizeof results);
    if (rank == 0)
        MPI_Bsend(numbers, LARGE / 2, MPI_INT, 1, 0, WORLD);
    MPI_Buffer_detach(&buffer, &length);
}

//$ -n 4
//> ranks 0-1, 3: MPI_Barrier at deadlocks.c:N (one_misses_the_barrier)
//> for the other ranks of MPI_COMM_WORLD
//> rank 2 is not in MPI_Barrier on MPI_COMM_WORLD
void one_misses_the_barrier(void) {
    MPI_Barrier(WORLD);
    if (rank == 2)
        MPI_Recv(results, 1, MPI_INT, 0, 0, WORLD, IGNORE);
    MPI_Barrier(WORLD);
}

//$ -n 3
//> on MPI_COMM_WORLD: rank 0 is in MPI_Allreduce, and ranks 1-2 are in MPI_Finalize
void only_the_root_reduces(void) {
    MPI_Barrier(WORLD);
    if (rank == 0)
        MPI_Allreduce(numbers, results, 1, MPI_INT, MPI_SUM, WORLD);
}

//$ -n 3 -x VERBATIM_SHM_BOARDS=0
//> different collectives on MPI_COMM_WORLD: rank 0 is in MPI_Gather, and ranks 1-2 are in MPI_Bcast
void different_collectives(void) {
    if (rank == 0)
        MPI_Gather(numbers, 1, MPI_INT, results, 1, MPI_INT, 0, WORLD);
    else
        MPI_Bcast(results, 1, MPI_INT, 0, WORLD);
}

//$ -n 2
//> all ranks of MPI_COMM_WORLD are in MPI_Bcast, so their arguments disagree
void different_roots(void) { MPI_Bcast(results, 1, MPI_INT, next, WORLD); }

//$ -n 2
//> rank 1 is not in MPI_Barrier on rows
//> rank 0 is not in MPI_Barrier on columns
void communicators_in_two_orders(void) {
    MPI_Comm comms[] = {named_copy("rows"), named_copy("columns")};
    MPI_Barrier(comms[rank]);
    MPI_Barrier(comms[next]);
}

//$ -n 4
//> for a message from rank 0 [1 in the job] with tag 0 on an unnamed communicator of 2 ranks
//> rank 3 waits for rank 1, which has already finalised
void within_a_half(void) {
    MPI_Comm half;
    MPI_Comm_split(WORLD, rank % 2, 0, &half);
    if (rank == 3)
        MPI_Recv(results, 1, MPI_INT, 0, 0, half, IGNORE);
}

//$ -n 3
//> ranks 1-2: MPI_Comm_dup at cases.h:N (named_copy)
//> rank 0 is not in MPI_Comm_dup on MPI_COMM_WORLD
void one_misses_the_copy(void) {
    if (rank == 0)
        MPI_Ssend(numbers, 1, MPI_INT, 1, 0, WORLD);
    named_copy("late");
}

//$ -n 2
//> rank 0: MPI_Wait at deadlocks.c:N (started_by_one)
//> for a nonblocking collective on MPI_COMM_WORLD
void started_by_one(void) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0)
        MPI_Ibarrier(WORLD, &request);
    MPI_Wait(&request, IGNORE);
}

//$ -n 2
//> ranks 0-1: MPI_Win_lock at deadlocks.c:N (locks_in_two_orders)
//> for the lock of rank 1, rank 0 respectively in the window
void locks_in_two_orders(void) {
    MPI_Win win = open_window();
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, win);
    MPI_Barrier(WORLD);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, win);
}

//$ -n 2 -x VERBATIM_SHM=off -x VERBATIM_NETWORK=tcp
//> error: deadlock
//> rank 1: MPI_Win_lock at deadlocks.c:N (lock_never_released)
//> for the lock of rank 0 in the window
void lock_never_released(void) {
    MPI_Win win = open_window();
    if (rank == 0)
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
    MPI_Barrier(WORLD);
    if (rank == 1)
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
}

//$ -n 2
//> rank 0: MPI_Win_wait at deadlocks.c:N (exposed_to_nobody)
//> for rank 1 to synchronise the window
void exposed_to_nobody(void) {
    MPI_Win win = open_window();
    MPI_Group all, other;
    MPI_Win_get_group(win, &all);
    MPI_Group_incl(all, 1, &next, &other);
    if (rank == 0) {
        MPI_Win_post(other, 0, win);
        MPI_Win_wait(win);
    }
}

//$ -n 3
//> rank 1 is not in MPI_Win_fence on the window, having already finalised
void one_misses_the_fence(void) {
    MPI_Win win = open_window();
    if (rank != 1)
        MPI_Win_fence(0, win);
}

//$ -n 2
//> rank 0: MPI_File_write_all at deadlocks.c:N (collective_write_by_one)
//> rank 1 is not in MPI_File_write_all on the file "unshared"
void collective_write_by_one(void) {
    MPI_File file;
    MPI_File_open(WORLD, "unshared", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    if (rank == 0)
        MPI_File_write_all(file, numbers, 1, MPI_INT, IGNORE);
}

//$ -n 3
//> rank 0: exited
//> rank 1 waits for rank 0, which has already finalised
void session_of_the_sender_is_over(void) {
    MPI_Session session;
    MPI_Comm all = open_session(&session);
    if (rank > 0)
        MPI_Recv(results, 1, MPI_INT, rank - 1, 0, all, IGNORE);
    MPI_Comm_free(&all);
    MPI_Session_finalize(&session);
}

//$ -n 2
//> error: deadlock
//> ranks 0-1: MPI_Recv at deadlocks.c:N (both_receive_first)
void thread_level_without_threads(void) { both_receive_first(); }

static void *sleep_for_ever(void *unused) {
    while (unused == NULL)
        pause();
    return NULL;
}

// At this level the other thread cannot help.
//$ -n 2
//> error: deadlock
void beside_a_worker(void) {
    pthread_t worker;
    pthread_create(&worker, NULL, sleep_for_ever, NULL);
    both_receive_first();
}

//$ -n 3 -x VERBATIM_SHM=off -x VERBATIM_NETWORK=tcp -x VERBATIM_RELIABLE=on
//> ranks 0-2: MPI_Recv at deadlocks.c:N (after_real_work)
//> 3 ranks wait in a circle: 0 -> 2 -> 1 -> 0
void after_real_work(void) {
    for (int round = 0; round < 5; round++)
        MPI_Sendrecv(numbers, LARGE, MPI_INT, next, 0, results, LARGE, MPI_INT, previous, 0, WORLD,
                     IGNORE);
    MPI_Recv(results, 1, MPI_INT, previous, 1, WORLD, IGNORE);
}

// Over messages, the barrier of MPI_Finalize must not pass for the program's own.
//$ -n 3 -x VERBATIM_SHM=off -x VERBATIM_NETWORK=tcp
//> rank 0: MPI_Finalize at cases.h:N (main)
//> ranks 1-2: MPI_Barrier at deadlocks.c:N (one_barrier_too_many)
void one_barrier_too_many(void) {
    MPI_Barrier(WORLD);
    if (rank > 0)
        MPI_Barrier(WORLD);
    numbers[0]++;
}

//$ -n 2 -x VERBATIM_SHM_BOARDS=0
//> rank 1: MPI_Allreduce at deadlocks.c:N (last_reduction_is_skipped)
void last_reduction_is_skipped(void) {
    if (rank > 0)
        MPI_Allreduce(numbers, results, 1, MPI_INT, MPI_SUM, WORLD);
    numbers[0]++;
}

//$ -n 1
//> with tag 9 on MPI_COMM_WORLD
void the_last_of_many_requests(void) {
    MPI_Request requests[10];
    for (int tag = 0; tag < 10; tag++)
        MPI_Irecv(results + tag, 1, MPI_INT, 0, tag, WORLD, requests + tag);
    MPI_Wait(requests + 9, IGNORE);
}

//$ -n 2
//> with tag 4 on halo
void communicator_is_freed(void) {
    MPI_Request request;
    MPI_Comm halo = named_copy("halo");
    MPI_Irecv(results, 1, MPI_INT, next, 4, halo, &request);
    MPI_Comm_free(&halo);
    MPI_Wait(&request, IGNORE);
}
