// Experiments on the build's own compiler. Each runs the recorded command (rerun/recompile.h) on a
// draft's texts, and reads the remarks.
#include "advise/jit/experiments.h"
#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"
#include "names/names.h"

// ---- Reading the compiler's remarks

// The compiler may have read the file in a mirror of its folder.
static bool is_in_file(struct remark_place place, const struct stored_file *file) {
  return place.line && place.file.bytes &&
         path_has_suffix(place.file.bytes, file->path + (file->path[0] == '/'));
}

// Moves a place in an edited source back to where it is in the recorded text.
static struct remark_place before_edits(const struct draft *draft, struct remark_place place) {
  const struct source *changed;
  for (size_t i = 0; (changed = draft_changed_source(draft, i)); i++) {
    if (!is_in_file(place, changed->file))
      continue;
    const struct source *recorded = source_cache_get(draft->verdict->sources, changed->file);
    size_t at =
        draft_offset_before(draft, changed, source_offset(changed, place.line, place.column));
    place.line = source_line_at(recorded, at);
    place.column = place.column ? source_column_at(recorded, at) : 0;
  }
  return place;
}

static bool is_at_site(const struct draft *draft, struct remark_place place, bool in_all_of_loop) {
  struct spot site = draft->verdict->place;
  if (!is_in_file(place, site.file))
    return false;
  // Julia gives no columns, and a macro may stand before a loop's keyword.
  if (in_all_of_loop && draft->loops.count)
    return draft_is_in_loop(draft, source_offset(draft->source, place.line, place.column)) ||
           (!place.column &&
            draft_is_in_loop(draft, source_line(draft->source, place.line).end - 1));
  place = before_edits(draft, place);
  return place.line == site.line && place.column == site.column;
}

// A library's loop is at the verdict's place if it was inlined through a call there.
static bool is_here(const struct draft *draft, const struct remark *remark) {
  bool is_call = outcome_is_of_call(draft->verdict->site->outcome);
  bool in_all_of_loop = draft->is_rewritten || slice_is(remark->pass, "slp-vectorizer");
  bool found = is_at_site(draft, remark->place, in_all_of_loop);
  for (size_t i = 0; !is_call && i < remark->frame_count; i++)
    found |= is_at_site(draft, remark->frames[i].place, in_all_of_loop);
  return found;
}

// An edit changes the hashes in symbols: ThinLTO's suffix, and Rust's hash of a function's type.
static bool is_same_symbol(const char *first, const char *second) {
  SCOPED(buffer) a = {0}, b = {0};
  names_stable_key(&a, first ? first : "", NULL);
  names_stable_key(&b, second ? second : "", NULL);
  return strcmp(buffer_string(&a), buffer_string(&b)) == 0;
}

static bool is_wanted(const struct draft *draft, const struct remark *remark) {
  const struct note *site = draft->verdict->site;
  if (!outcome_is_of_call(site->outcome))
    return !remark->pass.length || slice_is(remark->pass, "loop-vectorize") ||
           slice_is(remark->pass, "loop-idiom") || slice_is(remark->pass, "loop-delete");
  for (size_t i = 0; slice_is(remark->pass, "inline") && i < remark->argument_count; i++)
    if (slice_is(remark->arguments[i].key, "Callee"))
      return is_here(draft, remark) &&
             is_same_symbol(remark->arguments[i].value.bytes, site->callee);
  return false;
}

