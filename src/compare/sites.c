#include "compare/sites.h"

#include "base/text.h"
#include "model/remark_rank.h"
#include "names/names.h"

enum { MOST_REASONS = 2, ANY = REMARK_TYPES };

enum meaning {
  IDLE = 1,
  PASSED,
  MISSED,
  DISABLED,
  REASON,
  STACK,
  INSTRUCTIONS,
  SPILLS,
  PINNED_LOAD
};

// The first row that fits counts. NULL and ANY fit all.
static const struct rule {
  const char *pass, *name;
  int type;
  enum meaning meaning;
  enum optimization optimization;
} rules[] = {
    {"inline", NULL, REMARK_PASSED, PASSED, OPTIMIZATION_INLINING},
    {"inline", NULL, REMARK_MISSED, MISSED, OPTIMIZATION_INLINING},
    {"always-inline", NULL, REMARK_PASSED, PASSED, OPTIMIZATION_INLINING},
    {"loop-vectorize", "Vectorized", REMARK_PASSED, PASSED, OPTIMIZATION_VECTORIZATION},
    {"loop-vectorize", "InterleavingNotBeneficial", ANY, IDLE, 0},
    {"loop-vectorize", "InterleavingBeneficialButDisabled", ANY, IDLE, 0},
    {"loop-vectorize", "InterleavingNotBeneficialAndDisabled", ANY, IDLE, 0},
    {"loop-vectorize", "InterleavingAvoided", ANY, IDLE, 0},
    {"loop-vectorize", NULL, REMARK_PASSED, MISSED, OPTIMIZATION_VECTORIZATION}, // interleaved
    {"loop-vectorize", NULL, REMARK_MISSED, MISSED, OPTIMIZATION_VECTORIZATION},
    {"loop-vectorize", "AllDisabled", ANY, DISABLED, OPTIMIZATION_VECTORIZATION},
    // No other remark follows these two.
    {"loop-vectorize", "PotentiallyFaultingLoadsNotSupported", ANY, MISSED,
     OPTIMIZATION_VECTORIZATION},
    {"loop-vectorize", "UncountableEarlyExitLoopsDisabled", ANY, MISSED,
     OPTIMIZATION_VECTORIZATION},
    {"loop-vectorize", NULL, ANY, REASON, 0},
    {"", NULL, ANY, REASON, 0}, // the vectorizer, on a loop with a pragma
    {"loop-unroll", NULL, REMARK_PASSED, PASSED, OPTIMIZATION_UNROLLING},
    {"loop-idiom", NULL, REMARK_PASSED, PASSED, OPTIMIZATION_IDIOM},
    {"slp-vectorizer", NULL, REMARK_PASSED, PASSED, OPTIMIZATION_SLP},
    {"tailcallelim", "tailcall-recursion", REMARK_PASSED, PASSED, OPTIMIZATION_TAIL_RECURSION},
    {"prologepilog", "StackSize", ANY, STACK, 0},
    {"asm-printer", "InstructionCount", ANY, INSTRUCTIONS, 0},
    {"regalloc", "SpillReloadCopies", ANY, SPILLS, 0},
    {"licm", "LoadWithLoopInvariantAddressInvalidated", ANY, PINNED_LOAD, 0},
    {NULL, NULL, ANY, IDLE, 0},
};

// One remark, while it is read.
struct reading {
  struct sites *sites;
  const struct paired_module *module;
  const struct remark_block *block;
  struct paired_function *function;
  struct stored_remark row;
  const struct rule *rule;
  int reason_count; // of the loop that the vectorizer is at
};

static const char *text_at(const struct reading *reading, uint32_t number) {
  return reading->block->texts.items[number].bytes;
}

static const struct rule *find_rule(const struct reading *reading, struct map *known) {
  const struct stored_remark *row = &reading->row;
  uint64_t key = (uint64_t)row->pass << 35 | (uint64_t)row->name << 3 | row->type;
  uint64_t number = map_get(known, key);
  if (number)
    return &rules[number - 1];
  const struct rule *rule = rules;
  while ((rule->type != ANY && rule->type != (int)row->type) ||
         (rule->name && strcmp(text_at(reading, row->name), rule->name) != 0) ||
         (rule->pass && !remark_pass_is(text_at(reading, row->pass), rule->pass)))
    rule++;
  map_put(known, key, (uint64_t)(rule - rules) + 1);
  return rule;
}

