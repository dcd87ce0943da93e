#include "sys/versions.h"

typedef struct {
  int       major, minor;
  size_t    indexBytes;
  PetscBool real, cuda;
} Build;

static void Describe(Build build, char text[], size_t length)
{
  (void)snprintf(text, length, "PETSc %d.%d, with %zu-bit indices, %s scalars and %sCUDA", build.major, build.minor,
                 8 * build.indexBytes, build.real ? "real double-precision" : "complex or other",
                 build.cuda ? "" : "no ");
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
  return (Build){(int)major.number, (int)minor.number, indexBytes, scalar == PETSC_DOUBLE, cuda.flag};
}

PetscErrorCode CheckRunningPetsc(void)
{
  const Build compiled = {PETSC_VERSION_MAJOR, PETSC_VERSION_MINOR, sizeof(PetscInt), PETSC_TRUE,
                          PetscDefined(HAVE_CUDA)};
  char        ours[128], theirs[128];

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
