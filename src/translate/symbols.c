#include "translate/symbols.h"
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* An entry of the dynamic section, or 0. The linker has moved some of the addresses there, but not all. */
static uint64_t GetDynamic(const LoadedFile *file, int64_t tag, bool isAddress)
{
  for (int h = 0; h < file->numHeaders; h++) {
    if (file->headers[h].p_type != PT_DYNAMIC) continue;
    for (const ElfW(Dyn) *entry = PointerTo(file->base + file->headers[h].p_vaddr); entry->d_tag != DT_NULL; entry++)
      if (entry->d_tag == tag)
        return entry->d_un.d_ptr + (isAddress && entry->d_un.d_ptr < file->base ? file->base : 0);
  }
  return 0;
}

/* The version that a file needs of a symbol, or NULL. */
static const char *GetVersion(const LoadedFile *file, size_t symbol, const char *strings)
{
  const ElfW(Half) *versions = PointerTo(GetDynamic(file, DT_VERSYM, true));

  for (uint64_t at = versions ? GetDynamic(file, DT_VERNEED, true) : 0; at;) {
    const ElfW(Verneed) *need = PointerTo(at);
    uint64_t next             = at + need->vn_aux;

    for (int k = 0; k < need->vn_cnt; k++) {
      const ElfW(Vernaux) *version = PointerTo(next);

      if (version->vna_other == (versions[symbol] & 0x7fff)) return strings + version->vna_name;
      next += version->vna_next;
    }
    at = need->vn_next ? at + need->vn_next : 0;
  }
  return NULL;
}

/* An empty path searches the files that all others see. */
static uint64_t LookUp(const char *path, const char *name, const char *version)
{
  void *handle = dlopen(*path ? path : NULL, RTLD_LAZY | RTLD_NOLOAD), *address = NULL;

  if (handle && version) address = dlvsym(handle, name, version);
  if (handle && !address) address = dlsym(handle, name);
  if (handle) dlclose(handle);
  if (!address) dlerror();
  return (uintptr_t)address;
}

uint64_t SymbolInFile(const char *path, const char *name)
{
  return LookUp(path, name, NULL);
}

/* As the linker would. An executable that is not position-independent gives its own stub as the address of a function,
   if it takes that address; then the libraries are searched. */
static uint64_t Bind(const LoadedFile *file, const ElfW(Sym) * symbol, const char *name, const char *version)
{
  const uint64_t   stub    = symbol->st_shndx == SHN_UNDEF && symbol->st_value ? file->base + symbol->st_value : 0;
  uint64_t         address = stub ? 0 : LookUp("", name, version);
  void            *handle  = stub ? dlopen(NULL, RTLD_LAZY) : NULL;
  struct link_map *map     = NULL;

  if (!stub) return address ? address : LookUp(file->path, name, version);
  if (handle && dlinfo(handle, RTLD_DI_LINKMAP, &map)) map = NULL;
  for (; map && !address; map = map->l_next)
    if (*map->l_name) address = LookUp(map->l_name, name, version);
  if (handle) dlclose(handle);
  return address;
}

const char *SymbolOfSlot(uint64_t slot, uint64_t *address)
{
  LoadedFile file, holder;

  if (!ProcessFindFile(slot, &file, NULL) || GetDynamic(&file, DT_PLTREL, false) != DT_RELA) return NULL;
  const ElfW(Rela) *relocations = PointerTo(GetDynamic(&file, DT_JMPREL, true));
  const ElfW(Sym) *symbols      = PointerTo(GetDynamic(&file, DT_SYMTAB, true));
  const char  *strings          = PointerTo(GetDynamic(&file, DT_STRTAB, true));
  const size_t count =
      relocations && symbols && strings ? GetDynamic(&file, DT_PLTRELSZ, false) / sizeof *relocations : 0;

  for (size_t r = 0; r < count; r++) {
    if (file.base + relocations[r].r_offset != slot) continue;
    const size_t number = ELF64_R_SYM(relocations[r].r_info);
    const char  *name   = strings + symbols[number].st_name;

    if (!ProcessRead(slot, sizeof *address, address)) return NULL;
    /* Until its first call, it leads to its own file's code for binding it. */
    if (number && ProcessFindFile(*address, &holder, NULL) && holder.headers == file.headers &&
        *address != file.base + symbols[number].st_value)
      *address = Bind(&file, &symbols[number], name, GetVersion(&file, number, strings));
    return name;
  }
  return NULL;
}

