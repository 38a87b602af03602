! An array section on a GPU: a message describes it by a datatype, and a collective refuses it.
program section
    use, intrinsic :: iso_c_binding
    use mpi_f08
    implicit none
    interface
        integer(c_int) function cuInit(flags) bind(c, name='cuInit')
            import
            integer(c_int), value :: flags
        end function
        integer(c_int) function retain(context, device) bind(c, name='cuDevicePrimaryCtxRetain')
            import
            type(c_ptr) :: context
            integer(c_int), value :: device
        end function
        integer(c_int) function enter(context) bind(c, name='cuCtxSetCurrent')
            import
            type(c_ptr), value :: context
        end function
        integer(c_int) function take(address, bytes) bind(c, name='cuMemAlloc_v2')
            import
            type(c_ptr) :: address
            integer(c_size_t), value :: bytes
        end function
    end interface
    type(c_ptr) :: context, address
    integer, pointer :: table(:, :)
    integer :: row(4), code

    call MPI_Init()
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN)
    if (cuInit(0) /= 0) error stop 'cuInit'
    if (retain(context, 0) /= 0) error stop 'no context'
    if (enter(context) /= 0) error stop 'not current'
    if (take(address, 64_c_size_t) /= 0) error stop 'no memory'
    call c_f_pointer(address, table, [4, 4])

    call MPI_Sendrecv([1, 2, 3, 4], 4, MPI_INTEGER, 0, 0, table(2, :), 4, MPI_INTEGER, 0, 0, &
                      MPI_COMM_SELF, MPI_STATUS_IGNORE)
    call MPI_Sendrecv(table(2, :), 4, MPI_INTEGER, 0, 0, row, 4, MPI_INTEGER, 0, 0, &
                      MPI_COMM_SELF, MPI_STATUS_IGNORE)
    if (any(row /= [1, 2, 3, 4])) error stop 'the row has changed'
    call MPI_Allreduce(MPI_IN_PLACE, table(2, :), 4, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, code)
    if (code /= MPI_ERR_BUFFER) error stop 'the section was not refused'
    call MPI_Finalize()
end program
