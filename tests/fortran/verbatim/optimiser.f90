! The compiler must know that the library keeps a buffer's address, or it drops or moves the program's
! own accesses. The buffers are local and reach nothing else, which is when it is freest to.
program optimiser
  use mpi_f08
  implicit none
  call MPI_Init()
  call through_mpi()
  call through_mpi_f08()
  call MPI_Finalize()
end program

subroutine through_mpi()
  use mpi
  implicit none
  integer(kind=MPI_ADDRESS_KIND) :: address
  integer :: sent, got, exposed, located, absolute, requests(2), window, round, ierror

  call MPI_Send_init(sent, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF, requests(1), ierror)
  call MPI_Recv_init(got, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF, requests(2), ierror)
  do round = 1, 3
    sent = round
    got = 0
    call MPI_Startall(2, requests, ierror)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, ierror)
    call check(got == round, 'persistent requests, in mpi')
  end do
  call MPI_Request_free(requests(1), ierror)
  call MPI_Request_free(requests(2), ierror)

  call MPI_Win_create(exposed, 4_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_SELF, window, ierror)
  exposed = 0
  call MPI_Win_fence(0, window, ierror)
  call MPI_Put(sent, 1, MPI_INTEGER, 0, 0_MPI_ADDRESS_KIND, 1, MPI_INTEGER, window, ierror)
  call MPI_Win_fence(0, window, ierror)
  call check(exposed == 3, 'a window, in mpi')
  call MPI_Win_free(window, ierror)

  call MPI_Get_address(located, address, ierror)
  call MPI_Type_create_hindexed(1, [1], [address], MPI_INTEGER, absolute, ierror)
  call MPI_Type_commit(absolute, ierror)
  located = 0
  call MPI_Sendrecv(7, 1, MPI_INTEGER, 0, 0, MPI_BOTTOM, 1, absolute, 0, 0, MPI_COMM_SELF, &
                    MPI_STATUS_IGNORE, ierror)
  call check(located == 7, 'MPI_BOTTOM, in mpi')
  call MPI_Type_free(absolute, ierror)
end subroutine

subroutine through_mpi_f08()
  use mpi_f08
  implicit none
  integer, asynchronous :: sent(2), got(2)
  type(MPI_Request) :: requests(2)
  integer :: round

  call MPI_Send_init(sent, 2, MPI_INTEGER, 0, 0, MPI_COMM_SELF, requests(1))
  call MPI_Recv_init(got, 2, MPI_INTEGER, 0, 0, MPI_COMM_SELF, requests(2))
  do round = 1, 3
    sent = round
    got = 0
    call MPI_Startall(2, requests)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
    call check(all(got == round), 'persistent requests, in mpi_f08')
  end do
  call MPI_Request_free(requests(1))
  call MPI_Request_free(requests(2))
end subroutine

include 'check.inc'
