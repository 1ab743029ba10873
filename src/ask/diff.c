#include "ask/diff.h"

#include "ask/question.h"
#include "base/text.h"
#include "compare/gaps.h"
#include "model/hotness.h"
#include "model/warnings.h"

#include <math.h>

enum { MODULES_NAMED = 5 };

static const struct column columns[DIFF_COLUMNS] = {DIFF_COLUMN_LIST(COLUMN_ITEM)};

static void set_function(struct comparison *comparison, const struct change *change,
                         struct arena *arena, struct value *values) {
  if (change->function == WHOLE_BUILD) {
    values[DIFF_FUNCTION] = value_text("(whole build)");
    return;
  }
  if (change->function == NO_FUNCTION && change->kind == CHANGE_RUN_TIME) {
    values[DIFF_FUNCTION] = value_text(change->name);
    return;
  }
  if (change->function == NO_FUNCTION) {
    values[DIFF_FUNCTION] = value_text(change->name                  ? change->name
                                       : change->kind == CHANGE_DATA ? "(module)"
                                                                     : "(front end)");
    values[DIFF_SYMBOL] = value_text(change->symbol);
    values[DIFF_MODULE] = values[DIFF_LOCATION] = value_text(change->module);
    return;
  }
  const struct paired_function *function = &comparison->functions.items[change->function];
  enum side side = function->on[NEW].id ? NEW : OLD;
  SQL_VALUES(values + DIFF_FUNCTION, arena, comparison->databases[side],
             "SELECT function, symbol, key, module, module_id FROM functions WHERE function_id = ?",
             function->on[side].id);
  if (function->role == ROLE_MODULE)
    values[DIFF_FUNCTION] = value_text("(module)");
  values[DIFF_LOCATION] = value_text(comparison->units.items[function->unit].name);
}

static void set_place(struct comparison *comparison, const struct change *change,
                      struct arena *arena, struct value *values) {
  enum side side = change->places[NEW].file ? NEW : OLD;
  if (!change->places[side].file)
    return;
  const struct stored_file *file =
      remark_reader_file(&comparison->readers[side], change->places[side].file);
  uint32_t line = change->places[side].line;
  values[DIFF_FILE] = value_text(file->path);
  values[DIFF_LINE] = value_id(line);
  values[DIFF_OLD_LINE] = value_id(change->places[OLD].line);
  values[DIFF_LOCATION] =
      value_text(line ? arena_format(arena, "%s:%u", file->shown, line) : file->shown);
}

static void set_figures(const struct comparison *comparison, const struct change *change,
                        struct value *values) {
  int64_t old = change->values[OLD], new = change->values[NEW];
  if (change->run.of) {
    values[DIFF_RUN_OF] = value_text(change->run.of);
    values[DIFF_RUN_OLD] = value_integer(change->run.values[OLD]);
    values[DIFF_RUN_NEW] = value_integer(change->run.values[NEW]);
    values[DIFF_RUN_UNIT] = value_text(comparison->run_unit);
  }
  if (change->kind == CHANGE_OPTIMIZATION) {
    const struct optimization_words *words = &optimization_words[change->optimization];
    values[DIFF_DIRECTION] = value_text(optimization_direction(change));
    values[DIFF_OUTCOME] = value_text(outcome_name(change->outcomes[NEW]));
    values[DIFF_OLD_OUTCOME] = value_text(outcome_name(change->outcomes[OLD]));
    values[DIFF_OPTIMIZATION] = value_text(words->name);
    values[DIFF_OLD] = value_text(old ? words->done : words->not_done);
    values[DIFF_NEW] = value_text(new ? words->done : words->not_done);
    return;
  }
  bool is_time = change->kind == CHANGE_TIME || change->kind == CHANGE_FRONT_END;
  const char *unit =
      is_time                           ? "ns"
      : change->kind == CHANGE_RUN_TIME ? comparison->run_unit
      : change->kind == CHANGE_STACK || change->kind == CHANGE_DATA || change->kind == CHANGE_LINKED
          ? "bytes"
          : size_measure_name(comparison->measure);
  int64_t by = change->function == WHOLE_BUILD ? comparison->time.change_ns
                                               : (int64_t)((uint64_t)new - (uint64_t)old);
  values[DIFF_BY] = unit ? value_integer(by) : (struct value){0};
  values[DIFF_DIRECTION] =
      value_text(change->kind == CHANGE_CODE || change->kind == CHANGE_INPUT ? "changed"
                 : by > 0 || change->kind == CHANGE_ADDED                    ? "up"
                                                                             : "down");
  values[DIFF_OLD] = value_count(unit && change->kind != CHANGE_ADDED ? old : UNKNOWN);
  values[DIFF_NEW] = value_count(unit && change->kind != CHANGE_REMOVED ? new : UNKNOWN);
  values[DIFF_UNIT] = value_text(unit);
  values[DIFF_CLOCK] = value_text(is_time ? comparison->clock : NULL);
}

