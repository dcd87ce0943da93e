/* Cases of arrays.c and of meshes.c that have files of their own. */
#pragma once

#include "oracle.h"

/* apiparts.c: one object at a time. The first check is of a field's basis, or else of its restriction. */
PetscErrorCode ModelCheckAlone(const ModelDomain *, ModelField);
PetscErrorCode ModelCheckBasis(const ModelDomain *, const ModelBasis *, CeedGenEvalMode, PetscInt components);
PetscErrorCode ModelCaseQuadrature(const void *unused);
PetscErrorCode ModelCasePack(const void *unused);
PetscErrorCode ModelCaseBases(const void *unused);
PetscErrorCode ModelCaseRestrictions(const void *unused);

/* apimats.c: what an operator gives besides its action. */
PetscErrorCode ModelCaseValue(const void *unused);
PetscErrorCode ModelCasePointBlocks(const void *unused);
PetscErrorCode ModelCasePointwise(const void *unused);
PetscErrorCode ModelCaseFailure(const void *unused);

/* apiintegrals.c: known integrals, on the mesh of these options. */
PetscErrorCode ModelCaseFlux(const void *options);
PetscErrorCode ModelCaseInterface(const void *options);
PetscErrorCode ModelCaseVolume(const void *options);

/* apisolvers.c: solvers, on the mesh of these options. */
PetscErrorCode ModelCaseNewton(const void *options);
PetscErrorCode ModelCaseMultigrid(const void *options);
PetscErrorCode ModelCaseStokes(const void *options);
