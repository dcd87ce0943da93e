#include "jit/absent.h"
#include "jit/cache.h"

enum { MAX_NOTES = 16 };

/* The notes are an array, the latest first. Processes that race may lose one, until its compiler is used again. */
static PetscErrorCode ReadNotes(const Compiler *compiler, KernelCache *cache, char key[DIGEST_DIGITS + 1], Text *notes)
{
  Digest digest = DigestStart();

  PetscFunctionBegin;
  DigestAddString(&digest, compiler->settings);
  DigestAdd(&digest, &(size_t){sizeof(CompilerNote)}, sizeof(size_t));
  DigestFinish(digest, key);
  PetscCall(CacheFind(cache));
  CacheReadNotes(cache, key, notes);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CompilerLeaveNote(const Compiler *compiler, int number, const char needs[])
{
  CompilerNote note = {.number = number};
  Text         old = {0}, notes = {0};
  KernelCache  cache;
  char         key[DIGEST_DIGITS + 1];

  PetscFunctionBegin;
  if (strlen(needs) >= sizeof note.needs) PetscFunctionReturn(PETSC_SUCCESS);
  memcpy(note.needs, needs, strlen(needs));
  memcpy(note.description, compiler->description, sizeof note.description);
  memcpy(note.identity, compiler->identity, sizeof note.identity);
  PetscCall(ReadNotes(compiler, &cache, key, &old));
  const CompilerNote *others = (const CompilerNote *)old.data;

  if (!others || strcmp(others->identity, note.identity) != 0) {
    PetscCall(TextAddBytes(&notes, &note, sizeof note));
    for (size_t k = 0; others && k < PetscMin(old.length / sizeof note, MAX_NOTES - 1); k++)
      if (strcmp(others[k].identity, note.identity) != 0) PetscCall(TextAddBytes(&notes, &others[k], sizeof note));
    CacheWriteNotes(&cache, key, notes);
  }
  PetscCall(TextDestroy(&notes));
  PetscCall(TextDestroy(&old));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CompilerFindAbsent(Compiler *compiler, NoteCheck *check, int given, int *number, Text *why)
{
  Text        notes = {0};
  KernelCache cache;
  char        key[DIGEST_DIGITS + 1], misfit[200] = "";

  PetscFunctionBegin;
  PetscCall(ReadNotes(compiler, &cache, key, &notes));
  for (size_t k = 0; k < notes.length / sizeof(CompilerNote) && why->data; k++) {
    const CompilerNote *note = (const CompilerNote *)notes.data + k;

    PetscCall(check(note, given, misfit, sizeof misfit));
    if (misfit[0]) continue;
    *compiler = (Compiler){.extension = compiler->extension};
    *number   = note->number;
    memcpy(compiler->description, note->description, sizeof note->description);
    memcpy(compiler->identity, note->identity, sizeof note->identity);
    PetscCall(PetscStrncpy(compiler->absence, why->data, sizeof compiler->absence));
    PetscCall(PetscInfo(NULL, "Using only what %s left in %s: %s\n", note->description, cache.path, why->data));
    PetscCall(TextDestroy(why));
  }
  if (misfit[0]) PetscCall(TextAdd(why, "; the cache's kernels %s", misfit));
  PetscCall(TextDestroy(&notes));
  PetscFunctionReturn(PETSC_SUCCESS);
}
