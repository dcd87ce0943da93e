#include "api/function.h"
#include "ceedgenhost.h"

const char *const modeNames[] = {"NONE",   "VALUE",       "GRADIENT", "DIVERGENCE",       "CURL",  "WEIGHT",
                                 "VOLUME", "COORDINATES", "JACOBIAN", "INVERSE_JACOBIAN", "NORMAL"};
_Static_assert((int)CEEDGEN_EVAL_NORMAL == EVAL_NORMAL, "the kernels number the modes as the public header does");

_Static_assert((int)MAX_OPERANDS <= MAX_TRIAL_FIELDS, "a trial has room for every field");

static struct CeedGenHostFunction *hostFunctions;

/* Adds or removes a function of the program's. This runs before main() and after it, so it calls nothing of PETSc. */
void CeedGenHostFunctionRegister(struct CeedGenHostFunction *function, int add)
{
  struct CeedGenHostFunction **link = &hostFunctions;

  while (!add && *link && *link != function) link = &(*link)->ceedgen_next;
  if (add) function->ceedgen_next = *link;
  if (add || *link) *link = add ? function : function->ceedgen_next;
}

static PetscErrorCode FunctionCreate(const char name[], CeedGenFunction *function)
{
  PetscFunctionBegin;
  CheckGiven(function, "The address for the function");
  ObjectCreate(CLASS_FUNCTION, PETSC_COMM_SELF, CeedGenFunctionDestroy, NULL, *function);
  PetscCall(PetscStrallocpy(name, &(*function)->name));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  CeedGenFunctionCreate - Creates a pointwise function whose text is in a file

  Not Collective

  Input Parameter:
. location - "file:Name". `CEEDGEN_FUNCTION(Name)` and libCEED's `CEED_QFUNCTION(Name)` define this as `Name_loc`.

  Output Parameter:
. function - the function, with no fields yet

  Options Database Key:
. -ceedgen_include folder,... - more folders in which to look for the file and for what it includes

  Note:
  The file is read when an operator first uses the function. From then on only the context can change. If
  `location` is `Name_loc` itself, it is then an error if the text and the program's own function give different values.

.seealso: `CeedGenFunctionCreateFromString()`, `CeedGenFunctionAddInput()`, `CeedGenOperatorCreate()`
@*/
PetscErrorCode CeedGenFunctionCreate(const char location[], CeedGenFunction *function)
{
  const char *colon;

  PetscFunctionBegin;
  CheckGiven(location, "The location");
  colon = strrchr(location, ':');
  PetscCheck(colon && colon > location && colon[1], PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
             "The location \"%s\" does not have the form file:Name", location);
  PetscCall(FunctionCreate(colon + 1, function));
  PetscCall(PetscStrallocpy(location, &(*function)->file));
  (*function)->file[colon - location] = 0;
  (*function)->location               = location;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  CeedGenFunctionCreateFromString - Creates a pointwise function whose text is a string

  Not Collective

  Input Parameters:
+ source - the text, as it would stand in a header; it is copied
- name   - the name of the function in it

  Output Parameter:
. function - the function, with no fields yet

.seealso: `CeedGenFunctionCreate()`
@*/
PetscErrorCode CeedGenFunctionCreateFromString(const char source[], const char name[], CeedGenFunction *function)
{
  PetscFunctionBegin;
  CheckGiven(source, "The source");
  CheckGiven(name, "The function's name");
  PetscCall(FunctionCreate(name, function));
  PetscCall(PetscStrallocpy(source, &(*function)->string));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckOpen(CeedGenFunction function)
{
  PetscFunctionBegin;
  PetscCall(CheckObject(function, CLASS_FUNCTION));
  PetscCheck(!function->text.data, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONGSTATE,
             "The function %s is in use, so only its context can change; create another", function->name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes over the text. */
static PetscErrorCode Append(Text *text, int *count, char **list[])
{
  PetscFunctionBegin;
  PetscCall(PetscRealloc((*count + 1) * sizeof **list, list));
  PetscCall(PetscStrallocpy(text->data, &(*list)[(*count)++]));
  PetscCall(TextDestroy(text));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  CeedGenFunctionAddIncludePath - Adds a folder in which to look for a function's file, and for what that includes

  Not Collective

  Input Parameters:
+ function - the function, before its first use
- folder   - the folder

.seealso: `CeedGenFunctionCreate()`, `CeedGenFunctionAddDefine()`
@*/
PetscErrorCode CeedGenFunctionAddIncludePath(CeedGenFunction function, const char folder[])
{
  Text text = {0};

  PetscFunctionBegin;
  PetscCall(CheckOpen(function));
  CheckGiven(folder, "The folder");
  PetscCall(TextAdd(&text, "%s", folder));
  PetscCall(Append(&text, &function->numFolders, &function->folders));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  CeedGenFunctionAddDefine - Defines a macro before a function's text

  Not Collective

  Input Parameters:
+ function - the function, before its first use
. name     - the macro's name
- value    - its value, or `NULL` for 1

  Note:
  Each value is another kernel. Put numbers that change into the context.

.seealso: `CeedGenFunctionSetContext()`, `CeedGenFunctionAddIncludePath()`
@*/
PetscErrorCode CeedGenFunctionAddDefine(CeedGenFunction function, const char name[], const char value[])
{
  Text text = {0};

  PetscFunctionBegin;
  PetscCall(CheckOpen(function));
  CheckGiven(name, "The macro's name");
  PetscCall(TextAdd(&text, "%s %s", name, value ? value : "1"));
  PetscCall(Append(&text, &function->numDefines, &function->defines));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddArgument(CeedGenFunction function, int side, const char name[], PetscInt size, int mode)
{
  Argument *argument;

  PetscFunctionBegin;
  PetscCall(CheckOpen(function));
  CheckGiven(name, "The field's name");
  PetscCall(CheckRange("The field's size", size, 1, MAX_FIELD_SIZE));
  PetscCall(CheckRange("The evaluation mode", mode, EVAL_NONE, EVAL_NORMAL));
  PetscCheck(side == IN || mode < EVAL_WEIGHT, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
             "The output \"%s\" has CEEDGEN_EVAL_%s, which is only for inputs", name, modeNames[mode]);
  PetscCheck(function->counts[side] < MAX_OPERANDS, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "With \"%s\", the function %s would have more than %d %s; join fields into one of more components", name,
             function->name, MAX_OPERANDS, side == IN ? "inputs" : "outputs");
  for (int s = IN; s <= OUT; s++)
    for (int k = 0; k < function->counts[s]; k++)
      PetscCheck(strcmp(function->arguments[s][k].name, name), PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
                 "The function %s already has a field \"%s\"", function->name, name);
  argument  = &function->arguments[side][function->counts[side]++];
  *argument = (Argument){NULL, (int)size, mode};
  PetscCall(PetscStrallocpy(name, &argument->name));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  CeedGenFunctionAddInput - Declares the next of a function's inputs, `in[0]`, `in[1]` and so on

  Not Collective

  Input Parameters:
+ function - the function, before its first use
. name     - a name that none of its other inputs or outputs has
. size     - the number of values at a point; `CeedGenEvalMode` gives it, and their order
- mode     - what the values are

.seealso: `CeedGenFunctionAddOutput()`, `CeedGenOperatorSetField()`
@*/
PetscErrorCode CeedGenFunctionAddInput(CeedGenFunction function, const char name[], PetscInt size, CeedGenEvalMode mode)
{
  return AddArgument(function, IN, name, size, (int)mode);
}

/*@C
  CeedGenFunctionAddOutput - Declares the next of a function's outputs, `out[0]`, `out[1]` and so on

  Not Collective

  Input Parameters:
+ function - the function, before its first use
. name     - a name that none of its other inputs or outputs has
. size     - the number of values at a point
- mode     - what of the test functions the values multiply, or `CEEDGEN_EVAL_NONE` to store them

.seealso: `CeedGenFunctionAddInput()`, `CeedGenOperatorSetField()`
@*/
PetscErrorCode CeedGenFunctionAddOutput(CeedGenFunction function, const char name[], PetscInt size,
                                        CeedGenEvalMode mode)
{
  return AddArgument(function, OUT, name, size, (int)mode);
}

/*@
  CeedGenFunctionSetPhysical - Makes a function work in physical space, as PETSc's `f0` and `f1` do

  Not Collective

  Input Parameters:
+ function - the function, before its first use
- physical - `PETSC_TRUE`, or `PETSC_FALSE` (the default) for the reference cell, as in libCEED

  Note:
  The kernel then maps each input that has a basis to the cell, with the Piola map in H(div) and H(curl). It maps each
  such output back, and multiplies it by the volume element; at material points it does not multiply.

.seealso: `CeedGenFunctionAddInput()`
@*/
PetscErrorCode CeedGenFunctionSetPhysical(CeedGenFunction function, PetscBool physical)
{
  PetscFunctionBegin;
  PetscCall(CheckOpen(function));
  function->physical = physical;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  CeedGenFunctionSetContext - Sets the data that a function gets as its first argument

  Not Collective

  Input Parameters:
+ function - the function
. bytes    - the size of the data
- context  - the data, which are copied. They hold no pointers, and the function only reads them.

  Note:
  Call this again to change the data. Nothing is recompiled. A `Mat` takes them up in `CeedGenOperatorUpdateMat()`.

.seealso: `CeedGenFunctionAddDefine()`
@*/
PetscErrorCode CeedGenFunctionSetContext(CeedGenFunction function, size_t bytes, const void *context)
{
  PetscFunctionBegin;
  PetscCall(CheckObject(function, CLASS_FUNCTION));
  CheckGiven(context || !bytes, "The context");
  PetscCall(PetscFree(function->context));
  PetscCall(PetscMalloc(bytes, &function->context));
  PetscCall(PetscMemcpy(function->context, context, bytes));
  function->contextBytes = bytes;
  PetscCall(PetscObjectStateIncrease((PetscObject)function));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenFunctionDestroy - Gives up a reference to a function

  Not Collective

  Input Parameter:
. function - the function, or `NULL`; it is set to `NULL`

.seealso: `CeedGenFunctionCreate()`
@*/
PetscErrorCode CeedGenFunctionDestroy(CeedGenFunction *function)
{
  CeedGenFunction f;

  PetscFunctionBegin;
  PetscCall(ObjectDrop(function, CLASS_FUNCTION, &f));
  if (!f) PetscFunctionReturn(PETSC_SUCCESS);
  for (int side = IN; side <= OUT; side++)
    for (int k = 0; k < f->counts[side]; k++) PetscCall(PetscFree(f->arguments[side][k].name));
  PetscCall(PetscStrNArrayDestroy(f->numFolders, &f->folders));
  PetscCall(PetscStrNArrayDestroy(f->numDefines, &f->defines));
  PetscCall(PetscFree(f->file));
  PetscCall(PetscFree(f->string));
  PetscCall(PetscFree(f->name));
  PetscCall(PetscFree(f->context));
  PetscCall(TextDestroy(&f->text));
  PetscCall(PetscHeaderDestroy(&f));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static Source SourceOf(CeedGenFunction f, const Backend *backend)
{
  return (Source){f->file, f->string, f->name, f->numFolders, f->numDefines, f->folders, f->defines, backend->onDevice};
}

PetscErrorCode FunctionRead(CeedGenFunction f, const Backend *backend)
{
  const Source   source = SourceOf(f, backend);
  PetscErrorCode status;

  PetscFunctionBegin;
  if (f->text.data) PetscFunctionReturn(PETSC_SUCCESS);
  status = SourceExpand(&source, &f->text);
  if (status) PetscCall(TextDestroy(&f->text));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

CallData FunctionGetCallData(CeedGenFunction f)
{
  CallData data = {{f->counts[IN], f->counts[OUT]}, .contextBytes = f->contextBytes, .context = f->context};

  for (int side = IN; side <= OUT; side++)
    for (int k = 0; k < f->counts[side]; k++) {
      data.sizes[side][k] = f->arguments[side][k].size;
      data.names[side][k] = f->arguments[side][k].name;
    }
  return data;
}

static ProgramCopy FindProgramCopy(CeedGenFunction f)
{
  ProgramCopy copy = {0};

  for (const struct CeedGenHostFunction *host = hostFunctions; host; host = host->ceedgen_next)
    if (host->ceedgen_location == f->location) copy = (ProgramCopy){host->ceedgen_call, host->ceedgen_dim};
  return copy;
}

PetscErrorCode FunctionVerify(CeedGenFunction f, const Region *region)
{
  const PetscObjectState state = ((PetscObject)f)->state + 1;

  PetscFunctionBegin;
  if (f->derived || f->verifiedStates[region->dim] == state) PetscFunctionReturn(PETSC_SUCCESS);
  const Source source = SourceOf(f, region->backend);
  CallData     data   = FunctionGetCallData(f);

  PetscCall(SourceVerify(&source, f->text.data, region->dim, &data, FindProgramCopy(f)));
  f->verifiedStates[region->dim] = state;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FunctionBuildForHost(CeedGenFunction f, const Region *region, HostBuild *build)
{
  const Source      source = SourceOf(f, region->backend);
  const ProgramCopy copy   = FindProgramCopy(f);

  PetscFunctionBegin;
  PetscCall(HostBuildCreate(&source, f->text.data, region->dim, NULL, build));
  if (!build->function && !f->numDefines && (copy.dim == region->dim || !strstr(f->text.data, "CEEDGEN_DIM")))
    build->function = copy.function;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscBool FunctionNeedsGeometry(CeedGenFunction function)
{
  for (int k = 0; k < function->counts[IN]; k++)
    if (function->arguments[IN][k].mode > EVAL_WEIGHT) return PETSC_TRUE;
  return function->physical;
}
