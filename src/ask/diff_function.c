#include "ask/diff.h"
#include "ask/question.h"

#include "base/text.h"
#include "compare/alignment.h"
#include "model/warnings.h"

static const struct column columns[] = {
    {"change", NULL, COLUMN_TEXT, NEVER_NULL},
    {"old", "old", COLUMN_COUNT, NEVER_NULL},
    {"new", "new", COLUMN_COUNT, NEVER_NULL},
    {"effect", "effect", COLUMN_CHANGE, NEVER_NULL},
    {"old_step", "old step", COLUMN_COUNT, NEVER_NULL},
    {"new_step", "new step", COLUMN_COUNT, NEVER_NULL},
    {"pass", "pass", COLUMN_TEXT, NEVER_NULL},
    {"cause", "", COLUMN_PROSE, OR_NULL},
    {"unit", NULL, COLUMN_TEXT, NEVER_NULL},
    {"phase", NULL, COLUMN_TEXT, NEVER_NULL},
    {"exact", NULL, COLUMN_BOOLEAN, NEVER_NULL},
    {"function", NULL, COLUMN_TEXT, OR_NULL},
    {"symbol", NULL, COLUMN_TEXT, OR_NULL},
    {"key", NULL, COLUMN_TEXT, OR_NULL},
    {"module", NULL, COLUMN_TEXT, OR_NULL},
    {"module_id", NULL, COLUMN_INTEGER, OR_NULL},
    {"file", NULL, COLUMN_TEXT, OR_NULL},
    {"line", NULL, COLUMN_INTEGER, OR_NULL},
    {"diff", NULL, COLUMN_TEXT, OR_NULL},
};

struct finding {
  size_t step;
  int64_t effect;         // how much this step changes (NEW's size - OLD's size)
  const char *divergence; // how the two builds diverge here, or NULL
};

struct two_histories {
  struct function_history histories[SIDES];
  struct timeline *timelines[SIDES];
  joint_step_list steps;
  VECTOR(struct finding) findings;
};

static const struct moment *moment_at(const struct two_histories *both, size_t step,
                                      enum side side) {
  return &both->timelines[side]->moments.items[both->steps.items[step].moments[side]];
}

static int64_t size_at(const struct two_histories *both, size_t step, enum side side) {
  return both->timelines[side]
      ->moments.items[moment_at(both, step, side)->state]
      .entry.instructions;
}

static int64_t gap_at(const struct two_histories *both, size_t step) {
  return size_at(both, step, NEW) - size_at(both, step, OLD);
}

static int divergences_then_largest(const void *first, const void *second) {
  const struct finding *a = first, *b = second;
  if (!a->divergence != !b->divergence)
    return a->divergence ? -1 : 1;
  return a->divergence || llabs(a->effect) == llabs(b->effect)
             ? ASCENDING(a->step, b->step)
             : ASCENDING(llabs(b->effect), llabs(a->effect));
}

// The two builds' IR may differ only in an attribute, or become equal again. So find three steps:
// where the text first differs, where the instructions do, and where they diverge for good.
static void find_divergences(struct two_histories *both, struct arena *arena) {
  const struct joint_step *steps = both->steps.items;
  size_t count = both->steps.count, text = 0, operations = 0, last = count;
  size_t old_tags = alignment_count_alias_tags(both->timelines[OLD]),
         new_tags = alignment_count_alias_tags(both->timelines[NEW]);
  while (text < count && steps[text].has_same_text && old_tags == new_tags)
    text++;
  while (operations < count && steps[operations].has_same_operations)
    operations++;
  while (last && !steps[last - 1].has_same_operations)
    last--;
  for (size_t i = 0; i < count; i++) {
    struct finding finding = {i, gap_at(both, i) - (i ? gap_at(both, i - 1) : 0), NULL};
    if (i == text && i != operations && old_tags != new_tags)
      finding.divergence = arena_format(
          arena, "their inputs differ in type-based alias tags: %zu -> %zu kinds of access",
          old_tags, new_tags);
    else if (i == text)
      finding.divergence = i == operations
                               ? "they first differ here"
                               : "they first differ here, in operands or attributes only";
    else if (i == operations)
      finding.divergence = "their instructions first differ here";
    else if (i == last)
      finding.divergence = "they were equal again, and diverge for good here";
    if (finding.divergence || finding.effect)
      VECTOR_PUSH(&both->findings, finding);
  }
  VECTOR_SORT(&both->findings, divergences_then_largest);
}

