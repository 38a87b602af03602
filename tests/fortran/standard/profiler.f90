! A program replaces procedures by their specific names, and reaches the library's through PMPI.
module tally
  implicit none
  integer :: barriers = 0, ranks_asked = 0
end module

subroutine MPI_Barrier(comm, ierror)
  use mpi, only: PMPI_Barrier
  use tally
  implicit none
  integer :: comm, ierror
  barriers = barriers + 1
  call PMPI_Barrier(comm, ierror)
end subroutine

subroutine MPI_Comm_rank_f08(comm, rank, ierror)
  use mpi_f08, only: MPI_Comm, PMPI_Comm_rank
  use tally
  implicit none
  type(MPI_Comm), intent(in) :: comm
  integer, intent(out) :: rank
  integer, optional, intent(out) :: ierror
  ranks_asked = ranks_asked + 1
  call PMPI_Comm_rank(comm, rank, ierror)
end subroutine

program profiler
  use mpi, only: MPI_Barrier
  use mpi_f08, only: MPI_Init, MPI_Finalize, MPI_Comm_rank, MPI_COMM_SELF
  use tally
  implicit none
  integer :: rank, ierror
  call MPI_Init()
  call MPI_Barrier(MPI_COMM_SELF%MPI_VAL, ierror)
  call MPI_Comm_rank(MPI_COMM_SELF, rank)
  call check(barriers == 1 .and. ierror == 0, 'the mpi module''s call is replaced')
  call check(ranks_asked == 1 .and. rank == 0, 'mpi_f08''s call is replaced')
  call MPI_Finalize()
end program

include 'check.inc'
