#include "source/host.h"
#include "jit/compiler.h"
#include <dlfcn.h>
#include <link.h>

#define ENTRY "ceedgen_trial"

/* Without optimisation, each read and each variable stays; the linker drops those that the entry does not reach. */
static const char flags[] = " -O0 -w -fgnu89-inline -fno-lto -fno-sanitize=all -fno-common -fvisibility=hidden "
                            "-ffunction-sections -fdata-sections -Wl,--gc-sections";

static struct {
  PetscBool probed, found;
  Compiler  compiler;
} host;

static PetscErrorCode ForgetCompiler(void)
{
  host.probed = PETSC_FALSE;
  return PETSC_SUCCESS;
}

static PetscErrorCode FindCompiler(void)
{
  Text why = {0};
  int  lanes;

  PetscFunctionBegin;
  if (host.probed) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscRegisterFinalize(ForgetCompiler));
  PetscCall(CompilerFindC(&host.compiler, &lanes, &why));
  host.probed = PETSC_TRUE;
  host.found  = !why.data;
  if (host.found) CompilerAddFlags(&host.compiler, flags);
  else
    PetscCall(WarnOnce(PETSC_COMM_WORLD,
                       "pointwise functions are not checked against the program's copies, nor for the size "
                       "of their contexts: %s",
                       why.data));
  PetscCall(TextDestroy(&why));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes back the macros that the flags in an environment variable define, or defines them. */
static PetscErrorCode AddFlagMacros(const char variable[], bool define, Text *text)
{
  static const char *const names[] = {"-D", "--define-macro", NULL};
  const char              *macro   = GetVariable(variable);

  PetscFunctionBegin;
  for (size_t length = 0; (length = NextFlagValue(names, &macro, length));) {
    const int name = (int)PetscMin(strcspn(macro, "="), length), rest = (int)length - name - 1;

    if (define)
      PetscCall(
          TextAdd(text, "#define %.*s %.*s\n", name, macro, rest < 0 ? 1 : rest, rest < 0 ? "1" : macro + name + 1));
    else PetscCall(TextAdd(text, "#undef %.*s\n", name, macro));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each variable has a section of its own until the link, and ends in one of these unless it is const. The compiler's
   own and those inside functions have names that no text can spell, or that this one does not. */
static void FindVariable(const char image[], const char text[], char name[], size_t size)
{
  const ElfW(Ehdr) *header   = (const ElfW(Ehdr) *)image;
  const ElfW(Shdr) *sections = (const ElfW(Shdr) *)(image + header->e_shoff);

  for (const ElfW(Shdr) *table = sections; table < sections + header->e_shnum; table++) {
    const ElfW(Sym) *symbols = (const ElfW(Sym) *)(image + table->sh_offset);

    for (size_t s = 0; table->sh_type == SHT_SYMTAB && s < table->sh_size / sizeof *symbols; s++) {
      if (!symbols[s].st_size || symbols[s].st_shndx >= header->e_shnum) continue;
      const char *symbol  = image + sections[table->sh_link].sh_offset + symbols[s].st_name;
      const char *section = image + sections[header->e_shstrndx].sh_offset + sections[symbols[s].st_shndx].sh_name;

      if (strcmp(section, ".data") && strcmp(section, ".bss") && strcmp(section, ".tdata") && strcmp(section, ".tbss"))
        continue;
      if (!strchr(symbol, '.') && strstr(text, symbol)) snprintf(name, size, "%s", symbol);
    }
  }
}

PetscErrorCode HostBuildCreate(const Source *source, const char text[], int dim, const char expression[],
                               HostBuild *build)
{
  Text whole  = {0};
  Text binary = {0};

  PetscFunctionBegin;
  *build = (HostBuild){0};
  PetscCall(FindCompiler());
  if (!host.found) PetscFunctionReturn(PETSC_SUCCESS);
  if (source->onDevice) PetscCall(AddFlagMacros("CEEDGEN_CFLAGS", false, &whole));
  if (source->onDevice) PetscCall(AddFlagMacros("CEEDGEN_NVRTC_FLAGS", true, &whole));
  PetscCall(TextAdd(&whole,
                    "#define CEEDGEN_Q 1\n#define CEEDGEN_DIM %d\n%s"
                    "__attribute__((__visibility__(\"default\")))\n"
                    "int " ENTRY "(void *ceedgen_context, long ceedgen_count,\n"
                    "    const double *const *ceedgen_in, double *const *ceedgen_out)\n"
                    "{\n  return %s;\n}\n",
                    dim, text,
                    expression ? expression
                               : "ceedgen_function(ceedgen_context, (int)ceedgen_count, ceedgen_in, ceedgen_out)"));
  PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
  const PetscErrorCode failed = CompilerGetBinary(&host.compiler, "Trial", whole.data, &binary);

  PetscCall(PetscPopErrorHandler());
  if (!failed && !LibraryLoad(ENTRY, binary.data, binary.length, &build->library)) {
    build->function = (CompiledFunction *)dlsym(build->library.handle, ENTRY);
    FindVariable(binary.data, text, build->variable, sizeof build->variable);
  }
  PetscCall(TextDestroy(&binary));
  PetscCall(TextDestroy(&whole));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HostBuildVariant(const Source *source, const char text[], int dim, unsigned chosen,
                                const char expression[], HostBuild *build)
{
  char  *defines[MAX_VARIED_DEFINES];
  Source variant = *source;
  Text   own     = {0};

  PetscFunctionBegin;
  if (!source->numDefines) PetscFunctionReturn(HostBuildCreate(source, text, dim, expression, build));
  *build             = (HostBuild){0};
  variant.defines    = defines;
  variant.numDefines = 0;
  for (int d = 0; d < MAX_VARIED_DEFINES; d++)
    if (chosen >> d & 1) defines[variant.numDefines++] = source->defines[d];
  PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
  const PetscErrorCode failed = SourceExpand(&variant, &own);

  PetscCall(PetscPopErrorHandler());
  if (!failed) PetscCall(HostBuildCreate(&variant, own.data, dim, expression, build));
  PetscCall(TextDestroy(&own));
  PetscFunctionReturn(PETSC_SUCCESS);
}
