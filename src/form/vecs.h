/* The Vecs that the terms of a form read and write, each lent to the back end once. Start from that alone. */
#pragma once

#include "form/dofmap.h"
#include "operator/vecaccess.h"

typedef struct {
  Vec       given, used; /* they differ if a local Vec stands in */
  DofMap    map;         /* then: the way between them */
  PetscBool written, added;
  PetscBool lasting; /* it is read, and seldom changes */
  VecAccess access;
  Buffer    copy;
} VecUse;

typedef struct {
  const Backend *backend;
  int            count;
  VecUse        *uses;
  Map            numbers;
} FormVecs;

/* Finds a Vec or adds it; *use is valid until the next call. A global Vec comes with its map, and with the place in
   which its local one is kept, and adding it is then collective. */
PetscErrorCode FormVecsGet(FormVecs *list, Vec vec, DofMap map, Vec *local, VecUse **use);

/* Collective. Zeros what is added to, and fills the other local Vecs. */
PetscErrorCode FormVecsScatter(FormVecs *list);

/* The local entries in the back end's memory, borrowed until FormVecsRestore(). With `copy`, the buffer does not
   depend on the Vec, and may be retained. */
PetscErrorCode FormVecsGetBuffer(const FormVecs *list, VecUse *use, PetscBool copy, Buffer *buffer);

/* Collective. Gives the Vecs back, after a failure too, which becomes one on all ranks. Otherwise it adds the local
   results to their global Vecs. The list is then empty. */
PetscErrorCode FormVecsRestore(FormVecs *list, MPI_Comm comm, PetscErrorCode status);
