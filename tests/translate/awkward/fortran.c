/* The cases of arrays.f90. */
#include "cases.h"

void SetUpArrays(void), WholeArrays(POINT), Intrinsics(POINT), Stops(POINT);

__attribute__((constructor)) static void SetUp(void)
{
  SetUpArrays();
}

ADD(WholeArrays, WHOLE, "", 0)
ADD(Intrinsics, WHOLE, "", 0)
ADD(Stops, PARTLY, "it calls _gfortran_st_write", 0)
