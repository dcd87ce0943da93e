"""Solve u - div grad u = f on the unit square, with no flux through its sides, from petsc4py.

    python reaction.py -dll_append libceedgen.so

ceedgen's types are chosen by name. petsc4py cannot give pointwise functions to a PetscDS, so ctypes does that. They run
once for each residual and each Jacobian; the products and the preconditioner run in ceedgen's kernels.
"""

# ruff: noqa: ANN401
# mypy: allow-untyped-decorators
import ctypes
import math
import sys
from typing import Any

import petsc4py  # type: ignore[import-not-found, unused-ignore]

petsc4py.init(sys.argv)
from petsc4py import PETSc  # noqa: E402

Int = ctypes.c_int64 if PETSc.IntType().itemsize == 8 else ctypes.c_int32
Real, Reals, Address = ctypes.c_double, ctypes.POINTER(ctypes.c_double), ctypes.c_void_p

# dim, Nf, NfAux, uOff, uOff_x, u, u_t, u_x, aOff, aOff_x, a, a_t, a_x, t; a Jacobian's shift; x, n, constants, result
STATE: list[Any] = [Int] * 3 + [Address, Address, Reals, Reals, Reals] * 2 + [Real]
U, GRAD_U, X, RESULT = 5, 7, -4, -1
Residual = ctypes.CFUNCTYPE(None, *STATE, Reals, Int, Reals, Reals)
Jacobian = ctypes.CFUNCTYPE(None, *STATE, Real, Reals, Int, Reals, Reals)
Function = ctypes.CFUNCTYPE(ctypes.c_int, Int, Real, Reals, Int, Reals, Address)


def call(name: str, *arguments: object) -> None:
    """Call a C function of the PETSc that petsc4py has loaded."""
    converted = [Address(a.handle) if isinstance(a, PETSc.Object) else a for a in arguments]
    if code := ctypes.CDLL(PETSc.__file__)[name](*converted):
        raise PETSc.Error(code)


def wave(x: float, y: float) -> float:
    return math.cos(math.pi * x) * math.cos(2 * math.pi * y)


@Function
def solution(*p: Any) -> int:
    p[4][0] = wave(*p[2][:2])
    return 0


# The residual is the integral of v f0 + grad v . f1; g0 and g3 are their derivatives by u and by grad u.
@Residual
def f0(*p: Any) -> None:
    p[RESULT][0] = p[U][0] - (1 + 5 * math.pi**2) * wave(*p[X][:2])


@Residual
def f1(*p: Any) -> None:
    p[RESULT][0], p[RESULT][1] = p[GRAD_U][:2]


@Jacobian
def g0(*p: Any) -> None:
    p[RESULT][0] = 1


@Jacobian
def g3(*p: Any) -> None:
    p[RESULT][0] = p[RESULT][3] = 1


def main() -> None:
    dm = PETSc.DMPlex().createBoxMesh([8, 8], simplex=False)
    dm.setFromOptions()
    dm.setField(0, PETSc.FE().createLagrange(2, 1, False, 3, comm=PETSc.COMM_SELF))
    dm.createDS()
    call("PetscDSSetResidual", dm.getDS(), Int(0), f0, f1)
    call("PetscDSSetJacobian", dm.getDS(), Int(0), Int(0), g0, None, None, g3)
    call("DMPlexSetSNESLocalFEM", dm, False, None)
    dm.setMatType("ceedgen")

    snes = PETSc.SNES().create()
    snes.setDM(dm)
    snes.setErrorIfNotConverged(True)
    snes.getKSP().setType("cg")
    snes.getKSP().getPC().setType("ceedpmg")
    snes.setFromOptions()
    u = dm.createGlobalVec()
    snes.solve(None, u)

    error = Real()
    call("DMComputeL2Diff", dm, Real(0), ctypes.byref(solution), None, u, ctypes.byref(error))
    PETSc.Sys.Print(f"L2 error: {error.value:.4e}")


if __name__ == "__main__":
    main()