static void send_change(struct comparison *comparison, const struct change *change,
                        struct row_sink *sink) {
  static const char *const kinds[] = {"time", "size", "stack", "optimization", "added", "removed",
                                      "data", "time", "code",  "linked",       "input", "run-time"};
  SCOPED(arena) arena = {0};
  struct value values[DIFF_COLUMNS] = {
      [DIFF_CHANGE] = value_text(kinds[change->kind]),
      [DIFF_PASS] = value_text(change->pass),
      [DIFF_CALLEE] = value_text(comparison_short_name(comparison, change->callee)),
      [DIFF_CAUSE] = value_text(change->cause),
  };
  set_function(comparison, change, &arena, values);
  set_place(comparison, change, &arena, values);
  set_figures(comparison, change, values);
  sink->row(sink, values);
}

static void append_sizes(struct buffer *out, const char *what, int64_t old, int64_t new,
                         const char *unit) {
  buffer_format(out, "; %s %s -> %s %s", what, text_count(old).text, text_count(new).text, unit);
  if (old && old != new)
    buffer_format(out, " (%+.2f%%)", 100 * ((double)new - (double)old) / (double)old);
}

static void append_times(struct buffer *out, const char *what, const struct time_part *part,
                         const char *origin) {
  buffer_format(out, "; %s %s -> %s", what, text_duration(part->ns[OLD]).text,
                text_duration(part->ns[NEW]).text);
  if (time_change_beyond_noise(part))
    buffer_format(out, " (%+.1f%%%s)",
                  100 * (double)part->change_ns / fmax((double)part->ns[OLD], 1), origin);
  else
    buffer_append_string(out, " (within noise)");
}

static void append_run_times(struct buffer *out, const struct comparison *comparison) {
  const int64_t *total = comparison->run_total;
  struct figure (*show)(int64_t) =
      strcmp(comparison->run_unit, "ns") == 0 ? text_duration : text_count;
  buffer_format(out, "; run time %s -> %s%s", show(total[OLD]).text, show(total[NEW]).text,
                show == text_count ? " samples" : "");
  if (comparison->is_run_beyond_noise)
    buffer_format(out, " (%+.1f%%)", 100 * ((double)total[NEW] / fmax((double)total[OLD], 1) - 1));
  else
    buffer_append_string(out, " (within noise)");
}

static const char *describe_totals(const struct comparison *comparison, struct arena *arena) {
  SCOPED(buffer) text = {0};
  buffer_format(&text, "%s module%s compared", text_count(comparison->compared_modules).text,
                text_plural(comparison->compared_modules));
  if (comparison->run_unit)
    append_run_times(&text, comparison);
  if (comparison->measure)
    append_sizes(&text, "code", comparison->total_size[OLD], comparison->total_size[NEW],
                 size_measure_name(comparison->measure));
  if (comparison->has_links)
    append_sizes(&text, "linked files", linked_sum(comparison->linked_bytes[OLD]),
                 linked_sum(comparison->linked_bytes[NEW]), "bytes");
  int64_t old = sections_sum(comparison->section_bytes[OLD], SECTION_CODE);
  int64_t new = sections_sum(comparison->section_bytes[NEW], SECTION_CODE);
  if (comparison->has_objects && comparison->compared_modules &&
      (old || new || !comparison->has_links))
    append_sizes(&text, comparison->has_links ? "other objects" : "all objects", old, new, "bytes");
  if (comparison->clock && comparison->compared_modules) {
    struct time_part passes = comparison_time_of_passes(comparison);
    append_times(&text, "LLVM time", &passes, " from changed work");
    if (comparison->front_end.ns[OLD] || comparison->front_end.ns[NEW])
      append_times(&text, "front end", &comparison->front_end, "");
  }
  return arena_string(arena, buffer_string(&text));
}

