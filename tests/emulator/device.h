/* The emulated GPU. Calls that return an int return one of the driver's results. */
#pragma once

#include "backend/driver.h"
#include "module.h"
#include <stdbool.h>

/* Keeps the text for cuGetErrorString(), and returns `result`. */
int Fail(int result, const char format[], ...) __attribute__((format(printf, 2, 3)));

/* The pattern of memory that nobody has written: NaN as a double, and far out of range as an index. */
void Poison(void *memory, size_t bytes);
bool IsPoison(const void *memory, size_t bytes);

void MemoryGetInfo(size_t *available, size_t *total);
int  MemoryAllocate(void **memory, size_t bytes);
int  MemoryFree(void *memory);

/* Device memory can be touched only between an Open and its Close. MemoryCloseAll() checks the guards. */
int  MemoryOpen(const void *memory, size_t bytes);
void MemoryClose(const void *memory);
void MemoryOpenAll(void);
int  MemoryCloseAll(void);

/* Runs a whole launch, whose sizes are valid. */
int RunGrid(const EmulatedKernel *kernel, unsigned blocks, unsigned threads, size_t sharedBytes, const void *arguments);
