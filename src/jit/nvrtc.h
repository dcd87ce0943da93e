/* The part of NVRTC's interface that we call, declared here so that the library builds without a CUDA toolkit. Every
   function but the first returns 0 on success. */
#pragma once

#include <dlfcn.h>
#include <stddef.h>

typedef struct _nvrtcProgram *NvrtcProgram;

/* X(result, name, parameters) */
#define NVRTC_FUNCTIONS(X) \
  X(const char *, nvrtcGetErrorString, (int result)) \
  X(int, nvrtcVersion, (int *major, int *minor)) \
  X(int, nvrtcGetNumSupportedArchs, (int *count)) \
  X(int, nvrtcGetSupportedArchs, (int architectures[])) \
  X(int, nvrtcCreateProgram, \
    (NvrtcProgram * program, const char source[], const char name[], int numHeaders, const char *const texts[], \
     const char *const names[])) \
  X(int, nvrtcDestroyProgram, (NvrtcProgram * program)) \
  X(int, nvrtcCompileProgram, (NvrtcProgram program, int numFlags, const char *const flags[])) \
  X(int, nvrtcGetProgramLogSize, (NvrtcProgram program, size_t * size)) \
  X(int, nvrtcGetProgramLog, (NvrtcProgram program, char log[])) \
  X(int, nvrtcGetPTXSize, (NvrtcProgram program, size_t * size)) \
  X(int, nvrtcGetPTX, (NvrtcProgram program, char ptx[])) \
  X(int, nvrtcGetCUBINSize, (NvrtcProgram program, size_t * size)) \
  X(int, nvrtcGetCUBIN, (NvrtcProgram program, char cubin[]))

typedef struct {
#define NVRTC_MEMBER(result, name, parameters) result(*name) parameters;
  NVRTC_FUNCTIONS(NVRTC_MEMBER)
} Nvrtc;

/* Fills the table from a handle of dlopen(). Returns the name of a function that is missing, or NULL. */
static inline const char *NvrtcBind(void *library, Nvrtc *nvrtc)
{
#define NVRTC_BIND(result, name, parameters) \
  if (!(nvrtc->name = (result(*) parameters)dlsym(library, #name))) return #name;
  NVRTC_FUNCTIONS(NVRTC_BIND)
  return NULL;
}
