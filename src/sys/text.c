#include "sys/text.h"

PetscErrorCode TextAddBytes(Text *text, const void *data, size_t length)
{
  PetscFunctionBegin;
  if (text->length + length >= text->capacity) {
    const size_t capacity = 2 * (text->length + length) + 256;
    char        *larger;

    PetscCall(PetscMalloc1(capacity, &larger));
    PetscCall(PetscMemcpy(larger, text->data, text->length));
    PetscCall(PetscFree(text->data));
    *text = (Text){larger, text->length, capacity};
  }
  PetscCall(data ? PetscMemcpy(text->data + text->length, data, length)
                 : PetscMemzero(text->data + text->length, length));
  text->length += length;
  text->data[text->length] = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TextAdd(Text *text, const char format[], ...)
{
  va_list arguments;
  int     length;

  PetscFunctionBegin;
  va_start(arguments, format);
  length = vsnprintf(NULL, 0, format, arguments);
  va_end(arguments);
  PetscCheck(length >= 0, PETSC_COMM_SELF, PETSC_ERR_SYS, "Could not format \"%s\"", format);
  PetscCall(TextAddBytes(text, NULL, (size_t)length));
  va_start(arguments, format);
  (void)vsnprintf(text->data + text->length - length, (size_t)length + 1, format, arguments);
  va_end(arguments);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TextDestroy(Text *text)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(text->data));
  *text = (Text){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}
