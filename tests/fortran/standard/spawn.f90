! Arrays of strings, and the sentinels that stand for none. The program spawns itself.
program spawn
  use mpi_f08
  implicit none
  character(len=1000) :: commands(2)
  character(len=8) :: arguments(2, 3)
  character(len=20) :: seen
  type(MPI_Comm) :: parent, children
  integer :: me, codes(2), i

  call MPI_Init()
  call MPI_Comm_get_parent(parent)
  call MPI_Comm_rank(MPI_COMM_WORLD, me)
  if (parent /= MPI_COMM_NULL) then
    seen = ''
    do i = 1, command_argument_count()
      call get_command_argument(i, commands(1))
      seen = trim(seen) // '<' // trim(commands(1)) // '>'
    end do
    call MPI_Send(seen, len(seen), MPI_CHARACTER, 0, 0, parent)
    call MPI_Comm_disconnect(parent)
  else if (me == 0) then
    call get_command_argument(0, commands(1))
    commands(2) = commands(1)
    call MPI_Comm_spawn(commands(1), MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, children, &
                        MPI_ERRCODES_IGNORE)
    call expect(0, '')
    call MPI_Comm_disconnect(children)

    arguments(1, :) = [character(len=8) :: 'a b', '-c', '']
    arguments(2, :) = [character(len=8) :: 'full-one', '', '']
    codes = -1
    call MPI_Comm_spawn_multiple(2, commands, arguments, [1, 1], [MPI_INFO_NULL, MPI_INFO_NULL], 0, &
                                 MPI_COMM_SELF, children, codes)
    call check(all(codes == MPI_SUCCESS), 'the error codes')
    call expect(0, '<a b><-c>')
    call expect(1, '<full-one>')
    call MPI_Comm_disconnect(children)

    call MPI_Comm_spawn_multiple(1, commands, MPI_ARGVS_NULL, [1], [MPI_INFO_NULL], 0, MPI_COMM_SELF, &
                                 children, MPI_ERRCODES_IGNORE)
    call expect(0, '')
    call MPI_Comm_disconnect(children)
  end if
  call MPI_Finalize()
contains
  subroutine expect(child, text)
    integer, intent(in) :: child
    character(len=*), intent(in) :: text
    call MPI_Recv(seen, len(seen), MPI_CHARACTER, child, 0, children, MPI_STATUS_IGNORE)
    call check(seen == text, 'a child''s arguments are ' // text // ', not ' // seen)
  end subroutine
end program

include 'check.inc'
