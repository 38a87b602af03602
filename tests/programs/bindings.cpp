// Uses the C++ bindings of MPI 2.2 on two ranks. Its argument is a file that it may make.
#include <mpi.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#define CHECK(condition)                                                                           \
    ((condition) ? (void)0                                                                         \
                 : (std::fprintf(stderr, "line %d: %s\n", __LINE__, #condition), std::exit(1)))

static int rank, other, calls;

// A call through a reference takes the object's table of methods, whatever its class.
template <class T> static T &late(const T &object) {
    T *volatile pointer = const_cast<T *>(&object);
    return *pointer;
}

static void messages(MPI::Comm &comm) {
    int sent[2] = {rank, 7}, got[2] = {};
    MPI::Status status;
    CHECK(comm.Get_size() == 2 && !comm.Is_inter() && !comm.Iprobe(other, 1));
    comm.Barrier();
    MPI::Request request = comm.Isend(sent, 2, MPI::INT, other, 1);
    comm.Probe(MPI::ANY_SOURCE, MPI::ANY_TAG, status);
    CHECK(status.Get_source() == other && late(status).Get_count(MPI::INT) == 2);
    comm.Recv(got, 2, MPI::INT, other, 1);
    comm.Irecv(got, 2, MPI::INT, MPI::PROC_NULL, 1).Wait(status);
    late(comm.Irecv(got, 2, MPI::INT, MPI::PROC_NULL, 1)).Wait();
    request.Wait();
    CHECK(got[0] == other && request == MPI::REQUEST_NULL);
    comm.Sendrecv(sent + 1, 1, MPI::INT, other, 2, got, 1, MPI::INT, other, 2, status);
    CHECK(got[0] == 7 && status.Get_tag() == 2);

    const MPI::Prequest &persistent = comm.Recv_init(got, 1, MPI::INT, other, 3);
    late(persistent).Start();
    CHECK(!late(persistent).Get_status());
    late(persistent).Cancel();
    while (!late(persistent).Test(status)) {
    }
    CHECK(status.Is_cancelled());
    late(persistent).Free();
}

static void subtract(const void *in, void *inout, int count, const MPI::Datatype &type) {
    CHECK(type == MPI::INT && type.Get_size() == sizeof(int) && count == 1);
    *static_cast<int *>(inout) = *static_cast<const int *>(in) - *static_cast<int *>(inout);
}

static void collectives(MPI::Intracomm &comm) {
    int number = 10 + rank, result, ones[2] = {1, 1}, places[2] = {0, sizeof(int)};
    MPI::Op op;
    op.Init(subtract, false);
    comm.Allreduce(&number, &result, 1, MPI::INT, op);
    CHECK(result == -1 && !op.Is_commutative() && late(MPI::SUM).Is_commutative());
    op.Free();
    comm.Scan(MPI::IN_PLACE, &number, 1, MPI::INT, MPI::SUM);
    CHECK(number == (rank ? 21 : 10));

    int sent[2] = {rank, rank}, got[2];
    const MPI::Datatype types[2] = {MPI::INT, MPI::INT};
    comm.Alltoallw(sent, ones, places, types, got, ones, places, types);
    CHECK(got[0] == 0 && got[1] == 1);
    bool truth = rank;
    comm.Allreduce(MPI::IN_PLACE, &truth, 1, MPI::BOOL, MPI::LOR);
    CHECK(truth);
}

static void communicators(MPI::Intracomm &comm) {
    const int dims[2] = {2, 1}, index[2] = {1, 2}, edges[2] = {1, 0};
    const bool periods[2] = {true, false}, keep[2] = {false, true};
    int got_dims[2], coords[2];
    bool got_periods[2];
    const MPI::Cartcomm &grid = comm.Create_cart(2, dims, periods, false);
    late(grid).Get_topo(2, got_dims, got_periods, coords);
    CHECK(got_periods[0] && !got_periods[1] && coords[0] == rank);
    CHECK(late(late(grid).Sub(keep)).Get_size() == 1 && late(grid).Map(2, dims, periods) == rank);
    CHECK(late(comm.Create_graph(2, index, edges, false)).Get_neighbors_count(0) == 1);

    MPI::Comm &clone = static_cast<MPI::Comm &>(late(grid)).Clone();
    CHECK(dynamic_cast<MPI::Cartcomm *>(&clone) && !dynamic_cast<MPI::Intercomm *>(&clone));
    CHECK(clone.Get_topology() == MPI::CART);
    clone.Free();
    CHECK(clone == MPI::COMM_NULL && MPI::Comm::Get_parent() == MPI::COMM_NULL);
    delete &clone;

    const MPI::Intercomm &inter = late(comm.Split(rank, 0)).Create_intercomm(0, comm, other, 9);
    CHECK(late(inter).Get_remote_size() == 1 && late(late(inter).Merge(!rank)).Get_rank() == other);
    CHECK(late(late(comm.Get_group()).Excl(1, &rank)).Get_rank() == MPI::UNDEFINED);
}

static void datatypes(MPI::Datatype &base) {
    int numbers[3] = {1, 2, 3}, packed[2], position = 0, integers[3];
    MPI::Aint lower, extent, none;
    MPI::Datatype inner;
    const MPI::Datatype &vector = base.Create_vector(2, 1, 2);
    late(vector).Commit();
    late(vector).Get_extent(lower, extent);
    late(vector).Pack(numbers, 1, packed, sizeof packed, position, MPI::COMM_WORLD);
    late(vector).Get_contents(3, 0, 1, integers, &none, &inner);
    CHECK(extent == sizeof numbers && packed[1] == 3 && inner == MPI::INT);
    late(vector).Free();

    // It has more arguments than there are registers.
    const int sizes[] = {8}, how[] = {MPI::DISTRIBUTE_BLOCK}, blocks[] = {4}, ranks[] = {2};
    CHECK(late(base.Create_darray(2, rank, 1, sizes, how, blocks, ranks, MPI::ORDER_C)).Get_size() ==
          4 * sizeof(int));
    CHECK(late(MPI::COMPLEX).Get_size() == 8 && late(MPI::TWOINT).Get_size() == 8);
}

static int copy(const MPI::Comm &comm, int, void *state, void *, void *out, bool &flag) {
    CHECK(comm.Get_rank() == rank);
    *static_cast<void **>(out) = state;
    flag = true;
    return MPI::SUCCESS;
}

static int forget(MPI::Comm &, int, void *, void *state) {
    ++*static_cast<int *>(state);
    return MPI::SUCCESS;
}

static void count_error(MPI::Comm &comm, int *code, ...) {
    CHECK(comm.Get_size() == 2 && *code == MPI::ERR_OTHER);
    calls++;
}

static int query(void *, MPI::Status &status) {
    status.Set_elements(MPI::INT, 5);
    status.Set_cancelled(false);
    return MPI::SUCCESS;
}

static void callbacks(MPI::Intracomm &comm) {
    void *value;
    const int key = MPI::Comm::Create_keyval(copy, forget, &calls);
    comm.Set_attr(key, nullptr);
    MPI::Intracomm dup = comm.Dup();
    CHECK(dup.Get_attr(key, &value) && value == &calls);
    comm.Delete_attr(key);
    CHECK(calls == 1 && !comm.Get_attr(key, &value));

    dup.Set_errhandler(MPI::Comm::Create_errhandler(count_error));
    dup.Call_errhandler(MPI::ERR_OTHER);
    CHECK(calls == 2);

    MPI::Status status;
    MPI::Grequest request = MPI::Grequest().Start(
        query, [](void *) { return calls++, 0; }, [](void *, bool) { return 0; }, nullptr);
    request.Complete();
    request.Wait(status);
    CHECK(status.Get_count(MPI::INT) == 5 && calls == 3);
}

static void windows_and_files(const char *path) {
    int mine = -1, read = -1;
    MPI::Win win = MPI::Win::Create(&mine, sizeof mine, 1, MPI::INFO_NULL, MPI::COMM_WORLD);
    late(win).Fence(0);
    late(win).Put(&rank, 1, MPI::INT, other, 0, 1, MPI::INT);
    late(win).Fence(0);
    late(win).Free();
    CHECK(mine == other && win == MPI::WIN_NULL);

    const int mode = MPI::MODE_CREATE | MPI::MODE_RDWR | MPI::MODE_DELETE_ON_CLOSE;
    MPI::File file = MPI::File::Open(MPI::COMM_WORLD, path, mode, MPI::INFO_NULL);
    late(file).Set_atomicity(true);
    late(file).Set_view(0, MPI::INT, MPI::INT, "native", MPI::INFO_NULL);
    late(file).Write_at_all(rank, &rank, 1, MPI::INT);
    MPI::COMM_WORLD.Barrier();
    late(file).Iread_at(other, &read, 1, MPI::INT).Wait();
    CHECK(read == other && late(file).Get_size() == 8 && late(file).Get_atomicity());
    late(file).Close();
}

static void errors(MPI::Comm &comm) {
    int code = MPI::SUCCESS;
    comm.Set_errhandler(MPI::ERRORS_THROW_EXCEPTIONS);
    CHECK(comm.Get_errhandler() == MPI::ERRORS_THROW_EXCEPTIONS);
    try {
        comm.Send(&code, 1, MPI::INT, 2, 0);
#ifdef OPEN_MPI
        code = MPI::Get_error_class(MPI::mpi_errno);
#endif
    } catch (MPI::Exception &exception) {
        CHECK(std::strlen(exception.Get_error_string()) > 0);
        code = exception.Get_error_class();
    }
    CHECK(code == MPI::ERR_RANK);
}

int main(int argc, char **argv) {
    CHECK(!MPI::Is_initialized());
    CHECK(MPI::Init_thread(argc, argv, MPI::THREAD_FUNNELED) >= MPI::THREAD_FUNNELED);
    rank = MPI::COMM_WORLD.Get_rank();
    other = 1 - rank;
    messages(late(MPI::COMM_WORLD));
    collectives(late(MPI::COMM_WORLD));
    communicators(late(MPI::COMM_WORLD));
    datatypes(late(MPI::INT));
    callbacks(late(MPI::COMM_WORLD));
    windows_and_files(argv[1]);
    errors(late(MPI::COMM_WORLD));
    MPI::Free_mem(MPI::Alloc_mem(8, MPI::INFO_NULL));
    CHECK(MPI::Wtick() > 0);
    MPI::Finalize();
    CHECK(MPI::Is_finalized());
}
