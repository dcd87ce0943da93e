/* SHA-256 (FIPS 180-4). A Digest may be copied, to continue from a common prefix. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { DIGEST_DIGITS = 64 };

typedef struct {
  uint32_t      state[8];
  uint64_t      length;    /* bytes so far */
  unsigned char block[64]; /* the last length % 64 of them */
} Digest;

Digest DigestStart(void);
void   DigestAdd(Digest *digest, const void *data, size_t bytes);

/* With its NUL, so that ("ab", "c") and ("a", "bc") differ. */
void DigestAddString(Digest *digest, const char string[]);

/* In lower-case hexadecimal. */
void DigestFinish(Digest digest, char digits[DIGEST_DIGITS + 1]);
