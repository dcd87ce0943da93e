/* The methods of a DMPlex that make matrices. */
#pragma once

#include <petscdm.h>

/* A method that the program has replaced stays the program's. */
void WrapMatrices(DM dm);
