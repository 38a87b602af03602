! The profiler in `profiled.c` sees Fortran's calls, but not those through PMPI.
program profiled
  implicit none
  include 'mpif.h'
  interface
    integer function barriers() bind(c)
    end function
    logical(1) function are_ignored(status, statuses) bind(c)
      integer :: status(*), statuses(*)
    end function
  end interface
  integer :: ierror
  call MPI_Init(ierror)
  call MPI_Barrier(MPI_COMM_WORLD, ierror)
  call PMPI_Barrier(MPI_COMM_WORLD, ierror)
  call MPI_Barrier(MPI_COMM_SELF, ierror)
  call check(barriers() == 2, 'the count of barriers')
  call check(logical(are_ignored(MPI_STATUS_IGNORE, MPI_STATUSES_IGNORE)), 'the sentinels in C')
  call MPI_Finalize(ierror)
end program

include 'check.inc'
