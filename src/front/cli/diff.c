// The text form of `diff`: a table or a comment for a pull request, and the rules of --fail-on.
#include "ask/diff.h"

#include "base/text.h"
#include "compare/gaps.h"
#include "front/cli/asking.h"
#include "front/cli/diff_view.h"
#include "front/export/contents.h"

enum {
  DIFF_LINES = 40,
  COMMENT_TABLE_BYTES = 40000, // GitHub refuses a comment of over 65,536 characters
};

struct report {
  struct asking *asking;
  struct request *request;
  bool is_markdown, is_table;
  gate_list gates;
  struct comparison comparison;
  struct markdown_table table;
};

static struct row_sink *row_sink_of(struct report *report) {
  return report->is_markdown ? &report->table.sink : report->asking->output.sink;
}

// Prints the table, or the whole comment.
static int finish(struct report *report, bool answered, const char *ir_diff, const char *next) {
  struct output *output = &report->asking->output;
  struct row_notes *notes = &report->request->notes;
  if (answered && report->is_markdown) {
    diff_view_print_comment(&(struct diff_comment){&report->table, notes, &report->gates,
                                                   &report->comparison, ir_diff, next});
    notes->warnings.count = 0;
  }
  if (answered && report->is_table && !report->request->arranger.matched &&
      !request_text(report->request, "filter")) {
    output->is_prose = true;
    const struct comparison *comparison = &report->comparison;
    notes->hidden_note = comparison->compared_modules || comparison->has_links
                             ? "no changes"
                             : "nothing could be compared";
  }
  output_finish(output, answered && !report->is_markdown);
  return answered ? STATUS_DONE : STATUS_ERROR;
}

static void print_next(const struct report *report, int status, const char *next) {
  if (status != STATUS_ERROR && next && report->is_table) {
    putchar('\n');
    output_line(stdout, "Next: %s", next);
  }
}

static const char *suggest(struct request *request, const struct diff_view *view) {
  struct arena *arena = &request->notes.arena;
  if (view->lost_at)
    return output_next_command(arena, request->databases[NEW]->name,
                               (const char *[]){"why", view->lost_at, NULL});
  if (!view->function)
    return NULL;
  struct subject_request subject = {view->function, view->module, NULL};
  if (!function_history_is_available(request->databases[OLD], &subject) ||
      !function_history_is_available(request->databases[NEW], &subject))
    return output_next_command(arena, request->databases[NEW]->name,
                               (const char *[]){"remarks", "--function", view->function, NULL});
  return output_next_command(arena, DEFAULT_RECORDING,
                             (const char *[]){"diff", request->databases[OLD]->name,
                                              request->databases[NEW]->name, "--function",
                                              view->function, view->module ? "--module" : NULL,
                                              view->module, NULL});
}

static int status_of_gates(const gate_list *gates, struct error *error) {
  int status = STATUS_DONE;
  VECTOR_FOR_EACH(gate, gates) {
    if (gate->result == GATE_UNCHECKED) {
      error_set(error, "--fail-on %s cannot be checked: %s", gate->rule, gate->finding);
      return STATUS_ERROR;
    }
    status = gate->result == GATE_FAILED ? STATUS_CHECK_FAILED : status;
  }
  return status;
}

static int compare_builds(struct report *report) {
  struct request *request = report->request;
  struct comparison *comparison = &report->comparison;
  struct diff_view view;
  diff_view_start(&view, &request->notes.arena, row_sink_of(report));
  bool answered =
      comparison_open(comparison, request->databases[OLD], request->databases[NEW], request->error);
  if (answered && report->gates.count) {
    VECTOR_FOR_EACH(gate, &report->gates)
      gate_judge(gate, comparison);
    diff_gates_append_json(&request->members, &report->gates, comparison);
  }
  request->text_form_data = comparison;
  answered = answered &&
             question_answer(request, request->audience == FOR_A_TERMINAL ? &view.sink
                                                                          : row_sink_of(report));
  const char *next = suggest(request, &view);
  int status = finish(report, answered, NULL, next);
  fflush(stdout);
  if (answered && report->gates.count) {
    if (report->is_table)
      putchar('\n');
    diff_gates_print(report->is_table ? stdout : stderr, &report->gates, comparison,
                     report->is_table);
    status = status_of_gates(&report->gates, request->error);
  }
  print_next(report, status, next);
  comparison_free(comparison);
  return status;
}

