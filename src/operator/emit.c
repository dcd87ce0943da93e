/* A plan as text: constants, the field lists, the back end's kernel, and the pointwise function. */
#include "operator/plan.h"

const char *PlanEntryName(const Plan *plan)
{
  static const char *const names[] = {[KERNEL_APPLY]     = "Apply",
                                      [KERNEL_TRANSPOSE] = "ApplyTranspose",
                                      [KERNEL_DIAGONAL]  = "Diagonal",
                                      [KERNEL_ENTRIES]   = "Entries",
                                      [KERNEL_LINEARITY] = "Linearity"};

  return names[plan->kind];
}

PetscErrorCode EmitStruct(const char type[], size_t bytes, const void *members, Text *text)
{
  PetscFunctionBegin;
  PetscCall(TextAdd(text, "STRUCT(%s", type));
  for (size_t m = 0; m < bytes / sizeof(int); m++) PetscCall(TextAdd(text, ", %d", ((const int *)members)[m]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EmitField(Field f, Text *text)
{
  PetscFunctionBegin;
  PetscCall(EmitStruct("Field", sizeof f, &f, text));
  PetscCall(TextAdd(text, ")"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EmitList(const char name[], int count, const Field fields[], Text *text)
{
  PetscFunctionBegin;
  PetscCall(TextAdd(text, "#define %s(Do, ...)", name));
  for (int k = 0; k < count; k++) {
    PetscCall(TextAdd(text, " \\\n  Do(cell, "));
    PetscCall(EmitField(fields[k], text));
    PetscCall(TextAdd(text, ", __VA_ARGS__);"));
  }
  PetscCall(TextAdd(text, "\n"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EmitConstants(const Plan *plan, Text *text)
{
  const struct {
    const char *name;
    int         value;
  } constants[] = {
      {"TRANSPOSE", plan->kind == KERNEL_TRANSPOSE},
      {"DIAGONAL", plan->kind == KERNEL_DIAGONAL},
      {"ENTRIES", plan->kind == KERNEL_ENTRIES},
      {"LINEARITY", plan->kind == KERNEL_LINEARITY},
      {"DIM", plan->dim},
      {"EMBED", plan->embed},
      {"GEOMETRY", plan->geometry},
      {"WRITES_POINTS", plan->writesPoints},
      {"GRADIENTS", plan->gradients},
      {"LINE", plan->line},
      {"LINES", plan->lines},
      {"END_POINTS", plan->endPoints},
      {"LANES", plan->lanes},
      {"WIDTH", plan->width},
      {"AT_POINTS", plan->atPoints},
      {"RECORDS", plan->records},
      {"RECORD_SIZE", plan->recordSize},
      {"MAX_COMPONENTS", PetscMax(plan->maxComponents, 1)},
      {"NUM_FIELDS", plan->numFields},
      {"NUM_IN", PetscMax(plan->numIn, 1)},
      {"NUM_OUT", PetscMax(plan->numOut, 1)},
      {"NUM_WRITTEN", PetscMax(plan->numWritten, 1)},
      {"ROWS_IN", PetscMax(plan->rowsIn, 1)},
      {"ROWS_OUT", PetscMax(plan->rowsOut, 1)},
      {"STAGES_IN", plan->stagesIn},
      {"STAGES_OUT", plan->stagesOut},
      {"MAX_NODES", PetscMax(plan->maxNodes, plan->line)},
      {"MAX_WIDTH", PetscMax(plan->maxWidth, 1)},
      {"TEST_COMPONENTS", plan->test.components},
      {"NUM_ROWS", plan->numRows},
      {"WORK_A_BATCH", plan->workPerBatch},
      {"PRIVATE_SCRATCH", plan->scratchPlace == SCRATCH_PRIVATE},
      {"GLOBAL_SCRATCH", plan->scratchPlace == SCRATCH_GLOBAL},
      {"SCRATCH_SIZE", plan->scratchSize},
      {"SCRATCH_STRIDE", plan->scratchStride},
      {"THREADS", plan->threads},
      {"GROUPS", plan->groups},
      {"MIN_BLOCKS", plan->minBlocks},
      {"LOOK_AHEAD", plan->lookAhead},
      {"TABLE_COPIES", plan->tableCopies},
      {"DETERMINISTIC", plan->deterministic},
      {"UNROLL_LINES", plan->unroll},
      {"TENSOR_CORES", plan->tensorCores},
  };

  PetscFunctionBegin;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(constants); k++)
    PetscCall(TextAdd(text, "#define %s %d\n", constants[k].name, constants[k].value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlanEmit(const Plan *plan, Text *text)
{
  PetscFunctionBegin;
  if (plan->preamble) PetscCall(TextAdd(text, USER_TEXT " %d\n%s\n", plan->width, plan->preamble));
  PetscCall(TextAdd(text, "#define ENTRY %s\n", PlanEntryName(plan)));
  PetscCall(EmitConstants(plan, text));
  PetscCall(TextAdd(text, "#define PRESENT_IN %#xU\n#define PRESENT_OUT %#xU\n", plan->presentIn, plan->presentOut));
  for (int k = 0; k < plan->numInputs; k++) PetscCall(TextAdd(text, "#define IN_%d %d\n", k, plan->inputOffsets[k]));
  for (int k = 0; k < plan->numOutputs; k++) PetscCall(TextAdd(text, "#define OUT_%d %d\n", k, plan->outputOffsets[k]));
  PetscCall(EmitList("INPUTS", plan->numRead, plan->fields, text));
  PetscCall(EmitList("OUTPUTS", plan->numFields - plan->numRead, plan->fields + plan->numRead, text));
  for (int k = 0; k < 2 && plan->kind == KERNEL_DIAGONAL; k++) {
    PetscCall(TextAdd(text, "#define %s_FIELD ", k ? "TEST" : "TRIAL"));
    PetscCall(EmitField(k ? plan->test : plan->trial, text));
    PetscCall(TextAdd(text, "\n"));
  }
  PetscCall(TextAdd(text, "#define SEATS 0"));
  for (int k = 1; k < plan->numSeats; k++) PetscCall(TextAdd(text, ",%s%d", k % 24 ? " " : " \\\n  ", plan->seats[k]));
  PetscCall(TextAdd(text, "\n#define TABLES"));
  for (int k = 0; k < plan->numTables; k++) PetscCall(TextAdd(text, "%s%a,", k % 5 ? " " : " \\\n  ", plan->tables[k]));
  PetscCall(TextAdd(text, "\n#include \"%s/kernel.h\"\n\n%s", plan->backend, plan->pointwise));
  PetscFunctionReturn(PETSC_SUCCESS);
}
