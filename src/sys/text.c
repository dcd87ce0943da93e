#include "sys/text.h"

static PetscErrorCode Reserve(Text *text, size_t capacity)
{
  char *larger = NULL;

  if (text->plain) larger = realloc(text->data, capacity);
  else if (!PetscMalloc1(capacity, &larger) && text->data) {
    memcpy(larger, text->data, text->length);
    (void)PetscFree(text->data);
  }
  if (!larger) return PETSC_ERR_MEM;
  text->data     = larger;
  text->capacity = capacity;
  return PETSC_SUCCESS;
}

PetscErrorCode TextAddBytes(Text *text, const void *data, size_t length)
{
  if (text->length + length >= text->capacity && Reserve(text, 2 * (text->length + length) + 256)) return PETSC_ERR_MEM;
  if (data) memcpy(text->data + text->length, data, length);
  else memset(text->data + text->length, 0, length);
  text->length += length;
  text->data[text->length] = 0;
  return PETSC_SUCCESS;
}

/* Most calls print once, into the room that is left. */
PetscErrorCode TextAdd(Text *text, const char format[], ...)
{
  if (!strchr(format, '%')) return TextAddBytes(text, format, strlen(format));
  for (size_t needed = 0;;) {
    va_list arguments;

    if (text->length + needed >= text->capacity && Reserve(text, 2 * (text->length + needed) + 256))
      return PETSC_ERR_MEM;
    va_start(arguments, format);
    const int length = vsnprintf(text->data + text->length, text->capacity - text->length, format, arguments);
    va_end(arguments);
    needed = (size_t)length;
    if (length >= 0 && text->length + needed < text->capacity) {
      text->length += needed;
      return PETSC_SUCCESS;
    }
    text->data[text->length] = 0;
    if (length < 0) return PETSC_ERR_SYS;
  }
}

PetscErrorCode TextDestroy(Text *text)
{
  char *data = text->data;

  *text = (Text){.plain = text->plain};
  if (!text->plain) return PetscFree(data);
  free(data);
  return PETSC_SUCCESS;
}
