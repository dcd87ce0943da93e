#include "translate/code.h"
#include "translate/guards.h"
#include "translate/process.h"
#include <string.h>

enum { MAX_INSTRUCTION_BYTES = 16, MAX_CODE_BLOCKS = 50000, RUN_BYTES = 128, OPENING_BYTES = 4 };

typedef struct CodeCache {
  csh      decoder;
  cs_insn *decoded;
  KeyMap   runs; /* of addresses, with a step for each */
  KeyMap   functions;
  int      numSurveys;

  /* Unoptimised code repeats itself. An instruction's first bytes suggest its length, and then all name a step. */
  KeyMap lengths, movable;
} CodeCache;

/* One function's blocks while they are made. */
typedef struct {
  CodeBlock **blocks;
  int         count, capacity, number;
} CodeSurvey;

static CodeCache *GetCache(Machine *m)
{
  if (m->code) return m->code;
  CodeCache *cache = m->code = MachineAllocate(m, sizeof *cache);

  if (cs_open(m->architecture->decoder, m->architecture->mode, &cache->decoder) != CS_ERR_OK)
    MachineRefuse(m, "Capstone cannot decode this processor's instructions");
  if (m->architecture->needsDetail) cs_option(cache->decoder, CS_OPT_DETAIL, CS_OPT_ON);
  if (!(cache->decoded = cs_malloc(cache->decoder))) MachineRefuse(m, "there is no memory to translate it");
  return cache;
}

void CodeClose(Machine *m)
{
  if (m->code && m->code->decoded) cs_free(m->code->decoded, 1);
  if (m->code && m->code->decoder) cs_close(&m->code->decoder);
}

static uint64_t FirstBytes(const uint8_t code[], size_t count)
{
  uint64_t bytes;

  memcpy(&bytes, code, sizeof bytes);
  return count < sizeof bytes ? bytes & (((uint64_t)1 << 8 * count) - 1) : bytes;
}

static bool Recall(Machine *m, const uint8_t code[], size_t available, Instruction *instruction)
{
  const size_t guesses[] = {KeyMapGet(&m->code->lengths, FirstBytes(code, OPENING_BYTES)), OPENING_BYTES - 1};

  for (int g = !guesses[0]; g < 2; g++) {
    const Instruction *same    = PointerTo(KeyMapGet(&m->code->movable, FirstBytes(code, guesses[g])));
    const uint64_t     address = instruction->address;

    if (!same || same->next - same->address != guesses[g] || guesses[g] > available) continue;
    *instruction         = *same;
    instruction->address = address, instruction->next = address + guesses[g];
    return true;
  }
  return false;
}

static bool DecodeAnew(Machine *m, const uint8_t code[], size_t available, Instruction *instruction)
{
  const uint8_t *rest = code;

  if (!available || !cs_disasm_iter(m->code->decoder, &rest, &available, &instruction->next, m->code->decoded))
    return false;
  instruction->flow = FLOW_NEXT;
  m->architecture->decode(m, m->code->decoded, instruction);
  if (!instruction->isMovable || rest - code > 8) return true;
  *KeyMapAt(m, &m->code->lengths, FirstBytes(code, OPENING_BYTES)) = rest - code;
  *KeyMapAt(m, &m->code->movable, FirstBytes(code, rest - code))   = (intptr_t)instruction;
  return true;
}

static void Decode(Machine *m, uint64_t address, CodeStep *step)
{
  uint8_t      code[MAX_INSTRUCTION_BYTES] = {0};
  const size_t available                   = ProcessPeek(m, address, sizeof code, code);
  Instruction *instruction                 = &step->instruction;

  MachineCount(m, 5);
  *instruction    = (Instruction){address, address, FLOW_STOP};
  step->isDecoded = Recall(m, code, available, instruction) || DecodeAnew(m, code, available, instruction);
  if (!step->isDecoded) return;

  /* Code that was made at run time may be replaced without notice. */
  for (uint64_t word = address / 8 * 8; word < instruction->next; word += 8)
    if (!ProcessGetPage(m, word)->readOnly) ProcessExpectLooseCode(m), GuardsKeep(m, GuardsReadWord(m, word));
  if (instruction->flow == FLOW_CALL && instruction->target) step->callee = CalleeAt(m, instruction->target);
  else if (instruction->slot && !instruction->target) step->callee = CalleeInSlot(m, instruction->slot);
}

