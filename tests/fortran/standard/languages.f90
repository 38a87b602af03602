! Handles, statuses and attributes pass between Fortran and the C of `languages.c`.
module from_c
  use, intrinsic :: iso_c_binding, only: c_int, c_intptr_t
  implicit none
  interface
    integer(c_int) function world() bind(c)
      import
    end function
    integer(c_int) function tag_of(status) bind(c)
      import
      integer(c_int) :: status(*)
    end function
    integer(c_int) function make_key() bind(c)
      import
    end function
    integer(c_intptr_t) function set_pointer(comm, key) bind(c)
      import
      integer(c_int), value :: comm, key
    end function
    integer(c_intptr_t) function read_address(comm, key) bind(c)
      import
      integer(c_int), value :: comm, key
    end function
    integer(c_int) function read_int(comm, key) bind(c)
      import
      integer(c_int), value :: comm, key
    end function
    integer(c_int) function tag_limit() bind(c)
      import
    end function
  end interface
end module

program languages
  use mpi
  use from_c
  implicit none
  integer(kind=MPI_ADDRESS_KIND), parameter :: big = 2_MPI_ADDRESS_KIND**40 + 5, none = 0
  integer(kind=MPI_ADDRESS_KIND) :: value, address
  integer :: status(MPI_STATUS_SIZE), comm, key, small, ierror
  logical :: found

  call MPI_Init(ierror)
  call check(world() == MPI_COMM_WORLD, 'a handle from C')
  call MPI_Sendrecv(1, 1, MPI_INTEGER, 0, 31, small, 1, MPI_INTEGER, 0, 31, MPI_COMM_SELF, status, ierror)
  call check(tag_of(status) == 31, 'a status in C')
  call check(tag_of(MPI_STATUS_IGNORE) == -1, 'MPI_F_STATUS_IGNORE')
  call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, value, found, ierror)
  call check(found .and. value == tag_limit(), 'a predefined attribute is a value')

  call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, key, none, ierror)
  call MPI_Comm_set_attr(MPI_COMM_SELF, key, big, ierror)
  call check(read_address(MPI_COMM_SELF, key) == big, 'C gets a pointer to what Fortran set')
  call MPI_Attr_put(MPI_COMM_SELF, key, -7, ierror)
  call check(read_int(MPI_COMM_SELF, key) == -7, 'and to an int, after MPI_Attr_put')
  call MPI_Comm_get_attr(MPI_COMM_SELF, key, value, found, ierror)
  call check(found .and. value == -7, 'whose sign is extended')

  key = make_key()
  address = set_pointer(MPI_COMM_SELF, key)
  call MPI_Comm_dup(MPI_COMM_SELF, comm, ierror)
  call MPI_Comm_get_attr(comm, key, value, found, ierror)
  call check(found .and. value == address, 'Fortran gets the address that C set')
  call MPI_Comm_free(comm, ierror)
  call MPI_Finalize(ierror)
end program

include 'check.inc'
