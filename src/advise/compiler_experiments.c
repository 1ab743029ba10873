// Experiments on the build's own compiler, for a module that the worker cannot compile. Each makes
// the changes to copies of the sources, and runs the recorded command (rerun/recompile.h).
#include "advise/remedy.h"
#include "base/path.h"
#include "base/text.h"
#include "names/names.h"

// A source with its splices, which are in order.
struct edited_source {
  const struct source *original;
  const char *path;
  struct source changed;
  const struct splice *splices;
  size_t splice_count;
};

struct trial {
  struct verdict *verdict;
  VECTOR(struct splice) splices;
  VECTOR(struct edited_source) sources;
};

// ---- Making the changes

static void edit_source(struct trial *trial, const struct splice *splices, size_t count) {
  const struct source *original = splices[0].source;
  struct edited_source edited = {
      original, original->file->path, {.language = original->language}, splices, count};
  struct buffer *text = &edited.changed.text;
  size_t copied = 0;
  for (const struct splice *splice = splices; splice < splices + count; splice++) {
    buffer_append(text, original->text.bytes + copied, splice->span.start - copied);
    buffer_append_string(text, splice->text);
    copied = splice->span.end;
  }
  buffer_append(text, original->text.bytes + copied, original->text.length - copied);
  source_index(&edited.changed);
  VECTOR_PUSH(&trial->sources, edited);
}

static void describe_changes(struct trial *trial, const struct changes *changes, uint64_t set,
                             struct recompile *recompile) {
  for (size_t i = 0; i < changes->count; i++) {
    const struct change *change = &changes->items[i];
    const struct splice splices[] = {change->splice, change->by_hand[0], change->by_hand[1]};
    if (!(set >> i & 1))
      continue;
    for (size_t j = 0; j < COUNT_OF(splices); j++)
      if (splices[j].source)
        VECTOR_PUSH(&trial->splices, splices[j]);
    for (char *rest = arena_string(&trial->verdict->arena, change->remedy->flags); rest;)
      VECTOR_PUSH(&recompile->flags, strsep(&rest, " "));
  }
  VECTOR_SORT(&trial->splices, splice_compare);
  const struct splice *splices = trial->splices.items;
  for (size_t first = 0, end = 0; first < trial->splices.count; first = end) {
    while (end < trial->splices.count && splices[end].source == splices[first].source)
      end++;
    edit_source(trial, splices + first, end - first);
  }
  VECTOR_FOR_EACH(edited, &trial->sources)
    VECTOR_PUSH(&recompile->edits,
                (struct source_edit){edited->original->file->id,
                                     {edited->changed.text.bytes, edited->changed.text.length}});
}

// ---- Reading the compiler's remarks

// The compiler may have read the file in a mirror of its folder.
static bool is_same_file(const char *seen, const char *recorded) {
  return path_has_suffix(seen, recorded + (recorded[0] == '/'));
}

// Moves a place in an edited source back to where it is in the recorded text.
static struct remark_place before_edits(const struct trial *trial, struct remark_place place) {
  VECTOR_FOR_EACH(edited, &trial->sources) {
    if (!place.line || !place.file.bytes || !is_same_file(place.file.bytes, edited->path))
      continue;
    size_t at = source_offset(&edited->changed, place.line, place.column), growth = 0;
    for (size_t i = 0; i < edited->splice_count; i++) {
      const struct splice *splice = &edited->splices[i];
      size_t start = splice->span.start + growth, length = strlen(splice->text);
      if (at < start)
        break;
      at = MAX(at, start + length);
      growth += length - (splice->span.end - splice->span.start); // may wrap around, and back
    }
    place.line = source_line_at(edited->original, at - growth);
    place.column = place.column ? source_column_at(edited->original, at - growth) : 0;
  }
  return place;
}

static bool is_at(struct remark_place place, struct spot spot) {
  return place.line == spot.line && place.column == spot.column && place.file.bytes &&
         is_same_file(place.file.bytes, spot.file->path);
}

// A library's loop is at the verdict's place if it was inlined through a call there.
static bool is_here(const struct trial *trial, const struct remark *remark) {
  bool found = is_at(before_edits(trial, remark->place), trial->verdict->place);
  for (size_t i = 0; !outcome_is_of_call(trial->verdict->site->outcome) && i < remark->frame_count;
       i++)
    found |= is_at(before_edits(trial, remark->frames[i].place), trial->verdict->place);
  return found;
}