static CodeStep *GetStep(Machine *m, uint64_t address)
{
  intptr_t *run = KeyMapAt(m, &m->code->runs, address / RUN_BYTES);

  if (!*run) *run = (intptr_t)MachineAllocate(m, RUN_BYTES * sizeof(CodeStep *));
  CodeStep **step = (CodeStep **)PointerTo(*run) + address % RUN_BYTES;

  if (!*step) Decode(m, address, *step = MachineAllocate(m, sizeof **step));
  return *step;
}

static bool IsRefused(const CodeStep *step)
{
  return step->callee && step->callee->kind == CALLEE_REFUSED;
}

static bool GoesStraightOn(const CodeStep *step)
{
  return step->instruction.flow == FLOW_NEXT || (step->instruction.flow == FLOW_CALL && !IsRefused(step));
}

/* A jump to a stub is a call that returns for the function. Such a block has that one step. */
static CodeStep *GetFirstStep(Machine *m, uint64_t address)
{
  const ProcessPage *page     = ProcessGetPage(m, address);
  uint8_t            code[32] = {0};

  ProcessPeek(m, address, sizeof code, code);
  const uint64_t slot   = page && page->readOnly ? m->architecture->findSlot(code, address) : 0;
  const Callee  *callee = slot ? CalleeInSlot(m, slot) : NULL;

  if (!callee) return GetStep(m, address);
  CodeStep *step = MachineAllocate(m, sizeof *step);

  *step = (CodeStep){{address, address, FLOW_JUMP}, callee};
  return step;
}

/* Whether the survey had seen it before. */
static bool Visit(const CodeSurvey *survey, CodeStep *step)
{
  if (step->survey == survey->number) return true;
  step->survey = survey->number, step->block = NULL;
  return false;
}

static CodeBlock *GetBlock(Machine *m, CodeSurvey *survey, uint64_t address)
{
  CodeStep *step = GetStep(m, address);

  if (Visit(survey, step) && step->block) return step->block;
  if (survey->count == MAX_CODE_BLOCKS) MachineRefuse(m, "it is too long");
  survey->blocks     = MachineGrow(m, survey->blocks, &survey->capacity, survey->count + 1, sizeof *survey->blocks);
  step->block        = MachineAllocate(m, sizeof *step->block);
  step->block->first = GetFirstStep(m, address);
  return survey->blocks[survey->count++] = step->block;
}

static int CountSuccessors(const CodeStep *last)
{
  const Instruction *instruction = &last->instruction;

  if (instruction->flow == FLOW_BRANCH) return 2;
  if (instruction->flow == FLOW_JUMP) return instruction->target ? 1 : last->numTargets;
  return GoesStraightOn(last);
}

static uint64_t GetSuccessor(const CodeStep *last, int k)
{
  const Instruction *instruction = &last->instruction;

  if (instruction->flow == FLOW_JUMP) return instruction->target ? instruction->target : last->targets[k];
  return instruction->flow == FLOW_BRANCH && !k ? instruction->target : instruction->next;
}

/* A block starts wherever a jump leads. */
static void FindStarts(Machine *m, CodeSurvey *survey)
{
  for (int b = 0; b < survey->count; b++) {
    CodeStep *step = survey->blocks[b]->first;

    for (; GoesStraightOn(step); step = step->following) {
      if (!step->following) step->following = GetStep(m, step->instruction.next);
      MachineCount(m, 1);
      if (Visit(survey, step->following)) break;
    }
    /* If it ran into what was seen, a block starts there already, or this is a block that was cut from another. */
    for (int k = 0; !GoesStraightOn(step) && k < CountSuccessors(step); k++) GetBlock(m, survey, GetSuccessor(step, k));
  }
}

