/* From sm_90 on, a launch can ask to overlap the kernel ahead of it. It then starts once all blocks of that one have
   called LetNextStart(). Among ordinary launches, both functions do nothing. */
#pragma once

INLINE void LetNextStart(void)
{
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/* Until the kernel ahead has ended, and its stores can be seen. */
INLINE void WaitForPrevious(void)
{
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}
