/* PETSc's own methods of a DMPlex, which ours fall back on. */
#pragma once

#include <petsc/private/dmimpl.h>

/* plex.c copies them from the first DMPlex, before it wraps any. */
extern struct _DMOps plexMethods;

/* A method that the program has replaced stays the program's. */
#define WrapPlexMethod(dm, method, ours) \
  do { \
    if ((dm)->ops->method == plexMethods.method) (dm)->ops->method = (ours); \
  } while (0)
