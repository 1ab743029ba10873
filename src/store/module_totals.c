// A digest has, for each total, its id, the length of the rest in one byte, and the five other
// numbers of struct module_total.
#include "store/module_totals.h"

#include "store/block.h"

bool module_totals_next(struct digest *digest, const bool *wanted, size_t wanted_count,
                        struct module_total *total) {
  while (digest_has_more(digest)) {
    uint64_t id = digest_number(digest);
    struct cursor numbers = cursor_take(&digest->data, digest_number(digest));
    if (wanted && (id >= wanted_count || !wanted[id]))
      continue;
    total->id = (int64_t)id;
    total->count = (int64_t)cursor_varint(&numbers);
    total->self_ns = (int64_t)cursor_varint(&numbers);
    total->largest_ns = (int64_t)cursor_varint(&numbers);
    total->runs = (int64_t)cursor_varint(&numbers);
    total->functions = (int64_t)cursor_varint(&numbers);
    digest->data.failed |= numbers.failed;
    return !digest->data.failed;
  }
  return false;
}

static void add_total(struct digest_update *update, const struct module_total *total) {
  DIGEST_ADD_NUMBERS(update, total->id, 0);
  size_t start = update->data.length;
  DIGEST_ADD_NUMBERS(update, total->count, total->self_ns, total->largest_ns, total->runs,
                     total->functions);
  update->data.bytes[start - 1] = (char)(update->data.length - start);
}

static void add_up_templates(struct digest_update *update, int64_t module) {
  SCOPED_VECTOR(struct module_total) totals = {0};
  SCOPED(map) numbers = {0};
  SQL_FOR_EACH(row, update->database,
               "SELECT template_id, s.id NOT NULL, self_ns, instructions_before, code_bytes"
               " FROM function LEFT JOIN symbol s ON s.id = symbol_id AND cycle_size = 0"
               " WHERE module_id = ?",
               module) {
    struct module_total *total =
        VECTOR_FIND_OR_PUSH(&totals, &numbers, (uint64_t)column_integer(row, 0),
                            (struct module_total){.id = column_integer(row, 0)});
    total->count += column_integer(row, 1);
    add_wrapping(&total->self_ns, column_integer(row, 2));
    add_wrapping(&total->instructions, column_integer(row, 3));
    add_wrapping(&total->code_bytes, column_integer(row, 4));
  }
  VECTOR_FOR_EACH(total, &totals)
    add_total(update, total);
  digest_store(update, DIGEST_TEMPLATE_TOTALS, module, module);
}

// The ids of passes are below `pass_count`.
static void add_up_passes(struct digest_update *update, int64_t module, struct block *block,
                          size_t pass_count) {
  SCOPED_MEMORY struct module_total *totals = memory_allocate(pass_count, sizeof *totals);
  SCOPED(map) pass_sets = {0}; // by function: a bit for each pass that ran on it
  SCOPED(arena) arena = {0};
  size_t set_bytes = pass_count / 8 + 1;
  SQL_FOR_EACH(row, update->database, "SELECT id FROM block WHERE module_id = ? AND kind = ?",
               module, BLOCK_PAIRS) {
    block_load(block, update->database, column_integer(row, 0));
    unsigned char *set = NULL;
    for (size_t i = 0; i < block->row_count; i++) {
      const int64_t *pair = block_row(block, i);
      uint64_t pass = (uint64_t)pair[BLOCK_PASS];
      if (!set || pair[BLOCK_FUNCTION] != block_row(block, i - 1)[BLOCK_FUNCTION])
        set = MAP_CACHED_POINTER(&pass_sets, (uint64_t)pair[BLOCK_FUNCTION],
                                 memset(arena_allocate(&arena, set_bytes), 0, set_bytes));
      if (pass >= pass_count)
        continue;
      struct module_total *total = &totals[pass];
      total->count++;
      total->functions += !(set[pass / 8] >> pass % 8 & 1);
      set[pass / 8] |= 1U << pass % 8;
      add_wrapping(&total->self_ns, pair[BLOCK_NS]);
      total->largest_ns = MAX(total->largest_ns, pair[BLOCK_NS]);
      add_wrapping(&total->runs, pair[PAIR_RUNS]);
    }
  }
  for (size_t pass = 0; pass < pass_count; pass++) {
    totals[pass].id = (int64_t)pass;
    if (totals[pass].count)
      add_total(update, &totals[pass]);
  }
  digest_store(update, DIGEST_PASS_TOTALS, module, module);
}

void module_totals_make(struct digest_update *update) {
  SCOPED(block) block = {.kind = BLOCK_PAIRS};
  size_t pass_count = 1 + (size_t)SQL_RUN(update->database, "SELECT count(*) FROM pass");
  VECTOR_FOR_EACH(module, &update->plan->modules)
    add_up_templates(update, *module);
  VECTOR_FOR_EACH(module, &update->plan->modules)
    add_up_passes(update, *module, &block, pass_count);
}
