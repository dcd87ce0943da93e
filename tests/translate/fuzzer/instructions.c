/* instructions COUNT [SEED]: compares the table of AArch64 with the processor, on COUNT random instructions that it
   has. Each is put in a function that loads the registers and the flags from one array, and stores them to another.
   This reaches the forms that compilers seldom emit. It needs a processor with SVE2, and no PETSc. */
#include "graph/evaluate.h"
#include "translate/architecture.h"
#include "translate/translate.h"
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>

/* Of each kind of register, an instruction may name the first four and the one numbered 31; a list reaches to the
   seventh. These are the words where the arrays hold them. Loads and stores go to the output, about its CENTER. */
enum { NUM_NAMED = 4, NUM_VECTORS = 8, MAX_CODE = 128, NUM_POINTS = 6 };
enum { VECTORS = 0, PREDICATES = 64, GENERAL = 80, FLAGS = 88, MEMORY = 96, CENTER = 224, NUM_WORDS = 352 };
enum { INPUT = 9, OUTPUT = 10, SCRATCH = 11 };

typedef struct {
  uint32_t *code;
  int       length;
} Assembly;

static uint64_t Random(void)
{
  return (uint64_t)mrand48() << 32 ^ (uint32_t)mrand48();
}

static void Emit(Assembly *assembly, uint32_t word)
{
  assembly->code[assembly->length++] = word;
}

/* ldr or str of each register; those of SVE count their offsets in registers. */
static void EmitTransfers(Assembly *assembly, bool load)
{
  const uint32_t array = (load ? INPUT : OUTPUT) << 5;

  for (uint32_t k = 0; k < NUM_VECTORS; k++) Emit(assembly, (load ? 0x85804000 : 0xe5804000) | k << 10 | array | k);
  Emit(assembly, 0x91000000 | 8 * PREDICATES << 10 | array | SCRATCH);
  for (uint32_t k = 0; k < NUM_NAMED; k++) {
    Emit(assembly, (load ? 0x85800000 : 0xe5800000) | k << 10 | SCRATCH << 5 | k);
    Emit(assembly, (load ? 0xf9400000 : 0xf9000000) | (GENERAL + k) << 10 | array | k);
  }
}

/* `base` is the register that holds the instruction's address, or -1. */
static void Assemble(Assembly *assembly, uint32_t word, int base)
{
  Emit(assembly, 0xaa0003e0 | INPUT);  /* mov INPUT, x0 */
  Emit(assembly, 0xaa0103e0 | OUTPUT); /* mov OUTPUT, x1 */
  EmitTransfers(assembly, true);
  Emit(assembly, 0xeb03005f);                                                                        /* cmp x2, x3 */
  for (uint32_t k = 0; base >= 0 && k < NUM_NAMED; k++) Emit(assembly, 0xd2800000 | 8 * k << 5 | k); /* mov xk, 8 k */
  if (base >= 0) Emit(assembly, 0x91000000 | 8 * CENTER << 10 | OUTPUT << 5 | base);
  Emit(assembly, word);
  if (base >= 0) Emit(assembly, 0xcb000000 | OUTPUT << 16 | base << 5 | base); /* sub base, base, OUTPUT */
  EmitTransfers(assembly, false);
  for (uint32_t k = 0; k < 7; k++) {
    Emit(assembly, 0x9a9f07e0 | 2 * k << 12 | SCRATCH); /* cset SCRATCH, condition */
    Emit(assembly, 0xf9000000 | (FLAGS + k) << 10 | OUTPUT << 5 | SCRATCH);
  }
  Emit(assembly, 0xd65f03c0); /* ret */
  __builtin___clear_cache((char *)assembly->code, (char *)(assembly->code + assembly->length));
}

