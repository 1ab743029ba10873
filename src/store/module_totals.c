#include "store/module_totals.h"

#include "base/cursor.h"
#include "store/block.h"

#include <endian.h>

// With fewer functions, reading them all takes some hundredths of a second.
enum { LARGE_RECORDING = 50000 };

// No query depends on these. The last two spare it the long commands and texts in their tables.
static const char indexes[] =
    "CREATE INDEX IF NOT EXISTS function_by_time ON function(self_ns);"
    "CREATE INDEX IF NOT EXISTS function_by_symbol ON function(symbol_id);"
    "CREATE INDEX IF NOT EXISTS function_by_origin ON function(origin_id) WHERE origin_id NOT NULL;"
    "CREATE INDEX IF NOT EXISTS no_function ON function(cycle_size) WHERE cycle_size IS NOT 0;"
    "CREATE INDEX IF NOT EXISTS process_figures ON process(id, run_id, host, llvm_version, wall_ns,"
    " cpu_ns, peak_bytes, exited, subject);"
    "CREATE INDEX IF NOT EXISTS source_figures ON source(file_id, standing, bytes)";

bool module_totals_exist(struct database *database) {
  return SQL_RUN(database, "SELECT 1 FROM module_total LIMIT 1");
}

// ---- Reading

bool module_totals_next(struct module_totals *totals) {
  if (!totals->row)
    totals->row =
        SQL_ROWS(totals->database, "SELECT module_id, templates, passes FROM module_total");
  if (!database_next(totals->database, totals->row))
    return false;
  totals->module = column_integer(totals->row, 0);
  totals->list.count = 0;
  struct slice bytes = column_bytes(totals->row, 1 + (int)totals->kind);
  struct cursor rest = cursor_over(bytes.bytes, bytes.length);
  struct cursor numbers = cursor_take(&rest, bytes.length - MIN(bytes.length, sizeof(uint64_t)));
  bool is_whole = le64toh(cursor_fixed(&rest, sizeof(uint64_t))) ==
                  map_hash(numbers.at, cursor_left(&numbers), 0);
  while (cursor_left(&numbers) && !numbers.failed) {
    struct module_total total = {.id = (int64_t)cursor_varint(&numbers)};
    total.count = (int64_t)cursor_varint(&numbers);
    total.self_ns = (int64_t)cursor_varint(&numbers);
    total.largest_ns = (int64_t)cursor_varint(&numbers);
    total.runs = (int64_t)cursor_varint(&numbers);
    VECTOR_PUSH(&totals->list, total);
  }
  if (!is_whole || numbers.failed)
    database_fail(totals->database, "a module's totals are damaged; record the build again");
  return !totals->database->failed;
}

void module_totals_free(struct module_totals *totals) {
  VECTOR_FREE(&totals->list);
}

// ---- Writing

static void add_up_templates(struct module_totals *totals) {
  SCOPED(map) numbers = {0};
  SQL_FOR_EACH(row, totals->database,
               "SELECT template_id, s.id NOT NULL, self_ns, instructions_before, code_bytes"
               " FROM function LEFT JOIN symbol s ON s.id = symbol_id AND cycle_size = 0"
               " WHERE module_id = ?",
               totals->module) {
    struct module_total *total =
        VECTOR_FIND_OR_PUSH(&totals->list, &numbers, (uint64_t)column_integer(row, 0),
                            (struct module_total){.id = column_integer(row, 0)});
    total->count += column_integer(row, 1);
    add_wrapping(&total->self_ns, column_integer(row, 2));
    add_wrapping(&total->instructions, column_integer(row, 3));
    add_wrapping(&total->code_bytes, column_integer(row, 4));
  }
}

static void add_up_passes(struct module_totals *totals, struct block *block) {
  SCOPED(map) numbers = {0};
  SQL_FOR_EACH(row, totals->database, "SELECT id FROM block WHERE module_id = ? AND kind = ?",
               totals->module, BLOCK_PAIRS) {
    block_load(block, totals->database, column_integer(row, 0));
    for (size_t i = 0; i < block->row_count; i++) {
      const int64_t *pair = block_row(block, i);
      struct module_total *total =
          VECTOR_FIND_OR_PUSH(&totals->list, &numbers, (uint64_t)pair[BLOCK_PASS],
                              (struct module_total){.id = pair[BLOCK_PASS]});
      total->count++;
      add_wrapping(&total->self_ns, pair[BLOCK_NS]);
      total->largest_ns = MAX(total->largest_ns, pair[BLOCK_NS]);
      add_wrapping(&total->runs, pair[PAIR_RUNS]);
    }
  }
}

// Also empties the list.
static void encode_list(struct module_totals *totals, struct buffer *out) {
  out->length = 0;
  VECTOR_FOR_EACH(total, &totals->list) {
    const int64_t numbers[] = {total->id, total->count, total->self_ns, total->largest_ns,
                               total->runs};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
      buffer_append_varint(out, (uint64_t)numbers[i]);
  }
  uint64_t checksum = htole64(map_hash(buffer_string(out), out->length, 0));
  buffer_append(out, &checksum, sizeof checksum);
  totals->list.count = 0;
}

void module_totals_update(struct database *database, int64_t run) {
  if (!module_totals_exist(database) &&
      SQL_RUN(database, "SELECT count(*) FROM function") < LARGE_RECORDING)
    return;
  database_script(database, indexes);
  SCOPED_VECTOR(int64_t) modules = {0};
  SQL_FOR_EACH(row, database,
               "SELECT id FROM module WHERE id NOT IN (SELECT module_id FROM module_total)"
               " OR process_id IN (SELECT id FROM process WHERE run_id = ?) ORDER BY id",
               run)
    VECTOR_PUSH(&modules, column_integer(row, 0));
  SCOPED(module_totals) totals = {.database = database};
  SCOPED(block) block = {.kind = BLOCK_PAIRS};
  SCOPED(buffer) templates = {0}, passes = {0};
  VECTOR_FOR_EACH(module, &modules) {
    totals.module = *module;
    add_up_templates(&totals);
    encode_list(&totals, &templates);
    add_up_passes(&totals, &block);
    encode_list(&totals, &passes);
    SQL_RUN(database, "REPLACE INTO module_total VALUES(?, ?, ?)", *module, value_bytes(&templates),
            value_bytes(&passes));
  }
}
