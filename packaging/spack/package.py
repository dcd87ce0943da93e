# ruff: noqa: F403, F405
"""Copy this to packages/ceedgen in a Spack repository, then, in the checkout: spack dev-build ceedgen@0.2.0"""

from spack.package import *
from spack_repo.builtin.build_systems.makefile import MakefilePackage


class Ceedgen(MakefilePackage):
    """Matrix-free finite-element operators for PETSc, with kernels that are compiled at run time."""

    license("BSD-2-Clause")

    version("0.2.0")

    depends_on("c", type="build")
    depends_on("petsc@3.24:3.26 +shared +double ~complex")
    depends_on("capstone@5")
    depends_on("mpi", when="^petsc+mpi")

    requires("platform=linux")

    sanity_check_is_file = ("lib/libceedgen.so", "share/doc/ceedgen/README.md")

    @property
    def build_targets(self) -> list[str]:
        petsc, capstone = self.spec["petsc"].prefix, self.spec["capstone"].prefix
        return [f"PETSC_DIR={petsc}", "PETSC_ARCH=", f"CAPSTONE_DIR={capstone}", f"PREFIX={self.prefix}"]

    @property
    def install_targets(self) -> list[str]:
        return ["install", *self.build_targets]