/* Whether it stays in the function and within its registers. It may not load its own base, nor store it. */
static bool IsUsable(const cs_insn *decoded, int *base)
{
  static const char *const unfit[] = {"b.",  "bl",   "br",  "cb",  "tbz", "tbnz",
                                      "ret", "adrp", "mrs", "pac", "aut", "xpac"};
  const char              *text = decoded->op_str, *address = strstr(text, "[x");
  const bool               moves = !strncmp(decoded->mnemonic, "ld", 2) || !strncmp(decoded->mnemonic, "st", 2);
  int                      uses  = 0;

  for (size_t k = 0; k < sizeof(unfit) / sizeof(*unfit); k++)
    if (!strncmp(decoded->mnemonic, unfit[k], strlen(unfit[k]))) return false;
  if (!strcmp(decoded->mnemonic, "b") || strstr(text, "sp") || (moves && !address)) return false;
  *base = address ? (int)strtol(address + 2, NULL, 10) : -1;
  for (const char *at = text; *at; at++) {
    char *end;
    long  number;

    if ((at > text && !strchr(" [{", at[-1])) || !strchr("xwbhsdqvzp", *at)) continue;
    number = strtol(at + 1, &end, 10);
    if (end == at + 1) continue;
    if (number >= (strchr("xwp", *at) ? NUM_NAMED : NUM_VECTORS)) return false;
    uses += strchr("xw", *at) && number == *base;
  }
  return uses <= 1;
}

/* Few words are usable, so half are earlier ones with some bits changed. In the others, the registers' fields are
   mostly made small, or 31 for the aliases. */
static uint32_t RandomInstruction(int count, const uint32_t earlier[])
{
  uint32_t word = (uint32_t)Random();

  /* NOLINTNEXTLINE(misc-redundant-expression): two draws, for a quarter of the bits */
  if (count && Random() % 2) return earlier[Random() % count] ^ (word & (uint32_t)(Random() & Random()) & ~0x39cU);
  for (int field = 0; field < 4; field++) {
    const int place = field < 3 ? 5 * field : 16, choice = (int)(Random() % 16);

    if (choice == 0) word |= 31U << place;
    else if (choice < (field < 2 ? 14 : field == 2 ? 4 : 10)) word &= ~(28U << place);
  }
  return word;
}

/* Finite as a double and as two floats; or small, in lanes of some size, so that lanes are often equal. */
static uint64_t RandomWord(int kind, bool real)
{
  const uint64_t bits = Random(), sign = bits & 0x8000000080000000;

  if (kind % 3 == 2) return bits & (kind == 2 ? 0x18 : 0x0000001800000018);
  if (real) return sign | (0x3fc000003fc00000 + (bits & (kind == 1 ? 0x0078000000600000 : 0x007fffff01ffffff)));
  return kind == 0 ? bits : kind == 1 ? bits % 80 - 8 : bits & 0x8303030383030303;
}

/* A NaN's bits and a zero's sign are free, and the graph rounds a float's multiply-add twice. */
static bool AreAlike(uint64_t a, uint64_t b)
{
  double x[2];
  float  y[4];

  memcpy(x, (uint64_t[]){a, b}, sizeof(x));
  memcpy(y, x, sizeof(y));
  if (x[0] == x[1] || (isnan(x[0]) && isnan(x[1]))) return true;
  for (int k = 0; k < 2; k++)
    if (y[k] != y[k + 2] && nextafterf(y[k], y[k + 2]) != y[k + 2] && !(isnan(y[k]) && isnan(y[k + 2]))) return false;
  return true;
}

/* 1 if they agree, 0 if it is refused, and -1 if they differ. */
static int Compare(const cs_insn *decoded, void (*function)(const uint64_t[], uint64_t[]), Graph *graph,
                   const GraphNode nodes[])
{
  const int   vectorWords = (prctl(PR_SVE_GET_VL) & PR_SVE_VL_LEN_MASK) / 8;
  const char *name        = decoded->mnemonic;
  const bool  exact   = *name != 'f' || (name[1] == 'c' && strcmp(name, "fcmla") != 0 && strcmp(name, "fcadd") != 0);
  int         outcome = 0;

  for (int point = 0; point < NUM_POINTS; point++) {
    uint64_t inputs[2 * NUM_WORDS], expected[NUM_WORDS], found[NUM_WORDS + 1];
    double   numbers[2 * NUM_WORDS], results[NUM_WORDS + 1];

    for (int i = 0; i < 2 * NUM_WORDS; i++)
      inputs[i] = i >= PREDICATES && i < GENERAL ? Random() : RandomWord(point, !exact || (*name == 'f' && point));
    memcpy(numbers, inputs, sizeof(inputs));
    GraphEvaluate(graph, numbers, NUM_WORDS + 1, nodes, results, NULL);
    memcpy(found, results, sizeof(found));
    if (found[NUM_WORDS]) continue;
    memcpy(expected, inputs + NUM_WORDS, sizeof(expected));
    function(inputs, expected);
    for (int i = 0; i < NUM_WORDS; i++) {
      /* NEON clears the rest of an SVE register, but in qemu 7 not always. */
      if (decoded->op_str[decoded->op_str[0] == '{'] == 'v' && i < PREDICATES && i % vectorWords >= 2) continue;
      if (found[i] == expected[i] || (!exact && i < PREDICATES && AreAlike(found[i], expected[i]))) continue;
      printf("WRONG %s %s: at point %d, word %d is %lx, not %lx\n", decoded->mnemonic, decoded->op_str, point, i,
             (unsigned long)found[i], (unsigned long)expected[i]);
      return -1;
    }
    outcome = 1;
  }
  return outcome;
}

