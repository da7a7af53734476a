! Writes the whole grid as text at every step, or at every hundredth.
!   gfortran -O2 -g text_grid.f90 && ./a.out slow|fixed
module wave
contains
  subroutine advance(u)
    real(8) :: u(:)
    do i = 1, 20
      u = sin(u) + 0.5d0
    end do
  end subroutine
  subroutine write_grid(u)
    real(8) :: u(:)
    rewind(10)
    do i = 1, size(u)
      write(10, '(i8, es20.10)') i, u(i)
    end do
  end subroutine
end module

program grid
  use wave
  real(8) :: u(10000)
  character(8) :: way
  call get_command_argument(1, way)
  call random_number(u)
  open(10, file='grid.txt')
  do i = 1, 300
    call advance(u)
    if (way == 'slow' .or. mod(i, 100) == 0) call write_grid(u)
  end do
end program
