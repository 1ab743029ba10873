#include "advise/dossier.h"

#include "base/text.h"
#include "model/remark_rank.h"

enum outcome outcome_of_remark(const char *pass, const char *name) {
  static const struct {
    const char *pass, *name;
    enum outcome outcome;
  } telling[] = {
      {"inline", "Inlined", OUTCOME_INLINED},
      {"inline", "AlwaysInline", OUTCOME_INLINED},
      {"inline", NULL, OUTCOME_NOT_INLINED},
      {"loop-vectorize", "Vectorized", OUTCOME_VECTORIZED},
      {"loop-vectorize", "MissedDetails", OUTCOME_NOT_VECTORIZED},
      {"loop-vectorize", "VectorizationNotBeneficial", OUTCOME_NOT_VECTORIZED},
      // LLVM gives up after these two without its usual last word.
      {"loop-vectorize", "PotentiallyFaultingLoadsNotSupported", OUTCOME_NOT_VECTORIZED},
      {"loop-vectorize", "UncountableEarlyExitLoopsDisabled", OUTCOME_NOT_VECTORIZED},
      {"loop-vectorize", "MissedExplicitlyDisabled", OUTCOME_NOT_VECTORIZED},
      {"loop-vectorize", "MissedForceOnly", OUTCOME_NOT_VECTORIZED},
      {"loop-vectorize", "AllDisabled", OUTCOME_NOT_VECTORIZED},
      {"loop-unroll", "FullyUnrolled", OUTCOME_UNROLLED},
      {"loop-delete", NULL, OUTCOME_REPLACED},
  };
  for (size_t i = 0; i < COUNT_OF(telling); i++)
    if (strcmp(pass, telling[i].pass) == 0 &&
        (!telling[i].name || strcmp(name, telling[i].name) == 0))
      return telling[i].outcome;
  return OUTCOME_NONE;
}

static const struct remark_argument *find_argument(const struct remark *remark, const char *key) {
  for (size_t i = 0; i < remark->argument_count; i++)
    if (slice_is(remark->arguments[i].key, key))
      return &remark->arguments[i];
  return NULL;
}

static uint64_t hash_place(struct remark_place place, uint64_t seed) {
  uint32_t numbers[] = {place.line, place.column};
  seed = place.file.bytes ? map_hash(place.file.bytes, place.file.length, seed) : seed;
  return map_hash(numbers, sizeof numbers, seed);
}

// The outcome is added last, so that the key for another outcome is easily had.
uint64_t dossier_key(const struct remark *remark, int64_t function, enum outcome outcome) {
  uint64_t key = hash_place(remark->place, (uint64_t)function);
  for (size_t i = 0; i < remark->frame_count; i++)
    key = hash_place(remark->frames[i].place, key);
  const struct remark_argument *callee = find_argument(remark, "Callee");
  return (callee ? map_hash(callee->value.bytes, callee->value.length, key) : key) + outcome;
}

// ---- Reading

struct reading {
  struct dossier *dossier;
  struct remark_reader *reader;
  int64_t function;
  struct function_notes *notes;  // of that function
  VECTOR(struct note *) reasons; // that wait for the word on their loop
  struct buffer message;
};

static struct note *site_at(const struct dossier *dossier, uint64_t key) {
  return (struct note *)(uintptr_t)map_get(&dossier->sites, key);
}

static void enter_function(struct reading *reading, int64_t function) {
  struct dossier *dossier = reading->dossier;
  const char *symbol = remark_reader_function(reading->reader, function)->symbol;
  uint64_t key = map_hash_string(symbol ? symbol : "", 0);
  reading->function = function;
  reading->reasons.count = 0;
  reading->notes = (struct function_notes *)(uintptr_t)map_get(&dossier->functions, key);
  if (reading->notes)
    return;
  reading->notes = memory_allocate(1, sizeof *reading->notes);
  map_put(&dossier->functions, key, (uintptr_t)reading->notes);
  VECTOR_PUSH(&dossier->all, reading->notes);
}

