#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "sys/versions.h"
#include <dlfcn.h>

#ifndef OPEN_MPI
#define OPEN_MPI 0
#endif

typedef struct {
  int       major, minor;
  size_t    indexBytes;
  PetscBool real, cuda, openMPI;
} Build;

static void Describe(Build build, char text[], size_t length)
{
  (void)snprintf(text, length, "PETSc %d.%d, with %zu-bit indices, %s scalars, %sCUDA and %s", build.major, build.minor,
                 8 * build.indexBytes, build.real ? "real double-precision" : "complex or other",
                 build.cuda ? "" : "no ", build.openMPI ? "Open MPI" : "MPICH or its like");
}

/* Asks among PETSc's own libraries, as loading this one may have brought in the other MPI. */
static PetscBool RunsOpenMPI(void)
{
  Dl_info     holder;
  void *const petsc =
      dladdr((void *)PetscInitialize, &holder) ? dlopen(holder.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  const PetscBool found = dlsym(petsc ? petsc : RTLD_DEFAULT, "ompi_mpi_comm_world") != NULL;

  if (petsc) (void)dlclose(petsc);
  return found;
}

/* Each answer goes into zeroed storage that is wide enough for any PetscInt or PetscBool, of which ours is the head. */
static Build Running(void)
{
  union {
    PetscInt64 widest;
    PetscInt   number;
    PetscBool  flag;
  } major = {0}, minor = {0}, found = {0}, cuda = {0};
  PetscDataType scalar     = PETSC_DATATYPE_UNKNOWN;
  size_t        indexBytes = 0;

  (void)PetscGetVersionNumber(&major.number, &minor.number, NULL, NULL);
  (void)PetscDataTypeGetSize(PETSC_INT, &indexBytes);
  (void)PetscDataTypeFromString("scalar", &scalar, &found.flag);
  (void)PetscHasExternalPackage("cuda", &cuda.flag);
  return (Build){(int)major.number, (int)minor.number, indexBytes, scalar == PETSC_DOUBLE, cuda.flag, RunsOpenMPI()};
}

PetscErrorCode CheckRunningPetsc(void)
{
  const Build compiled = {PETSC_VERSION_MAJOR, PETSC_VERSION_MINOR,     sizeof(PetscInt),
                          PETSC_TRUE,          PetscDefined(HAVE_CUDA), OPEN_MPI};
  char        ours[160], theirs[160];

  Describe(compiled, ours, sizeof ours);
  /* A program that keeps its PETSc's symbols to itself, as Python does, leaves us with a second and idle copy. */
  if (PETSC_COMM_WORLD == MPI_COMM_NULL) {
    (void)fprintf(stderr,
                  "ceedgen: this library was built for %s, which is not running. Call PetscInitialize() first, or "
                  "rebuild the library with the PETSC_DIR of the program\n",
                  ours);
    return PETSC_ERR_LIB;
  }
  Describe(Running(), theirs, sizeof theirs);
  if (!strcmp(ours, theirs)) return PETSC_SUCCESS;
  (void)fprintf(stderr,
                "ceedgen: this library was built for %s, and the program runs %s. Rebuild the library with the "
                "PETSC_DIR of the program\n",
                ours, theirs);
  return PETSC_ERR_LIB;
}
