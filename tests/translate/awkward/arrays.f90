! Fortran. fortran.c lists these.
module awkward
  use iso_c_binding
  implicit none
  real(c_double) :: table(5) = [1d0, 3d0, 2d0, 7d0, 5d0]
  real(c_double), allocatable :: moduli(:, :)
contains
  subroutine SetUpArrays() bind(c, name='SetUpArrays')
    allocate (moduli(2, 4))
    moduli = reshape([1d0, 2d0, 3d0, 4d0, 5d0, 6d0, 7d0, 8d0], [2, 4])
  end subroutine

  pure function Trace(A)
    real(c_double), intent(in) :: A(:, :)
    real(c_double) :: Trace
    integer :: i
    Trace = sum([(A(i, i), i=1, size(A, 1))])
  end function

  subroutine WholeArrays(dim, u, c, t, f) bind(c, name='WholeArrays')
    integer(c_int), value :: dim
    real(c_double), value :: t
    real(c_double) :: u(dim, dim), c(8), f(dim, dim)
    real(c_double) :: E(dim, dim)
    E = (matmul(transpose(u), u) + u)/2
    f = c(1)*E + Trace(E)*sin(u) + maxval(u)*dot_product(u(:, 1), u(2, :)) + norm2(u(:, 2))
    where (u > t) f = sign(f, u)
  end subroutine

  subroutine Intrinsics(dim, u, c, t, f) bind(c, name='Intrinsics')
    integer(c_int), value :: dim
    real(c_double), value :: t
    real(c_double) :: u(32), c(8), f(32)
    f(1:8*dim) = exp(u(1:8*dim))*cos(u(2:8*dim + 1)) + (u(1:8*dim) + 3)**c(1) + u(1:8*dim)**dim
    f(25) = table(nint(u(1)) + 3) + moduli(2, int(u(2) + 3)) + modulo(u(3), 0.75d0) + dim**dim
    f(26) = merge(u(4), t, u(5) > 0) + min(u(6), u(7)) + maxloc(u(1:dim), 1)
  end subroutine

  subroutine Stops(dim, u, c, t, f) bind(c, name='Stops')
    integer(c_int), value :: dim
    real(c_double), value :: t
    real(c_double) :: u(32), c(8), f(32)
    if (u(1) < -1) then
      print *, u(1)
      error stop 'too small'
    end if
    f(1) = u(1)
  end subroutine
end module
