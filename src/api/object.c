#include "api/object.h"

PetscErrorCode (*initializePackage)(void);

PetscClassId      classIds[NUM_CLASSES];
const char *const classNames[NUM_CLASSES] = {"CeedGenFunction", "CeedGenBasis", "CeedGenRestriction", "CeedGenDomain",
                                             "CeedGenOperator"};

static PetscErrorCode ClassesFinalize(void)
{
  return PetscArrayzero(classIds, NUM_CLASSES);
}

PetscErrorCode ClassesRegister(void)
{
  PetscFunctionBegin;
  if (classIds[0]) PetscFunctionReturn(PETSC_SUCCESS);
  if (initializePackage) PetscCall(initializePackage());
  for (int c = 0; c < NUM_CLASSES; c++) PetscCall(PetscClassIdRegister(classNames[c], &classIds[c]));
  PetscCall(PetscRegisterFinalize(ClassesFinalize));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CheckPetscObject(const void *object, PetscClassId id, const char className[])
{
  PetscFunctionBegin;
  PetscCheck(!object || ((PetscObject)object)->classid == id, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
             "An argument must be a %s, and is another object or a destroyed one", className);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CheckObject(const void *object, Class class)
{
  PetscFunctionBegin;
  PetscCheck(object, PETSC_COMM_SELF, PETSC_ERR_ARG_NULL, "The %s is NULL", classNames[class]);
  PetscCall(CheckPetscObject(object, classIds[class], classNames[class]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CheckRange(const char name[], PetscInt64 value, PetscInt64 lowest, PetscInt64 highest)
{
  PetscFunctionBegin;
  PetscCheck(value >= lowest && value <= highest, PETSC_COMM_SELF, PETSC_ERR_ARG_OUTOFRANGE,
             "%s is %" PetscInt64_FMT ", and must be from %" PetscInt64_FMT " to %" PetscInt64_FMT, name, value, lowest,
             highest);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CheckSameRanks(MPI_Comm own, MPI_Comm other, const char what[])
{
  PetscMPIInt result;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_compare(own, other, &result));
  PetscCheck(result == MPI_IDENT || result == MPI_CONGRUENT, PETSC_COMM_SELF, PETSC_ERR_ARG_NOTSAMECOMM,
             "%s is on another communicator than the domain; create all parts of an operator on the same ranks", what);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ObjectDrop(void *address, Class class, void *last)
{
  PetscObject object;

  PetscFunctionBegin;
  *(void **)last = NULL;
  CheckGiven(address, "The address of the object");
  if (!(object = *(PetscObject *)address)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CheckObject(object, class));
  *(void **)address = NULL;
  if (!--object->refct) *(void **)last = object;
  PetscFunctionReturn(PETSC_SUCCESS);
}