static void read_remarks(const struct draft *draft, struct database *result,
                         struct report *report) {
  struct verdict *verdict = draft->verdict;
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
      const char *symbol =
          remark_reader_function(&reader, reader.block->functions.items[row.function])->symbol;
      // Where it packs the values that a loop carries, its remark has no place.
      report->packed += remark.type == REMARK_PASSED && slice_is(remark.pass, "slp-vectorizer") &&
                        (remark.place.line ? is_here(draft, &remark)
                                           : is_same_symbol(symbol, verdict->function->symbol));
      // Under rustc's LTO, a call that the link missed may now be inlined before the link.
      if ((!column_integer(block, 1) && remark.type != REMARK_PASSED) || !is_wanted(draft, &remark))
        continue;
      const char *name =
          remark_reader_function(&reader, reader.block->functions.items[row.function])->name;
      bool in_root = jit_is_verdict(verdict) ? jit_is_same_function(verdict, result, name)
                                             : is_same_symbol(symbol, verdict->function->symbol);
      struct remark_place place = before_edits(draft, remark.place);
      const char *file = path_basename(place.file.bytes ? place.file.bytes : "");
      message.length = 0;
      remark_append_message(&message, &remark, false);
      report_add(report, verdict,
                 &(struct reported_remark){
                     in_root, is_here(draft, &remark), remark.type,
                     arena_string(&verdict->arena, remark.name.bytes),
                     map_hash_string(file, (uint64_t)place.line << 32 | place.column),
                     arena_string(&verdict->arena, buffer_string(&message)),
                     arena_string(&verdict->arena, symbol)});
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
  struct replay *baseline = &experiments->compiled;
  if (!baseline->result.handle && !experiments->baseline_failure) {
    uint64_t start_ns = clock_read(CLOCK_MONOTONIC);
    experiments->baseline_failure = run(baseline, &baseline->job.arena);
    if (jit_is_verdict(
            verdict)) // a script is stopped early, so it takes less than when it was recorded
      baseline->job.build_ns =
          MIN(baseline->job.build_ns, (int64_t)(clock_read(CLOCK_MONOTONIC) - start_ns));
    rerun_remove_folder(&baseline->job);
  }
  *report =
      (struct report){.failure = arena_string(&verdict->arena, experiments->baseline_failure)};
  SCOPED(draft) draft = draft_of(verdict);
  if (!report->failure)
    read_remarks(&draft, &baseline->result, report);
}

static struct replay job_of(const struct experiments *experiments, const struct draft *draft,
                            const string_list *flags) {
  struct replay replay =
      recompile_of(experiments->database, draft->verdict->module->id, experiments->options);
  replay.recompile.cached_under = experiments->compiled.recompile.fingerprint;
  const struct source *changed;
  for (size_t i = 0; (changed = draft_changed_source(draft, i)); i++)
    VECTOR_PUSH(&replay.recompile.edits,
                (struct source_edit){changed->file->id, buffer_slice(&changed->text)});
  VECTOR_APPEND(&replay.recompile.flags, flags);
  return replay;
}

void compiler_run_draft(struct experiments *experiments, const struct draft *draft,
                        const string_list *flags, struct replay *replay, struct report *report) {
  struct verdict *verdict = draft->verdict;
  *replay = job_of(experiments, draft, flags);
  replay->settings.collect = COLLECT_REMARKS;
  if (rerun_identify(&replay->job, IGNORE_ERROR))
    replay->job.activity = experiments_activity(&replay->job.arena, verdict);
  *report = (struct report){.failure = run(replay, &verdict->arena)};
  report->was_rejected = replay->recompile.was_rejected;
  if (!report->failure)
    read_remarks(draft, &replay->result, report);
}

// Returns why the script fails, or NULL. A script that takes long is not run.
static const char *run_to_end(struct experiments *experiments, const struct draft *draft) {
  enum { MOST_SECONDS = 20 };
  SCOPED(replay) replay = job_of(experiments, draft, &(string_list){0});
  replay.settings.collect = COLLECT_REMARKS;
  replay.recompile.runs_to_end = true;
  if (!rerun_identify(&replay.job, IGNORE_ERROR) ||
      replay.job.build_ns > MOST_SECONDS * (int64_t)SECOND)
    return NULL;
  replay.job.activity = experiments_activity(&replay.job.arena, draft->verdict);
  return run(&replay, &draft->verdict->arena);
}

const char *compiler_find_script_failure(struct experiments *experiments,
                                         const struct draft *draft) {
  const char *failure = run_to_end(experiments, draft);
  // The unchanged script fails too if it writes to one of the user's files.
  SCOPED(draft) unchanged = draft_of(draft->verdict);
  const char *own = failure ? run_to_end(experiments, &unchanged) : NULL;
  return own ? NULL : failure;
}

struct vector_quality compiler_judge_vectors(struct experiments *experiments,
                                             const struct draft *draft, const string_list *flags,
                                             const char *symbol) {
  struct vector_subject subject = verdict_vector_subject(draft->verdict);
  subject.symbol = symbol;
  subject.lines = draft->source ? draft_lines(draft) : subject.lines;
  SCOPED(replay) replay = job_of(experiments, draft, flags);
  struct vector_quality quality = vector_quality_by_replay(&replay, &subject);
  for (enum vector_flaw flaw = 0; draft_changed_source(draft, 0) && flaw < VECTOR_FLAWS; flaw++)
    quality.details[flaw].line = 0; // it is a line of the draft, which the user does not have
  return quality;
}