// Sets each of `values` to that of the first argument with its key, or to "".
static void find_arguments(const struct reading *reading, const char *const *keys,
                           const char **values, size_t count) {
  struct cursor details = reading->row.details;
  for (size_t i = 0; i < count; i++)
    values[i] = "";
  for (size_t left = remark_block_count(&details); left && !details.failed; left--) {
    struct stored_detail detail = remark_block_detail(reading->block, &details, true);
    const char *key = text_at(reading, detail.key);
    for (size_t i = 0; i < count; i++)
      if (key[0] == keys[i][0] && !values[i][0] && strcmp(key, keys[i]) == 0)
        values[i] = text_at(reading, detail.value);
  }
}

static uint32_t number_argument(const struct reading *reading, const char *key) {
  const char *value;
  find_arguments(reading, &key, &value, 1);
  return (uint32_t)strtoul(value, NULL, 10);
}

static void append_message(const struct reading *reading, struct buffer *out) {
  struct cursor details = reading->row.details;
  size_t start = out->length;
  for (size_t left = remark_block_count(&details); left && !details.failed; left--)
    buffer_append_string(
        out, text_at(reading, remark_block_detail(reading->block, &details, true).value));
  const char *message = buffer_string(out) + start, *rest;
  rest = text_after(message, "loop not vectorized: ");
  rest = rest ? rest : message + strspn(message, " ");
  const char *advice = strstr(rest, ". Use #pragma");
  size_t length = advice ? (size_t)(advice - rest) : strcspn(rest, "\n");
  memmove(out->bytes + start, rest, length);
  out->length = start + length;
}

// ---- Calls

// Julia's symbols end in a counter, and full LTO numbers the local ones that collide.
static size_t lasting_length(const char *symbol, enum phase phase) {
  size_t length = names_length_before_renaming(symbol), end = length;
  if (symbol[names_length_before_promotion(symbol)] || strstr(symbol, ".__uniq."))
    return strlen(symbol);
  while (phase == PHASE_JIT && end && symbol[end - 1] >= '0' && symbol[end - 1] <= '9')
    end--;
  return end < length && end > 1 && symbol[end - 1] == '_' ? end - 1 : length;
}

static uint32_t add_callee(struct sites *sites, enum side side, const char *symbol,
                           const char *lasting) {
  uint64_t key = functions_key(&sites->text, lasting);
  VECTOR_PUSH(&sites->callees, (struct callee){key, comparison_intern(sites->comparison, lasting)});
  map_put(&sites->callee_index[side], map_hash_string(symbol, 0), sites->callees.count - 1);
  return (uint32_t)sites->callees.count - 1;
}

static void load_given_names(struct sites *sites) {
  VECTOR_PUSH(&sites->callees, (struct callee){0});
  for (enum side side = OLD; side < SIDES; side++) {
    struct database *database = sites->comparison->databases[side];
    sqlite3_stmt *row =
        SQL_ROWS(database, "SELECT text, name FROM given_name JOIN symbol ON id = symbol_id");
    while (database_next(database, row))
      add_callee(sites, side, column_text(row, 0), column_text(row, 1));
  }
}

static uint32_t find_callee(const struct reading *reading, const char *symbol) {
  struct sites *sites = reading->sites;
  enum side side = reading->module->side;
  uint64_t known = map_get(&sites->callee_index[side], map_hash_string(symbol, 0));
  if (known)
    return (uint32_t)known;
  struct buffer lasting = {0};
  buffer_append(&lasting, symbol, lasting_length(symbol, reading->module->phase));
  uint32_t callee = add_callee(sites, side, symbol, buffer_string(&lasting));
  buffer_free(&lasting);
  return callee;
}

// Returns the note, which is put into words only when it is first seen.
static uint32_t read_call(const struct reading *reading, uint32_t *callee) {
  enum { CALLEE, COST, THRESHOLD, REASON_GIVEN, COUNT };
  static const char *const keys[] = {"Callee", "Cost", "Threshold", "Reason"};
  struct sites *sites = reading->sites;
  const char *values[COUNT], *name = text_at(reading, reading->row.name);
  find_arguments(reading, keys, values, COUNT);
  *callee = find_callee(reading, values[CALLEE]);
  uint64_t hash = map_hash_string(name, 0);
  for (int i = COST; i < COUNT; i++)
    hash = map_hash_string(values[i], hash);
  reading->function->on[reading->module->side].work += hash; // a callee's cost tells its size
  uint64_t note = map_get(&sites->notes, hash);
  if (note)
    return (uint32_t)note;
  sites->text.length = 0;
  if (values[COST][0] && values[THRESHOLD][0])
    buffer_format(&sites->text, "cost %s, threshold %s", values[COST], values[THRESHOLD]);
  else
    buffer_append_string(&sites->text, values[REASON_GIVEN][0] ? values[REASON_GIVEN]
                                       : strcmp(name, "NoDefinition") == 0
                                           ? "its definition is not in the module"
                                           : name);
  note = comparison_intern(sites->comparison, buffer_string(&sites->text));
  map_put(&sites->notes, hash, note);
  return (uint32_t)note;
}

