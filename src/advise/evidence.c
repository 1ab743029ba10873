#include "advise/evidence.h"

#include "base/text.h"
#include "model/remark_rank.h"
#include "wire/jit_remarks.h"

static uint64_t row_key(int64_t block, uint32_t row) {
  return (uint64_t)block << 32 | row;
}

static uint64_t place_key(struct spot place) {
  return map_mix((uintptr_t)place.file, (uint64_t)place.line << 32 | place.column);
}

// ---- Reading

// What a remark's type, pass and name imply. It is computed once for each name in a block.
struct topic {
  uint32_t pass; // plus one
  enum remark_type type;
  const char *real_pass;
  enum note_kind kind;
  enum outcome outcome;
  bool is_noted, is_about_miss;
};

struct reading {
  struct evidence *evidence;
  struct remark_reader *reader;
  int64_t function;
  struct function_notes *notes;
  VECTOR(struct note *) reasons; // read since the last remark with an outcome
  struct buffer message;
  bool only_misses, only_growth;
  VECTOR(struct topic) topics; // by the number of the name's text
};

static void enter_function(struct reading *reading, int64_t function) {
  struct evidence *evidence = reading->evidence;
  const char *symbol = reading->only_misses
                           ? NULL
                           : remark_reader_unnamed_function(reading->reader, function)->symbol;
  uint64_t key = map_hash_string(symbol ? symbol : "", 0);
  reading->function = function;
  reading->reasons.count = 0;
  reading->notes = map_pointer(&evidence->functions, key);
  if (reading->notes)
    return;
  reading->notes = memory_allocate(1, sizeof *reading->notes);
  map_put(&evidence->functions, key, (uintptr_t)reading->notes);
  VECTOR_PUSH(&evidence->all, reading->notes);
}

static struct spot spot_of(struct remark_reader *reader, struct stored_place place) {
  return (struct spot){
      place.file ? remark_reader_file(reader, reader->block->files.items[place.file]) : NULL,
      place.line, place.column};
}

