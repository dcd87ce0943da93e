/* The entries that a field has on each cell of a region, and the way between the field's global and local Vecs. */
#pragma once

#include "fe/shapes.h"
#include "form/cache.h"
#include "operator/space.h"
#include "plex/entries.h"

/* The indices refer to a local Vec: a DM's, in which constrained entries have their values; the global Vec itself; or,
   without a DM and if any rank has ghosts, one of the map's own. */
typedef struct _n_DofMap {
  Shared   shared;
  PetscInt numCells, numLocal;
  int      numNodes, components;
  int     *indices;    /* [cell][component][node]; NULL where the closures give them */
  double  *transforms; /* [cell][node][3], or NULL */

  DM       dm; /* with its field, that field's shapes, and the cells; it is borrowed until there is a layout */
  PetscInt field, *cells;
  Shapes   shapes;

  Closures closures;  /* of a map on a mesh; the fields of a DM share them */
  int     *positions; /* in those: [component][node] */

  PetscLayout layout;  /* of the global Vec */
  IS          numbers; /* of the entries of a local Vec of its own */
  VecScatter  scatter;

  Cache cache; /* see DofMapBind() */

  /* For the C API, whose CeedGenRestriction this is. */
  PetscBool     used, adjacent; /* the second: the components of each node are a block of the global Vec */
  PetscObjectId sections[2];    /* the DM's local and global one, when it was made */
} * DofMap;

/* Not collective. The caller fills in the indices. */
PetscErrorCode DofMapCreate(PetscInt numCells, int numNodes, int components, PetscInt numLocal, DofMap *map);

/* Not collective. Maps for all the fields that the cells have, or, unless `only` is negative, for that one. *fits says
   whether each cell has just the unknowns of these elements. */
PetscErrorCode DofMapCreatePlex(DM dm, PetscInt only, int count, const PetscFE fes[], PetscInt numCells,
                                const PetscInt cells[], DofMap maps[], PetscBool *fits);

/* Not collective. A map without a DM, for an element whose unknowns lie on the points of this mesh as a section
   without fields says. The section gets the element's symmetries if it has none. For a numbering, set `numbers`, in
   which constrained entries are negative. */
PetscErrorCode DofMapCreateOnSection(DM mesh, PetscSection section, PetscFE fe, PetscInt numCells,
                                     const PetscInt cells[], DofMap *map, PetscBool *fits);

/* Collective. The calls below that take a global Vec need this. */
PetscErrorCode DofMapSetLayout(DofMap map, MPI_Comm comm, PetscInt localSize);

/* Collective. Sets the indices from global numbers, of which the negative ones are left out. */
PetscErrorCode DofMapSetNumbers(DofMap map, const PetscInt numbers[]);

/* Maps that have one key have the same local Vecs. */
static inline uintptr_t DofMapKey(DofMap map)
{
  return map->dm ? (uintptr_t)map->dm : (uintptr_t)map->numbers;
}

/* Whether the Vec serves as the local one; an error if it is not the global one either. */
PetscErrorCode DofMapIsLocal(DofMap map, Vec vec, const char name[], PetscBool *local);

/* Collective. *local is made if it is NULL, in the kind of memory of the global Vec. */
PetscErrorCode DofMapCreateLocal(DofMap map, Vec global, Vec *local);
PetscErrorCode DofMapToLocal(DofMap map, const Backend *backend, Vec global, Vec *local);
PetscErrorCode DofMapAddToGlobal(DofMap map, const Backend *backend, Vec local, Vec global);

/* order[n] is the map's node for node n of the basis, or, without one, for point n of the rule. For a staggered
   basis it is coded as an index with a sign, which DofMapListCells() applies. */
void DofMapOrderNodes(DofMap map, Shapes shapes, Basis basis, Rule rule, int order[]);

/* The space of the global Vec that some maps share, with every ghost of their local Vecs. */
typedef struct _n_Numbering {
  Shared    shared;
  Space     space;
  int      *indices;  /* in the space, of each entry of each kind of local Vec */
  Map       starts;   /* among those, by DofMapKey() */
  PetscBool distinct; /* it is known that no two entries of a local Vec have one index */
  int       count;    /* of the indices */
  Buffer    buffer;   /* a copy of them on the device, once it is needed */
} * Numbering;

/* Collective. A map of a DM needs no cells or layout here. */
PetscErrorCode NumberingCreate(const Backend *backend, PetscLayout layout, int count, const DofMap maps[],
                               Numbering *result);

static inline const int *NumberingGetIndices(Numbering numbering, DofMap map)
{
  return numbering->indices + MapGet(numbering->starts, KEY(DofMapKey(map)));
}

/* indices[cell][component][node] of some cells, with the nodes in this order, and into the numbering's space. Without
   an order or a numbering they are the map's own. */
PetscErrorCode DofMapListCells(DofMap map, const int order[], Numbering numbering, PetscInt first, PetscInt count,
                               int indices[]);

/* Makes a map on a mesh store its indices, so that they can be changed. */
PetscErrorCode DofMapExpand(DofMap map);