static void warn_of_modules(const struct comparison *comparison, bool names_all,
                            struct row_notes *notes) {
  SCOPED(map) seen = {0};
  VECTOR_FOR_EACH(module, &comparison->modules) {
    uint64_t key = module->left_out ? map_hash_string(module->left_out, module->unit) : 0;
    if (!module->left_out || !map_add(&seen, key))
      continue;
    if (names_all || seen.count <= MODULES_NAMED)
      row_notes_warn(notes, "%s is not compared: %s", comparison->units.items[module->unit].name,
                     module->left_out);
  }
  if (!names_all && seen.count > MODULES_NAMED)
    row_notes_warn(notes, "%zu more are not compared; --limit 0 lists them",
                   seen.count - MODULES_NAMED);
  if (!comparison->compared_modules)
    row_notes_warn(notes, "the recordings have no module in common; record from the same "
                          "folder of each checkout, or give `record` its --root");
}

static void warn_of_gaps(const struct comparison *comparison, bool names_all,
                         struct row_notes *notes) {
  size_t unbuilt = 0;
  VECTOR_FOR_EACH(gap, &comparison->gaps)
    if (gap->needs_warning && (gap->kind != GAP_UNBUILT || ++unbuilt <= MODULES_NAMED || names_all))
      row_notes_warn(notes, "%s", gap->cause);
}

static void warn_of_profiles(const struct comparison *comparison, struct row_notes *notes) {
  const char *commands[SIDES];
  int64_t totals[SIDES];
  for (enum side side = OLD; side < SIDES; side++) {
    struct database *database = comparison->databases[side];
    totals[side] = hotness_total(database);
    // The program itself may have another path on each side.
    commands[side] =
        SQL_TEXT(&notes->arena, database,
                 "SELECT printf('%s', group_concat(iif(instr(command, ' '), substr(command,"
                 " instr(command, ' ')), ''), ';')) FROM profile");
    SCOPED(row_notes) own = {0};
    if (comparison->run_unit)
      hotness_warnings(database, &own);
    VECTOR_FOR_EACH(warning, &own.warnings)
      row_notes_warn(notes, "%s: %s", side_name(side), *warning);
  }
  if (comparison->is_run_beyond_noise &&
      !(comparison->changes.count && comparison->changes.items[0].run_rank))
    row_notes_warn(notes, "the run time changed, but that of no function by more than noise; "
                          "profile a longer run, or with a higher --rate");
  if ((totals[OLD] > 0) != (totals[NEW] > 0))
    row_notes_warn(
        notes, "run times are not compared: %s has no samples; add them with `optscope profile`",
        side_name(totals[OLD] > 0 ? NEW : OLD));
  if (comparison->run_unit && commands[OLD] && commands[NEW] &&
      strcmp(commands[OLD], commands[NEW]) != 0)
    row_notes_warn(notes, "the profiles are of different arguments or numbers of runs, and their "
                          "times are compared as if they did the same work");
}

