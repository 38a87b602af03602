! Buffers whose descriptors do not say all that they seem to.
program descriptors
  use mpi_f08
  implicit none
  integer :: me, ranks, last, i, integers(6)
  integer, target :: table(4, 4)
  complex(kind(0d0)) :: complexes(3)

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  last = ranks - 1

  integers = [(10 * me + i, i = 1, 6)]
  call share(integers, MPI_INTEGER)
  call check(all(integers == [(10 * last + i, i = 1, 6)]), 'class(*) of short elements')
  complexes = [(cmplx(me, i), i = 1, 3)]
  call share(complexes, MPI_DOUBLE_COMPLEX)
  call check(all(complexes == [(cmplx(last, i), i = 1, 3)]), 'class(*) of long elements')
  integers = me
  call share(integers(::2), MPI_INTEGER)
  call check(all(integers(::2) == last) .and. all(integers(2::2) == me), 'class(*) of a section')

  call gather_without_a_buffer()
  call MPI_Finalize()
contains
  subroutine share(buffer, datatype)
    class(*) :: buffer(:)
    type(MPI_Datatype), intent(in) :: datatype
    call MPI_Bcast(buffer, size(buffer), datatype, last, MPI_COMM_WORLD)
  end subroutine

  ! An array that is not allocated has bounds that mean nothing: here, those of its last target.
  subroutine gather_without_a_buffer()
    integer, pointer :: gathered(:, :)
    gathered => table(::2, :)
    nullify (gathered)
    if (me == 0) allocate (gathered(2, ranks))
    call MPI_Gather([me, me], 2, MPI_INTEGER, gathered, 2, MPI_INTEGER, 0, MPI_COMM_WORLD)
    if (me == 0) call check(all(gathered(2, :) == [(i, i = 0, last)]), 'a buffer only at the root')
  end subroutine
end program

include 'check.inc'