// ---- Loops. The vectorizer gives its reasons first, each at the instruction that is to blame, and
// then its verdict at the loop.

static void add_reason(struct reading *reading) {
  struct sites *sites = reading->sites;
  sites->text.length = 0;
  append_message(reading, &sites->text);
  if (reading->reason_count >= MOST_REASONS ||
      strstr(buffer_string(&sites->reasons), buffer_string(&sites->text)))
    return;
  buffer_format(&sites->reasons, "%s%s", reading->reason_count++ ? "; " : "",
                buffer_string(&sites->text));
}

static uint32_t read_note(struct reading *reading) {
  struct sites *sites = reading->sites;
  sites->text.length = 0;
  bool is_vectorizer = reading->rule->optimization == OPTIMIZATION_VECTORIZATION;
  if (is_vectorizer && reading->rule->meaning == PASSED) {
    const char *key = "VectorizationFactor", *width;
    find_arguments(reading, &key, &width, 1);
    buffer_format(&sites->text, "width %s", width);
  } else if (is_vectorizer && reading->reason_count) {
    buffer_append_string(&sites->text, buffer_string(&sites->reasons));
  } else if (strcmp(text_at(reading, reading->row.name), "MissedDetails") == 0) {
    buffer_append_string(&sites->text, "the vectorizer is off, or gave no reason");
  } else {
    append_message(reading, &sites->text);
  }
  sites->reasons.length = reading->reason_count = 0;
  return comparison_intern(sites->comparison, buffer_string(&sites->text));
}

// ---- Sites

static struct site *find_site(const struct reading *reading, uint32_t callee, uint64_t *key) {
  struct sites *sites = reading->sites;
  struct comparison *comparison = sites->comparison;
  const struct unit *unit = &comparison->units.items[reading->module->unit];
  enum side side = reading->module->side;
  struct site site = {.function = function_number(comparison, reading->function),
                      .callee = callee,
                      .optimization = (uint8_t)reading->rule->optimization};
  const struct paired_file *file =
      !unit->on[OLD].is_located || !unit->on[NEW].is_located || reading->function->has_moved
          ? NULL
          : file_pairs_find(&sites->files, side,
                            reading->block->files.items[reading->row.place.file]);
  if (file && reading->row.place.line)
    site.place =
        hash_pair(line_map_find(&file->lines, side, reading->row.place.line).line, file->name) | 1;
  uint64_t parts[] = {site.place, site.function, sites->callees.items[callee].key};
  *key = map_hash(parts, sizeof parts, site.optimization);
  uint64_t number = map_get(&sites->index, *key);
  if (!number) {
    VECTOR_PUSH(&sites->all, site);
    map_put(&sites->index, *key, number = sites->all.count);
  }
  return &sites->all.items[number - 1];
}

static bool is_library(struct remark_reader *reader, int64_t id) {
  const struct stored_file *file = remark_reader_file(reader, id);
  return file->shown[0] == '/' || remark_file_is_foreign(file);
}

// A loop in a library's iterator is shown at the user's line that it was inlined into.
static struct stored_place shown_place(const struct reading *reading) {
  struct remark_reader *reader = &reading->sites->comparison->readers[reading->module->side];
  const int64_t *files = reading->block->files.items;
  struct stored_place own = reading->row.place;
  if (!own.file || reading->rule->optimization == OPTIMIZATION_INLINING ||
      !is_library(reader, files[own.file]))
    return own;
  struct cursor details = reading->row.details;
  for (size_t left = remark_block_count(&details); left && !details.failed; left--)
    remark_block_detail(reading->block, &details, true);
  for (size_t left = remark_block_count(&details); left && !details.failed; left--) {
    struct stored_place place = remark_block_detail(reading->block, &details, false).place;
    if (place.file && !is_library(reader, files[place.file]))
      return place;
  }
  return own;
}

