! mpi_f08, as far as MPI 3.1 has it, with the data and procedures that another MPI's module imports.
program f08_module
  use, intrinsic :: iso_c_binding, only: c_ptr
  use mpi_f08
  implicit none
  type(MPI_Comm) :: copy
  type(MPI_Request) :: requests(2)
  type(MPI_Status) :: status
  type(c_ptr) :: detached
  class(*), allocatable :: anything
  integer(kind=MPI_ADDRESS_KIND) :: value, address, state = 0
  integer, asynchronous :: a(4, 3), b(4, 3)
  integer, asynchronous :: room(100)
  integer :: me, ranks, left, right, key, size, total, i, ierror
  logical :: flag
  character(len=MPI_MAX_OBJECT_NAME) :: name

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  ierror = -1
  call PMPI_Comm_size(MPI_COMM_WORLD, ranks, ierror)
  call check(ierror == MPI_SUCCESS, 'ierror')
  left = modulo(me - 1, ranks)
  right = modulo(me + 1, ranks)

  call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, key, state)
  call MPI_Comm_set_attr(MPI_COMM_WORLD, key, 9_MPI_ADDRESS_KIND)
  call MPI_Comm_dup(MPI_COMM_WORLD, copy)
  call MPI_Comm_get_attr(copy, key, value, flag)
  call check(flag .and. value == 9, 'MPI_COMM_DUP_FN')
  call check(copy /= MPI_COMM_WORLD .and. .not. copy == MPI_COMM_NULL, 'the operators')
  call MPI_Comm_set_name(copy, 'a copy  ')
  call MPI_Comm_get_name(copy, name, size)
  call check(name == 'a copy' .and. size == 6, 'a name')

  allocate (anything, source=copy)
  call check(storage_size(anything) == storage_size(copy), 'a polymorphic handle')

  total = 1
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, copy)
  call check(total == ranks, 'MPI_IN_PLACE')

  a = reshape([(100 * me + i, i = 1, 12)], shape(a))
  b = 0
  call MPI_Sendrecv(a(1, :), 3, MPI_INTEGER, right, 5, b(2, :), 3, MPI_INTEGER, left, MPI_ANY_TAG, copy, status)
  call check(all(b(2, :) == 100 * left + [1, 5, 9]) .and. count(b /= 0) == 3, 'a section')
  call check(status%MPI_SOURCE == left .and. status%MPI_TAG == 5, 'a status')
  if (MPI_SUBARRAYS_SUPPORTED) then
    call MPI_Irecv(b(4:3:-1, ::2), 4, MPI_INTEGER, left, 0, copy, requests(1))
    call MPI_Isend(a, 4, MPI_INTEGER, right, 0, copy, requests(2))
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
    call check(all(b(4:3:-1, ::2) == 100 * left + reshape([1, 2, 3, 4], [2, 2])), 'a section, nonblocking')
    call check(requests(1) == MPI_REQUEST_NULL .and. MPI_STATUSES_IGNORE(1)%MPI_TAG == 0, 'MPI_Waitall')
  end if

  call MPI_Buffer_attach(room, 400)
  call MPI_Buffer_detach(detached, size)
  call MPI_Get_address(room, address)
  call check(transfer(detached, address) == address .and. size == 400, 'MPI_Buffer_detach')
  call MPI_Sizeof((0d0, 0d0), size)
  call check(size == 16, 'MPI_Sizeof')
  call check(MPI_Aint_diff(MPI_Aint_add(value, value), value) == 9, 'address arithmetic')
  call MPI_Comm_free(copy)
  call check(copy == MPI_COMM_NULL, 'a freed handle')
  call MPI_Finalize()
end program

include 'check.inc'
