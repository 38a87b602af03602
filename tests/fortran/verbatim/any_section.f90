! Array sections in the nonblocking calls where other libraries go wrong. It takes up to 5 ranks.
program any_section
  use mpi_f08
  implicit none
  type(MPI_Request) :: requests(2)
  type(MPI_Datatype) :: pairs
  integer :: me, ranks, left, right, theirs(6, 5), expected(6, 5), i
  integer, asynchronous :: a(6, 5), b(6, 5)

  call MPI_Init()
  call check(MPI_SUBARRAYS_SUPPORTED .and. MPI_ASYNC_PROTECTS_NONBLOCKING, 'the promises')
  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  left = modulo(me - 1, ranks)
  right = modulo(me + 1, ranks)
  a = reshape([(100 * me + i, i = 1, 30)], [6, 5])
  theirs = a + 100 * (left - me)

  call clear()
  call MPI_Irecv(b(1:3, 1:5:2), 5, MPI_INTEGER, left, 2, MPI_COMM_WORLD, requests(1))
  call MPI_Isend(a(4, :), 4, MPI_INTEGER, right, 2, MPI_COMM_WORLD, requests(2))
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
  expected(1:3, 1) = theirs(4, 1:3)
  expected(1, 3) = theirs(4, 4)
  call check(all(b == expected), 'fewer elements than the section has')

  call clear()
  call MPI_Type_contiguous(2, MPI_INTEGER, pairs)
  call MPI_Type_commit(pairs)
  call MPI_Irecv(b(5, 1:4), 2, pairs, left, 3, MPI_COMM_WORLD, requests(1))
  call MPI_Isend(a(1, 2:5), 2, pairs, right, 3, MPI_COMM_WORLD, requests(2))
  call MPI_Type_free(pairs)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
  expected(5, 1:4) = theirs(1, 2:5)
  call check(all(b == expected), 'a derived datatype over a section')

  call clear()
  call MPI_Iallreduce(a(1, :), b(2:6, 4), 5, MPI_INTEGER, MPI_MAX, MPI_COMM_WORLD, requests(1))
  call MPI_Wait(requests(1), MPI_STATUS_IGNORE)
  expected(2:6, 4) = 100 * (ranks - 1) + [1, 7, 13, 19, 25]
  call check(all(b == expected), 'a reduction')

  call clear()
  call MPI_Iallgather(a(1:3:2, 1), 2, MPI_INTEGER, b(2:4:2, 1:ranks), 2, MPI_INTEGER, MPI_COMM_WORLD, &
                      requests(1))
  call MPI_Wait(requests(1), MPI_STATUS_IGNORE)
  expected(2:4:2, 1:ranks) = reshape([(100 * i + 1, 100 * i + 3, i = 0, ranks - 1)], [2, ranks])
  call check(all(b == expected), 'a block from each rank')
  call MPI_Finalize()
contains
  subroutine clear()
    b = -1
    expected = -1
  end subroutine
end program

include 'check.inc'
