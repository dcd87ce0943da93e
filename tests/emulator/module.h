/* What a module that the stand-in NVRTC built shows to the stand-in driver. C and C++, with no system header. */
#pragma once

/* An H100's. */
enum {
  ARCHITECTURE        = 90,
  MAX_THREADS         = 1024,
  MAX_SHARED_BYTES    = 227 * 1024,
  MAX_PARAMETER_BYTES = 4096,
  BLOCK_REGISTERS     = 65536
};

/* After the shared memory: room to round up to a page, and for a guard page. */
enum { SHARED_GUARD_BYTES = 128 * 1024 };

typedef struct {
  unsigned x, y, z;
} EmulatedIndex;

/* One in each module. */
typedef struct {
  double *sharedMemory;
  void (*barrier)(int site, const char *file, int line);
  EmulatedIndex thread, block, threads, blocks;
} EmulatedState;

/* The symbol `emulated_NAME`, for each kernel. */
typedef struct {
  EmulatedState *state;
  void (*run)(const void *arguments);
  unsigned parameterBytes;
  int      launchBound;
  int      registers, localBytes; /* 0 unless the real NVRTC saw the text */
  int      sharedLimit;           /* 0 until it is raised */
} EmulatedKernel;

/* A "cubin" is this header and then a shared library. */
typedef struct {
  unsigned long long magic, size;
} ImageHeader;

#define IMAGE_MAGIC 0x6574616c756d65ULL
