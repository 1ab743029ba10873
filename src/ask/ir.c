#include "ask/ir.h"

#include "ask/question.h"
#include "base/text.h"
#include "formats/ir_diff.h"
#include "model/assembly.h"

#include <strings.h>

struct ir_request {
  int64_t step;               // or UNKNOWN
  const char *before, *after; // passes, or NULL
  bool diff;
  unsigned style; // of enum ir_style
};

struct answer {
  const char *title, *pass, *form;
  int64_t step, run;
  bool is_exact;
  const struct function_instance *where;
};

static const struct column columns[] = {
    {"title", NULL, COLUMN_TEXT, NEVER_NULL},    {"text", NULL, COLUMN_TEXT, NEVER_NULL},
    {"form", NULL, COLUMN_TEXT, NEVER_NULL},     {"step", NULL, COLUMN_INTEGER, OR_NULL},
    {"pass", NULL, COLUMN_TEXT, OR_NULL},        {"run", NULL, COLUMN_INTEGER, OR_NULL},
    {"exact", NULL, COLUMN_BOOLEAN, NEVER_NULL}, {"function", NULL, COLUMN_TEXT, NEVER_NULL},
    {"symbol", NULL, COLUMN_TEXT, NEVER_NULL},   {"key", NULL, COLUMN_TEXT, OR_NULL},
    {"module", NULL, COLUMN_TEXT, NEVER_NULL},   {"module_id", NULL, COLUMN_INTEGER, NEVER_NULL}};

static void send_answer(struct request *request, const struct subject *subject,
                        const struct answer *answer, struct buffer *text) {
  struct value values[COUNT_OF(columns)] = {value_text(answer->title),
                                            value_text(buffer_string(text)),
                                            value_text(answer->form),
                                            value_count(answer->step),
                                            value_text(answer->pass),
                                            value_id(answer->run),
                                            value_boolean(answer->is_exact),
                                            value_text(subject->name),
                                            value_text(answer->where->symbol),
                                            value_text(subject->key),
                                            value_text(answer->where->module_name),
                                            value_integer(answer->where->module)};
  request_send(request, values);
}

static bool is_called(const struct moment *moment, const char *name) {
  return strcasecmp(moment->pass, name) == 0 ||
         (moment->pipeline_name && strcasecmp(moment->pipeline_name, name) == 0);
}

// If `name` is a substring of exactly one pass's name, returns that full name; else `name`.
static const char *complete_name(const struct timeline *timeline, const char *name) {
  const char *found = NULL;
  bool unique = true;
  VECTOR_FOR_EACH(moment, &timeline->moments) {
    if (is_called(moment, name))
      return name;
    if (moment->run && strcasestr(moment->pass, name)) {
      unique &= !found || strcmp(found, moment->pass) == 0;
      found = moment->pass;
    }
  }
  return found && unique ? found : name;
}

static bool find_run(const struct function_history *history, const char *text, size_t *found,
                     struct row_notes *notes, struct error *error) {
  const struct timeline *timeline = &history->timeline;
  struct pass_choice choice = subject_parse_pass(&notes->arena, text);
  const char *name = complete_name(timeline, choice.name);
  long long runs = 0;
  *found = 0;
  for (size_t i = 1; i < timeline->moments.count; i++) {
    const struct moment *moment = &timeline->moments.items[i];
    if (moment->run && is_called(moment, name) && ++runs == (choice.run ? choice.run : 1))
      *found = i;
  }
  for (size_t i = 1; !runs && !*found && i < timeline->moments.count; i++)
    *found = is_called(&timeline->moments.items[i], name) ? i : 0; // it ran on another function
  if (!*found && runs)
    return error_set(error, "%s ran %lld time%s on %s", name, runs, text_plural(runs),
                     history->subject.name);
  if (!*found)
    return error_set(error,
                     "no one pass called '%s' ran on %s; `optscope history` lists those that "
                     "changed it",
                     name, history->subject.name);
  if (runs > 1 && !choice.run)
    row_notes_warn(notes, "this is the first of %lld runs of %s; '%s:2' is the next", runs, name,
                   choice.name);
  return true;
}

