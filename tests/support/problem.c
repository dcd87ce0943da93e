/* A TestProblem to and from options. */
#include "problem.h"
#include <stddef.h>

#define NAMES(...) \
  (const char *const[]) \
  { \
    __VA_ARGS__, NULL \
  }
#define MEMBER(name, list) \
  { \
    "-" #name, offsetof(TestProblem, name), sizeof(((TestProblem *)0)->name) / sizeof(PetscInt), list \
  }

typedef struct {
  const char        *option;
  size_t             offset;
  PetscInt           length;
  const char *const *names; /* NULL for numbers */
} Member;

static const Member members[] = {
    MEMBER(shape, NAMES("segment", "quadrilateral", "hexahedron", "triangle", "tetrahedron", "prism",
                        "triangle_quadrilateral")),
    MEMBER(cells, NULL),
    MEMBER(layout, NAMES("grid", "shuffled", "unstructured", "zbox", "hanging")),
    MEMBER(geometry, NAMES("box", "affine", "dented", "multilinear", "curved", "cubic")),
    MEMBER(tapered, NULL),
    MEMBER(periodic, NULL),
    MEMBER(embed, NULL),
    MEMBER(partition, NAMES("contiguous", "scattered", "first_empty")),
    MEMBER(overlap, NULL),
    MEMBER(refine, NULL),
    MEMBER(fields, NULL),
    MEMBER(space, NAMES("lagrange", "discontinuous", "complete", "rt", "bdm", "nedelec", "finite_volume")),
    MEMBER(degree, NULL),
    MEMBER(components, NULL),
    MEMBER(nodes, NAMES("lobatto", "equispaced", "gauss")),
    MEMBER(rule, NAMES("gauss", "lobatto", "lopsided", "uneven")),
    MEMBER(points, NULL),
    MEMBER(constrained, NULL),
    MEMBER(rotated, NULL),
    MEMBER(regions, NAMES("one", "materials", "nested", "split")),
    MEMBER(form, NAMES("general", "nonlinear", "unit", "constant", "per_cell", "per_point", "elastic", "corner",
                       "scaled", "curls", "divergences", "maxwell")),
    MEMBER(terms, NULL),
    MEMBER(boundary, NAMES("none", "top", "whole")),
    MEMBER(auxiliary, NULL),
    MEMBER(preconditioner, NULL),
    MEMBER(distinct, NULL),
    MEMBER(transient, NULL),
    MEMBER(dynamic, NULL),
    MEMBER(strict, NULL),
    MEMBER(stream, NULL),
};

TestProblem TestProblemDefault(void)
{
  TestProblem problem = {
      .shape = TEST_QUADRILATERAL, .cells = {3, 2, 2}, .geometry = TEST_MULTILINEAR, .fields = 1, .strict = 1};

  for (PetscInt f = 0; f < TEST_MAX_FIELDS; f++) problem.degree[f] = problem.components[f] = 1;
  for (PetscInt i = 0; i < TEST_MAX_FIELDS * TEST_MAX_FIELDS; i++) problem.terms[i] = TEST_ALL_TERMS;
  return problem;
}

PetscInt TestProblemDimension(const TestProblem *problem)
{
  return DMPolytopeTypeGetDim(TestCellType(problem, 0));
}

static PetscErrorCode ReadMember(PetscOptions options, const Member *member, PetscInt values[])
{
  char    *words[TEST_MAX_FIELDS];
  PetscInt n = member->length;

  PetscFunctionBeginUser;
  if (!member->names) {
    PetscCall(PetscOptionsGetIntArray(options, NULL, member->option, values, &n, NULL));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PetscOptionsGetStringArray(options, NULL, member->option, words, &n, NULL));
  for (PetscInt i = 0; i < n; i++) {
    PetscInt k = 0;

    while (member->names[k] && strcmp(member->names[k], words[i])) k++;
    PetscCheck(member->names[k], PETSC_COMM_WORLD, PETSC_ERR_ARG_UNKNOWN_TYPE, "%s has no value %s; see " __FILE__,
               member->option, words[i]);
    values[i] = k;
    PetscCall(PetscFree(words[i]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestProblemRead(const char *text, TestProblem *problem)
{
  PetscOptions options;
  PetscInt     unused;

  PetscFunctionBeginUser;
  *problem = TestProblemDefault();
  PetscCall(PetscOptionsCreate(&options));
  if (text) PetscCall(PetscOptionsInsertString(options, text));
  for (size_t m = 0; m < PETSC_STATIC_ARRAY_LENGTH(members); m++) {
    PetscInt *values = (PetscInt *)((char *)problem + members[m].offset);

    PetscCall(ReadMember(options, &members[m], values));
    PetscCall(ReadMember(NULL, &members[m], values));
  }
  PetscCall(PetscOptionsAllUsed(options, &unused));
  PetscCheck(!unused, PETSC_COMM_WORLD, PETSC_ERR_ARG_WRONG, "Unknown option in %s", text);
  PetscCheck(problem->fields >= 1 && problem->fields <= TEST_MAX_FIELDS, PETSC_COMM_WORLD, PETSC_ERR_ARG_OUTOFRANGE,
             "-fields must be from 1 to %d", TEST_MAX_FIELDS);
  PetscCall(PetscOptionsDestroy(&options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestProblemPrint(const TestProblem *problem)
{
  const TestProblem defaults = TestProblemDefault();

  PetscFunctionBeginUser;
  for (size_t m = 0; m < PETSC_STATIC_ARRAY_LENGTH(members); m++) {
    const Member   *member = &members[m];
    const PetscInt *values = (const PetscInt *)((const char *)problem + member->offset);
    const PetscInt *usual  = (const PetscInt *)((const char *)&defaults + member->offset);
    PetscInt        n      = member->length;

    while (n && values[n - 1] == usual[n - 1]) n--;
    if (n) PetscCall(PetscPrintf(PETSC_COMM_WORLD, " %s", member->option));
    for (PetscInt i = 0; i < n; i++) {
      if (member->names) PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s%s", i ? "," : " ", member->names[values[i]]));
      else PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s%" PetscInt_FMT, i ? "," : " ", values[i]));
    }
  }
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "\n"));
  PetscCall(PetscFFlush(PETSC_STDOUT));
  PetscFunctionReturn(PETSC_SUCCESS);
}
