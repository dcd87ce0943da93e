/* What the host and the kernels agree on about staggered bases: those of Nedelec and Raviart-Thomas on tensor cells.

   Each function points along one axis, and those along axis `part` are a tensor product. Its 1D basis is the long one
   across that axis in H(curl), and along it in H(div). Elsewhere it is the short one, which has a node fewer. The nodes
   are numbered part by part, with x fastest. Any other tensor basis is a single part, with the identity for a map. */
#pragma once

#include "interface/arguments.h"

#define IS_SHORT(map, part, direction) ((map) != MAP_IDENTITY && ((part) == (direction)) == ((map) == MAP_COVARIANT))

/* A curl or a divergence differentiates only the long basis. */
#define DIFFERENTIATES(f, dim, part, direction) \
  ((direction) < (dim) && !((f)->reduced && IS_SHORT((f)->map, part, direction)))

/* The choices of orders, with a sum up to `high`, in some directions; neither number exceeds 2. */
#define NUM_ORDERS(high, directions) (1 + (directions) * (high) + ((directions) * (high) == 4))

/* The arrays that a part has in scratch, for its orders in y and z. */
#define ARRAYS_OF_PART(f, dim, part) \
  NUM_ORDERS((f)->high, DIFFERENTIATES(f, dim, part, 1) + DIFFERENTIATES(f, dim, part, 2))
