! The mpi module, as far as MPI 3.1 has it: each kind of argument that is not C's own.
module recorded
  use mpi
  implicit none
  integer(kind=MPI_ADDRESS_KIND), parameter :: big = 2_MPI_ADDRESS_KIND**40
  integer(kind=MPI_ADDRESS_KIND) :: deleted = 0
  integer :: me, ranks, left, right, ierror, raised = 0, raised_on = -1
end module

program mpi_module
  use recorded
  implicit none
  integer :: provided
  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, ierror)
  call check(provided >= MPI_THREAD_FUNNELED, 'the thread level')
  call MPI_Comm_rank(MPI_COMM_WORLD, me, ierror)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierror)
  left = modulo(me - 1, ranks)
  right = modulo(me + 1, ranks)
  call requests(3)
  call requests(200)
  call datatypes()
  call graphs()
  call attributes()
  call handlers()
  call strings()
  call MPI_Finalize(ierror)
end program

subroutine requests(n)
  use recorded
  implicit none
  integer, intent(in) :: n
  integer :: pending(2 * n), statuses(MPI_STATUS_SIZE, 2 * n), places(2 * n), sent(n), got(n)
  integer :: i, place, done, count
  logical :: flag
  pending = MPI_REQUEST_NULL
  do i = 2, n
    sent(i) = 1000 * me + i
    call MPI_Irecv(got(i), 1, MPI_INTEGER, MPI_ANY_SOURCE, i, MPI_COMM_WORLD, pending(i), ierror)
    call MPI_Isend(sent(i), 1, MPI_INTEGER, right, i, MPI_COMM_WORLD, pending(n + i), ierror)
  end do
  call MPI_Waitany(2, pending, place, MPI_STATUS_IGNORE, ierror)
  call check(place == 2 .and. pending(2) == MPI_REQUEST_NULL, 'the index of MPI_Waitany')
  call MPI_Waitsome(3, pending, done, places, MPI_STATUSES_IGNORE, ierror)
  call check(done == 1 .and. places(1) == 3, 'the indices of MPI_Waitsome')
  call MPI_Waitall(2 * n, pending, statuses, ierror)
  call check(all(pending == MPI_REQUEST_NULL) .and. all(got(2:) == sent(2:) + 1000 * (left - me)), 'MPI_Waitall')
  do i = 4, n
    call MPI_Get_count(statuses(:, i), MPI_INTEGER, count, ierror)
    call check(statuses(MPI_SOURCE, i) == left .and. statuses(MPI_TAG, i) == i .and. count == 1, 'a status')
  end do
  call MPI_Testany(n, pending, place, flag, MPI_STATUS_IGNORE, ierror)
  call check(flag .and. place == MPI_UNDEFINED, 'MPI_Testany of no request')
  call check(all(MPI_STATUS_IGNORE == 0) .and. all(MPI_STATUSES_IGNORE == 0), 'the ignored statuses')
end subroutine

subroutine datatypes()
  use recorded
  implicit none
  integer, volatile :: number
  double precision, volatile :: real_number
  integer(kind=MPI_ADDRESS_KIND) :: places(2), addresses(2)
  integer :: both, integers(3), types(3), ones(ranks), offsets(ranks), each(ranks), values(ranks), i, size
  call MPI_Get_address(number, places(1), ierror)
  call MPI_Get_address(real_number, places(2), ierror)
  call MPI_Type_create_struct(2, [1, 1], places, [MPI_INTEGER, MPI_DOUBLE_PRECISION], both, ierror)
  call MPI_Type_commit(both, ierror)
  number = me + 7
  real_number = me + 0.5d0
  call MPI_Bcast(MPI_BOTTOM, 1, both, 0, MPI_COMM_WORLD, ierror)
  call check(number == 7 .and. real_number == 0.5d0, 'MPI_BOTTOM')
  types = -5
  call MPI_Type_get_contents(both, 3, 2, 2, integers, addresses, types, ierror)
  call check(all(types == [MPI_INTEGER, MPI_DOUBLE_PRECISION, -5]) .and. all(addresses == places), 'the contents')
  call MPI_Type_free(both, ierror)
  call check(both == MPI_DATATYPE_NULL, 'a freed datatype')
  ones = 1
  offsets = [(4 * i, i = 0, ranks - 1)]
  each = MPI_INTEGER
  values = me
  call MPI_Alltoallw(MPI_IN_PLACE, ones, offsets, each, values, ones, offsets, each, MPI_COMM_WORLD, ierror)
  call check(all(4 * values == offsets), 'MPI_Alltoallw in place')
  call MPI_Sizeof(addresses, size, ierror)
  call check(size == 8, 'MPI_Sizeof')
end subroutine

