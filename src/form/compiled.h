/* A term whose function is compiled code: a graph where that was translated, and else a function on the host. */
#pragma once

#include "form/term.h"
#include "operator/operator.h"

/* For a term with active inputs, which come first: computes the coefficients, and adds their table to the operator.
   If the graph fails, nothing is added. */
PetscErrorCode CompiledAddTables(const Term *term, const Numbering numberings[2], Cache *cache, Operator op);
PetscErrorCode CompiledAnnounceTables(const Term *term, Cache *cache);

/* For a term with none: adds its value to the entries of a local Vec. If the graph fails, those are void. */
PetscErrorCode CompiledAddValue(const Term *term, Cache *cache, Buffer local);
PetscErrorCode CompiledPrepareValue(const Term *term, Cache *cache);
