#include "sys/digest.h"
#include <string.h>

/* The first 32 fractional bits of the square roots of the first 8 primes, and of the cube roots of the first 64. */
static const Digest initial = {
    .state = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19}};

static const uint32_t roundConstants[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

static uint32_t Rotate(uint32_t x, int bits)
{
  return x >> bits | x << (32 - bits);
}

static void Compress(uint32_t state[8], const unsigned char block[64])
{
  uint32_t w[64] = {0};
  uint32_t a = state[0], b = state[1], c = state[2], d = state[3];
  uint32_t e = state[4], f = state[5], g = state[6], h = state[7];

  for (int i = 0; i < 64; i++) w[i / 4] = w[i / 4] << 8 | block[i];
  for (int t = 16; t < 64; t++) {
    const uint32_t x = w[t - 15], y = w[t - 2];

    w[t] = w[t - 16] + (Rotate(x, 7) ^ Rotate(x, 18) ^ x >> 3) + w[t - 7] + (Rotate(y, 17) ^ Rotate(y, 19) ^ y >> 10);
  }
  for (int t = 0; t < 64; t++) {
    const uint32_t choice = (e & f) ^ (~e & g), majority = (a & b) ^ (a & c) ^ (b & c);
    const uint32_t t1 = h + (Rotate(e, 6) ^ Rotate(e, 11) ^ Rotate(e, 25)) + choice + roundConstants[t] + w[t];
    const uint32_t t2 = (Rotate(a, 2) ^ Rotate(a, 13) ^ Rotate(a, 22)) + majority;

    h = g, g = f, f = e, e = d + t1;
    d = c, c = b, b = a, a = t1 + t2;
  }
  state[0] += a, state[1] += b, state[2] += c, state[3] += d;
  state[4] += e, state[5] += f, state[6] += g, state[7] += h;
}

Digest DigestStart(void)
{
  return initial;
}

void DigestAdd(Digest *digest, const void *data, size_t bytes)
{
  for (size_t done = 0; done < bytes;) {
    const size_t used = digest->length % 64, count = bytes - done < 64 - used ? bytes - done : 64 - used;

    memcpy(digest->block + used, (const char *)data + done, count);
    digest->length += count;
    done += count;
    if (used + count == 64) Compress(digest->state, digest->block);
  }
}

void DigestAddString(Digest *digest, const char string[])
{
  DigestAdd(digest, string, strlen(string) + 1);
}

void DigestFinish(Digest digest, char digits[DIGEST_DIGITS + 1])
{
  const uint64_t bits = 8 * digest.length;

  DigestAdd(&digest, "\x80", 1);
  while (digest.length % 64 != 56) DigestAdd(&digest, "", 1);
  for (int shift = 56; shift >= 0; shift -= 8) DigestAdd(&digest, &(unsigned char){(unsigned char)(bits >> shift)}, 1);
  for (int i = 0; i < DIGEST_DIGITS; i++) digits[i] = "0123456789abcdef"[digest.state[i / 8] >> (28 - i % 8 * 4) & 15];
  digits[DIGEST_DIGITS] = 0;
}
