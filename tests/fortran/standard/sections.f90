! Array sections as buffers. Every binding takes them in blocking calls, and mpi_f08 in nonblocking
! ones too where it says so.
program sections
  use mpi_f08
  implicit none
  integer :: me, ranks, left, right, i
  integer, asynchronous :: a(6, 5), b(6, 5), expected(6, 5)

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  left = modulo(me - 1, ranks)
  right = modulo(me + 1, ranks)
  a = of_rank(me)

  call clear()
  call MPI_Sendrecv(a(2, :), 5, MPI_INTEGER, right, 0, b(1:5, 3), 5, MPI_INTEGER, left, 0, &
                    MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  expected(1:5, 3) = 100 * left + [2, 8, 14, 20, 26]
  call check(all(b == expected), 'a row into a column, blocking')
  if (MPI_SUBARRAYS_SUPPORTED) call nonblocking()
  call MPI_Finalize()
contains
  function of_rank(rank)
    integer, intent(in) :: rank
    integer :: of_rank(6, 5)
    of_rank = reshape([(100 * rank + i, i = 1, 30)], [6, 5])
  end function

  subroutine clear()
    b = -1
    expected = -1
  end subroutine

  subroutine nonblocking()
    type(MPI_Request) :: requests(2)
    type(MPI_Status) :: statuses(2)
    integer :: theirs(6, 5), count, round
    theirs = of_rank(left)

    call clear()
    call MPI_Irecv(b(6:2:-2, 2:4), 9, MPI_INTEGER, left, 1, MPI_COMM_WORLD, requests(1))
    call MPI_Isend(a(1:5:2, 1:5:2), 9, MPI_INTEGER, right, 1, MPI_COMM_WORLD, requests(2))
    call MPI_Waitall(2, requests, statuses)
    call MPI_Get_count(statuses(1), MPI_INTEGER, count)
    expected(6:2:-2, 2:4) = theirs(1:5:2, 1:5:2)
    call check(count == 9 .and. all(b == expected), 'two dimensions, one of them backwards')

    call clear()
    call MPI_Recv_init(b(3, :), 5, MPI_INTEGER, left, 4, MPI_COMM_WORLD, requests(1))
    call MPI_Send_init(a(6, :), 5, MPI_INTEGER, right, 4, MPI_COMM_WORLD, requests(2))
    do round = 1, 2
      a = of_rank(me) + round
      call MPI_Startall(2, requests)
      call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
      expected(3, :) = theirs(6, :) + round
      call check(all(b == expected), 'a persistent request reads its section at each start')
    end do
    call MPI_Request_free(requests(1))
    call MPI_Request_free(requests(2))
    a = of_rank(me)

    call clear()
    if (me == 0) b(2, :) = a(2, :)
    call MPI_Ibcast(b(2, :), 5, MPI_INTEGER, 0, MPI_COMM_WORLD, requests(1))
    call MPI_Wait(requests(1), MPI_STATUS_IGNORE)
    expected(2, :) = [2, 8, 14, 20, 26]
    call check(all(b == expected), 'a broadcast')
  end subroutine
end program

include 'check.inc'
