! Ends the job unless `holds`. It is valid in both forms of source.
      subroutine check(holds, what)
      use, intrinsic :: iso_fortran_env, only: error_unit
      implicit none
      logical, intent(in) :: holds
      character(len=*), intent(in) :: what
      if (.not. holds) then
         write (error_unit, '(2a)') 'failed: ', what
         error stop 1
      end if
      end subroutine