subroutine graphs()
  use recorded
  implicit none
  integer :: graph, sources, destinations, got(2), dims(1), coords(1)
  integer(kind=MPI_ADDRESS_KIND) :: offsets(2) = [4, 0]
  logical :: weighted, periods(1)
  call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, [left], MPI_UNWEIGHTED, 1, [right], MPI_UNWEIGHTED, &
    MPI_INFO_NULL, .false., graph, ierror)
  call MPI_Dist_graph_neighbors_count(graph, sources, destinations, weighted, ierror)
  call check(.not. weighted, 'MPI_UNWEIGHTED')
  got = -1
  call MPI_Neighbor_alltoallw([me], [1], offsets(2:), [MPI_INTEGER], got, [1], offsets, [MPI_INTEGER], graph, ierror)
  call check(all(got == [-1, left]), 'MPI_Neighbor_alltoallw')
  call MPI_Comm_free(graph, ierror)
  call MPI_Cart_create(MPI_COMM_WORLD, 1, [ranks], [.true.], .false., graph, ierror)
  call MPI_Cart_get(graph, 1, dims, periods, coords, ierror)
  call check(periods(1) .and. coords(1) == me, 'MPI_Cart_get')
  call MPI_Comm_free(graph, ierror)
end subroutine

subroutine attributes()
  use recorded
  implicit none
  external :: note_deletion
  integer(kind=MPI_ADDRESS_KIND) :: value, base, state = 5
  integer :: key, copy, win
  logical :: flag
  call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, value, flag, ierror)
  call check(flag .and. value >= 32767 .and. value <= huge(0), 'MPI_TAG_UB')
  call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, note_deletion, key, state, ierror)
  call MPI_Comm_set_attr(MPI_COMM_SELF, key, big, ierror)
  call MPI_Comm_dup(MPI_COMM_SELF, copy, ierror)
  call MPI_Comm_get_attr(copy, key, value, flag, ierror)
  call check(flag .and. value == big, 'MPI_COMM_DUP_FN')
  call MPI_Comm_free(copy, ierror)
  call check(deleted == big + 5, 'the delete callback')
  call MPI_Win_allocate(24_MPI_ADDRESS_KIND, 8, MPI_INFO_NULL, MPI_COMM_WORLD, base, win, ierror)
  call MPI_Win_get_attr(win, MPI_WIN_BASE, value, flag, ierror)
  call check(value == base, 'MPI_WIN_BASE')
  call MPI_Win_get_attr(win, MPI_WIN_SIZE, value, flag, ierror)
  call check(value == 24, 'MPI_WIN_SIZE')
  call MPI_Win_get_attr(win, MPI_WIN_DISP_UNIT, value, flag, ierror)
  call check(value == 8, 'MPI_WIN_DISP_UNIT')
  call MPI_Win_get_attr(win, MPI_WIN_CREATE_FLAVOR, value, flag, ierror)
  call check(value == MPI_WIN_FLAVOR_ALLOCATE, 'MPI_WIN_CREATE_FLAVOR')
  call MPI_Win_free(win, ierror)
end subroutine

subroutine note_deletion(comm, key, value, state, code)
  use recorded
  implicit none
  integer :: comm, key, code
  integer(kind=MPI_ADDRESS_KIND) :: value, state
  deleted = value + state
  code = MPI_SUCCESS
end subroutine

subroutine handlers()
  use recorded
  implicit none
  external :: note_error, add_integers
  integer :: handler, class, op, total, file
  call MPI_Comm_create_errhandler(note_error, handler, ierror)
  call MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler, ierror)
  call MPI_Send(me, 1, MPI_INTEGER, ranks, 0, MPI_COMM_WORLD, ierror)
  call check(raised_on == MPI_COMM_WORLD, 'the error handler')
  call MPI_Error_class(raised, class, ierror)
  call check(class == MPI_ERR_RANK, 'the class of an error')
  call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL, ierror)
  call MPI_File_open(MPI_COMM_SELF, 'no-such-file', MPI_MODE_RDONLY, MPI_INFO_NULL, file, raised)
  call MPI_Error_class(raised, class, ierror)
  call check(class == MPI_ERR_NO_SUCH_FILE, 'a file that is not there')
  call MPI_Op_create(add_integers, .true., op, ierror)
  total = 1
  call MPI_Reduce_local(41, total, 1, MPI_INTEGER, op, ierror)
  call check(total == 42, 'the operation')
end subroutine

subroutine note_error(comm, code)
  use recorded
  implicit none
  integer :: comm, code
  raised_on = comm
  raised = code
end subroutine

subroutine add_integers(given, sums, n, datatype)
  use mpi
  implicit none
  integer :: n, given(n), sums(n), datatype
  if (datatype == MPI_INTEGER) sums = sums + given
end subroutine

subroutine strings()
  use recorded
  implicit none
  character(len=MPI_MAX_OBJECT_NAME) :: name
  character(len=8) :: text
  integer :: info, length
  logical :: flag
  call MPI_Type_get_name(MPI_DOUBLE_PRECISION, name, length, ierror)
  call check(name == 'MPI_DOUBLE_PRECISION' .and. length == 20, 'a name')
  call MPI_Info_create(info, ierror)
  call MPI_Info_set(info, ' key ', '  a b  ', ierror)
  text = 'xxxxxxxx'
  call MPI_Info_get(info, 'key', len(text), text, flag, ierror)
  call check(flag .and. text == 'a b', 'a value')
  call MPI_Info_free(info, ierror)
end subroutine

include 'check.inc'
