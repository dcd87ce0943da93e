#include "translate/armparse.h"
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* In the order of the flags, and of ArmShift. */
static const char *const conditions[] = {"eq", "ne", "mi", "pl", "vs", "vc", "lo", "hs",
                                         "ls", "hi", "lt", "ge", "le", "gt", NULL};
static const char *const shifts[]     = {"lsl", "lsr", "asr", "ror", "msl", NULL};
static const char *const patterns[]   = {"pow2", "mul4", "mul3", "all", NULL};

static bool Take(const char **text, const char *prefix)
{
  const size_t length = strlen(prefix);

  if (strncmp(*text, prefix, length) != 0) return false;
  *text += length;
  return true;
}

/* Its place in the list, or -1. */
static int TakeOneOf(const char **text, const char *const words[])
{
  for (int k = 0; words[k]; k++)
    if (Take(text, words[k])) return k;
  return -1;
}

static int TakeNumber(const char **text)
{
  char     *end;
  const int number = (int)strtol(*text, &end, 0);

  *text = end;
  return number;
}

/* The bytes that the next letter stands for, or 0. */
static int TakeSize(const char **text, const char letters[])
{
  const char *found = **text ? strchr(letters, **text) : NULL;

  if (!found) return 0;
  ++*text;
  return 1 << (found - letters);
}

static bool ParseVector(const char **text, const ArmInstruction *in, ArmOperand *operand)
{
  const char letter = *(*text)++;

  operand->kind   = letter == 'v' ? ARM_NEON : letter == 'z' ? ARM_SVE : ARM_PREDICATE;
  operand->number = TakeNumber(text);
  operand->size   = letter == 'z' ? 8 : 1;
  if (Take(text, ".")) {
    if (isdigit(**text)) operand->lanes = TakeNumber(text);
    if (!(operand->size = TakeSize(text, "bhsd"))) return false;
  }
  if (letter != 'v') operand->lanes = in->vectorBytes / operand->size;
  return true;
}

static bool ParseLane(const char **text, const ArmInstruction *in, ArmOperand *operand)
{
  if (!Take(text, "[")) return true;
  operand->lane = TakeNumber(text), operand->lanes = 1;
  return Take(text, "]") && operand->lane * operand->size < in->vectorBytes;
}

static bool ParseList(const char **text, const ArmInstruction *in, ArmOperand *operand)
{
  for (operand->count = 0; (**text == 'v' || **text == 'z') && isdigit((*text)[1]); (void)Take(text, ", ")) {
    ArmOperand other = {0};

    if (!ParseVector(text, in, operand->count++ ? &other : operand)) return false;
  }
  return operand->count && Take(text, "}") && ParseLane(text, in, operand);
}

/* A real is read digit by digit, since strtod() follows the locale. It has the size of the first operand. */
static void ParseImmediate(const char **text, const ArmInstruction *in, ArmOperand *operand)
{
  const bool negative = Take(text, "-");
  double     digits, scale = 1;
  char      *end;

  operand->kind = ARM_IMMEDIATE;
  operand->bits = strtoull(*text, &end, 0);
  *text         = end;
  if (!Take(text, ".")) {
    if (negative) operand->bits = -operand->bits;
    return;
  }
  for (digits = (double)operand->bits; isdigit(**text); scale *= 10) digits = 10 * digits + (*(*text)++ - '0');
  digits /= negative ? -scale : scale;
  operand->bits = 0;
  if (in->operands[0].size == 8) memcpy(&operand->bits, &digits, 8);
  else memcpy(&operand->bits, &(float){(float)digits}, 4);
}

static bool ParseOperand(const char **text, const ArmInstruction *in, ArmOperand *operand)
{
  const char letter   = **text;
  const bool numbered = letter && isdigit((*text)[1]);
  int        k;

  *operand = (ArmOperand){ARM_GENERAL, .count = 1, .size = letter == 'w' ? 4 : 8, .lanes = 1, .lane = -1};
  if (Take(text, "{")) return ParseList(text, in, operand);
  if (Take(text, "#") || isdigit(letter)) ParseImmediate(text, in, operand);
  else if (numbered && strchr("vzp", letter)) return ParseVector(text, in, operand) && ParseLane(text, in, operand);
  else if (numbered && (Take(text, "x") || Take(text, "w"))) operand->number = TakeNumber(text);
  else if (numbered && (k = TakeSize(text, "bhsdq")))
    operand->kind = ARM_SCALAR, operand->size = k, operand->number = TakeNumber(text);
  else if (Take(text, "sp") || Take(text, "wsp")) operand->number = ARM_STACK;
  else if (Take(text, "xzr") || Take(text, "wzr")) operand->kind = ARM_ZERO;
  else if ((k = TakeOneOf(text, conditions)) >= 0) operand->kind = ARM_CONDITION, operand->number = k;
  else if ((k = TakeOneOf(text, patterns)) >= 0) operand->kind = ARM_IMMEDIATE, operand->bits = ARM_PATTERN_POWER + k;
  else if (Take(text, "vl")) operand->kind = ARM_IMMEDIATE, operand->bits = TakeNumber(text);
  else return false;
  return true;
}

/* What follows an operand and changes it, if anything does. */
static void ParseModifier(const char **text, ArmInstruction *in, ArmOperand *operand)
{
  const char *at = *text;
  int         k;

  if (!Take(&at, ", ")) return;
  if (Take(&at, "mul vl")) in->offsetScales = true;
  else if (Take(&at, "mul #")) in->multiplier = TakeNumber(&at);
  else if ((k = TakeOneOf(&at, shifts)) >= 0) operand->shift = (ArmShift)k;
  else if (Take(&at, "uxt")) operand->shift = ARM_ZERO_EXTEND, operand->extended = TakeSize(&at, "bhwx");
  else if (Take(&at, "sxt")) operand->shift = ARM_SIGN_EXTEND, operand->extended = TakeSize(&at, "bhwx");
  else return;
  if (Take(&at, " #")) operand->amount = TakeNumber(&at);
  *text = at;
}

static bool ParseAddress(const char **text, ArmInstruction *in)
{
  if (!ParseOperand(text, in, &in->base)) return false;
  if (Take(text, ", ") && !ParseOperand(text, in, &in->offset)) return false;
  ParseModifier(text, in, &in->offset);
  if (!Take(text, "]")) return false;
  in->writesBack = Take(text, "!");
  return !Take(text, ", ") || ParseOperand(text, in, &in->increment);
}

bool ArmParseOperands(const char *text, ArmInstruction *in)
{
  in->multiplier = 1;
  for (; *text; (void)Take(&text, ", ")) {
    const char *start = text;
    ArmOperand  operand;

    if (Take(&text, "[")) return ParseAddress(&text, in) && !*text;
    if (in->numOperands == 4 || !ParseOperand(&text, in, &operand)) return false;
    ParseModifier(&text, in, &operand);
    if (operand.kind == ARM_PREDICATE && in->numOperands && !memchr(start, '.', text - start)) {
      in->governing = operand;
      in->merges    = !Take(&text, "/z") && Take(&text, "/m");
    } else in->operands[in->numOperands++] = operand;
    if (*text && *text != ',') return false;
  }
  return true;
}
