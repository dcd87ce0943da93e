#include "translate/guards.h"
#include "graph/evaluate.h"
#include "translate/facts.h"
#include "translate/process.h"
#include "translate/values.h"
#include <string.h>

GuardList *GuardsGet(Machine *m)
{
  return m->guards ? m->guards : (m->guards = MachineAllocate(m, sizeof *m->guards));
}

Value GuardsReadWord(Machine *m, uint64_t address)
{
  const ProcessPage *page = ProcessGetPage(m, address);

  if (!page) return NO_VALUE;
  const uint64_t bits = page->words[address % PAGE_BYTES / 8];

  if (page->readOnly) return ValueOfBits(m, bits);
  GuardList *list = GuardsGet(m);
  intptr_t  *node = KeyMapAt(m, &list->parameters, address);

  if (!*node) {
    list->words = MachineGrow(m, list->words, &list->wordCapacity, list->numWords + 1, sizeof *list->words);
    list->words[list->numWords++] = address;
    *node                         = GraphParameter(m->graph, address, bits);
  }
  return page->isSealed ? ValueOfBits(m, GuardsKeep(m, *node)) : *node;
}

uint64_t GuardsPeek(Machine *m, Value uniform)
{
  uint64_t bits;
  double   number;

  if (ValueIsKnown(m, uniform, &bits)) return bits;
  MachineCount(m, 20);
  GraphEvaluate(m->graph, NULL, 1, &uniform, &number, NULL);
  memcpy(&bits, &number, sizeof bits);
  return bits;
}

uint64_t GuardsKeep(Machine *m, Value uniform)
{
  const uint64_t bits = GuardsPeek(m, uniform);

  if (ValueIsKnown(m, uniform, NULL)) return bits;
  GuardList *list = GuardsGet(m);

  list->guards = MachineGrow(m, list->guards, &list->guardCapacity, list->numGuards + 1, sizeof *list->guards);
  list->guards[list->numGuards++] = (Guard){uniform, bits};
  FactsOf(m, uniform)->guarded    = ValueOfBits(m, bits);
  return bits;
}

void GuardsAddBinding(Machine *m, SlotBinding binding)
{
  GuardList *list = GuardsGet(m);

  list->bindings = MachineGrow(m, list->bindings, &list->bindingCapacity, list->numBindings + 1, sizeof binding);
  list->bindings[list->numBindings++] = binding;
}

static uint64_t Mix(uint64_t key, uint64_t more)
{
  key = (key ^ more) * 0x9e3779b97f4a7c15u;
  return key ^ key >> 32;
}

static void AddTable(Machine *m, MemoryTable table, uint64_t key)
{
  GuardList *list     = GuardsGet(m);
  uint64_t  *entries  = MachineAllocate(m, table.count * sizeof *entries);
  bool       writable = false;

  for (int k = 0; k < table.count; k++) {
    const uint64_t address = table.first + k * table.stride;

    ProcessPeek(m, address, table.size, &entries[k]);
    writable |= !ProcessGetPage(m, address)->readOnly || !ProcessGetPage(m, address + table.size - 1)->readOnly;
  }
  GraphSetTable(m->graph, key, table.count, entries);
  list->tables = MachineGrow(m, list->tables, &list->tableCapacity, list->numTables + 1, sizeof *list->tables);
  list->tables[list->numTables++] = (FollowedTable){table, key, writable};
}

Value GuardsLookUp(Machine *m, MemoryTable table, Value index)
{
  const uint64_t key  = Mix(Mix(Mix(0, table.first), table.stride), (uint64_t)table.count << 8 | table.size);
  GuardList     *list = GuardsGet(m);
  int            t    = 0;

  while (t < list->numTables && list->tables[t].key != key) t++;
  if (t == list->numTables) AddTable(m, table, key);
  const Value  lookup = GraphLookup(m->graph, key, index);
  MemoryTable *kept   = MachineAllocate(m, sizeof *kept);

  *kept                                = table;
  *KeyMapAt(m, &list->lookups, lookup) = (intptr_t)kept;
  return ValueTruncate(m, lookup, table.size);
}

bool GuardsFindTable(Machine *m, Value lookup, MemoryTable *table)
{
  const MemoryTable *kept =
      OperationOf(m, lookup) == GRAPH_LOOKUP ? PointerTo(*KeyMapAt(m, &GuardsGet(m)->lookups, lookup)) : NULL;

  if (kept) *table = *kept;
  return kept;
}