static bool ReadAt(int descriptor, uint64_t offset, size_t bytes, void *copy)
{
  return pread(descriptor, copy, bytes, (off_t)offset) == (ssize_t)bytes;
}

static bool SearchTable(int descriptor, const ElfW(Shdr) * table, uint64_t strings, uint64_t offset, FileSymbol *found)
{
  enum { BATCH = 512 };
  ElfW(Sym) symbols[BATCH];

  for (uint64_t done = 0; done < table->sh_size; done += sizeof symbols) {
    const size_t bytes = table->sh_size - done < sizeof symbols ? table->sh_size - done : sizeof symbols;

    if (!ReadAt(descriptor, table->sh_offset + done, bytes, symbols)) return false;
    for (const ElfW(Sym) *s = symbols; s < symbols + bytes / sizeof *s; s++) {
      const int type = ELF64_ST_TYPE(s->st_info);

      if ((type != STT_FUNC && type != STT_OBJECT) || s->st_shndx == SHN_UNDEF || offset - s->st_value >= s->st_size)
        continue;
      *found = (FileSymbol){s->st_value, s->st_size};
      return pread(descriptor, found->name, sizeof found->name - 1, (off_t)(strings + s->st_name)) > 0;
    }
  }
  return false;
}

static bool SearchSections(int descriptor, uint64_t offset, FileSymbol *found)
{
  ElfW(Ehdr) header;
  ElfW(Shdr) table, strings;

  if (!ReadAt(descriptor, 0, sizeof header, &header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return false;
  for (int s = 0; s < header.e_shnum; s++) {
    if (!ReadAt(descriptor, header.e_shoff + s * sizeof table, sizeof table, &table)) return false;
    if (table.sh_type != SHT_SYMTAB && table.sh_type != SHT_DYNSYM) continue;
    if (!ReadAt(descriptor, header.e_shoff + table.sh_link * sizeof table, sizeof strings, &strings)) return false;
    if (SearchTable(descriptor, &table, strings.sh_offset, offset, found)) return true;
  }
  return false;
}

bool SymbolFind(uint64_t address, FileSymbol *symbol)
{
  LoadedFile file;

  if (!ProcessFindFile(address, &file, NULL)) return false;
  const int descriptor = open(*file.path ? file.path : "/proc/self/exe", O_RDONLY | O_CLOEXEC);

  if (descriptor < 0) return false;
  const bool found = SearchSections(descriptor, address - file.base, symbol);

  close(descriptor);
  if (found) symbol->address += file.base;
  return found;
}

const char *SymbolFileName(const LoadedFile *file)
{
  const char *slash = strrchr(file->path, '/');

  return slash ? slash + 1 : *file->path ? file->path : program_invocation_short_name;
}

void DescribeFunction(void (*function)(void), char name[], size_t length)
{
  const uint64_t address = (uintptr_t)function;
  FileSymbol     symbol;
  LoadedFile     file;

  if (SymbolFind(address, &symbol) && symbol.address == address) {
    char *(*demangle)(const char *, char *, size_t *, int *) = NULL;
    char *plain                                              = NULL;
    int   status;

    /* A C++ program has this, and its parameter lists are left out. */
    if (!strncmp(symbol.name, "_Z", 2))
      *(void **)&demangle = PointerTo(SymbolInFile("libstdc++.so.6", "__cxa_demangle"));
    if (demangle) plain = demangle(symbol.name, NULL, NULL, &status);
    char *parameters = plain ? strrchr(plain, '(') : NULL;

    if (parameters) *parameters = 0;
    snprintf(name, length, "%s", plain ? plain : symbol.name);
    free(plain);
  } else if (ProcessFindFile(address, &file, NULL))
    snprintf(name, length, "%s+%#llx", SymbolFileName(&file), (unsigned long long)(address - file.base));
  else snprintf(name, length, "the function at %#llx", (unsigned long long)address);
}