static void shorten_diff(struct buffer *diff) {
  size_t lines = 0, kept = diff->length;
  for (size_t i = 0; i < diff->length; i++)
    if (diff->bytes[i] == '\n' && ++lines == DIFF_LINES)
      kept = i + 1;
  diff->length = kept;
  if (lines > DIFF_LINES)
    buffer_format(diff, "(%zu more lines; --limit 0 shows all)\n", lines - DIFF_LINES);
}

static int compare_function(struct report *report) {
  struct request *request = report->request;
  struct buffer *diff = &request->text;
  bool answered = question_answer(request, row_sink_of(report));
  if (request->arranger.wanted.limit)
    shorten_diff(diff);
  SUGGEST(request, "history", request_text(request, "function"));
  request_suggest_again(request, "module");
  request_suggest_again(request, "phase");
  const char *next = diff->length
                         ? output_next_command(&request->notes.arena, report->asking->recording,
                                               request->next.items)
                         : NULL;
  int status = finish(report, answered, buffer_string(diff), next);
  if (answered && diff->length && report->is_table) {
    puts("\nWhere they first differ:");
    for (char *rest = diff->bytes; rest && *rest;)
      output_line(stdout, "%s", strsep(&rest, "\n"));
  }
  print_next(report, status, next);
  return status;
}

// From --fail-on and --allow-missing. Free the list even if this fails.
static bool read_gates(struct request *request, gate_list *gates) {
  for (const char **rule = request_all(request, "fail-on", true); *rule; rule++) {
    struct gate gate;
    struct error cause = {0};
    if (!gate_parse(&gate, *rule, &cause))
      return request_misuse(request, "%s", cause.message);
    VECTOR_PUSH(gates, gate);
  }
  for (const char **name = request_all(request, "allow-missing", true); *name; name++) {
    int kind = gap_named(slice_of(*name));
    if (!gates->count)
      return request_misuse(request, "--allow-missing needs --fail-on");
    if (kind == ALL_GAP_KINDS)
      return request_misuse(request, "--allow-missing takes " GAP_NAMES ", not '%s'", *name);
    VECTOR_FOR_EACH(gate, gates)
      gate->allowed_gaps |= 1U << kind;
  }
  return true;
}

static bool check(struct request *request) {
  if (request_text(request, "markdown") &&
      (request_text(request, "json") || request_text(request, "csv")))
    return request_misuse(request, "choose one of --markdown, --json and --csv");
  if (request_text(request, "function") && request_text(request, "fail-on"))
    return request_misuse(request, "--fail-on judges the whole build: leave out --function");
  SCOPED_LIST(gate_list) gates = {0};
  return read_gates(request, &gates);
}

static int run(struct asking *asking) {
  struct request *request = asking->request;
  struct report report = {asking, request,
                          .is_markdown = request_text(request, "markdown") != NULL};
  report.is_table = asking->output.format == OUTPUT_TABLE && !report.is_markdown;
  read_gates(request, &report.gates);
  for (enum side side = OLD; report.is_markdown && side < SIDES; side++)
    export_hide(request->databases[side], (struct export_parts){0}); // PR comments are public
  markdown_table_start(&report.table, COMMENT_TABLE_BYTES);
  int status =
      request_text(request, "function") ? compare_function(&report) : compare_builds(&report);
  buffer_free(&report.table.text);
  VECTOR_FREE(&report.gates);
  return status;
}

static const struct parameter options[] = {
    {"fail-on", "RULE", .help = "exit with status 1 if the rule is broken; may be repeated"},
    {"allow-missing", "KIND",
     .help = "let rules pass although this part of the build was not seen"},
    {"markdown", .help = "print a comment for a pull request"},
    {0},
};

const struct text_form text_form_diff = {"diff", options, check, run};