static bool is_exact(const struct two_histories *both) {
  for (enum side side = OLD; side < SIDES; side++)
    for (size_t i = 0; i < both->histories[side].source_count; i++)
      if (both->histories[side].sources[i].doubt)
        return false;
  return true;
}

static const char *describe(const struct two_histories *both, const struct finding *finding,
                            struct arena *arena) {
  const struct joint_step *step = &both->steps.items[finding->step];
  bool changed[SIDES];
  for (enum side side = OLD; side < SIDES; side++)
    changed[side] = step->ran[side] && moment_at(both, finding->step, side)->is_change;
  enum side side = changed[NEW] ? NEW : OLD;
  if (changed[OLD] == changed[NEW])
    return finding->divergence;
  return arena_format(arena, "%s%s%s only in %s", finding->divergence ? finding->divergence : "",
                      finding->divergence ? "; " : "",
                      step->ran[!side] ? "it makes a change" : "this run is", side_name(side));
}

static void send_finding(const struct two_histories *both, const struct finding *finding,
                         const char *diff, struct row_sink *sink, struct arena *arena) {
  enum side side = both->steps.items[finding->step].ran[NEW] ? NEW : OLD;
  const struct moment *moment = moment_at(both, finding->step, side);
  const struct function_instance *where =
      &timeline_source(both->timelines[NEW], moment_at(both, finding->step, NEW))->where;
  struct value values[COUNT_OF(columns)] = {
      value_text(finding->divergence ? "parting" : "size"),
      value_integer(size_at(both, finding->step, OLD)),
      value_integer(size_at(both, finding->step, NEW)),
      value_integer(finding->effect),
      value_integer(moment_at(both, finding->step, OLD)->step),
      value_integer(moment_at(both, finding->step, NEW)->step),
      value_text(moment->pass),
      value_text(describe(both, finding, arena)),
      value_text("instructions"),
      value_text(timeline_source(both->timelines[side], moment)->where.phase),
      value_boolean(is_exact(both)),
      value_text(both->histories[NEW].subject.name),
      value_text(where->symbol),
      value_text(both->histories[NEW].subject.key),
      value_text(where->module_name),
      value_integer(where->module),
      [COUNT_OF(columns) - 1] = value_text(diff),
  };
  sink->row(sink, values);
}

static const char *describe_end(const struct two_histories *both, struct arena *arena) {
  const struct subject *subject = &both->histories[NEW].subject;
  size_t last = both->steps.count - 1;
  const char *course = "the same after every pass";
  if (both->findings.count && both->steps.items[last].has_same_text)
    course = "they part, and come to the same end";
  else if (both->findings.count)
    course = arena_format(arena, "%lld -> %lld instructions at the end",
                          (long long)size_at(both, last, OLD), (long long)size_at(both, last, NEW));
  return arena_format(arena, "%s in %s: %s (%s)", subject->name, subject->parts[0].module_name,
                      course, is_exact(both) ? "exact" : "approximate");
}

static bool has_same_key(const char *key, const char *other) {
  const char *colon = strrchr(key, ':'), *other_colon = strrchr(other, ':');
  return strcmp(key, other) == 0 || // or equal without the "file:" of a static function
         strcmp(colon ? colon + 1 : key, other_colon ? other_colon + 1 : other) == 0;
}

