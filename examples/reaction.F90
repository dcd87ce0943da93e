! Solves u - div grad u = f on the unit square, with no flux through its sides, from Fortran.
!
!   reaction -dll_append libceedgen.so
!
! ceedgen's types are chosen by name. PETSc's Fortran modules cannot give pointwise functions to a PetscDS, so this
! program declares those C functions itself.
#include <petsc/finclude/petscsnes.h>
#include <petsc/finclude/petscdmplex.h>

! What PetscDS passes to each pointwise function before the arguments that differ between them.
#define POINT_STATE dim, nf, nfAux, uOff, uOff_x, u, u_t, u_x, aOff, aOff_x, a, a_t, a_x, t
#define DECLARE_STATE PetscInt, value :: dim, nf, nfAux, n; PetscReal, value :: t; PetscReal :: u(1), u_x(2), x(2)
#define DECLARE_UNUSED type(c_ptr), value :: uOff, uOff_x, u_t, aOff, aOff_x, a, a_t, a_x, constants

module form
  use, intrinsic :: iso_c_binding
  implicit none
  PetscReal, parameter :: pi = acos(-1d0)

  ! An object's member v is its address.
  interface
    integer(c_int) function SetResidual(ds, field, f0, f1) bind(c, name='PetscDSSetResidual')
      import
      PetscFortranAddr, value :: ds
      PetscInt, value :: field
      type(c_funptr), value :: f0, f1
    end function
    integer(c_int) function SetJacobian(ds, test, trial, g0, g1, g2, g3) bind(c, name='PetscDSSetJacobian')
      import
      PetscFortranAddr, value :: ds
      PetscInt, value :: test, trial
      type(c_funptr), value :: g0, g1, g2, g3
    end function
    integer(c_int) function SetLocalFEM(dm, objective, context) bind(c, name='DMPlexSetSNESLocalFEM')
      import
      PetscFortranAddr, value :: dm
      logical(c_bool), value :: objective
      type(c_ptr), value :: context
    end function
    integer(c_int) function L2Difference(dm, t, functions, contexts, u, difference) bind(c, name='DMComputeL2Diff')
      import
      PetscFortranAddr, value :: dm, u
      PetscReal, value :: t
      type(c_funptr) :: functions(*)
      type(c_ptr), value :: contexts
      PetscReal :: difference
    end function
  end interface

contains

  PetscReal function Wave(x)
    PetscReal :: x(2)
    Wave = cos(pi*x(1))*cos(2*pi*x(2))
  end function

  integer(c_int) function Solution(dim, t, x, nc, u, context) bind(c)
    PetscInt, value :: dim, nc
    PetscReal, value :: t
    PetscReal :: x(2), u
    type(c_ptr), value :: context
    u = Wave(x)
    Solution = 0
  end function

  ! The residual is the integral of v f0 + grad v . f1; g0 and g3 are their derivatives by u and by grad u.
  subroutine Source(POINT_STATE, x, n, constants, f0) bind(c)
    DECLARE_STATE
    DECLARE_UNUSED
    PetscReal :: f0
    f0 = u(1) - (1 + 5*pi**2)*Wave(x)
  end subroutine

  subroutine Flux(POINT_STATE, x, n, constants, f1) bind(c)
    DECLARE_STATE
    DECLARE_UNUSED
    PetscReal :: f1(2)
    f1 = u_x
  end subroutine

  subroutine SourceDerivative(POINT_STATE, shift, x, n, constants, g0) bind(c)
    DECLARE_STATE
    DECLARE_UNUSED
    PetscReal, value :: shift
    PetscReal :: g0
    g0 = 1
  end subroutine

  subroutine FluxDerivative(POINT_STATE, shift, x, n, constants, g3) bind(c)
    DECLARE_STATE
    DECLARE_UNUSED
    PetscReal, value :: shift
    PetscReal :: g3(4)
    g3 = [1, 0, 0, 1]
  end subroutine
end module

program reaction
  use petscsnes
  use petscdmplex
  use form
  implicit none
  PetscInt, parameter :: dim = 2, components = 1, degree = 3, field = 0
  DM :: dm
  PetscFE :: fe
  PetscDS :: ds
  SNES :: snes
  KSP :: ksp
  PC :: pc
  Vec :: u
  PetscReal :: error
  PetscErrorCode :: ierr
  character(40) :: line

  PetscCallA(PetscInitialize(ierr))
  PetscCallA(PetscOptionsInsertString(PETSC_NULL_OPTIONS, '-dm_plex_simplex 0 -dm_plex_box_faces 8,8', ierr))
  PetscCallA(DMCreate(PETSC_COMM_WORLD, dm, ierr))
  PetscCallA(DMSetType(dm, DMPLEX, ierr))
  PetscCallA(DMSetFromOptions(dm, ierr))
  PetscCallA(PetscFECreateLagrange(PETSC_COMM_SELF, dim, components, PETSC_FALSE, degree, PETSC_DETERMINE, fe, ierr))
  PetscCallA(DMSetField(dm, field, PETSC_NULL_DMLABEL, PetscObjectCast(fe), ierr))
  PetscCallA(DMCreateDS(dm, ierr))
  PetscCallA(DMGetDS(dm, ds, ierr))
  ierr = SetResidual(ds%v, field, c_funloc(Source), c_funloc(Flux))
  CHKERRA(ierr)
  ierr = SetJacobian(ds%v, field, field, c_funloc(SourceDerivative), c_null_funptr, c_null_funptr, &
                     c_funloc(FluxDerivative))
  CHKERRA(ierr)
  ierr = SetLocalFEM(dm%v, .false._c_bool, c_null_ptr)
  CHKERRA(ierr)
  PetscCallA(DMSetMatType(dm, 'ceedgen', ierr))

  PetscCallA(SNESCreate(PETSC_COMM_WORLD, snes, ierr))
  PetscCallA(SNESSetDM(snes, dm, ierr))
  PetscCallA(SNESSetErrorIfNotConverged(snes, PETSC_TRUE, ierr))
  PetscCallA(SNESGetKSP(snes, ksp, ierr))
  PetscCallA(KSPSetType(ksp, KSPCG, ierr))
  PetscCallA(KSPGetPC(ksp, pc, ierr))
  PetscCallA(PCSetType(pc, 'ceedpmg', ierr))
  PetscCallA(SNESSetFromOptions(snes, ierr))
  PetscCallA(DMCreateGlobalVector(dm, u, ierr))
  PetscCallA(SNESSolve(snes, PETSC_NULL_VEC, u, ierr))

  ierr = L2Difference(dm%v, 0d0, [c_funloc(Solution)], c_null_ptr, u%v, error)
  CHKERRA(ierr)
  write (line, '(a, es10.4, a)') 'L2 error: ', error, new_line('a')
  PetscCallA(PetscPrintf(PETSC_COMM_WORLD, trim(line), ierr))

  PetscCallA(VecDestroy(u, ierr))
  PetscCallA(SNESDestroy(snes, ierr))
  PetscCallA(PetscFEDestroy(fe, ierr))
  PetscCallA(DMDestroy(dm, ierr))
  PetscCallA(PetscFinalize(ierr))
end program
