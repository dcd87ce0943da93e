/* The library refuses a PETSc that it was not built for. This program stands in for the functions that describe PETSc.
 */
// run: other-petsc 1 cpu,gpu
#include "support/diffusion.h"
#include <unistd.h>

static PetscInt minorVersion = PETSC_VERSION_MINOR;

PetscErrorCode PetscGetVersionNumber(PetscInt *major, PetscInt *minor, PetscInt *subminor, PetscInt *release)
{
  if (major) *major = PETSC_VERSION_MAJOR;
  if (minor) *minor = minorVersion;
  if (subminor) *subminor = PETSC_VERSION_SUBMINOR + 1;
  if (release) *release = 1;
  return PETSC_SUCCESS;
}

/* Whether initialization fails, and says `text` on standard error. */
static PetscBool Refuses(const char text[])
{
  char      said[512] = "";
  const int kept      = dup(STDERR_FILENO);
  int       ends[2];

  if (kept < 0 || pipe(ends) || dup2(ends[1], STDERR_FILENO) < 0) return PETSC_FALSE;
  const PetscErrorCode status = CeedGenInitializePackage();
  dup2(kept, STDERR_FILENO);
  close(kept);
  close(ends[1]);
  const ssize_t length = read(ends[0], said, sizeof said - 1);
  close(ends[0]);
  return status && length > 0 && strstr(said, text);
}

int main(int argc, char **argv)
{
  const PetscBool   refusedEarly = Refuses("which is not running");
  PetscErrorCodeFn *constructor;
  char              text[64];

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  EXPECT(refusedEarly, "A PETSc that was not running was accepted");
  PetscCall(PCInitializePackage());
  minorVersion++;
  PetscCall(PetscSNPrintf(text, sizeof text, "the program runs PETSc 3.%" PetscInt_FMT ",", minorVersion));
  EXPECT(Refuses(text), "Another minor version was accepted");
  PetscCall(PetscFunctionListFind(PCList, PCCEEDPMG, &constructor));
  EXPECT(!constructor, "The refused library registered a type");

  minorVersion--; /* only the patch level differs now */
  PetscCall(CeedGenInitializePackage());
  PetscCall(PetscFunctionListFind(PCList, PCCEEDPMG, &constructor));
  EXPECT(constructor, "The accepted library registered no type");
  return PetscFinalize();
}