static bool find_step(const struct function_history *history, int64_t step, size_t *found,
                      struct error *error) {
  const struct timeline *timeline = &history->timeline;
  for (*found = 0; *found < timeline->moments.count; ++*found)
    if (timeline->moments.items[*found].step == step)
      return true;
  return error_set(error, "%s has steps 0 to %lld", history->subject.name,
                   (long long)VECTOR_LAST(&timeline->moments)->step);
}

// Indexes of timeline moments: the IR is taken after `from` and `to`; the title names `named`.
struct span_of_moments {
  size_t from, to, named;
};

static bool find_span(const struct function_history *history, const struct ir_request *request,
                      struct span_of_moments *span, struct row_notes *notes, struct error *error) {
  size_t first = 0, last = 0;
  if ((request->before && !find_run(history, request->before, &first, notes, error)) ||
      (request->after && !find_run(history, request->after, &last, notes, error)) ||
      (request->step != UNKNOWN && !find_step(history, request->step, &last, error)))
    return false;
  if (!request->before && !request->after && request->step == UNKNOWN) {
    last = timeline_optimized(&history->timeline);
    *span = (struct span_of_moments){0, last, last};
    return true;
  }
  first = request->before ? first : last;
  last = request->before && !request->after ? first : last;
  if (first > last)
    return error_set(error, "'%s' ran after '%s'", request->before, request->after);
  *span = (struct span_of_moments){first - (first > 0),
                                   request->before && !request->diff ? first - 1 : last, last};
  return true;
}

static const char *describe(struct arena *arena, const struct function_history *history,
                            const struct ir_request *request, struct span_of_moments span) {
  const struct moment *moments = history->timeline.moments.items, *named = &moments[span.named];
  const char *pass = named->run > 1
                         ? arena_format(arena, "%s:%lld", named->pass, (long long)named->run)
                         : named->pass;
  long long from = moments[span.from].step, to = moments[span.to].step;
  const char *name = history->subject.name;
  if (request->diff && from == to)
    return arena_format(arena, "%s is unchanged by %s", name, pass);
  if (request->diff)
    return arena_format(arena, "%s, from step %lld to step %lld (%s)", name, from, to, pass);
  if (!span.named)
    return arena_format(arena, "%s at step 0, before any pass", name);
  return arena_format(
      arena, "%s at step %lld, %s %s%s", name, to, request->before ? "before" : "after", pass,
      moments[moments[span.to].state].entry.form == LOG_FORM_GONE ? ": deleted" : "");
}

static void send_span(struct request *request, const struct ir_request *wanted,
                      struct function_history *history, struct span_of_moments span) {
  struct timeline *timeline = &history->timeline;
  const struct moment *named = &timeline->moments.items[span.named];
  const struct moment *shown = &timeline->moments.items[timeline->moments.items[span.to].state];
  const struct history_source *source = timeline_source(timeline, named);
  struct answer answer = {describe(&request->notes.arena, history, wanted, span),
                          named->pass,
                          history_form_name(shown->entry.form),
                          shown->step,
                          named->run,
                          !source->doubt,
                          &source->where};
  SCOPED(ir_text) before = {0}, after = {0};
  SCOPED(buffer) diff = {0};
  if (wanted->diff)
    timeline_read_pair(timeline, span.from, span.to, wanted->style, &before, &after);
  else
    timeline_read(timeline, span.to, wanted->style, &after);
  if (wanted->diff)
    ir_append_diff(&diff, &before, &after,
                   (size_t)request_number(request, "context", 3, UINT32_MAX));
  if (!source->database->failed)
    send_answer(request, &history->subject, &answer, wanted->diff ? &diff : &after.bytes);
}

// ---- The final assembly, from a replay of the module that emitted the function

