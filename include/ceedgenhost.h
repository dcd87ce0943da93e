/* Used by <ceedgenpointwise.h>; do not include it. CEEDGEN_REGISTER() tells the library where the program's own copy of
   a pointwise function is, if the program has loaded the library. */
#pragma once

#include <stddef.h>

/* A function as it was compiled into the program. The names in this file keep clear of the program's macros. */
struct CeedGenHostFunction {
  const char *ceedgen_location;
  int (*ceedgen_call)(void *, long, const double *const *, double *const *);
  int                         ceedgen_dim;
  struct CeedGenHostFunction *ceedgen_next;
};

#if defined(__GNUC__) && defined(__ELF__) && defined(__has_include) && !defined(__CUDACC__)
#if __has_include(<petscsys.h>) /* else the program cannot be one that calls ceedgen */
#define CEEDGEN_HAS_HOST_FUNCTIONS
#include "ceedgenlibm.h"
#endif
#endif

/* CEEDGEN_DECLARE() names a function that is yet to be defined, with parameters whose types may vary. */
#if !defined(CEEDGEN_HAS_HOST_FUNCTIONS)
#define CEEDGEN_REGISTER(name, location, copy)
#else
#if defined(__cplusplus)
extern "C" __attribute__((weak, visibility("default"))) void CeedGenHostFunctionRegister(CeedGenHostFunction *, int);
extern "C++" {
template <class> struct CeedGenAnyPointer {
  const void                  *ceedgen_pointer;
  template <class CeedGenType> operator CeedGenType *() const
  {
    return static_cast<CeedGenType *>(const_cast<void *>(ceedgen_pointer));
  }
};
}
#define CEEDGEN_ADDRESS(copy) copy<CeedGenAnyPointer<copy##_tag>>
#define CEEDGEN_DECLARE(name, copy) \
  extern "C++" { \
  struct copy##_tag; \
  template <class CeedGenAny> \
  static int copy(void *ceedgen_context, long ceedgen_Q, const double *const *ceedgen_in, double *const *ceedgen_out) \
  { \
    const CeedGenAny ceedgen_pointers[] = {{ceedgen_context}, {ceedgen_in}, {ceedgen_out}}; \
    return name(ceedgen_pointers[0], static_cast<int>(ceedgen_Q), ceedgen_pointers[1], ceedgen_pointers[2]); \
  } \
  }
#else
/* NOLINTNEXTLINE(readability-redundant-declaration): only this one is weak */
__attribute__((weak, visibility("default"))) void CeedGenHostFunctionRegister(struct CeedGenHostFunction *, int);
#define CEEDGEN_ADDRESS(copy) copy
#if defined(__has_warning)
#if __has_warning("-Wattribute-alias")
#define CEEDGEN_WARNS_OF_ALIASES
#endif
#endif
#if defined(CEEDGEN_WARNS_OF_ALIASES) || __GNUC__ >= 8
#define CEEDGEN_ANY_TYPE _Pragma("GCC diagnostic ignored \"-Wattribute-alias\"")
#else
#define CEEDGEN_ANY_TYPE
#endif
/* clang-format off */
#define CEEDGEN_DECLARE(name, copy) \
  _Pragma("GCC diagnostic push") CEEDGEN_ANY_TYPE \
  static int copy(void *, long, const double *const *, double *const *) __attribute__((alias(#name))); \
  _Pragma("GCC diagnostic pop")
/* clang-format on */
#endif
#define CEEDGEN_REGISTER(name, location, copy) \
  CEEDGEN_DECLARE(name, copy) \
  static struct CeedGenHostFunction        copy##_entry = {location, CEEDGEN_ADDRESS(copy), CEEDGEN_DIM, NULL}; \
  __attribute__((constructor)) static void copy##_add(void) \
  { \
    if (CeedGenHostFunctionRegister) CeedGenHostFunctionRegister(&copy##_entry, 1); \
  } \
  __attribute__((destructor)) static void copy##_remove(void) \
  { \
    if (CeedGenHostFunctionRegister) CeedGenHostFunctionRegister(&copy##_entry, 0); \
  }
#endif