// Tries the symbol, then the stable key, and prefers a match in the module of the same name.
bool diff_find_partner(struct database *old, const struct subject *subject,
                       struct subject_request *request, struct error *error) {
  const struct function_instance *where = &subject->parts[0];
  const char *const tries[][2] = {{where->symbol, where->module_name},
                                  {subject->key, where->module_name},
                                  {where->symbol, NULL},
                                  {request->function, request->module}};
  bool is_found = false;
  // Two rounds. Naming a module can exclude the LTO link, so round one needs an equal part_count.
  for (size_t i = 0; i < 2 * COUNT_OF(tries) && !is_found; i++) {
    const char *const *words = tries[i % COUNT_OF(tries)];
    struct subject partner;
    SCOPED(row_notes) ignored = {0};
    *request = (struct subject_request){words[0], words[1], request->phase};
    is_found = subject_find(&partner, old, request, &ignored, IGNORE_ERROR) &&
               has_same_key(partner.key, subject->key) &&
               (i >= COUNT_OF(tries) || partner.part_count == subject->part_count);
  }
  return database_check(old, error) &&
         (is_found || error_set(error, "%s has no one function that matches %.200s of %s",
                                old->name, subject->name, where->module_name));
}

static bool open_history(struct function_history *history, struct database *database,
                         const struct history_request *request, struct row_notes *notes,
                         struct error *error) {
  size_t first = notes->warnings.count;
  bool opened = function_history_open(history, database, request, notes, error);
  for (size_t i = first; i < notes->warnings.count; i++)
    notes->warnings.items[i] =
        arena_format(&notes->arena, "%s: %s", database->name, notes->warnings.items[i]);
  if (!opened && !text_after(error->message, database->name)) {
    struct error cause = *error;
    error_set(error, "%s: %s", database->name, cause.message);
    memcpy(error->lines, cause.lines, sizeof error->lines);
  }
  return opened;
}

// The rows are first the passes at which the two histories diverge, then those that contribute most
// to the size difference. The request's `text` gets the IR diff at the first divergence.
static bool answer(struct request *request) {
  struct database *const *databases = request->databases;
  struct row_notes *notes = &request->notes;
  struct error *error = request->error;
  struct two_histories both = {
      .timelines = {&both.histories[OLD].timeline, &both.histories[NEW].timeline}};
  struct history_request wanted = request_history(request);
  query_warnings_of_both(databases[OLD], databases[NEW], notes);
  bool opened =
      open_history(&both.histories[NEW], databases[NEW], &wanted, notes, error) &&
      diff_find_partner(databases[OLD], &both.histories[NEW].subject, &wanted.subject, error) &&
      open_history(&both.histories[OLD], databases[OLD], &wanted, notes, error);
  if (opened) {
    both.steps = alignment_make(both.timelines);
    find_divergences(&both, &notes->arena);
    notes->title = describe_end(&both, &notes->arena);
  }
  for (size_t i = 0; i < both.findings.count; i++) {
    const struct finding *finding = &both.findings.items[i];
    if (!i)
      alignment_append_diff(&request->text, both.timelines, &both.steps.items[finding->step]);
    send_finding(&both, finding, i ? NULL : buffer_string(&request->text), request->sink,
                 &notes->arena);
  }
  VECTOR_FREE(&both.findings);
  VECTOR_FREE(&both.steps);
  struct error damage = {0};
  bool is_whole = function_history_close(&both.histories[OLD], &damage);
  is_whole = function_history_close(&both.histories[NEW], &damage) && is_whole;
  return opened && (is_whole || error_set(error, "%s", damage.message));
}

const struct question question_diff_function = {
    .name = "diff-function",
    .purpose = "the passes at which the two histories of a function diverge",
    .effect = COMPILES,
    .command = "diff",
    .selected_by = "function",
    QUESTION_PARAMETERS({"function", "NAME",
                         "replay both sides, and show the first pass where they differ",
                         .is_required = true},
                        HISTORY_PARAMETERS),
    .input = READS_TWO_RECORDINGS,
    QUESTION_COLUMNS(columns),
    .table_rows = 10,
    .page_omits = "function symbol key module diff",
    .answer = answer,
};
