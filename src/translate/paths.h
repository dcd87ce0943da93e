/* Sets of points, by the comparisons that hold there. A set is a binary decision diagram, so equal sets have the same
   number, and two paths that meet again leave no trace of the branch that parted them. */
#pragma once

#include "translate/machine.h"

enum { NO_POINTS, ALL_POINTS };

PathSet PathsWhere(Machine *m, Value condition);
PathSet PathsBoth(Machine *m, PathSet a, PathSet b);
PathSet PathsEither(Machine *m, PathSet a, PathSet b);
PathSet PathsWithout(Machine *m, PathSet a, PathSet b);

/* A short condition that holds on `set`, and not on `other`. */
Value PathsSeparate(Machine *m, PathSet set, PathSet other);
Value PathsCondition(Machine *m, PathSet set);

/* Joins two paths, and returns what separates them. */
Value PathsMerge(Machine *m, PathSet *set, PathSet other);

/* Some comparisons that hold on all of a set, or their complements. Returns their number. */
int PathsListImplied(Machine *m, PathSet set, int most, Value conditions[]);

/* Where a value depends on an unknown one. */
PathSet PathsUndefined(Machine *m, Value value);

/* The graph does not hold on this part of the present path. If that is all of it, the path stops. */
void PathsFail(Machine *m, PathFailure failure);
void PathsRequireDefined(Machine *m, Value value);

/* Adds to the failure, whatever the path. */
void PathsAddFailure(Machine *m, PathFailure more);
