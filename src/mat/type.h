/* The type MATCEEDGEN. */
#pragma once

#include <petscsys.h>

PetscErrorCode MatCeedGenRegister(void);
