// A block twice as long draws twice the samples for the same number of runs. So the estimate is
// samples per byte of code, which needs no disassembler.
#include "ingest/sample_counts.h"

#include "binary/discriminator.h"

// A sample in a block of this many bytes counts as one run. LLVM looks only at ratios.
enum { BYTES_PER_RUN = 1024 };

// A sample lands an instruction or so after the one that took the time, so a very short block gets
// its neighbour's samples. Adding this to each block's length damps that error.
enum { SLACK_BYTES = 8 };

struct estimator {
  struct symbolizer *symbolizer;
  const struct elf_symbol *symbol;
  const struct placed_hit *hits, *end; // those of the symbol
  source_stack stack;
  struct map bytes;    // a line's node number -> its bytes of code
  struct map contexts; // struct probe_frame * -> its node number
};

static uint64_t samples_in(const struct estimator *estimator, uint64_t start, uint64_t end) {
  const struct placed_hit *low = estimator->hits, *high = estimator->end;
  while (low < high) {
    const struct placed_hit *middle = low + (high - low) / 2;
    if (middle->address < start)
      low = middle + 1;
    else
      high = middle;
  }
  uint64_t sum = 0;
  for (; low < estimator->end && low->address < end; low++)
    sum += (uint64_t)low->count;
  return sum;
}

static uint64_t runs_of(uint64_t samples, uint64_t bytes) {
  return (samples * BYTES_PER_RUN + bytes + SLACK_BYTES - 1) / (bytes + SLACK_BYTES);
}

// The tree node for a probe's inline stack. 0 if a function in it lacks a name or a checksum.
static uint32_t context_of(struct estimator *estimator, struct profile_tree *tree,
                           const struct probe_frame *frame) {
  const struct probe_set *set = &estimator->symbolizer->probes;
  uint32_t number = (uint32_t)map_get(&estimator->contexts, (uintptr_t)frame);
  if (number)
    return number;
  const struct probe_descriptor *descriptor = probes_descriptor(set, frame->guid);
  const struct probe_frame *caller = probes_caller(set, frame);
  uint32_t parent = descriptor && caller ? context_of(estimator, tree, caller) : 0;
  if (!descriptor || (caller && !parent))
    return 0;
  number = profile_tree_find(tree, (struct profile_node){parent, caller ? frame->call_site : 0,
                                                         .symbol = descriptor->name,
                                                         .checksum = descriptor->checksum});
  map_put(&estimator->contexts, (uintptr_t)frame, number);
  return number;
}

// Copies of a probe are summed: a pass that duplicates a block divides its runs among the copies.
static void estimate_probes(struct estimator *estimator, struct profile_tree *tree) {
  const struct elf_symbol *symbol = estimator->symbol;
  for (uint64_t address = symbol->address; address < symbol->address + symbol->size;) {
    struct probed_block block = symbolizer_block(estimator->symbolizer, symbol, address);
    uint64_t runs = runs_of(samples_in(estimator, block.start, block.end), block.end - block.start);
    for (size_t i = block.first_probe; i < block.end_probe; i++) {
      const struct probe_set *set = &estimator->symbolizer->probes;
      const struct probe *probe = &set->probes.items[i];
      uint32_t context = probe->is_doubtful || probe->address < address
                             ? 0
                             : context_of(estimator, tree, probes_frame(set, probe));
      struct profile_node counter = {context, probe->index, .discriminator = probe->discriminator};
      if (context)
        profile_tree_node(tree, profile_tree_find(tree, counter))->count += runs;
    }
    address = block.end;
  }
}

// The node for `estimator->stack`, or 0 if a frame lacks its function, first line or line.
static uint32_t line_of(struct estimator *estimator, struct profile_tree *tree, uint32_t *copies) {
  const source_stack *stack = &estimator->stack;
  bool is_fs = estimator->symbolizer->named->has_fs_marker;
  VECTOR_FOR_EACH(frame, stack)
    if (!frame->function || !frame->first_line || !frame->line)
      return 0;
  struct profile_node node = {0};
  for (size_t i = stack->count; i-- > 0;) {
    const struct source_frame *frame = &stack->items[i];
    struct plain_discriminator plain = discriminator_as_plain(frame->discriminator);
    struct call_discriminator call;
    if (estimator->symbolizer->probes.probes.count &&
        discriminator_as_call(frame->discriminator, &call))
      plain = (struct plain_discriminator){.base = call.has_base ? call.base : 0};
    node.symbol = frame->function;
    node = (struct profile_node){profile_tree_find(tree, node),
                                 (frame->line - frame->first_line) & 0xffff,
                                 .discriminator = is_fs ? frame->discriminator : plain.base};
    *copies = !is_fs && plain.duplication ? plain.duplication : 1; // the unroll factor
  }
  return stack->count ? profile_tree_find(tree, node) : 0;
}

// With a basic block address map, a line's count is that of its hottest block. Without one, it is
// the line's samples divided by its bytes.
static void estimate_lines(struct estimator *estimator, struct profile_tree *tree) {
  const struct elf_symbol *symbol = estimator->symbol;
  struct symbolizer *symbolizer = estimator->symbolizer;
  SCOPED(map) samples = {0}; // node number -> its samples plus one
  for (uint64_t at = symbol->address, end = at + symbol->size, next; at < end; at = next) {
    next = dwarf_frames_at(&symbolizer->frames, at, &estimator->stack);
    next = next > at && next < end ? next : end;
    struct probed_block block = {0};
    if (symbolizer->blocks.blocks.count)
      block = symbolizer_block(symbolizer, symbol, at);
    next = block.is_exact && block.end < next ? block.end : next;
    uint32_t copies = 1, number = line_of(estimator, tree, &copies);
    if (number && block.is_exact) {
      uint64_t runs =
          copies * runs_of(samples_in(estimator, block.start, block.end), block.end - block.start);
      struct profile_node *node = profile_tree_node(tree, number);
      node->count = MAX(node->count, runs);
    } else if (number) {
      uint64_t before = map_get(&samples, number);
      map_put(&samples, number, (before ? before : 1) + copies * samples_in(estimator, at, next));
      map_put(&estimator->bytes, number, map_get(&estimator->bytes, number) + (next - at));
    }
  }
  MAP_FOR_EACH(entry, &samples)
    profile_tree_node(tree, (uint32_t)entry->key)->count +=
        runs_of(entry->value - 1, map_get(&estimator->bytes, entry->key));
  map_free(&estimator->bytes);
}

void sample_counts_estimate(struct symbolizer *symbolizer, const struct placed_hit *hits,
                            size_t hit_count, struct profile_tree *by_lines,
                            struct profile_tree *by_probes) {
  struct estimator estimator = {.symbolizer = symbolizer};
  for (size_t first = 0, end = 0; first < hit_count; first = end) {
    while (end < hit_count && hits[end].symbol == hits[first].symbol)
      end++;
    if (!(estimator.symbol = hits[first].symbol))
      continue;
    estimator.hits = hits + first;
    estimator.end = hits + end;
    if (symbolizer->probes.probes.count)
      estimate_probes(&estimator, by_probes);
    estimate_lines(&estimator, by_lines);
  }
  VECTOR_FREE(&estimator.stack);
  map_free(&estimator.contexts);
}