static void read_details(struct reading *reading, const struct stored_remark *row,
                         struct note *note) {
  const struct remark_block *block = reading->reader->block;
  struct arena *arena = &reading->evidence->arena;
  struct cursor details = row->details;
  for (size_t left = remark_block_count(&details); left; left--) {
    struct stored_detail argument = remark_block_detail(block, &details, true);
    struct slice key = block->texts.items[argument.key];
    const char *value = block->texts.items[argument.value].bytes;
    if (slice_is(key, "Callee") || slice_is(key, "NewFunction"))
      note->callee = arena_string(arena, value);
    if (slice_is(key, "Callee") || slice_is(key, "Location") || slice_is(key, "ClobberedBy"))
      note->other = spot_of(reading->reader, argument.place);
    if (slice_is(key, "Caller"))
      note->caller = spot_of(reading->reader, argument.place);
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
  struct note *note =
      ARENA_NEW(&reading->evidence->arena, (struct note){kind, .name = "", .message = ""});
  read_details(reading, row, note);
  VECTOR_PUSH(&reading->notes->notes, note);
  reading->evidence->note_count++;
  return note;
}

static void add_note_with_message(struct reading *reading, const struct stored_remark *row,
                                  const char *pass, enum outcome outcome) {
  struct arena *arena = &reading->evidence->arena;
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
  if (outcome_is_miss(outcome) && !outcome_is_of_call(outcome) && reading->reasons.count) {
    note->reason_count = reading->reasons.count;
    size_t size = note->reason_count * sizeof(struct note *);
    note->reasons = memcpy(arena_allocate(arena, size), (void *)reading->reasons.items, size);
  }
  if (outcome == OUTCOME_NOT_INLINED && note->callee && note->places[0].line)
    map_put(&reading->evidence->calls, place_key(note->places[0]), (uintptr_t)note);
  reading->reasons.count = 0;
  map_put(&reading->evidence->sites, row_key(reading->reader->block->id, row->offset),
          (uintptr_t)note);
}

static struct topic find_topic(const struct slice *texts, const struct stored_remark *row) {
  const char *pass = texts[row->pass].bytes, *name = texts[row->name].bytes;
  pass = remark_pass_of(pass, strstr(name, "Distribut") ? "not distributed" : "");
  enum outcome outcome = outcome_of(row->type, pass, name);
  enum note_kind kind = outcome ? NOTE_SITE : NOTE_REASON;
  if (strcmp(name, "LoadClobbered") == 0)
    kind = NOTE_CLOBBER;
  else if (strcmp(name, "LoadWithLoopInvariantAddressInvalidated") == 0)
    kind = NOTE_RELOAD;
  else if (strcmp(name, "PartialUnrolled") == 0)
    kind = NOTE_UNROLL;
  else if (row->type == REMARK_PASSED && strcmp(pass, "loop-idiom") == 0)
    kind = NOTE_IDIOM;
  else if (!outcome && strcmp(pass, JIT_REMARK_PASS) == 0)
    kind = NOTE_JIT;
  return (struct topic){
      row->pass + 1,
      row->type,
      pass,
      kind,
      outcome,
      .is_noted = kind != NOTE_REASON || outcome_is_explained_by(row->type, pass, name),
      .is_about_miss = kind == NOTE_REASON || (kind == NOTE_SITE && outcome_is_miss(outcome) &&
                                               strcmp(name, "NoDefinition") != 0)};
}

static void read_remark(struct reading *reading, const struct stored_remark *row) {
  const struct remark_block *block = reading->reader->block;
  struct topic *topic = &reading->topics.items[row->name];
  if (topic->pass != row->pass + 1 || topic->type != row->type)
    *topic = find_topic(block->texts.items, row);
  bool is_growth =
      topic->kind == NOTE_UNROLL || (topic->kind == NOTE_SITE && !topic->is_about_miss);
  if (!topic->is_noted || (reading->only_growth && !is_growth))
    return;
  int64_t function = block->functions.items[row->function];
  if (function != reading->function || !reading->notes)
    enter_function(reading, function);
  if (reading->only_misses && !topic->is_about_miss)
    reading->reasons.count = topic->kind == NOTE_SITE ? 0 : reading->reasons.count;
  else if (topic->kind == NOTE_SITE || topic->kind == NOTE_REASON)
    add_note_with_message(reading, row, topic->real_pass, topic->outcome);
  else if (topic->kind == NOTE_JIT)
    add_note(reading, row, NOTE_JIT)->name =
        arena_string(&reading->evidence->arena, block->texts.items[row->name].bytes);
  else
    add_note(reading, row, topic->kind);
}

static void read_module(struct reading reading, int64_t module) {
  struct remark_reader *reader = reading.reader;
  *reading.evidence = (struct evidence){0};
  SQL_FOR_EACH(block, reader->database,
               "SELECT id FROM remark_block WHERE module_id = ? ORDER BY id", module) {
    remark_reader_load(reader, column_integer(block, 0));
    for (reading.topics.count = 0; reading.topics.count < reader->block->texts.count;)
      VECTOR_PUSH(&reading.topics, (struct topic){0});
    for (struct stored_remark row; remark_reader_next(reader, &row);)
      read_remark(&reading, &row);
  }
  VECTOR_FREE(&reading.reasons);
  VECTOR_FREE(&reading.topics);
  buffer_free(&reading.message);
}

void evidence_read(struct evidence *evidence, struct remark_reader *reader, int64_t module) {
  read_module((struct reading){evidence, reader, .only_misses = false}, module);
}

void evidence_read_misses(struct evidence *evidence, struct remark_reader *reader, int64_t module) {
  read_module((struct reading){evidence, reader, .only_misses = true}, module);
}

void evidence_read_growth(struct evidence *evidence, struct remark_reader *reader, int64_t module) {
  read_module((struct reading){evidence, reader, .only_growth = true}, module);
}

void evidence_free(struct evidence *evidence) {
  VECTOR_FOR_EACH(function, &evidence->all) {
    VECTOR_FREE(&(*function)->notes);
    free(*function);
  }
  VECTOR_FREE(&evidence->all);
  map_free(&evidence->functions);
  map_free(&evidence->sites);
  map_free(&evidence->calls);
  arena_free(&evidence->arena);
}

// ---- Asking

const struct note *evidence_of_copy(const struct evidence *evidence, const struct site_copy *copy) {
  return map_pointer(&evidence->sites, row_key(copy->block, copy->row));
}

const struct note *evidence_of_call(const struct evidence *evidence, struct spot place) {
  return map_pointer(&evidence->calls, place_key(place));
}

const struct function_notes *evidence_of_function(const struct evidence *evidence,
                                                  const char *symbol) {
  static const struct function_notes none;
  const struct function_notes *found =
      map_pointer(&evidence->functions, map_hash_string(symbol ? symbol : "", 0));
  return found ? found : &none;
}

struct spot note_place(const struct note *note, const struct stored_file *file) {
  for (const struct spot *place = note->places; place < note->places + note->place_count; place++)
    if (place->file && place->line && (place->file == file || !remark_file_is_foreign(place->file)))
      return *place;
  return note->places[0];
}

// The inliner uses these two thresholds only for cold calls, at every level of optimization.
bool note_is_cold_call(const struct note *note) {
  enum { BEFORE_UNREACHABLE = 0, COLD = 45 };
  return strcmp(note->name, "TooCostly") == 0 &&
         (note->threshold == BEFORE_UNREACHABLE || note->threshold == COLD);
}

bool note_calls_library(const struct note *note) {
  return note->outcome == OUTCOME_NOT_INLINED && note->other.file &&
         note->other.file != note->places[0].file && remark_file_is_foreign(note->other.file);
}
