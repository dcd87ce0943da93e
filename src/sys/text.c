#include "sys/text.h"

PetscErrorCode TextAdd(Text *text, const char format[], ...)
{
  va_list arguments;
  int     length;

  PetscFunctionBegin;
  va_start(arguments, format);
  length = vsnprintf(NULL, 0, format, arguments);
  va_end(arguments);
  PetscCheck(length >= 0, PETSC_COMM_SELF, PETSC_ERR_SYS, "Could not format \"%s\"", format);
  if (text->length + (size_t)length >= text->capacity) {
    char *larger;

    text->capacity = 2 * (text->length + (size_t)length) + 256;
    PetscCall(PetscMalloc1(text->capacity, &larger));
    PetscCall(PetscMemcpy(larger, text->data, text->length));
    PetscCall(PetscFree(text->data));
    text->data = larger;
  }
  va_start(arguments, format);
  (void)vsnprintf(text->data + text->length, text->capacity - text->length, format, arguments);
  va_end(arguments);
  text->length += (size_t)length;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TextDestroy(Text *text)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(text->data));
  *text = (Text){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}
