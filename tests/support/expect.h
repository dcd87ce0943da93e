/* Assertions, also about errors and warnings. None is collective. */
#pragma once

#include <petscsys.h>

#define LENGTH(array) ((PetscInt)PETSC_STATIC_ARRAY_LENGTH(array))

#define EXPECT(condition, ...) PetscCheck(condition, PETSC_COMM_SELF, PETSC_ERR_PLIB, __VA_ARGS__)
#define EXPECT_TRUE(condition) EXPECT(condition, "Failed: %s", #condition)

/* The call must raise an error whose message has each of the strings in it. */
#define EXPECT_ERROR(call, ...) \
  do { \
    PetscCall(TestCatchBegin()); \
    PetscCall(TestExpectError(#call, call, (const char *const[]){__VA_ARGS__, NULL})); \
  } while (0)
PetscErrorCode TestExpectError(const char call[], PetscErrorCode code, const char *const words[]);

/* Between these two, errors are silent. The message is that of the first error, or "", until the next begin. */
PetscErrorCode TestCatchBegin(void);
PetscErrorCode TestCatchEnd(const char *message[]);
const char    *TestCaughtMessage(void);

/* Between these two, what goes to PETSC_STDERR is kept, until the next begin. An error shows it and ends that. */
PetscErrorCode TestCaptureBegin(void);
PetscErrorCode TestCaptureEnd(const char *text[]);