static struct spot spot_of(struct remark_reader *reader, struct stored_place place) {
  return (struct spot){
      place.file ? remark_reader_file(reader, reader->block->files.items[place.file]) : NULL,
      place.line, place.column};
}

static void read_details(struct reading *reading, const struct stored_remark *row,
                         struct note *note) {
  const struct remark_block *block = reading->reader->block;
  struct arena *arena = &reading->dossier->arena;
  struct cursor details = row->details;
  for (size_t left = remark_block_count(&details); left; left--) {
    struct stored_detail argument = remark_block_detail(block, &details, true);
    struct slice key = block->texts.items[argument.key];
    const char *value = block->texts.items[argument.value].bytes;
    if (slice_is(key, "Callee") || slice_is(key, "NewFunction"))
      note->callee = arena_string(arena, value);
    if (slice_is(key, "Callee") || slice_is(key, "Location") || slice_is(key, "ClobberedBy"))
      note->other = spot_of(reading->reader, argument.place);
    if (slice_is(key, "ClobberedBy"))
      note->name = strcmp(value, "store") == 0 ? "store" : "call";
    if (slice_is(key, "UnrollCount"))
      note->unroll_count = strtoll(value, NULL, 10);
    if (slice_is(key, "Cost") || slice_is(key, "Threshold"))
      *(slice_is(key, "Cost") ? &note->cost : &note->threshold) = strtoll(value, NULL, 10);
  }
  note->place_count = 1 + remark_block_count(&details);
  struct spot *places = arena_allocate(arena, note->place_count * sizeof *places);
  places[0] = spot_of(reading->reader, row->place);
  for (size_t i = 1; i < note->place_count; i++)
    places[i] = spot_of(reading->reader, remark_block_detail(block, &details, false).place);
  note->places = places;
}

static struct note *add_note(struct reading *reading, const struct stored_remark *row,
                             enum note_kind kind) {
  int64_t function = reading->reader->block->functions.items[row->function];
  if (function != reading->function || !reading->notes)
    enter_function(reading, function);
  struct note *note = arena_allocate(&reading->dossier->arena, sizeof *note);
  *note = (struct note){kind, .name = "", .message = ""};
  read_details(reading, row, note);
  VECTOR_PUSH(&reading->notes->notes, note);
  reading->dossier->note_count++;
  return note;
}

// The inliner comes back to a call, and a loop may be removed after the vectorizer has seen it. But
// what is unrolled after vectorizing is the vector loop.
static void link_site(struct dossier *dossier, struct note *site, uint64_t key) {
  uint64_t place = key - site->outcome;
  bool is_gone = site->outcome == OUTCOME_UNROLLED || site->outcome == OUTCOME_REPLACED;
  struct note *missed = site->outcome == OUTCOME_INLINED
                            ? site_at(dossier, place + OUTCOME_NOT_INLINED)
                        : is_gone ? site_at(dossier, place + OUTCOME_NOT_VECTORIZED)
                                  : NULL;
  if (missed && site->places[0].line)
    missed->later = site;
  if (is_gone && site->places[0].line)
    site->later = site_at(dossier, place + OUTCOME_VECTORIZED);
  map_put(&dossier->sites, key, (uintptr_t)site);
}

static void add_worded_note(struct reading *reading, const struct stored_remark *row,
                            const char *pass, enum outcome outcome) {
  struct arena *arena = &reading->dossier->arena;
  struct note *note = add_note(reading, row, outcome ? NOTE_SITE : NOTE_REASON);
  struct remark remark;
  remark_reader_expand(reading->reader, row, &remark);
  reading->message.length = 0;
  if (outcome != OUTCOME_INLINED)
    remark_append_message(&reading->message, &remark, false);
  note->outcome = outcome;
  note->name = arena_string(arena, remark.name.bytes);
  note->message = arena_string(arena, buffer_string(&reading->message));
  note->entry = outcome == OUTCOME_INLINED ? NULL : catalogue_find(pass, note->name);
  if (!outcome || (note->entry && note->entry->obstacle))
    VECTOR_PUSH(&reading->reasons, note);
  if (!outcome)
    return;
  if (outcome == OUTCOME_NOT_VECTORIZED && reading->reasons.count) {
    note->reason_count = reading->reasons.count;
    size_t size = note->reason_count * sizeof(struct note *);
    note->reasons = memcpy(arena_allocate(arena, size), (void *)reading->reasons.items, size);
  }
  reading->reasons.count = 0;
  link_site(reading->dossier, note, dossier_key(&remark, reading->function, outcome));
}

