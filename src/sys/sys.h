/* What every layer uses: shared ownership, log events, warnings, and agreement between ranks. */
#pragma once

#include "sys/versions.h"

/* The first member of every reference-counted struct. `clear` releases what the struct holds, and may be NULL. */
typedef struct {
  PetscInt references;
  PetscErrorCode (*clear)(void *object);
} Shared;

PetscErrorCode SharedAllocate(size_t bytes, PetscErrorCode (*clear)(void *), void *address);
#define SharedNew(clear, address) SharedAllocate(sizeof(**(address)), clear, address)

/* Both accept NULL objects. Release() takes the pointer's address, and sets the pointer to NULL. */
void          *Retain(void *object);
PetscErrorCode Release(void *address);

/* Keep a reference on a PETSc object under a name (NULL removes it), and borrow it again (NULL if there is none). */
PetscErrorCode SharedAttach(PetscObject owner, const char name[], void *object);
PetscErrorCode SharedQuery(PetscObject owner, const char name[], void *address);

/* A new struct that only the PETSc object holds, in the place of any other of that name. */
PetscErrorCode SharedAllocateOn(PetscObject owner, const char name[], size_t bytes, PetscErrorCode (*clear)(void *),
                                void *address);
#define SharedNewOn(owner, name, clear, address) \
  SharedAllocateOn((PetscObject)(owner), name, sizeof(**(address)), clear, address)

/* Borrows the struct of that name, which is made, as zeros, if there is none. */
PetscErrorCode SharedQueryOrAllocate(PetscObject owner, const char name[], size_t bytes,
                                     PetscErrorCode (*clear)(void *), void *address);
#define SharedGetOn(owner, name, clear, address) \
  SharedQueryOrAllocate((PetscObject)(owner), name, sizeof(**(address)), clear, address)

/* Puts `wrapper` in the place of an object's method, and composes the method under `key`, unless that has been done. */
#define WrapMethod(object, key, slot, wrapper) \
  do { \
    if ((slot) != (wrapper)) PetscCall(PetscObjectComposeFunction((PetscObject)(object), key, slot)); \
    (slot) = (wrapper); \
  } while (0)

typedef enum {
  EVENT_CUDA,
  EVENT_CPU,
  EVENT_COMPILE,
  EVENT_SETUP,
  EVENT_JACOBIAN,
  EVENT_RESIDUAL,
  EVENT_PROJECT,
  EVENT_INTEGRAL,
  EVENT_ASSEMBLE,
  EVENT_TRANSLATE,
  EVENT_HOST,
  EVENT_FACTOR,
  NUM_EVENTS
} Event;

/* Registers the log events; safe to repeat. */
PetscErrorCode SysInitialize(void);
PetscErrorCode EventBegin(Event event);
PetscErrorCode EventEnd(Event event);

/* A call inside an event, which also ends after a failure. */
#define CallInEvent(event, ...) \
  do { \
    PetscCall(EventBegin(event)); \
    const PetscErrorCode eventStatus = (__VA_ARGS__); \
\
    PetscCall(EventEnd(event)); \
    PetscCall(eventStatus); \
  } while (0)

/* Prints "ceedgen: <text>" on standard error, from rank 0 of comm, once a run for each text. Does not communicate. */
PetscErrorCode WarnOnce(MPI_Comm comm, const char format[], ...) PETSC_ATTRIBUTE_FORMAT(2, 3);

/* Whether this run has given a warning, or has had a residual or a matrix-free Mat, which NoteUse() tells. */
void      NoteUse(void);
PetscBool HasUsedOrWarned(void);

/* Collective. Leaves *flag true only if it is so on every rank. */
PetscErrorCode OnAllRanks(MPI_Comm comm, PetscBool *flag);

/* Collective. Makes a call that does not communicate, and raises the first failing rank's error on all ranks.
   TryOnAllRanks() gives the status to a caller that has something to release. */
#define CallOnAllRanks(comm, ...) PetscCall(TryOnAllRanks(comm, __VA_ARGS__))
#define TryOnAllRanks(comm, ...)  (CatchErrorsBegin() ? PETSC_ERR_MEM : CatchErrorsEnd(comm, __VA_ARGS__))
PetscErrorCode CatchErrorsBegin(void);
PetscErrorCode CatchErrorsEnd(MPI_Comm comm, PetscErrorCode status);

/* Collective. Fails on all ranks if the status does on one. The ranks that failed have said why themselves, so this
   suits calls that run the program's own callbacks, whose errors CallOnAllRanks() would silence. */
PetscErrorCode FailOnAllRanks(MPI_Comm comm, PetscErrorCode status);

static inline PetscInt64 CeilDiv(PetscInt64 a, PetscInt64 b)
{
  return (a + b - 1) / b;
}

/* Numbers in [0, 1) of which any first few are spread evenly, and fall in step with no grid. */
static inline double SpreadEvenly(PetscInt64 k)
{
  return fmod(0.5 + 0.6180339887498949 * (double)k, 1);
}