// An edit changes the hashes in symbols: ThinLTO's suffix, and Rust's hash of a function's type.
static bool is_same_symbol(const char *first, const char *second) {
  SCOPED(buffer) a = {0}, b = {0};
  names_stable_key(&a, first ? first : "", NULL);
  names_stable_key(&b, second ? second : "", NULL);
  return strcmp(buffer_string(&a), buffer_string(&b)) == 0;
}

static bool is_wanted(const struct trial *trial, const struct remark *remark) {
  const struct note *site = trial->verdict->site;
  if (!outcome_is_of_call(site->outcome))
    return !remark->pass.length || slice_is(remark->pass, "loop-vectorize") ||
           slice_is(remark->pass, "loop-idiom") || slice_is(remark->pass, "loop-delete");
  for (size_t i = 0; slice_is(remark->pass, "inline") && i < remark->argument_count; i++)
    if (slice_is(remark->arguments[i].key, "Callee"))
      return is_here(trial, remark) &&
             is_same_symbol(remark->arguments[i].value.bytes, site->callee);
  return false;
}

static void read_remarks(const struct trial *trial, struct database *result,
                         struct report *report) {
  struct verdict *verdict = trial->verdict;
  SCOPED(remark_reader) reader = {.database = result};
  SCOPED(buffer) message = {0};
  SQL_FOR_EACH(block, result,
               "SELECT b.id, phase = ? FROM remark_block b JOIN module m ON m.id = module_id"
               " ORDER BY b.id",
               verdict->module->phase) {
    remark_reader_load(&reader, column_integer(block, 0));
    for (struct stored_remark row; remark_reader_next(&reader, &row);) {
      struct remark remark;
      remark_reader_expand(&reader, &row, &remark);
      // Under rustc's LTO, a call that the link missed may now be inlined before the link.
      if ((!column_integer(block, 1) && remark.type != REMARK_PASSED) || !is_wanted(trial, &remark))
        continue;
      const char *symbol =
          remark_reader_function(&reader, reader.block->functions.items[row.function])->symbol;
      struct remark_place place = before_edits(trial, remark.place);
      const char *file = path_basename(place.file.bytes ? place.file.bytes : "");
      message.length = 0;
      remark_append_message(&message, &remark, false);
      report_add(report, verdict,
                 &(struct reported_remark){
                     is_same_symbol(symbol, verdict->function->symbol), is_here(trial, &remark),
                     remark.type, arena_string(&verdict->arena, remark.name.bytes),
                     map_hash_string(file, (uint64_t)place.line << 32 | place.column),
                     arena_string(&verdict->arena, buffer_string(&message))});
    }
  }
  if (result->failed)
    report->failure = arena_string(&verdict->arena, result->failure.message);
}

// ---- Running

// Returns why the job failed, or NULL.
static const char *run(struct replay *replay, struct arena *arena) {
  struct error error;
  if (!rerun_run(&replay->job, &error))
    return arena_string(arena, error.message);
  return replay->job.status ? arena_string(arena, replay->job.failure.message) : NULL;
}

void compiler_run_baseline(struct experiments *experiments, struct verdict *verdict,
                           struct report *report) {
  struct replay *baseline = &experiments->replay;
  if (!baseline->result.handle && !experiments->baseline_failure) {
    experiments->baseline_failure = run(baseline, &baseline->job.arena);
    rerun_remove_folder(&baseline->job);
  }
  *report =
      (struct report){.failure = arena_string(&verdict->arena, experiments->baseline_failure)};
  if (!report->failure)
    read_remarks(&(struct trial){.verdict = verdict}, &baseline->result, report);
  source_facts_find(verdict, report);
}

void compiler_run_changes(struct experiments *experiments, struct verdict *verdict,
                          const struct changes *changes, uint64_t set, struct report *report) {
  struct trial trial = {.verdict = verdict};
  SCOPED(replay) replay =
      recompile_of(experiments->database, verdict->module->id, experiments->options);
  replay.settings.collect = COLLECT_REMARKS;
  replay.recompile.cached_under = experiments->replay.recompile.fingerprint;
  describe_changes(&trial, changes, set, &replay.recompile);
  if (rerun_identify(&replay.job, IGNORE_ERROR))
    replay.job.activity = experiments_activity(&replay.job.arena, verdict);
  *report = (struct report){.failure = run(&replay, &verdict->arena)};
  report->was_rejected = replay.recompile.was_rejected;
  if (!report->failure)
    read_remarks(&trial, &replay.result, report);
  VECTOR_FOR_EACH(edited, &trial.sources)
    source_free(&edited->changed);
  VECTOR_FREE(&trial.sources);
  VECTOR_FREE(&trial.splices);
}
