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

PetscErrorCode TextAdd(Text *text, const char format[], ...)
{
  va_list arguments;
  int     length;

  va_start(arguments, format);
  length = vsnprintf(NULL, 0, format, arguments);
  va_end(arguments);
  if (length < 0) return PETSC_ERR_SYS;
  if (TextAddBytes(text, NULL, (size_t)length)) return PETSC_ERR_MEM;
  va_start(arguments, format);
  (void)vsnprintf(text->data + text->length - length, (size_t)length + 1, format, arguments);
  va_end(arguments);
  return PETSC_SUCCESS;
}

PetscErrorCode TextDestroy(Text *text)
{
  char *data = text->data;

  *text = (Text){.plain = text->plain};
  if (!text->plain) return PetscFree(data);
  free(data);
  return PETSC_SUCCESS;
}
