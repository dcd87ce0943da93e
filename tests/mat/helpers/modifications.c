/* Everything that changes a Mat, done alike to ours and to AIJ. Added values are of the size of the largest entry, so
   that neither they nor the weak form drown the other. */
#include "subject.h"

#define BOTH(s, function, ...) \
  do { \
    PetscCall(function((s)->pair.ours, __VA_ARGS__)); \
    PetscCall(function((s)->pair.aij, __VA_ARGS__)); \
  } while (0)

/* Of either sign, and between 0.5 and 1.5 in size. */
static PetscReal Factor(TestSubject *s)
{
  const PetscReal r = TestRandomReal(&s->system->random);

  return r + (r < 0 ? -0.5 : 0.5);
}

/* Entries between `mean - spread` and `mean + spread`. */
static PetscErrorCode CreateRandomVec(TestSubject *s, PetscReal mean, PetscReal spread, Vec *v)
{
  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(s->pair.ours, v, NULL));
  PetscCall(TestRandomFill(&s->system->random, *v));
  PetscCall(VecScale(*v, spread));
  PetscCall(VecShift(*v, mean));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Shift(TestSubject *s, PETSC_UNUSED PetscInt variant, PetscReal size)
{
  const PetscReal shift = Factor(s) * size;

  PetscFunctionBeginUser;
  BOTH(s, MatShift, shift);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Scale(TestSubject *s, PETSC_UNUSED PetscInt variant, PETSC_UNUSED PetscReal size)
{
  const PetscReal factor = Factor(s);

  PetscFunctionBeginUser;
  BOTH(s, MatScale, factor);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The vector is spoilt afterwards: a Mat must have taken its values, not a reference. */
static PetscErrorCode SetDiagonal(TestSubject *s, PetscInt mode, PetscReal size)
{
  Vec d;

  PetscFunctionBeginUser;
  PetscCall(CreateRandomVec(s, size, size / 2, &d));
  BOTH(s, MatDiagonalSet, d, (InsertMode)mode);
  PetscCall(TestFillNaN(d));
  PetscCall(VecDestroy(&d));
  PetscFunctionReturn(PETSC_SUCCESS);
}

enum { LEFT = 1, RIGHT = 2 };

static PetscErrorCode ScaleDiagonally(TestSubject *s, PetscInt sides, PETSC_UNUSED PetscReal size)
{
  Vec left, right;

  PetscFunctionBeginUser;
  PetscCall(CreateRandomVec(s, 1, 0.5, &left));
  PetscCall(CreateRandomVec(s, -1, 0.5, &right));
  BOTH(s, MatDiagonalScale, sides & LEFT ? left : NULL, sides & RIGHT ? right : NULL);
  PetscCall(TestFillNaN(left));
  PetscCall(TestFillNaN(right));
  PetscCall(VecDestroy(&left));
  PetscCall(VecDestroy(&right));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each rank names a row or two, which need not be its own. The right-hand side is corrected too. */
static PetscErrorCode Zero(TestSubject *s, PetscInt columns_too, PetscReal size)
{
  PetscErrorCode (*const zero)(Mat, PetscInt, const PetscInt[], PetscScalar, Vec, Vec) =
      columns_too ? MatZeroRowsColumns : MatZeroRows;
  const PetscReal diagonal = Factor(s) * size;
  PetscInt        rows[2], n = 0, total, first;
  Vec             x, found, expected;

  PetscFunctionBeginUser;
  PetscCall(MatGetSize(s->pair.aij, &total, NULL));
  first = TestRandomBelow(&s->system->random, total);
  for (PetscInt k = 0; k < PetscMin(2 * PetscGlobalSize, 1 + total / 4); k++)
    if (k % PetscGlobalSize == PetscGlobalRank) rows[n++] = (first + 3 * k) % total;
  PetscCall(CreateRandomVec(s, 0, size, &found));
  PetscCall(VecDuplicate(found, &x));
  PetscCall(TestFillNaN(x)); /* only the named rows are read */
  for (PetscInt k = 0; k < n; k++) PetscCall(VecSetValue(x, rows[k], 1 / (2.0 + rows[k] % 5), INSERT_VALUES));
  PetscCall(VecAssemblyBegin(x));
  PetscCall(VecAssemblyEnd(x));
  PetscCall(VecDuplicate(found, &expected));
  PetscCall(VecCopy(found, expected));
  PetscCall(zero(s->pair.ours, n, rows, diagonal, x, found));
  PetscCall(zero(s->pair.aij, n, rows, diagonal, x, expected));
  PetscCall(TestCompareVecs("The right-hand side of zeroed rows", found, expected, size));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&found));
  PetscCall(VecDestroy(&expected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The Jacobian at a new state, in new Mats, with a shift of its own. */
static PetscErrorCode CreateOther(TestSubject *s, TestPair *other)
{
  TestSystem fresh;
  PetscReal  size;

  PetscFunctionBeginUser;
  PetscCall(TestSystemRandomize(s->system, s->system->u));
  PetscCall(TestSystemCreateMat(s->system, &other->ours));
  PetscCall(MatDuplicate(s->pair.aij, MAT_DO_NOT_COPY_VALUES, &other->aij));
  fresh   = *s->system;
  fresh.A = fresh.P = *other;
  PetscCall(TestSystemLinearize(&fresh));
  PetscCall(TestLargestEntry(other->aij, &size));
  PetscCall(MatShift(other->ours, 0.3 * size));
  PetscCall(MatShift(other->aij, 0.3 * size));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A Mat that was added or copied may change afterwards. */
static PetscErrorCode SpoilAndDestroy(TestPair *pair)
{
  PetscFunctionBeginUser;
  PetscCall(MatScale(pair->ours, 1e3));
  PetscCall(MatScale(pair->aij, 1e3));
  PetscCall(MatDestroy(&pair->ours));
  PetscCall(MatDestroy(&pair->aij));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Add(TestSubject *s, PetscInt assembled, PETSC_UNUSED PetscReal size)
{
  const PetscReal factor = Factor(s);
  TestPair        other;

  PetscFunctionBeginUser;
  PetscCall(CreateOther(s, &other));
  PetscCall(MatAXPY(s->pair.ours, factor, assembled ? other.aij : other.ours, SAME_NONZERO_PATTERN));
  PetscCall(MatAXPY(s->pair.aij, factor, other.aij, SAME_NONZERO_PATTERN));
  PetscCall(SpoilAndDestroy(&other));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves the subject as it is. */
static PetscErrorCode AddToAIJ(TestSubject *s, PETSC_UNUSED PetscInt variant, PetscReal size)
{
  TestPair sum;

  PetscFunctionBeginUser;
  PetscCall(TestSubjectSetStrict(s, PETSC_TRUE));
  PetscCall(MatDuplicate(s->pair.aij, MAT_COPY_VALUES, &sum.ours));
  PetscCall(MatDuplicate(s->pair.aij, MAT_COPY_VALUES, &sum.aij));
  PetscCall(MatAXPY(sum.ours, 0.7, s->pair.ours, DIFFERENT_NONZERO_PATTERN));
  PetscCall(MatScale(sum.aij, 1.7));
  PetscCall(TestCompareEntries("MatAXPY into AIJ", sum.ours, sum.aij, size));
  PetscCall(SpoilAndDestroy(&sum));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CopyFromOther(TestSubject *s, PETSC_UNUSED PetscInt variant, PETSC_UNUSED PetscReal size)
{
  TestPair other;

  PetscFunctionBeginUser;
  PetscCall(CreateOther(s, &other));
  PetscCall(MatCopy(other.ours, s->pair.ours, SAME_NONZERO_PATTERN));
  PetscCall(MatCopy(other.aij, s->pair.aij, SAME_NONZERO_PATTERN));
  PetscCall(SpoilAndDestroy(&other));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The duplicate takes the place of the original. As with AIJ, it has to be told its variable blocks. */
static PetscErrorCode Duplicate(TestSubject *s, PetscInt option, PETSC_UNUSED PetscReal size)
{
  TestSystem     *system = s->system;
  const PetscInt *sizes;
  PetscInt        blocks;
  Mat             old = s->pair.ours;

  PetscFunctionBeginUser;
  PetscCall(TestSubjectForget(s));
  PetscCall(MatDuplicate(old, (MatDuplicateOption)option, &s->pair.ours));
  if (option != MAT_COPY_VALUES) PetscCall(MatCopy(old, s->pair.ours, SAME_NONZERO_PATTERN));
  PetscCall(MatGetVariableBlockSizes(old, &blocks, &sizes));
  PetscCall(MatSetVariableBlockSizes(s->pair.ours, blocks, sizes));
  if (system->A.ours == old) system->A = s->pair;
  system->P = s->pair;
  PetscCall(MatScale(old, 1e3));
  PetscCall(MatDestroy(&old));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One entry of the pattern from each rank but the first of several, which shows a call that is not collective. An
   added value goes to the transposed place, often on another rank. */
static PetscErrorCode SetValues(TestSubject *s, PetscInt mode, PetscReal size)
{
  const PetscInt  pick  = TestRandomBelow(&s->system->random, 1 << 20);
  const PetscReal value = Factor(s) * size;
  PetscInt        start, end;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(s->pair.aij, &start, &end));
  if (start < end && (PetscGlobalRank || PetscGlobalSize == 1)) {
    const PetscInt  row = start + pick % (end - start);
    const PetscInt *columns;
    PetscInt        n, column;

    PetscCall(MatGetRow(s->pair.aij, row, &n, &columns, NULL));
    column = columns[pick / 1024 % n];
    PetscCall(MatRestoreRow(s->pair.aij, row, &n, &columns, NULL));
    BOTH(s, MatSetValue, mode == ADD_VALUES ? column : row, mode == ADD_VALUES ? row : column, value, (InsertMode)mode);
  }
  BOTH(s, MatAssemblyBegin, MAT_FINAL_ASSEMBLY);
  BOTH(s, MatAssemblyEnd, MAT_FINAL_ASSEMBLY);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Changes nothing in AIJ, whereas a plain shell forgets its shifts. */
static PetscErrorCode Assemble(TestSubject *s, PETSC_UNUSED PetscInt variant, PETSC_UNUSED PetscReal size)
{
  PetscFunctionBeginUser;
  BOTH(s, MatAssemblyBegin, MAT_FINAL_ASSEMBLY);
  BOTH(s, MatAssemblyEnd, MAT_FINAL_ASSEMBLY);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ZeroThenAdd(TestSubject *s, PETSC_UNUSED PetscInt variant, PetscReal size)
{
  PetscFunctionBeginUser;
  PetscCall(MatZeroEntries(s->pair.ours));
  PetscCall(MatZeroEntries(s->pair.aij));
  PetscCall(SetDiagonal(s, ADD_VALUES, size));
  PetscCall(Add(s, PETSC_FALSE, size));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Undoes all the others. */
static PetscErrorCode Relinearize(TestSubject *s, PETSC_UNUSED PetscInt variant, PETSC_UNUSED PetscReal size)
{
  PetscFunctionBeginUser;
  PetscCall(TestSystemRandomize(s->system, s->system->u));
  PetscCall(TestSystemLinearize(s->system));
  s->assembled = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  const char *name;
  PetscErrorCode (*apply)(TestSubject *, PetscInt variant, PetscReal size);
  PetscInt  variant;
  PetscBool needs_entries;
} Modification;

static const Modification modifications[] = {
    {"shift", Shift, 0, PETSC_FALSE},
    {"scale", Scale, 0, PETSC_FALSE},
    {"add_diagonal", SetDiagonal, ADD_VALUES, PETSC_FALSE},
    {"insert_diagonal", SetDiagonal, INSERT_VALUES, PETSC_FALSE},
    {"scale_left", ScaleDiagonally, LEFT, PETSC_FALSE},
    {"scale_right", ScaleDiagonally, RIGHT, PETSC_FALSE},
    {"scale_both", ScaleDiagonally, LEFT | RIGHT, PETSC_FALSE},
    {"zero_rows", Zero, PETSC_FALSE, PETSC_FALSE},
    {"zero_rows_columns", Zero, PETSC_TRUE, PETSC_FALSE},
    {"add_ours", Add, PETSC_FALSE, PETSC_FALSE},
    {"add_aij", Add, PETSC_TRUE, PETSC_TRUE},
    {"add_to_aij", AddToAIJ, 0, PETSC_FALSE},
    {"copy", CopyFromOther, 0, PETSC_FALSE},
    {"duplicate", Duplicate, MAT_COPY_VALUES, PETSC_FALSE},
    {"duplicate_then_copy", Duplicate, MAT_DO_NOT_COPY_VALUES, PETSC_FALSE},
    {"add_values", SetValues, ADD_VALUES, PETSC_TRUE},
    {"insert_values", SetValues, INSERT_VALUES, PETSC_TRUE},
    {"assemble", Assemble, 0, PETSC_FALSE},
    {"zero_then_add", ZeroThenAdd, 0, PETSC_FALSE},
    {"relinearize", Relinearize, 0, PETSC_FALSE},
};

enum { COUNT = PETSC_STATIC_ARRAY_LENGTH(modifications), MAX_STEPS = 256 };

/* Each modification once, those that need entries last: after them nothing is strict. */
static void ShuffleAll(TestRandom *random, PetscInt sequence[])
{
  PetscInt n = 0;

  for (PetscInt late = 0; late < 2; late++) {
    const PetscInt first = n;

    for (PetscInt m = 0; m < COUNT; m++) {
      PetscInt place;

      if (modifications[m].needs_entries != late) continue;
      place           = first + TestRandomBelow(random, n - first + 1);
      sequence[n]     = place < n ? sequence[place] : m;
      sequence[place] = m;
      n++;
    }
  }
}

static PetscErrorCode ChooseSequence(TestRandom *random, PetscInt *steps, PetscInt sequence[])
{
  char    *names[MAX_STEPS];
  PetscInt given = MAX_STEPS;

  PetscFunctionBeginUser;
  PetscCheck(*steps >= 0 && *steps <= MAX_STEPS, PETSC_COMM_WORLD, PETSC_ERR_ARG_OUTOFRANGE, "From 0 to %d steps",
             MAX_STEPS);
  for (PetscInt k = 0; k < *steps; k++) sequence[k] = TestRandomBelow(random, COUNT);
  if (!*steps) {
    ShuffleAll(random, sequence);
    *steps = COUNT;
  }
  PetscCall(PetscOptionsGetStringArray(NULL, NULL, "-modifications", names, &given, NULL));
  if (given) *steps = given;
  for (PetscInt k = 0; k < given; k++) {
    sequence[k] = 0;
    while (sequence[k] < COUNT && strcmp(modifications[sequence[k]].name, names[k])) sequence[k]++;
    PetscCheck(sequence[k] < COUNT, PETSC_COMM_WORLD, PETSC_ERR_ARG_UNKNOWN_TYPE, "No modification %s; see " __FILE__,
               names[k]);
    PetscCall(PetscFree(names[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TestCheckOperations(TestSystem *system, PetscInt steps)
{
  const PetscInt fields  = system->problem.fields;
  TestSubject    subject = {.system = system, .pair = system->P};
  PetscInt       sequence[MAX_STEPS];

  PetscFunctionBeginUser;
  subject.fields[0] = TestRandomBelow(&system->random, fields);
  subject.fields[1] = (subject.fields[0] + 1) % fields;
  PetscCall(ChooseSequence(&system->random, &steps, sequence));
  PetscCall(TestSubjectRead(&subject));
  for (PetscInt k = 0; k < steps; k++) {
    const Modification *modification = &modifications[sequence[k]];
    PetscReal           size;

    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "  %s\n", modification->name));
    PetscCall(PetscFFlush(PETSC_STDOUT));
    if (modification->needs_entries) subject.assembled = PETSC_TRUE;
    PetscCall(TestSubjectSetStrict(&subject, PETSC_FALSE));
    PetscCall(TestLargestEntry(subject.pair.aij, &size));
    PetscCall(modification->apply(&subject, modification->variant, size));
    PetscCall(TestSubjectRead(&subject));
  }
  PetscCall(TestSubjectForget(&subject));
  PetscFunctionReturn(PETSC_SUCCESS);
}