static void LinkBlock(Machine *m, CodeSurvey *survey, CodeBlock *block)
{
  CodeStep *last = block->first;

  while (GoesStraightOn(last) && !last->following->block) last = last->following;
  block->last          = last;
  block->numSuccessors = CountSuccessors(last);
  block->successors    = MachineAllocate(m, block->numSuccessors * sizeof *block->successors);
  for (int k = 0; k < block->numSuccessors; k++) {
    CodeBlock *next = block->successors[k] = GetBlock(m, survey, GetSuccessor(last, k));

    next->predecessors = MachineGrow(m, next->predecessors, &next->predecessorCapacity, next->numPredecessors + 1,
                                     sizeof *next->predecessors);
    next->predecessors[next->numPredecessors++] = block;
  }
}

/* Puts the blocks in the reverse of the order in which a depth-first search leaves them. `order` counts the successors
   that it has taken, until then. */
static void OrderBlocks(CodeSurvey *survey, CodeBlock *stack[])
{
  int depth = 1, time = 1, left = survey->count;

  /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a survey has its entry block */
  (stack[0] = survey->blocks[0])->enter = time++;
  while (depth) {
    CodeBlock *block = stack[depth - 1],
              *next  = block->order < block->numSuccessors ? block->successors[block->order++] : NULL;

    if (next && !next->enter) (stack[depth++] = next)->enter = time++;
    if (next) continue;
    block->exit                           = time++;
    survey->blocks[block->order = --left] = block;
    depth--;
  }
}

/* A loop has the blocks below its first that lead back to it. Inner loops are found before outer ones. */
static void FindLoop(Machine *m, CodeBlock *head, CodeBlock *stack[])
{
  int depth = 1;

  for (stack[0] = head; depth;) {
    const CodeBlock *block = stack[--depth];

    for (int p = 0; p < block->numPredecessors; p++) {
      CodeBlock *before = block->predecessors[p];

      if (before->enter < head->enter || before->exit > head->exit || before->mark == head) continue;
      MachineCount(m, 1);
      before->mark = head;
      if (!before->loop) before->loop = head;
      else if (before->loop == before && !before->outer && before != head) before->outer = head;
      if (before != head) stack[depth++] = before;
      head->loop = head;
    }
  }
}

static void MarkReturning(const CodeSurvey *survey, CodeBlock *stack[])
{
  int depth = 0;

  for (int b = 0; b < survey->count; b++) {
    const CodeStep *last = survey->blocks[b]->last;
    const FlowKind  flow = last->instruction.flow;

    if (flow == FLOW_RETURN || (flow == FLOW_JUMP && !last->instruction.target && !IsRefused(last)))
      (stack[depth++] = survey->blocks[b])->canReturn = true;
  }
  while (depth) {
    const CodeBlock *block = stack[--depth];

    for (int p = 0; p < block->numPredecessors; p++)
      if (!block->predecessors[p]->canReturn) (stack[depth++] = block->predecessors[p])->canReturn = true;
  }
}

CodeBlock *CodeGetFunction(Machine *m, uint64_t address)
{
  CodeBlock *entry  = PointerTo(*KeyMapAt(m, &GetCache(m)->functions, address));
  CodeSurvey survey = {.number = m->code->numSurveys + 1};

  if (entry) return entry;
  m->code->numSurveys++;
  entry = GetBlock(m, &survey, address);
  FindStarts(m, &survey);
  for (int b = 0; b < survey.count; b++) LinkBlock(m, &survey, survey.blocks[b]);

  CodeBlock **stack = MachineAllocate(m, (survey.count + 1) * sizeof *stack);

  OrderBlocks(&survey, stack);
  for (int b = survey.count - 1; b >= 0; b--) FindLoop(m, survey.blocks[b], stack);
  MarkReturning(&survey, stack);
  *KeyMapAt(m, &m->code->functions, address) = (intptr_t)entry;
  return entry;
}

void CodeAddTarget(Machine *m, CodeStep *jump, uint64_t target)
{
  for (int k = 0; k < jump->numTargets; k++)
    if (jump->targets[k] == target) return;
  jump->targets = MachineGrow(m, jump->targets, &jump->targetCapacity, jump->numTargets + 1, sizeof target);
  jump->targets[jump->numTargets++] = target;
  m->code->functions                = (KeyMap){0};
}
