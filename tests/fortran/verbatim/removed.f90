! The constants that MPI 3.0 removed.
program removed
  use mpi_f08
  implicit none
  type(MPI_Datatype) :: padded
  integer(kind=MPI_ADDRESS_KIND) :: lower, extent
  call MPI_Init()
  call MPI_Type_create_struct(3, [1, 1, 1], [integer(kind=MPI_ADDRESS_KIND) :: -4, 0, 12], &
                              [MPI_LB, MPI_INTEGER, MPI_UB], padded)
  call MPI_Type_get_extent(padded, lower, extent)
  call check(lower == -4 .and. extent == 16, 'the markers, in mpi_f08')
  call MPI_Type_free(padded)
  call combiners()
  call MPI_Finalize()
end program

subroutine combiners()
  implicit none
  include 'mpif.h'
  integer :: strided, integers, addresses, datatypes, combiner, ierror
  call MPI_Type_hvector(2, 1, 8, MPI_INTEGER, strided, ierror)
  call MPI_Type_get_envelope(strided, integers, addresses, datatypes, combiner, ierror)
  ! This compiles only if the values differ.
  select case (combiner)
  case (MPI_COMBINER_HVECTOR_INTEGER, MPI_COMBINER_HINDEXED_INTEGER, MPI_COMBINER_STRUCT_INTEGER, &
        MPI_COMBINER_HINDEXED, MPI_COMBINER_STRUCT)
    call check(.false., 'another combiner')
  case default
    call check(combiner == MPI_COMBINER_HVECTOR, 'the combiner of MPI_Type_hvector')
  end select
  call MPI_Type_free(strided, ierror)
end subroutine

include 'check.inc'