static int Try(const cs_insn *decoded, const Assembly *assembly)
{
  Graph             *graph = GraphCreate();
  GraphNode          inputs[NUM_WORDS], outputs[NUM_WORDS + 1];
  const CallArgument arguments[] = {{ARGUMENT_ARRAY, 0, NUM_WORDS, inputs}, {ARGUMENT_OUTPUT, 0, NUM_WORDS, outputs}};
  Translation       *translation;
  const char        *why;
  bool               shortTable;
  int                outcome = 0;

  for (int i = 0; i < NUM_WORDS; i++) inputs[i] = GraphInput(graph, i), outputs[i] = GraphInput(graph, NUM_WORDS + i);
  translation = TranslationCreate(graph, &(FunctionCall){(void (*)(void))assembly->code, 2, arguments});
  if (!TranslationGetRefusal(translation)) {
    outputs[NUM_WORDS] = TranslationGetFailure(translation, &why, &shortTable);
    outcome            = Compare(decoded, (void (*)(const uint64_t[], uint64_t[]))assembly->code, graph, outputs);
  }
  TranslationDestroy(translation);
  GraphDestroy(graph);
  return outcome;
}

static bool IsInTable(const cs_insn *decoded)
{
  Machine     m           = {0};
  Instruction instruction = {0};

  architectureArm.decode(&m, decoded, &instruction);
  MachineFree(&m);
  return instruction.flow == FLOW_NEXT;
}

int main(int argc, char **argv)
{
  static int tried[ARM64_INS_ENDING];
  const int  count = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1000, most = 1 + count / 150;
  uint32_t  *code        = mmap(NULL, sizeof(*code) * MAX_CODE * count, PROT_READ | PROT_WRITE | PROT_EXEC,
                                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  int        outcomes[3] = {0}, mnemonics = 0;
  uint32_t  *words = calloc(count, sizeof(*words));
  csh        decoder;
  cs_insn   *decoded;

  if (code == MAP_FAILED || !words || cs_open(CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, &decoder)) abort();
  decoded = cs_malloc(decoder);
  srand48(argc > 2 ? strtol(argv[2], NULL, 10) : 0);
  for (int n = 0; n < count;) {
    const uint32_t word     = RandomInstruction(n, words);
    const uint8_t *bytes    = (const uint8_t *)&word;
    Assembly       assembly = {code + (size_t)n * MAX_CODE};
    int            base;

    if (!cs_disasm_iter(decoder, &bytes, &(size_t){4}, &(uint64_t){0}, decoded)) continue;
    if (tried[decoded->id] >= most || !IsUsable(decoded, &base) || !IsInTable(decoded)) continue;
    if (!strcmp(decoded->mnemonic, "adr") && decoded->op_str[0] == 'x') continue;
    mnemonics += !tried[decoded->id]++, words[n++] = word;
    Assemble(&assembly, word, base);
    outcomes[1 + Try(decoded, &assembly)]++;
  }
  printf("%d instructions agreed, %d refused, %d wrong, of %d mnemonics\n", outcomes[2], outcomes[1], outcomes[0],
         mnemonics);
  cs_free(decoded, 1);
  cs_close(&decoder);
  free(words);
  return outcomes[0] || outcomes[1] > count / 8;
}