static void add_outcome(struct reading *reading) {
  struct sites *sites = reading->sites;
  enum side side = reading->module->side;
  uint32_t callee = 0;
  uint32_t note = reading->rule->optimization == OPTIMIZATION_INLINING ? read_call(reading, &callee)
                                                                       : read_note(reading);
  uint64_t key;
  struct site *site = find_site(reading, callee, &key);
  struct outcome *outcome = &site->on[side];
  struct stored_place place = shown_place(reading);
  bool is_shown = !outcome->missed;
  sites->comparison->seen[side] |= 1U << site->optimization;
  if (reading->rule->meaning == PASSED) {
    outcome->passed++;
    outcome->passed_note = note;
    site->order = side == NEW ? sites->remark_count : 0;
  } else {
    // Of the several misses that a site without a line may have, the one that is new matters.
    uint64_t miss = hash_pair(key, (uint64_t)note << 32 | place.column);
    if (side == OLD && !site->place)
      map_put(&sites->old_misses, miss, true);
    is_shown |= side == OLD || !map_get(&sites->old_misses, miss);
    outcome->missed++;
    outcome->missed_note = is_shown ? note : outcome->missed_note;
  }
  if (is_shown) {
    outcome->file = (uint32_t)reading->block->files.items[place.file];
    outcome->line = place.line;
    const struct paired_file *file = file_pairs_find(&sites->files, side, outcome->file);
    site->is_one_sided = file && !line_map_find(&file->lines, side, place.line).is_on_both;
    site->is_in_library = place.file != reading->row.place.file;
  }
}

static void read_remark(struct reading *reading) {
  struct paired_function *function = reading->function;
  struct function_side *own = &function->on[reading->module->side];
  enum meaning meaning = reading->rule->meaning;
  // Full LTO says the same of a disabled loop as of one that was vectorized before the link.
  if (meaning == PASSED || meaning == MISSED ||
      (meaning == DISABLED && reading->module->phase != PHASE_FULL_LTO)) {
    add_outcome(reading);
  } else if (meaning == REASON) {
    add_reason(reading);
  } else if (meaning == STACK) {
    uint32_t bytes = number_argument(reading, "NumStackBytes");
    own->stack_bytes = bytes > own->stack_bytes ? bytes : own->stack_bytes;
    own->has_stack = true;
    own->file = (uint32_t)reading->block->files.items[reading->row.place.file];
    own->line = reading->row.place.line;
  } else if (meaning == INSTRUCTIONS) {
    function_add_copy(function, &own->machine_instructions,
                      number_argument(reading, "NumInstructions"));
  } else if (meaning == SPILLS) {
    function_add_copy(function, &own->spills, number_argument(reading, "NumSpills"));
  } else if (meaning == PINNED_LOAD) {
    own->pinned_loads++;
  }
}

void sites_read(struct sites *sites, const struct paired_module *module) {
  struct comparison *comparison = sites->comparison;
  struct remark_reader *reader = &comparison->readers[module->side];
  struct reading reading = {sites, .module = module};
  if (!sites->callees.count)
    load_given_names(sites);
  sqlite3_stmt *blocks =
      SQL_ROWS(reader->database, "SELECT id FROM remark_block WHERE module_id = ? ORDER BY id",
               value_integer(module->id));
  for (int64_t current = 0; database_next(reader->database, blocks);) {
    struct map known_rules = {0};
    remark_reader_load(reader, column_integer(blocks, 0));
    reading.block = reader->block;
    while (remark_reader_next(reader, &reading.row)) {
      int64_t id = reading.block->functions.items[reading.row.function];
      if (id != current) {
        reading.function = functions_by_id(comparison, module->side, current = id);
        sites->reasons.length = reading.reason_count = 0;
      }
      sites->remark_count++;
      if (!reading.function || reading.function->role >= ROLE_COPY)
        continue;
      reading.function->on[module->side].work++;
      reading.rule = find_rule(&reading, &known_rules);
      read_remark(&reading);
    }
    map_free(&known_rules);
  }
}

bool site_is_won_by(const struct sites *sites, const struct site *site, enum side winner) {
  const struct comparison *comparison = sites->comparison;
  const struct outcome *won = &site->on[winner], *lost = &site->on[!winner];
  if (won->passed <= lost->passed)
    return false;
  // With LTO, a call is first missed and then inlined. Without, it is only missed.
  const struct unit *unit =
      &comparison->units.items[comparison->functions.items[site->function].unit];
  return lost->missed > won->missed ||
         (site->place && lost->missed && !lost->passed &&
          site->optimization == OPTIMIZATION_INLINING && unit->difference);
}

void sites_clear(struct sites *sites) {
  sites->all.count = sites->remark_count = 0;
  map_free(&sites->index);
  map_free(&sites->old_misses);
}

void sites_free(struct sites *sites) {
  sites_clear(sites);
  file_pairs_free(&sites->files);
  VECTOR_FREE(&sites->all);
  VECTOR_FREE(&sites->callees);
  map_free(&sites->callee_index[OLD]);
  map_free(&sites->callee_index[NEW]);
  map_free(&sites->notes);
  buffer_free(&sites->text);
  buffer_free(&sites->reasons);
}
