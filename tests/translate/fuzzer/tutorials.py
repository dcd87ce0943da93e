"""The pointwise functions of PETSc's tutorials, as cases for the driver. No PETSc is linked."""

import re
from pathlib import Path

NAMES = ("snes/ex12", "snes/ex13", "snes/ex17", "snes/ex56", "snes/ex62", "snes/ex77", "ts/ex45", "ts/ex46", "ts/ex53")
TABLE = """
#include "cases.h"
const int   fuzzIndexBytes = sizeof(PetscInt);
void *const fuzzContext    = NULL;
long        fuzzSideEffects;
void        FuzzChange(double (*uniform)(void), bool choices) {}
const FuzzCase fuzzCases[] = {
%s{0}};
"""
SIGNATURES = {18: "FUZZ_RESIDUAL", 19: "FUZZ_JACOBIAN"}


def source(petsc: Path, name: str, dim: int) -> tuple[str, list[str]]:
    """A C file, and the names of its cases: the functions in cells, which are known by their parameters."""
    path = petsc.resolve() / "src" / f"{name.replace('/', '/tutorials/')}.c"
    pattern = r"^(?:static )?void (\w+)\((PetscInt dim, PetscInt Nf,.*)\)$"
    rows = {
        function: f'{{"{function}", (void (*)(void)){function}, {SIGNATURES[count]}, {dim}, .isForeign = true}},\n'
        for function, parameters in re.findall(pattern, path.read_text(), re.M)
        if (count := parameters.count(",") + 1) in SIGNATURES and " n[]" not in parameters
    }
    return f'#define main Unused\n#include "{path}"\n{TABLE % "".join(rows.values())}', list(rows)
