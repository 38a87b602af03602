! The variables that stand for something else, through all three interfaces in one program.
program sentinels
  implicit none
  include 'mpif.h'
  integer :: ranks, total, ierror
  call MPI_Init(ierror)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierror)
  total = 2
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierror)
  call check(total == 2 * ranks, 'MPI_IN_PLACE of mpif.h')
  call through_mpi(ranks)
  call through_mpi_f08(ranks)
  call MPI_Finalize(ierror)
end program

subroutine through_mpi(ranks)
  use mpi
  implicit none
  integer, intent(in) :: ranks
  integer :: me, everyone(ranks), requests(2), absolute, graph, sources, destinations, i, ierror
  integer :: before(MPI_STATUS_SIZE)
  integer, volatile :: far
  integer(kind=MPI_ADDRESS_KIND) :: address(1)
  logical :: weighted

  call MPI_Comm_rank(MPI_COMM_WORLD, me, ierror)
  everyone(me + 1) = me
  call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, everyone, 1, MPI_INTEGER, MPI_COMM_WORLD, ierror)
  call check(all(everyone == [(i, i = 0, ranks - 1)]), 'MPI_IN_PLACE of mpi')

  before = MPI_STATUS_IGNORE
  call MPI_Get_address(far, address(1), ierror)
  call MPI_Type_create_hindexed(1, [1], address, MPI_INTEGER, absolute, ierror)
  call MPI_Type_commit(absolute, ierror)
  far = 0
  call MPI_Sendrecv(41, 1, MPI_INTEGER, 0, 77, MPI_BOTTOM, 1, absolute, 0, 77, MPI_COMM_SELF, &
                    MPI_STATUS_IGNORE, ierror)
  call check(far == 41, 'MPI_BOTTOM of mpi')
  call check(all(MPI_STATUS_IGNORE == before), 'MPI_STATUS_IGNORE is not written')
  call MPI_Type_free(absolute, ierror)

  before = MPI_STATUSES_IGNORE(:, 1)
  call MPI_Irecv(far, 1, MPI_INTEGER, 0, 78, MPI_COMM_SELF, requests(1), ierror)
  call MPI_Isend(me, 1, MPI_INTEGER, 0, 78, MPI_COMM_SELF, requests(2), ierror)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, ierror)
  call check(far == me .and. all(MPI_STATUSES_IGNORE(:, 1) == before), 'MPI_STATUSES_IGNORE')

  call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, [me], MPI_UNWEIGHTED, 1, [me], MPI_UNWEIGHTED, &
                                      MPI_INFO_NULL, .false., graph, ierror)
  call MPI_Dist_graph_neighbors_count(graph, sources, destinations, weighted, ierror)
  call check(sources == 1 .and. destinations == 1 .and. .not. weighted, 'MPI_UNWEIGHTED')
  call MPI_Comm_free(graph, ierror)
end subroutine

subroutine through_mpi_f08(ranks)
  use mpi_f08
  implicit none
  integer, intent(in) :: ranks
  integer :: total, none(0), sources, destinations, before
  integer, volatile :: far
  integer(kind=MPI_ADDRESS_KIND) :: address(1)
  type(MPI_Datatype) :: absolute
  type(MPI_Comm) :: graph
  type(MPI_Request) :: requests(2)
  logical :: weighted

  total = 3
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
  call check(total == 3 * ranks, 'MPI_IN_PLACE of mpi_f08')

  before = MPI_STATUSES_IGNORE(1)%MPI_TAG
  call MPI_Get_address(far, address(1))
  call MPI_Type_create_struct(1, [1], address, [MPI_INTEGER], absolute)
  call MPI_Type_commit(absolute)
  call MPI_Irecv(MPI_BOTTOM, 1, absolute, 0, 79, MPI_COMM_SELF, requests(1))
  call MPI_Isend(total, 1, MPI_INTEGER, 0, 79, MPI_COMM_SELF, requests(2))
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
  call check(far == total, 'MPI_BOTTOM of mpi_f08')
  call check(MPI_STATUSES_IGNORE(1)%MPI_TAG == before, 'MPI_STATUSES_IGNORE is not written')
  call MPI_Type_free(absolute)

  call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 0, none, MPI_WEIGHTS_EMPTY, 0, none, &
                                      MPI_WEIGHTS_EMPTY, MPI_INFO_NULL, .false., graph)
  call MPI_Dist_graph_neighbors_count(graph, sources, destinations, weighted)
  call check(sources == 0 .and. destinations == 0 .and. weighted, 'MPI_WEIGHTS_EMPTY')
  call MPI_Comm_free(graph)
end subroutine

include 'check.inc'
