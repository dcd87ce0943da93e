/* What the five public classes have in common, and the checks of arguments. */
#pragma once

#include "ceedgen.h"
#include "sys/sys.h"
#include <petsc/private/petscimpl.h>

enum { MAX_NODES_1D = 64 };

typedef enum { CLASS_FUNCTION, CLASS_BASIS, CLASS_RESTRICTION, CLASS_DOMAIN, CLASS_OPERATOR, NUM_CLASSES } Class;

/* The library sets this when it is loaded. It runs before the first object is made, so that a program need not. */
extern PetscErrorCode (*initializePackage)(void);

extern PetscClassId      classIds[NUM_CLASSES];
extern const char *const classNames[NUM_CLASSES];
PetscErrorCode           ClassesRegister(void);

#define ObjectCreate(class, comm, destroy, view, object) \
  do { \
    PetscCall(ClassesRegister()); \
    PetscCall( \
        PetscHeaderCreate(object, classIds[class], classNames[class], classNames[class], "Mat", comm, destroy, view)); \
  } while (0)

/* Unlike PETSc's checks, these are also made in an optimised build. */
PetscErrorCode CheckObject(const void *object, Class class);
PetscErrorCode CheckPetscObject(const void *object, PetscClassId id, const char className[]); /* or NULL */
#define CheckGiven(pointer, name) PetscCheck(pointer, PETSC_COMM_SELF, PETSC_ERR_ARG_NULL, "%s is NULL", name)
PetscErrorCode CheckRange(const char name[], PetscInt64 value, PetscInt64 lowest, PetscInt64 highest);
PetscErrorCode CheckSameRanks(MPI_Comm own, MPI_Comm other, const char what[]);

/* Drops a reference and clears the pointer. *last is the object if that was the last reference, and else NULL. */
PetscErrorCode ObjectDrop(void *address, Class class, void *last);

static inline MPI_Comm CommOf(const void *object)
{
  return PetscObjectComm((PetscObject)object);
}
