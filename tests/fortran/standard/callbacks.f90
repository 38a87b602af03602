! The library calls Fortran procedures that have mpi_f08's abstract interfaces.
module called_back
  use, intrinsic :: iso_c_binding, only: c_ptr, c_f_pointer
  use mpi_f08
  implicit none
  integer(kind=MPI_ADDRESS_KIND), parameter :: big = 2_MPI_ADDRESS_KIND**40
  integer(kind=MPI_ADDRESS_KIND) :: deleted = 0
  integer :: raised = MPI_SUCCESS, frees = 0
  type(MPI_Comm) :: raised_on
contains
  subroutine greater(invec, inoutvec, len, datatype)
    type(c_ptr), value :: invec, inoutvec
    integer :: len
    type(MPI_Datatype) :: datatype
    integer, pointer :: a(:), b(:)
    call check(datatype == MPI_INTEGER, 'the datatype of an operation')
    call c_f_pointer(invec, a, [len])
    call c_f_pointer(inoutvec, b, [len])
    b = max(a, b)
  end subroutine

  subroutine copy(oldcomm, comm_keyval, extra_state, attribute_val_in, attribute_val_out, flag, ierror)
    type(MPI_Comm) :: oldcomm
    integer :: comm_keyval, ierror
    integer(kind=MPI_ADDRESS_KIND) :: extra_state, attribute_val_in, attribute_val_out
    logical :: flag
    call check(oldcomm == MPI_COMM_WORLD .and. comm_keyval /= MPI_KEYVAL_INVALID, 'what is copied')
    attribute_val_out = attribute_val_in + extra_state
    flag = .true.
    ierror = MPI_SUCCESS
  end subroutine

  subroutine delete(comm, comm_keyval, attribute_val, extra_state, ierror)
    type(MPI_Comm) :: comm
    integer :: comm_keyval, ierror
    integer(kind=MPI_ADDRESS_KIND) :: attribute_val, extra_state
    call check(comm /= MPI_COMM_NULL .and. comm_keyval /= MPI_KEYVAL_INVALID, 'what is deleted')
    call check(extra_state == big, 'the extra state')
    deleted = attribute_val
    ierror = MPI_SUCCESS
  end subroutine

  subroutine note_error(comm, error_code)
    type(MPI_Comm) :: comm
    integer :: error_code
    raised_on = comm
    call MPI_Error_class(error_code, raised)
  end subroutine

  subroutine query(extra_state, status, ierror)
    integer(kind=MPI_ADDRESS_KIND) :: extra_state
    type(MPI_Status) :: status
    integer :: ierror
    status%MPI_SOURCE = 0
    status%MPI_TAG = int(extra_state - big)
    call MPI_Status_set_cancelled(status, .false.)
    call MPI_Status_set_elements(status, MPI_INTEGER, 3, ierror)
  end subroutine

  subroutine release(extra_state, ierror)
    integer(kind=MPI_ADDRESS_KIND) :: extra_state
    integer :: ierror
    if (extra_state == big + 6) frees = frees + 1
    ierror = MPI_SUCCESS
  end subroutine

  subroutine cancel(extra_state, complete, ierror)
    integer(kind=MPI_ADDRESS_KIND) :: extra_state
    logical :: complete
    integer :: ierror
    call check(extra_state == big + 6 .and. .not. complete, 'a cancel before completion')
    ierror = MPI_SUCCESS
  end subroutine
end module

program callbacks
  use called_back
  implicit none
  procedure(MPI_User_function), pointer :: chosen
  type(MPI_Op) :: op
  type(MPI_Comm) :: comm
  type(MPI_Errhandler) :: handler
  type(MPI_Request) :: request
  type(MPI_Status) :: status
  integer :: me, ranks, values(2), keys(3), count, ierror
  integer(kind=MPI_ADDRESS_KIND) :: value, state
  logical :: found

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)

  chosen => greater
  call MPI_Op_create(chosen, .true., op)
  call MPI_Allreduce([me, -me], values, 2, MPI_INTEGER, op, MPI_COMM_WORLD)
  call check(all(values == [ranks - 1, 0]), 'an operation')
  call MPI_Op_free(op)
  call check(op == MPI_OP_NULL, 'a freed operation')

  call MPI_Comm_create_keyval(copy, delete, keys(1), big)
  call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, keys(2), big)
  call MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, keys(3), big)
  do count = 1, 3
    call MPI_Comm_set_attr(MPI_COMM_WORLD, keys(count), big + count)
  end do
  call MPI_Comm_dup(MPI_COMM_WORLD, comm)
  call MPI_Comm_get_attr(comm, keys(1), value, found)
  call check(found .and. value == 2 * big + 1, 'a copied attribute')
  call MPI_Comm_get_attr(comm, keys(2), value, found)
  call check(found .and. value == big + 2, 'MPI_COMM_DUP_FN')
  call MPI_Comm_get_attr(comm, keys(3), value, found)
  call check(.not. found, 'MPI_COMM_NULL_COPY_FN')

  call MPI_Comm_create_errhandler(note_error, handler)
  call MPI_Comm_set_errhandler(comm, handler)
  call MPI_Errhandler_free(handler)
  call MPI_Send(values, 1, MPI_INTEGER, ranks, 0, comm)
  call check(raised == MPI_ERR_RANK .and. raised_on == comm, 'an error handler')
  call MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN)
  call MPI_Send(values, -1, MPI_INTEGER, 0, 0, comm, ierror)
  call MPI_Error_class(ierror, raised)
  call check(raised == MPI_ERR_COUNT, 'an error in ierror')
  call MPI_Comm_free(comm)
  call check(deleted == 2 * big + 1, 'a deleted attribute')

  state = big + 6
  call MPI_Grequest_start(query, release, cancel, state, request)
  call MPI_Cancel(request)
  call MPI_Grequest_complete(request)
  call MPI_Wait(request, status)
  call MPI_Get_count(status, MPI_INTEGER, count)
  call check(status%MPI_TAG == 6 .and. count == 3 .and. frees == 1, 'a generalized request')
  call MPI_Finalize()
end program

include 'check.inc'
