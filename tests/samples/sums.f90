module sums
  implicit none
contains
  real function total(a, n)
    integer, intent(in) :: n
    real, intent(in) :: a(n)
    integer :: i
    total = 0
    do i = 1, n
      total = total + twice(a(i))
    end do
  contains
    real function twice(x)
      real, intent(in) :: x
      twice = 2 * x
    end function
  end function
end module
