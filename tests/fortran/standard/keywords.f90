! The standard's names for arguments, the overloaded calls, and the types of handles.
program keywords
  use mpi_f08
  implicit none
  call MPI_Init()
  call through_mpi()
  call through_mpi_f08()
  call MPI_Finalize()
end program

subroutine through_mpi()
  use, intrinsic :: iso_c_binding, only: c_ptr, c_f_pointer
  use mpi
  implicit none
  integer :: grid, window, bytes, dims(2), coords(2), status(MPI_STATUS_SIZE), ierror
  integer(kind=MPI_ADDRESS_KIND) :: address
  integer, pointer :: memory(:)
  logical :: periods(2)
  complex :: sent(2, 2, 2), got(2, 2, 2)
  type(c_ptr) :: pointer
  type(MPI_Comm) :: typed

  sent = (1.0, 2.0)
  call MPI_Sendrecv(ierror=ierror, status=status, comm=MPI_COMM_SELF, recvtag=5, source=0, &
                    recvtype=MPI_COMPLEX, recvcount=8, recvbuf=got, sendtag=5, dest=0, &
                    sendtype=MPI_COMPLEX, sendcount=8, sendbuf=sent)
  call check(status(MPI_TAG) == 5 .and. all(nint(aimag(got)) == 2), 'keywords in any order')

  call MPI_Cart_create(comm_old=MPI_COMM_SELF, ndims=2, dims=[1, 1], periods=[.false., .true.], &
                       reorder=.false., comm_cart=grid, ierror=ierror)
  call MPI_Cart_get(comm=grid, maxdims=2, dims=dims, periods=periods, coords=coords, ierror=ierror)
  call check(all(periods .eqv. [.false., .true.]), 'an array of LOGICAL')
  typed%MPI_VAL = grid
  call check(typed /= MPI_Comm(MPI_COMM_SELF), 'the types of handles, in mpi')
  call MPI_Comm_free(grid, ierror)

  call MPI_Sizeof(sent(:, 1, 1), bytes, ierror)
  call check(bytes == 8, 'MPI_Sizeof of an array')
  call MPI_Sizeof(1.0d0, bytes, ierror)
  call check(bytes == 8, 'MPI_Sizeof of a scalar')

  call MPI_Alloc_mem(size=16_MPI_ADDRESS_KIND, info=MPI_INFO_NULL, baseptr=pointer, ierror=ierror)
  call c_f_pointer(pointer, memory, [4])
  call MPI_Get_address(memory, address, ierror)
  call check(address == transfer(pointer, address), 'memory as a C pointer')
  call MPI_Free_mem(memory, ierror)
  call MPI_Win_allocate_shared(16_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_SELF, address, window, ierror)
  block
    integer(kind=MPI_ADDRESS_KIND) :: length
    call MPI_Win_shared_query(window, 0, length, bytes, pointer, ierror)
    call check(length == 16 .and. address == transfer(pointer, address), 'both forms of an address')
  end block
  call MPI_Win_free(window, ierror)
end subroutine

subroutine through_mpi_f08()
  use, intrinsic :: iso_c_binding, only: c_ptr, c_loc, c_associated
  use mpi_f08
  implicit none
  type(MPI_Request) :: requests(2)
  type(MPI_Status) :: status
  type(MPI_Datatype) :: huge_type
  type(c_ptr) :: detached
  class(*), allocatable :: anything, another
  integer, asynchronous :: got
  integer, target, asynchronous :: room(1000)
  integer :: which, bytes, words(MPI_STATUS_SIZE), ierror
  integer(kind=MPI_COUNT_KIND) :: many

  requests(1) = MPI_REQUEST_NULL
  call MPI_Irecv(buf=got, count=1_MPI_COUNT_KIND, datatype=MPI_INTEGER, source=0, tag=3, &
                 comm=MPI_COMM_SELF, request=requests(2))
  call check(all((requests == MPI_REQUEST_NULL) .eqv. [.true., .false.]), 'an elemental operator')
  call MPI_Buffer_attach(buffer=room, size=4000)
  ierror = -1
  call PMPI_Bsend(8, 1, MPI_INTEGER, comm=MPI_COMM_SELF, tag=3, dest=0, ierror=ierror)
  call MPI_Waitany(2, requests, which, status=status)
  call check(ierror == MPI_SUCCESS .and. which == 2 .and. got == 8, 'a large count, and PMPI')
  call MPI_Buffer_detach(buffer_addr=detached, size=bytes)
  call check(bytes == 4000 .and. c_associated(detached, c_loc(room)), 'a detached buffer')
  call MPI_Status_f082f(status, words)
  call check(words(MPI_TAG) == 3 .and. status%MPI_TAG == 3, 'a status in both forms')

  call MPI_Type_contiguous(3000000000_MPI_COUNT_KIND, MPI_INTEGER, huge_type)
  call MPI_Type_size(huge_type, many)
  call MPI_Type_size(huge_type, bytes)
  call check(many == 12000000000_MPI_COUNT_KIND .and. bytes == MPI_UNDEFINED, 'a count past 2**31')
  call MPI_Type_free(huge_type)

  allocate (anything, source=MPI_COMM_WORLD)
  allocate (another, source=MPI_COMM_SELF)
  call check(same_type_as(anything, another), 'polymorphic handles')
end subroutine

include 'check.inc'
