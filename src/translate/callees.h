/* What a call leads to, past the stubs of dynamic linking. */
#pragma once

#include "translate/library.h"

typedef enum {
  CALLEE_CODE,    /* it is executed */
  CALLEE_LIBRARY, /* likewise, and whatever fails in it is put down to its name */
  CALLEE_KNOWN,
  CALLEE_REFUSED
} CalleeKind;

typedef struct {
  CalleeKind      kind;
  uint64_t        address;
  const char     *name; /* there is one unless it is CALLEE_CODE */
  LibraryFunction known;
  bool            reports; /* it prints, or ends in an error */
} Callee;

const Callee *CalleeAt(Machine *m, uint64_t address);

/* For a call through this place: NULL unless its contents are settled. */
const Callee *CalleeInSlot(Machine *m, uint64_t slot);
