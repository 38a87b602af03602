// A loop that makes and frees objects of any kind does not grow.
//
// Queues and tables reach their sizes at moments that depend on timing, so the heap may step up now
// and then. Each lap is twice as long as the last, so a leak raises the heap in every one, even if
// it is into a list that doubles. One lap of less than a byte a turn therefore clears a loop.
#include "../file.h"
#include "../heap.h"

#define WORLD MPI_COMM_WORLD
#define NO_HINTS MPI_INFO_NULL

enum { FIRST_TURNS = 8, MOST_TURNS = 4096 };

static int out[2], in[2];

static void communicators(void) {
    MPI_Comm copy, part;
    MPI_Request request;
    MPI_Comm_idup(WORLD, &copy, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_split_type(copy, MPI_COMM_TYPE_SHARED, 0, NO_HINTS, &part);
    MPI_Comm_set_name(part, "part");
    MPI_Barrier(part);
    MPI_Comm_free(&copy);
    MPI_Comm_free(&part);
}

static void topologies(void) {
    MPI_Comm ring;
    const int one = 1;
    MPI_Dist_graph_create(WORLD, 1, &rank, &one, &next, &one, NO_HINTS, 0, &ring);
    MPI_Neighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, ring);
    MPI_Comm_free(&ring);
}

static void groups(void) {
    MPI_Group all, me;
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, 1, &rank, &me);
    MPI_Group_free(&all);
    MPI_Group_free(&me);
}

static void datatypes(void) {
    MPI_Datatype inner, outer;
    MPI_Type_vector(3, 1, 2, MPI_INT, &inner);
    MPI_Type_contiguous(2, inner, &outer);
    MPI_Type_free(&inner);
    MPI_Type_commit(&outer);
    MPI_Type_free(&outer);
}

static void combine(void *from, void *into, int *count, MPI_Datatype *type) {
    (void)from, (void)into, (void)count, (void)type;
}

static void operations(void) {
    MPI_Op op;
    MPI_Op_create(combine, true, &op);
    MPI_Reduce_local(out, in, 1, MPI_INT, op);
    MPI_Op_free(&op);
}

static void infos(void) {
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "key", "value");
    MPI_Info_free(&info);
}

static void ignore(MPI_Comm *comm, int *code, ...) {
    (void)comm, (void)code;
}

static void error_handlers_and_keys(void) {
    MPI_Comm comm;
    MPI_Errhandler handler;
    int key;
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_Comm_create_errhandler(ignore, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Errhandler_free(&handler);
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    MPI_Comm_set_attr(comm, key, out);
    MPI_Comm_free_keyval(&key);
    CHECK_CLASS(MPI_Send(out, 1, MPI_INT, 1, 0, comm), MPI_ERR_RANK);
    MPI_Comm_free(&comm);
}

static void requests_and_messages(void) {
    MPI_Request request;
    MPI_Message message;
    MPI_Irecv(in, 1, MPI_INT, previous, 1, WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Issend(out, 1, MPI_INT, next, 0, WORLD, &request);
    MPI_Request_free(&request);
    MPI_Mprobe(previous, 0, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(in, 1, MPI_INT, &message, MPI_STATUS_IGNORE);
}

static void persistent_requests(void) {
    MPI_Request requests[4];
    int sum;
    MPI_Psend_init(out, 2, 1, MPI_INT, next, 0, WORLD, NO_HINTS, &requests[0]);
    MPI_Precv_init(in, 1, 2, MPI_INT, previous, 0, WORLD, NO_HINTS, &requests[1]);
    MPI_Allreduce_init(&rank, &sum, 1, MPI_INT, MPI_SUM, WORLD, NO_HINTS, &requests[2]);
    MPI_Send_init(out, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &requests[3]);
    MPI_Startall(4, requests);
    MPI_Pready_range(0, 1, requests[0]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < 4; i++)
        MPI_Request_free(&requests[i]);
}

static int query(void *state, MPI_Status *status) {
    (void)state, (void)status;
    return MPI_SUCCESS;
}

static int release(void *state) {
    return query(state, NULL);
}

static int cancel(void *state, int is_complete) {
    (void)is_complete;
    return query(state, NULL);
}

static void generalized_requests(void) {
    MPI_Request request, copy;
    MPI_Grequest_start(query, release, cancel, NULL, &request);
    copy = request;
    MPI_Request_free(&request);
    MPI_Grequest_complete(copy);
}

static void windows(void) {
    MPI_Win windows[3];
    void *memory;
    MPI_Win_create(in, sizeof in, sizeof(int), NO_HINTS, WORLD, &windows[0]);
    MPI_Win_allocate(sizeof in, sizeof(int), NO_HINTS, WORLD, &memory, &windows[1]);
    MPI_Win_create_dynamic(NO_HINTS, WORLD, &windows[2]);
    MPI_Win_attach(windows[2], out, sizeof out);
    for (int i = 0; i < 2; i++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, next, 0, windows[i]);
        MPI_Put(out, 1, MPI_INT, next, 0, 1, MPI_INT, windows[i]);
        MPI_Win_unlock(next, windows[i]);
    }
    for (int i = 0; i < 3; i++)
        MPI_Win_free(&windows[i]);
}

static void sessions(void) {
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(NO_HINTS, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "loop", NO_HINTS, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
}

static void files(void) {
    MPI_File file = open_temporary("");
    set_view(file, 0, MPI_INT, MPI_INT);
    MPI_File_write_at_all(file, rank, out, 1, MPI_INT, MPI_STATUS_IGNORE);
    CHECK_EQ(MPI_File_close(&file), MPI_SUCCESS);
}

// A network keeps copies of frames until they are acknowledged, which an answer does.
static long long settled_heap_bytes(void) {
    for (int shift = 1; shift < 2 * size; shift++)
        MPI_Sendrecv(NULL, 0, MPI_INT, (rank + shift) % size, 0, NULL, 0, MPI_INT,
                     (rank + 2 * size - shift) % size, 0, WORLD, MPI_STATUS_IGNORE);
    return heap_bytes();
}

static void check_level(void (*turn)(void)) {
    long long level = settled_heap_bytes();
    int has_rested = false, all_have = false;
    for (int turns = FIRST_TURNS; !all_have; turns *= 2) {
        for (int i = 0; i < turns; i++)
            turn();
        long long growth = settled_heap_bytes() - level;
        level += growth;
        has_rested |= growth < turns;
        if (!has_rested && turns == MOST_TURNS)
            FAIL("the heap grew in every lap, at last by %lld bytes in %d turns", growth, turns);
        MPI_Allreduce(&has_rested, &all_have, 1, MPI_INT, MPI_LAND, WORLD);
    }
}

#define LOOP(turn) (current_test = #turn, check_level(turn))

int main(void) {
    start_with_file();
    LOOP(communicators);
    LOOP(topologies);
    LOOP(groups);
    LOOP(datatypes);
    LOOP(operations);
    LOOP(infos);
    LOOP(error_handlers_and_keys);
    LOOP(requests_and_messages);
    LOOP(persistent_requests);
    LOOP(generalized_requests);
    LOOP(sessions);
    LOOP(files);
    LOOP(windows);
    return MPI_Finalize();
}
