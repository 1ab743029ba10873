#include "compare/paired_sites.h"

#include "base/text.h"
#include "model/remark_rank.h"
#include "names/names.h"

enum { MOST_REASONS = 2, ANY = REMARK_TYPES };

// What a remark means, apart from any outcome that it reports.
enum meaning { IDLE, PASSED, STACK, INSTRUCTIONS, SPILLS, PINNED_LOAD };

// The first matching row is used. NULL and ANY match anything.
static const struct rule {
  const char *pass, *name;
  int type;
  enum meaning meaning;
  enum optimization optimization;
} rules[] = {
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

// What a remark's type, pass and name imply. Cached for each block.
struct topic {
  uint32_t pass; // plus one
  enum remark_type type;
  const struct rule *rule;
  enum outcome outcome;
  bool is_reason;
  enum place_rule place_rule;
};

// An optimization that was done or missed at one place. Notes are numbers for comparison_text().
struct finding {
  uint32_t function, unit, callee;
  uint32_t passed_note, missed_note;
  uint32_t order;
};

// One remark, while it is read.
struct reading {
  struct paired_sites *sites;
  const struct paired_module *module;
  struct sites *model;
  const struct remark_block *block;
  VECTOR(struct topic) topics; // by the number of the name's text
  struct paired_function *function;
  struct stored_remark row;
  const struct topic *topic;
  int reason_count; // reasons read so far for the current loop
};

static const char *text_at(const struct reading *reading, uint32_t number) {
  return reading->block->texts.items[number].bytes;
}

static struct topic make_topic(const struct reading *reading) {
  const struct stored_remark *row = &reading->row;
  const char *pass = text_at(reading, row->pass), *name = text_at(reading, row->name);
  const struct rule *rule = rules;
  while ((rule->type != ANY && rule->type != (int)row->type) ||
         (rule->name && strcmp(name, rule->name) != 0) ||
         (rule->pass && !remark_pass_is(pass, rule->pass)))
    rule++;
  enum outcome outcome = outcome_of(row->type, pass, name);
  return (struct topic){row->pass + 1,
                        row->type,
                        rule,
                        outcome,
                        outcome_is_explained_by(row->type, pass, name),
                        site_place_rule(&reading->model->places, outcome, pass, name)};
}

static const struct topic *find_topic(struct reading *reading) {
  const struct stored_remark *row = &reading->row;
  while (reading->topics.count <= row->name)
    VECTOR_PUSH(&reading->topics, (struct topic){0});
  struct topic *topic = &reading->topics.items[row->name];
  if (topic->pass != row->pass + 1 || topic->type != row->type)
    *topic = make_topic(reading);
  return topic;
}

// Sets each of `values` to that of the first argument with its key, or to "". It stops at "Line",
// with which the inliner starts its long list of the call's places.
static inline void find_arguments(const struct reading *reading, const char *const *keys,
                                  const char **values, size_t count) {
  struct cursor details = reading->row.details;
  for (size_t i = 0; i < count; i++)
    values[i] = "";
  for (size_t left = remark_block_count(&details); left && !details.failed; left--) {
    struct stored_detail detail = remark_block_detail(reading->block, &details, true);
    struct slice key = reading->block->texts.items[detail.key];
    if (slice_is(key, "Line"))
      return;
    for (size_t i = 0; i < count && !slice_is(key, "String"); i++)
      if (key.bytes[0] == keys[i][0] && !values[i][0] && strcmp(key.bytes, keys[i]) == 0)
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

size_t paired_sites_lasting_length(const char *symbol, enum phase phase) {
  size_t length = names_length_before_renaming(symbol), end = length;
  if (symbol[names_length_before_promotion(symbol)] || strstr(symbol, ".__uniq."))
    return strlen(symbol);
  while (phase == PHASE_JIT && end && symbol[end - 1] >= '0' && symbol[end - 1] <= '9')
    end--;
  return end < length && end > 1 && symbol[end - 1] == '_' ? end - 1 : length;
}

static uint32_t add_callee(struct paired_sites *sites, enum side side, const char *symbol,
                           const char *lasting) {
  uint64_t key = function_key(&sites->text, lasting);
  VECTOR_PUSH(&sites->callees,
              (struct callee){key, .symbol = comparison_intern(sites->comparison, lasting)});
  map_put(&sites->callee_index[side], map_hash_string(symbol, 0), sites->callees.count - 1);
  return (uint32_t)sites->callees.count - 1;
}

void paired_sites_start(struct paired_sites *sites, struct comparison *comparison) {
  *sites = (struct paired_sites){comparison, .files.comparison = comparison};
  VECTOR_PUSH(&sites->callees, (struct callee){0});
  for (enum side side = OLD; side < SIDES; side++) {
    struct database *database = sites->comparison->databases[side];
    SQL_FOR_EACH(row, database, "SELECT text, name FROM given_name JOIN symbol ON id = symbol_id")
      add_callee(sites, side, column_text(row, 0), column_text(row, 1));
  }
}

static uint32_t find_callee(const struct reading *reading, const char *symbol) {
  struct paired_sites *sites = reading->sites;
  enum side side = reading->module->side;
  uint64_t known = map_get(&sites->callee_index[side], map_hash_string(symbol, 0));
  if (known && comparison_text(sites->comparison, sites->callees.items[known].symbol))
    return (uint32_t)known;
  SCOPED(buffer) lasting = {0};
  buffer_append(&lasting, symbol, paired_sites_lasting_length(symbol, reading->module->phase));
  if (!known)
    return add_callee(sites, side, symbol, buffer_string(&lasting));
  // An equal group has given it a number, but not its text.
  sites->callees.items[known].symbol =
      comparison_intern(sites->comparison, buffer_string(&lasting));
  return (uint32_t)known;
}

enum { CALLEE, COST, THRESHOLD, REASON_GIVEN, CALL_VALUES };

// Sets `values`, and returns a hash of what the inliner said. A changed cost means a changed
// callee.
static uint64_t read_call_values(const struct reading *reading, const char *values[CALL_VALUES]) {
  static const char *const keys[] = {"Callee", "Cost", "Threshold", "Reason"};
  find_arguments(reading, keys, values, CALL_VALUES);
  uint64_t hash = map_hash_string(text_at(reading, reading->row.name), 0);
  for (int i = COST; i < CALL_VALUES; i++)
    hash = map_hash_string(values[i], hash);
  return hash;
}

// Returns a note of the inliner's cost or reason. Its text is made only the first time it is seen.
static uint32_t read_call(const struct reading *reading, uint32_t *callee) {
  struct paired_sites *sites = reading->sites;
  const char *values[CALL_VALUES], *name = text_at(reading, reading->row.name);
  uint64_t hash = read_call_values(reading, values);
  *callee = find_callee(reading, values[CALLEE]);
  reading->function->on[reading->module->side].work += hash;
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
  struct paired_sites *sites = reading->sites;
  sites->text.length = 0;
  append_message(reading, &sites->text);
  if (reading->reason_count >= MOST_REASONS ||
      strstr(buffer_string(&sites->reasons), buffer_string(&sites->text)))
    return;
  buffer_format(&sites->reasons, "%s%s", reading->reason_count++ ? "; " : "",
                buffer_string(&sites->text));
}

static uint32_t read_note(struct reading *reading) {
  struct paired_sites *sites = reading->sites;
  sites->text.length = 0;
  if (reading->topic->outcome == OUTCOME_VECTORIZED) {
    const char *key = "VectorizationFactor", *width;
    find_arguments(reading, &key, &width, 1);
    buffer_format(&sites->text, "width %s", width);
  } else if (reading->topic->outcome == OUTCOME_NOT_VECTORIZED && reading->reason_count) {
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

// Only the file, line, column and outcome of `place` are read.
static void add_finding(struct paired_sites *sites, enum side side, enum optimization optimization,
                        const struct finding *finding, const struct site_copy *place) {
  struct comparison *comparison = sites->comparison;
  const struct unit *unit = &comparison->units.items[finding->unit];
  const struct paired_file *file = file_pairs_find(&sites->files, side, place->file);
  struct line_anchor anchor =
      file ? line_map_find(&file->lines, side, place->line) : (struct line_anchor){0, true};
  bool is_mapped = file && place->line && unit->on[OLD].is_located && unit->on[NEW].is_located &&
                   !comparison->functions.items[finding->function].has_moved;
  uint64_t parts[] = {is_mapped ? hash_pair(anchor.line, file->name) | 1 : 0, finding->function,
                      sites->callees.items[finding->callee].key};
  uint64_t key = map_hash(parts, sizeof parts, optimization);
  struct paired_site *site =
      VECTOR_FIND_OR_PUSH(&sites->all, &sites->index, key,
                          (struct paired_site){parts[0], finding->function, finding->callee,
                                               .optimization = (uint8_t)optimization});
  struct site_side *own = &site->on[side];
  bool is_shown = !own->missed;
  comparison->seen[side] |= 1U << optimization;
  if (finding->passed_note) {
    own->passed++;
    own->passed_note = finding->passed_note;
    site->order = side == NEW ? MAX(site->order, finding->order) : 0;
  } else {
    // A site without a line may have several misses. Show one that the old side did not have.
    uint64_t miss = hash_pair(key, (uint64_t)finding->missed_note << 32 | place->column);
    if (side == OLD && !site->place)
      map_add(&sites->old_misses, miss);
    is_shown |= side == OLD || !map_get(&sites->old_misses, miss);
    own->missed++;
    own->missed_note = is_shown ? finding->missed_note : own->missed_note;
    own->missed_outcome = is_shown ? (enum outcome)place->outcome : own->missed_outcome;
  }
  if (is_shown) {
    own->file = place->file;
    own->line = place->line;
    site->is_one_sided = !anchor.is_on_both;
  }
}

static struct finding new_finding(const struct reading *reading) {
  return (struct finding){function_number(reading->sites->comparison, reading->function),
                          reading->module->unit, .order = reading->sites->remark_count};
}

// Passes the remark to sites_add(), and stores its note in `findings` at the index of the copy.
static void read_outcome(struct reading *reading) {
  enum outcome outcome = reading->topic->outcome;
  enum side side = reading->module->side;
  struct paired_sites *sites = reading->sites;
  struct finding finding = new_finding(reading);
  if (!outcome_removes_loop(outcome))
    *(outcome_is_miss(outcome) ? &finding.missed_note : &finding.passed_note) =
        outcome_is_of_call(outcome) ? read_call(reading, &finding.callee) : read_note(reading);
  uint32_t number = sites_add(reading->model, &reading->row, outcome);
  if (number > sites->findings[side].count)
    VECTOR_PUSH(&sites->findings[side], finding);
  // A loop that was missed and then removed keeps the note of its miss.
  else if (number && !outcome_removes_loop(outcome))
    sites->findings[side].items[number - 1] = finding;
}

static void read_other_success(struct reading *reading) {
  struct finding finding = new_finding(reading);
  finding.passed_note = read_note(reading);
  struct stored_place place =
      site_place(&reading->model->places, &reading->row, reading->topic->place_rule).place;
  add_finding(reading->sites, reading->module->side, reading->topic->rule->optimization, &finding,
              &(struct site_copy){.file = (uint32_t)reading->block->files.items[place.file],
                                  .line = place.line});
}

void paired_sites_finish(struct paired_sites *sites) {
  for (enum side side = OLD; side < SIDES; side++) {
    struct sites *model = &sites->models[side];
    sites_finish(model);
    VECTOR_FOR_EACH(copy, &model->copies) {
      const struct finding *finding = &sites->findings[side].items[copy - model->copies.items];
      if ((finding->passed_note || finding->missed_note) && sites_copy_counts(model, copy))
        add_finding(sites, side,
                    outcome_is_of_call(copy->outcome) ? OPTIMIZATION_INLINING
                                                      : OPTIMIZATION_VECTORIZATION,
                    finding, copy);
    }
    sites_clear(model);
    sites->findings[side].count = 0;
  }
}

static void read_figure(const struct reading *reading, struct function_side *own) {
  const struct paired_function *function = reading->function;
  enum meaning meaning = reading->topic->rule->meaning;
  if (meaning == STACK) {
    uint32_t bytes = number_argument(reading, "NumStackBytes");
    own->stack_bytes = MAX(own->stack_bytes, bytes);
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

static void read_remark(struct reading *reading) {
  if (reading->topic->outcome)
    read_outcome(reading);
  else if (reading->topic->is_reason)
    add_reason(reading);
  if (reading->topic->rule->meaning == PASSED)
    read_other_success(reading);
  else
    read_figure(reading, &reading->function->on[reading->module->side]);
}

void paired_sites_read(struct paired_sites *sites, const struct paired_module *module) {
  struct comparison *comparison = sites->comparison;
  struct remark_reader *reader = &comparison->readers[module->side];
  struct reading reading = {sites, module, .model = &sites->models[module->side]};
  reading.model->places.reader = reader;
  sqlite3_stmt *blocks = SQL_ROWS(
      reader->database, "SELECT id FROM remark_block WHERE module_id = ? ORDER BY id", module->id);
  for (int64_t current = 0; database_next(reader->database, blocks);) {
    remark_reader_load(reader, column_integer(blocks, 0));
    reading.block = reader->block;
    sites_enter_block(reading.model);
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
      reading.topic = find_topic(&reading);
      read_remark(&reading);
    }
    reading.topics.count = 0;
  }
  VECTOR_FREE(&reading.topics);
}

// ---- Summaries

static struct summarized_callee summarize_callee(const struct remark_block *block,
                                                 const char *symbol) {
  SCOPED(buffer) lasting = {0}, scratch = {0};
  buffer_append(&lasting, symbol, paired_sites_lasting_length(symbol, PHASE_COMPILE));
  return (struct summarized_callee){map_hash_string(symbol, 0),
                                    map_hash_string(buffer_string(&lasting), 0),
                                    function_key(&scratch, buffer_string(&lasting)), block->id,
                                    symbol[0] ? (size_t)(symbol - block->bytes.bytes) + 1 : 0};
}

static void summarize_call(const struct reading *reading, struct module_summary *summary,
                           uint32_t function) {
  const char *values[CALL_VALUES];
  summary->functions.items[function].figures.work += read_call_values(reading, values);
  uint64_t callee =
      VECTOR_INTERN(&summary->callees, &summary->callee_numbers, map_hash_string(values[CALLEE], 0),
                    summarize_callee(reading->block, values[CALLEE]));
  struct summarized_call *call =
      VECTOR_FIND_OR_PUSH(&summary->calls, &summary->call_numbers, callee << 32 | function,
                          (struct summarized_call){function, .callee = (uint32_t)callee - 1});
  if (reading->topic->outcome == OUTCOME_INLINED) {
    call->inlined++;
    call->order = summary->position;
  }
}

void paired_sites_summarize(struct remark_reader *reader, struct module_summary *summary) {
  struct reading reading = {.model = &(struct sites){0},
                            .block = reader->block,
                            .function = &(struct paired_function){.role = ROLE_OWN}};
  summary->site_remarks.count = 0;
  while (remark_reader_next(reader, &reading.row)) {
    int64_t id = reading.block->functions.items[reading.row.function];
    struct summarized_function *function =
        VECTOR_FIND_OR_PUSH(&summary->functions, &summary->function_numbers, (uint64_t)id,
                            (struct summarized_function){.id = id});
    uint32_t index = (uint32_t)(function - summary->functions.items);
    summary->position++;
    summary->has_function_changed |= id != summary->latest_function;
    summary->latest_function = id;
    function->figures.work++;
    reading.topic = find_topic(&reading);
    enum meaning meaning = reading.topic->rule->meaning;
    if (reading.topic->outcome || reading.topic->is_reason || meaning == PASSED) {
      VECTOR_PUSH(&summary->site_remarks,
                  (struct site_remark){reading.row, index, summary->has_function_changed});
      summary->has_function_changed = false;
    }
    if (outcome_is_of_call(reading.topic->outcome))
      summarize_call(&reading, summary, index);
    summary->has_repeats |= (meaning == INSTRUCTIONS && function->figures.machine_instructions) ||
                            (meaning == SPILLS && function->figures.spills);
    function->stack_order = meaning == STACK ? summary->position : function->stack_order;
    read_figure(&reading, &function->figures);
  }
  VECTOR_FREE(&reading.topics);
}

bool site_is_won_by(const struct paired_site *site, enum side winner) {
  const struct site_side *won = &site->on[winner], *lost = &site->on[!winner];
  return won->passed > lost->passed && lost->missed > won->missed;
}

void paired_sites_clear(struct paired_sites *sites) {
  sites->all.count = sites->remark_count = 0;
  map_free(&sites->index);
  map_free(&sites->old_misses);
}

void paired_sites_free(struct paired_sites *sites) {
  paired_sites_clear(sites);
  file_pairs_free(&sites->files);
  VECTOR_FREE(&sites->all);
  VECTOR_FREE(&sites->callees);
  for (enum side side = OLD; side < SIDES; side++) {
    map_free(&sites->callee_index[side]);
    sites_free(&sites->models[side]);
    VECTOR_FREE(&sites->findings[side]);
  }
  map_free(&sites->notes);
  map_free(&sites->clued_keys);
  buffer_free(&sites->text);
  buffer_free(&sites->reasons);
}