static void warn_of_limits(const struct comparison *comparison, struct row_notes *notes) {
  const struct time_verdict *time = &comparison->time;
  if (!comparison->compared_modules)
    return;
  if (comparison->uncompared_code)
    row_notes_warn(notes,
                   "%lld function%s of the same size may have other instructions; `optscope diff "
                   "--function NAME` compares one",
                   COUNTED(comparison->uncompared_code));
  if (!comparison->has_remarks)
    row_notes_warn(notes, "optimizations and stack sizes are not compared: that needs "
                          "remarks in both recordings");
  if (comparison->why_no_links)
    row_notes_warn(notes, "sizes are those of the object files: %s", comparison->why_no_links);
  if (!comparison->measure)
    row_notes_warn(notes,
                   "code sizes are not compared: that needs machine code in both recordings");
  if (!comparison->clock && (comparison->measure == SIZE_BYTES || !comparison->has_bare_remarks))
    row_notes_warn(notes, "times are not compared: the recordings have different clocks");
  if (!comparison->clock || !time_is_beyond_noise(time))
    return;
  if (!time->slowness)
    row_notes_warn(notes, "too little work is the same in both builds to tell the speed of "
                          "the machines; their times are taken as they are");
  else if (time->slowness > 1.1 || time->slowness < 1 / 1.1)
    row_notes_warn(notes,
                   "the same work took %.2f times as long in NEW; changes in time allow "
                   "for that",
                   time->slowness);
}

// The kinds of change that would have been seen. If it is empty, no rows do not mean "no changes".
static void put_compared(struct request *request, const struct comparison *comparison) {
  SCOPED_LIST(string_list) compared = {0};
  if (comparison->has_links || (comparison->compared_modules && comparison->measure))
    VECTOR_PUSH(&compared, "sizes");
  if (comparison->compared_modules && comparison->has_remarks)
    VECTOR_PUSH(&compared, "optimizations");
  if (comparison->compared_modules && comparison->clock)
    VECTOR_PUSH(&compared, "times");
  json_append_strings(request_member(request, "compared"), &compared);
}

// ---- The question

// front/cli/diff.c needs the `struct comparison` for --fail-on, so it opens one itself and passes
// it in `request->text_form_data`. For other callers it is opened here.
static bool answer(struct request *request) {
  SCOPED(comparison) own = {0};
  struct comparison *comparison = request->text_form_data ? request->text_form_data : &own;
  struct database *old = request->databases[OLD], *new = request->databases[NEW];
  if (comparison == &own && !comparison_open(&own, old, new, request->error))
    return false;
  struct row_notes *notes = &request->notes;
  size_t count = request_limit(request, comparison->changes.count);
  comparison_explain(comparison, count);
  notes->title = describe_totals(comparison, &notes->arena);
  warn_of_modules(comparison, !request->limit, notes);
  query_warnings_of_both(old, new, notes);
  warn_of_gaps(comparison, !request->limit, notes);
  warn_of_limits(comparison, notes);
  warn_of_profiles(comparison, notes);
  if (request->audience == FOR_THE_PAGE)
    put_compared(request, comparison);
  for (size_t i = 0; i < count && !old->failed && !new->failed; i++)
    send_change(comparison, &comparison->changes.items[i], request->sink);
  return comparison_check(comparison, request->error);
}

const struct question question_diff = {
    .name = "diff",
    .purpose = "what a change did to run time, compile time, size and optimizations",
    .usage = "[OPTIONS] OLD NEW",
    .details =
        "OLD and NEW are recordings. Functions are matched by their keys and lines through the\n"
        "stored sources, so shifted lines and another folder are no changes. Times within noise\n"
        "are left out. If both have samples from `optscope profile`, run time decides the order.\n"
        "\n"
        "Rules:\n"
        "  lost-vectorization   a loop is no longer vectorized\n"
        "  lost-inlining        a call is no longer inlined\n"
        "  size:+N%             the linked files, with their data, grew by more than that\n"
        "  time:+N%             the CPU time of the compilers did, and by more than noise\n"
        "  function-size:+N%    any one function's code did\n"
        "  stack:+N%            any one function's stack frame did\n"
        "\n"
        "A rule also fails if part of either build is missing, as after a ccache hit. Its KIND is "
        "one "
        "of\n" GAP_NAMES ".\n"
        "\n"
        "Examples:\n"
        "  optscope diff optscope.db.old optscope.db      the last two recordings\n"
        "  optscope diff main.db branch.db --function parse_header\n"
        "  optscope diff main.db branch.db --fail-on lost-vectorization --fail-on size:+5% "
        "--markdown\n",
    .input = READS_TWO_RECORDINGS,
    QUESTION_COLUMNS(columns),
    .members = "compared: string[]",
    .table_rows = 20,
    .page_omits = "key clock",
    .answer = answer,
};
