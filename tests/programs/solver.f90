! A module's procedure with an OpenMP region, for its name in a profile.
module solver
  implicit none
contains
  subroutine relax(field)
    real(8), intent(inout) :: field(:)
    integer :: i
    !$omp parallel do num_threads(2)
    do i = 1, size(field)
      field(i) = sin(field(i)) + 1
    end do
  end subroutine
end module

program main
  use solver
  implicit none
  real(8) :: field(200000) = 0, spent = 0
  do while (spent < 1)
    call relax(field)
    call cpu_time(spent)
  end do
  print *, field(1)
end program
