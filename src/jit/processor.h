/* What this node's processor offers. */
#pragma once

#include "sys/text.h"

/* Appends the features that code from a C compiler with these predefined macros may use, each with a blank after it. */
PetscErrorCode ListNeededFeatures(const char macros[], Text *needed);

/* Leaves `missing` empty if this processor has all of such a list, and else names one that it lacks. */
PetscErrorCode FindMissingFeature(const char needed[], char missing[], size_t size);