static bool answer_with_assembly(struct request *request, const struct history_request *history,
                                 bool with_debug) {
  struct function_assembly assembly = {0};
  bool is_made = assembly_of_function(
      &assembly, request->database, &history->subject, &history->replay,
      with_debug ? ASSEMBLY_WITH_DEBUG : ASSEMBLY_PLAIN, &request->notes, request->error);
  if (is_made) {
    struct answer answer = {
        arena_format(&request->notes.arena, "%s, as emitted", assembly.subject.name),
        .form = "assembly", .step = UNKNOWN, .is_exact = assembly.is_exact,
        .where = assembly.where};
    send_answer(request, &assembly.subject, &answer, &assembly.text);
  }
  buffer_free(&assembly.text);
  return is_made;
}

// ---- The question

static struct ir_request read_request(struct request *request) {
  return (struct ir_request){
      .step = request_number(request, "step", UNKNOWN, INT64_MAX),
      .before = request_text(request, "before"),
      .after = request_text(request, "after"),
      .diff = request_text(request, "diff") != NULL,
      .style = (request_text(request, "debug-info") ? IR_WITH_DEBUG : 0) |
               (request_text(request, "renumbering") ? IR_LITERAL : 0),
  };
}

static bool check(struct request *request) {
  struct ir_request ir = read_request(request);
  bool has_pass = ir.before || ir.after, has_step = ir.step != UNKNOWN;
  if (request_text(request, "asm") ? has_pass || has_step || ir.diff : has_pass && has_step)
    return request_misuse(request, "choose one of --step, --before or --after, and --asm");
  return !ir.before || !ir.after || ir.diff ||
         request_misuse(request, "--before and --after together need --diff");
}

static bool answer_ir(struct request *request) {
  struct ir_request ir = read_request(request);
  struct history_request wanted = request_history(request);
  if (request_text(request, "asm"))
    return answer_with_assembly(request, &wanted, ir.style & IR_WITH_DEBUG);
  struct function_history history;
  struct span_of_moments span = {0};
  if (!function_history_open(&history, request->database, &wanted, &request->notes,
                             request->error) ||
      !find_span(&history, &ir, &span, &request->notes, request->error)) {
    function_history_close(&history, IGNORE_ERROR);
    return false;
  }
  send_span(request, &ir, &history, span);
  return function_history_close(&history, request->error);
}

const struct question question_ir = {
    .name = "ir",
    .purpose = "a function's IR or MIR before or after any pass",
    .effect = COMPILES,
    .usage = "FUNCTION [--step N | --before PASS | --after PASS | --asm] [--diff]",
    .details =
        "With none of those it is the IR that the optimizer left, and --diff compares that with\n"
        "the front end's. With --before, --after and --diff, it compares the two. A diff does not\n"
        "count a line as changed because the values in it were renumbered.\n"
        "\n"
        "Examples:\n"
        "  optscope ir parse --step 12 --diff\n"
        "  optscope ir parse --before loop-vectorize\n"
        "  optscope ir parse --after instcombine:3 --diff\n"
        "  optscope ir parse --asm\n",
    QUESTION_PARAMETERS(
        FUNCTION_OPERAND,
        {"step", "N", "at this step of `optscope history`; 0 is the front end's",
         .is_number = true},
        {"before", "PASS", .help = "before this pass: gvn, or gvn:2 for its second run"},
        {"after", "PASS", .help = "after this pass"},
        {"diff", .help = "what that step or pass changed"},
        {"context", "N", "lines around each change (default: 3)", .letter = 'C', .is_number = true},
        {"renumbering", .help = "in a diff, count a renumbered value as a change"},
        {"asm", .help = "the final assembly"},
        {"debug-info", .help = "with debug records and the numbers of metadata"},
        HISTORY_PARAMETERS),
    .operand_advice = FUNCTION_OPERAND_ADVICE,
    QUESTION_COLUMNS(columns),
    .page_omits = "key",
    .check = check,
    .answer = answer_ir,
};
