// The text form of `tune`: the changes under a heading for each result, the patch and a summary.
#include "ask/tune.h"

#include "base/text.h"
#include "front/cli/asking.h"
#include "front/cli/colour.h"

#include <signal.h>

enum { WIDTH = 100, MOST_PATCH_LINES = 80 };

struct tune_printer {
  struct row_sink sink;
  bool colour;
  struct arena *arena;
  const char *heading; // the latest
};

#define SAY(...) arena_format(printer->arena, __VA_ARGS__)

// Wraps at spaces. `first` stands before the first line, and as many spaces before the others.
static void print_wrapped(const char *first, const char *text) {
  size_t indent = strlen(first), room = WIDTH - indent;
  for (; text && *text; first = "") {
    const char *space = strlen(text) > room ? memrchr(text, ' ', room + 1) : NULL;
    size_t length = space && space > text ? (size_t)(space - text) : strlen(text);
    output_line(stdout, "%-*s%.*s", (int)indent, first, (int)length, text);
    text += length + (text[length] == ' ');
  }
}

static void print_row(struct row_sink *sink, const struct value *values) {
  struct tune_printer *printer = (struct tune_printer *)sink;
  const char *result = values[TUNE_RESULT].text;
  bool is_kept = values[TUNE_KEPT].integer;
  bool changes_floats = strcmp(result, tune_result_names[RESULT_CHANGES_FLOATS]) == 0;
  const char *heading = is_kept          ? "Kept"
                        : changes_floats ? "Faster, but with other floating-point results"
                                         : "Not kept";
  if (heading != printer->heading)
    printf("%s%s%s%s\n", printer->heading ? "\n" : "", colour_code(printer->colour, BOLD), heading,
           colour_code(printer->colour, PLAIN));
  printer->heading = heading;
  const char *speedup = values[TUNE_SPEEDUP].type ? SAY("%.2fx", values[TUNE_SPEEDUP].real) : "";
  const char *first =
      is_kept || changes_floats ? SAY("%8s  ", speedup) : SAY("%8s  %-14s", speedup, result);
  const char *indent = SAY("%*s", (int)strlen(first), "");
  print_wrapped(first, SAY("%s: %s", values[TUNE_LOCATION].text, values[TUNE_ADVICE].text));
  if ((is_kept || changes_floats) && values[TUNE_PROMISE].type)
    print_wrapped(indent, SAY("promise: %s", values[TUNE_PROMISE].text));
  bool has_failed = strcmp(result, tune_result_names[RESULT_WRONG_OUTPUT]) == 0 ||
                    strcmp(result, tune_result_names[RESULT_FAILED]) == 0;
  if (values[TUNE_NOTE].type && (is_kept || changes_floats || has_failed))
    print_wrapped(indent, SAY("(%s)", values[TUNE_NOTE].text));
}

static void log_step(const char *line) {
  output_line(stderr, "optscope: %s", line);
}

static void print_report(const struct tune_printer *printer, const struct tune_report *report) {
  if (report->patch) {
    putchar('\n');
    colour_print_lines(printer->colour, "  ", report->patch, MOST_PATCH_LINES);
  }
  if (printer->heading)
    putchar('\n');
  VECTOR_FOR_EACH(paragraph, &report->summary)
    print_wrapped("", *paragraph);
}

static int run(struct asking *asking) {
  struct request *request = asking->request;
  struct tune_report report = {.log = request_text(request, "quiet") ? NULL : log_step};
  struct tune_printer printer = {
      {row_sink_ignore_columns, print_row}, colour_wanted(request), .arena = &request->notes.arena};
  request->text_form_data = &report;
  bool answered = asking_answer(asking, &printer.sink), is_prose = asking->output.is_prose;
  request->text_form_data = NULL;
  if (answered && is_prose)
    print_report(&printer, &report);
  VECTOR_FREE(&report.summary);
  int status = asking_finish(asking, answered);
  if (answered && is_prose && report.next) {
    putchar('\n');
    output_line(stdout, "Next: %s", report.next);
  }
  if (!answered &&
      scratch_signal()) { // a shell's loop stops only if its command dies by the signal
    output_line(stderr, "optscope: %s", request->error->message);
    raise(scratch_signal());
  }
  return status;
}

const struct text_form text_form_tune = {
    "tune",
    (const struct parameter[]){
        {"quiet", .help = "do not report each step", .letter = 'q'}, COLOUR_PARAMETER, {0}},
    .run = run};
