#include "tensor.h"

PetscErrorCode TensorProblemSetUp(const TensorShape *shape, const OracleLaw *law, TensorProblem *p)
{
  const OracleField value = {VALUE, &p->r, &p->basis}, gradient = {GRADIENT, &p->r, &p->basis};

  PetscFunctionBeginUser;
  PetscCall(OracleDomainCreateGauss(shape->dim, shape->points, &p->domain));
  PetscCall(OracleBasisCreateLagrange(&p->domain, shape->degree + 1, NULL, &p->basis));
  PetscCall(OracleRestrictionCreate(&p->domain, p->basis.nodes, shape->components, 3 * p->basis.nodes / 2, 0, &p->r));
  p->term     = (OracleTerm){&p->domain, {value, gradient, {VALUE, &p->r, &p->basis, p->r.vec}}, {value, gradient}};
  p->term.law = law;
  PetscCall(OracleTermSetUp(&p->term));
  PetscFunctionReturn(PETSC_SUCCESS);
}
