#include "api/basis.h"
#include "fe/element.h"
#include "interface/arguments.h"

static PetscErrorCode BasisWrap(Shapes shapes, CeedGenBasis *basis)
{
  PetscFunctionBegin;
  ObjectCreate(CLASS_BASIS, PETSC_COMM_SELF, CeedGenBasisDestroy, NULL, *basis);
  (*basis)->shapes = shapes;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckTensor(PetscInt dim, PetscInt nodes1D, const CeedGenBasis *basis)
{
  PetscFunctionBegin;
  PetscCall(CheckRange("The dimension", dim, 1, 3));
  PetscCall(CheckRange("The number of nodes in one direction", nodes1D, 1, MAX_NODES_1D));
  CheckGiven(basis, "The address for the basis");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenBasisCreateTensor - Creates the Lagrange basis of a tensor grid of nodes on [-1, 1]^dim

  Not Collective

  Input Parameters:
+ dim     - 1, 2 or 3
. nodes1D - the number of nodes in one direction, which is the degree plus one
- nodes   - their coordinates, or `NULL` for those of Gauss-Lobatto

  Output Parameter:
. basis - the basis, whose nodes are numbered with x fastest

  Note:
  The points come from the domain. Where they are the nodes, the kernel skips the interpolation.

.seealso: `CeedGenBasisCreateFromFE()`, `CeedGenBasisCreateTensorFromTables()`, `CeedGenOperatorSetField()`
@*/
PetscErrorCode CeedGenBasisCreateTensor(PetscInt dim, PetscInt nodes1D, const PetscReal nodes[], CeedGenBasis *basis)
{
  PetscReal lobatto[MAX_NODES_1D] = {0}, weights[MAX_NODES_1D];
  Shapes    shapes;

  PetscFunctionBegin;
  PetscCall(CheckTensor(dim, nodes1D, basis));
  if (!nodes && nodes1D > 1)
    PetscCall(PetscDTGaussLobattoLegendreQuadrature(nodes1D, PETSCGAUSSLOBATTOLEGENDRE_VIA_NEWTON, lobatto, weights));
  for (PetscInt n = 0; n < nodes1D && nodes; n++) {
    PetscCheck(!PetscIsInfOrNanReal(nodes[n]), PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
               "Node %" PetscInt_FMT " is not finite", n);
    for (PetscInt m = 0; m < n; m++)
      PetscCheck(PetscAbsReal(nodes[n] - nodes[m]) > 1e-10, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
                 "Nodes %" PetscInt_FMT " and %" PetscInt_FMT " are both at %g, and must be distinct", m, n, nodes[n]);
  }
  PetscCall(ShapesCreateLagrange((int)dim, (int)nodes1D, nodes ? nodes : lobatto, &shapes));
  PetscCall(BasisWrap(shapes, basis));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenBasisCreateTensorFromTables - Creates the tensor power of any 1D basis, from its values at the 1D points

  Not Collective

  Input Parameters:
+ dim         - 1, 2 or 3
. nodes1D     - the number of 1D functions
. points1D    - the number of 1D points of the domain's quadrature, which must be a tensor product
. values      - [point][node], with the points ascending
- derivatives - likewise

  Output Parameter:
. basis - the basis, whose functions are numbered with x fastest

.seealso: `CeedGenBasisCreateTensor()`, `CeedGenQuadratureCreateTensor()`
@*/
PetscErrorCode CeedGenBasisCreateTensorFromTables(PetscInt dim, PetscInt nodes1D, PetscInt points1D,
                                                  const PetscReal values[], const PetscReal derivatives[],
                                                  CeedGenBasis *basis)
{
  Shapes shapes;

  PetscFunctionBegin;
  PetscCall(CheckTensor(dim, nodes1D, basis));
  PetscCall(CheckRange("The number of points in one direction", points1D, 1, MAX_NODES_1D));
  CheckGiven(values && derivatives, "The table of values or of derivatives");
  PetscCall(ShapesCreateFromTables((int)dim, MAP_IDENTITY, (int)nodes1D, (int)PetscPowInt(nodes1D, dim), (int)points1D,
                                   values, derivatives, &shapes));
  PetscCall(BasisWrap(shapes, basis));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenBasisCreateFromTables - Creates a basis on any cell from its values at the points

  Not Collective

  Input Parameters:
+ space       - `CEEDGEN_SPACE_H1`, `CEEDGEN_SPACE_HDIV` or `CEEDGEN_SPACE_HCURL`
. dim         - the dimension of the cell
. numNodes    - the number of functions
. numPoints   - the number of points of the domain's quadrature; the tables follow its order
. values      - [point][node] in H1, and else [dim][point][node]
- derivatives - in H1 the gradient [dim][point][node]; the divergence [point][node]; or the curl
                [3, or 1 in 2D][point][node]

  Output Parameter:
. basis - the basis

.seealso: `CeedGenBasisCreateFromFE()`, `CeedGenRestrictionSetSigns()`, `CeedGenRestrictionSetTransforms()`
@*/
PetscErrorCode CeedGenBasisCreateFromTables(CeedGenBasisSpace space, PetscInt dim, PetscInt numNodes,
                                            PetscInt numPoints, const PetscReal values[], const PetscReal derivatives[],
                                            CeedGenBasis *basis)
{
  static const int maps[] = {[CEEDGEN_SPACE_H1]    = MAP_IDENTITY,
                             [CEEDGEN_SPACE_HDIV]  = MAP_CONTRAVARIANT,
                             [CEEDGEN_SPACE_HCURL] = MAP_COVARIANT};
  Shapes           shapes;

  PetscFunctionBegin;
  PetscCall(CheckRange("The space", (int)space, CEEDGEN_SPACE_H1, CEEDGEN_SPACE_HCURL));
  PetscCall(CheckRange("The dimension", dim, space == CEEDGEN_SPACE_H1 ? 1 : 2, 3));
  PetscCall(CheckRange("The number of nodes", numNodes, 1, 1 << 13));
  PetscCall(CheckRange("The number of points", numPoints, 1, 1 << 13));
  CheckGiven(values && derivatives, "The table of values or of derivatives");
  CheckGiven(basis, "The address for the basis");
  PetscCall(
      ShapesCreateFromTables((int)dim, maps[space], 0, (int)numNodes, (int)numPoints, values, derivatives, &shapes));
  PetscCall(BasisWrap(shapes, basis));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenBasisCreateFromFE - Creates the basis of a `PetscFE`

  Not Collective

  Input Parameter:
. fe - a scalar or vector Lagrange element, or one in H(div) or H(curl); its quadrature is not used

  Output Parameter:
. basis - the basis. That of a vector Lagrange element is one component's. Its nodes are in the element's order.

  Note:
  A basis on a tensor grid of nodes is sum-factorised wherever the domain's quadrature is a tensor product. So are
  Nedelec and Raviart-Thomas elements on quadrilaterals and hexahedra, unless the restriction has transforms.

.seealso: `CeedGenRestrictionCreatePlex()`, `CeedGenBasisCreateTensor()`
@*/
PetscErrorCode CeedGenBasisCreateFromFE(PetscFE fe, CeedGenBasis *basis)
{
  Shapes shapes;

  PetscFunctionBegin;
  CheckGiven(basis, "The address for the basis");
  PetscCall(CheckElement((PetscObject)fe));
  PetscCall(ShapesCreateFromFE(fe, &shapes));
  PetscCall(BasisWrap(shapes, basis));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CheckElement(PetscObject fe)
{
  PetscBool supported;
  PetscInt  dim;

  PetscFunctionBegin;
  PetscCheck(fe && fe->classid == PETSCFE_CLASSID, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
             "The element is NULL or no PetscFE");
  PetscCall(PetscFEGetSpatialDimension((PetscFE)fe, &dim));
  PetscCall(ElementIsSupported((PetscFE)fe, dim, &supported));
  PetscCheck(supported && dim <= 3, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "The PetscFE is not in H1, H(div) or H(curl) in 1 to 3 dimensions; use CeedGenBasisCreateFromTables()");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenBasisDestroy - Gives up a reference to a basis

  Not Collective, unless it has been applied alone

  Input Parameter:
. basis - the basis, or `NULL`; it is set to `NULL`

.seealso: `CeedGenBasisCreateTensor()`
@*/
PetscErrorCode CeedGenBasisDestroy(CeedGenBasis *basis)
{
  CeedGenBasis last;

  PetscFunctionBegin;
  PetscCall(ObjectDrop(basis, CLASS_BASIS, &last));
  if (!last) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Release(&last->shapes));
  PetscCall(PetscHeaderDestroy(&last));
  PetscFunctionReturn(PETSC_SUCCESS);
}