static void read_remark(struct reading *reading, const struct stored_remark *row) {
  const struct slice *texts = reading->reader->block->texts.items;
  const char *pass = texts[row->pass].bytes, *name = texts[row->name].bytes;
  pass = remark_pass_of(pass, strstr(name, "Distribut") ? "not distributed" : "");
  bool is_passed = row->type == REMARK_PASSED;
  enum outcome outcome = outcome_of_remark(pass, name);
  if (strcmp(name, "LoadClobbered") == 0)
    add_note(reading, row, NOTE_CLOBBER);
  else if (strcmp(name, "LoadWithLoopInvariantAddressInvalidated") == 0)
    add_note(reading, row, NOTE_RELOAD);
  else if (strcmp(name, "PartialUnrolled") == 0)
    add_note(reading, row, NOTE_UNROLL);
  else if (is_passed && strcmp(pass, "loop-idiom") == 0)
    add_note(reading, row, NOTE_IDIOM);
  else if (outcome ||
           (!is_passed && strcmp(pass, "loop-vectorize") == 0 && !text_after(name, "Interleaving")))
    add_worded_note(reading, row, pass, outcome);
}

void dossier_read(struct dossier *dossier, struct remark_reader *reader, int64_t module) {
  *dossier = (struct dossier){0};
  struct reading reading = {dossier, reader, .notes = NULL};
  sqlite3_stmt *block =
      SQL_ROWS(reader->database, "SELECT id FROM remark_block WHERE module_id = ? ORDER BY id",
               value_integer(module));
  while (database_next(reader->database, block)) {
    remark_reader_load(reader, column_integer(block, 0));
    for (struct stored_remark row; remark_reader_next(reader, &row);)
      read_remark(&reading, &row);
  }
  VECTOR_FREE(&reading.reasons);
  buffer_free(&reading.message);
}

void dossier_free(struct dossier *dossier) {
  VECTOR_FOR_EACH(function, &dossier->all) {
    VECTOR_FREE(&(*function)->notes);
    free(*function);
  }
  VECTOR_FREE(&dossier->all);
  map_free(&dossier->functions);
  map_free(&dossier->sites);
  arena_free(&dossier->arena);
}

// ---- Asking

const struct note *dossier_site(const struct dossier *dossier, uint64_t key) {
  const struct note *site = site_at(dossier, key);
  while (site && site->later)
    site = site->later;
  return site;
}

const struct function_notes *dossier_function(const struct dossier *dossier, const char *symbol) {
  static const struct function_notes none;
  uint64_t found = map_get(&dossier->functions, map_hash_string(symbol ? symbol : "", 0));
  return found ? (const struct function_notes *)(uintptr_t)found : &none;
}

struct spot note_place(const struct note *note, const struct stored_file *file) {
  for (const struct spot *place = note->places; place < note->places + note->place_count; place++)
    if (place->file && place->line && (place->file == file || !remark_file_is_foreign(place->file)))
      return *place;
  return note->places[0];
}

// No level of optimization has these thresholds for other calls.
bool note_is_cold_call(const struct note *note) {
  enum { BEFORE_UNREACHABLE = 0, COLD = 45 };
  return strcmp(note->name, "TooCostly") == 0 &&
         (note->threshold == BEFORE_UNREACHABLE || note->threshold == COLD);
}

bool note_calls_library(const struct note *note) {
  return note->outcome == OUTCOME_NOT_INLINED && note->other.file &&
         note->other.file != note->places[0].file && remark_file_is_foreign(note->other.file);
}
