// The text form of `bisect`: for each finding its cause, its lines, and what the pass did to the
// IR.
#include "ask/bisect.h"

#include "base/text.h"
#include "front/cli/asking.h"
#include "front/cli/colour.h"
#include "front/export/bisect_repro.h"
#include "rerun/scratch.h"

#include <signal.h>

enum { MOST_DIFF_LINES = 40, MOST_SOURCE_LINES = 20 };

struct bisect_printer {
  struct row_sink sink;
  bool colour;
  struct arena *arena;
  const struct bisect_extras *extras;
  const char *evidence;
};

#define SAY(...) arena_format(printer->arena, __VA_ARGS__)

static void print_row(struct row_sink *sink, const struct value *row) {
  struct bisect_printer *printer = (struct bisect_printer *)sink;
  const char *module = row[BISECTED_MODULE].text, *function = row[BISECTED_FUNCTION].text;
  const char *file = row[BISECTED_FILE].text, *holder = row[BISECTED_INLINED_INTO].text;
  const char *cause = row[BISECTED_CAUSE].text, *phase = row[BISECTED_PHASE].text;
  if (printer->evidence && strcmp(printer->evidence, row[BISECTED_EVIDENCE].text) != 0) {
    output_line(stdout, "%s", printer->evidence); // that of the rows above
    putchar('\n');
  }
  fputs(colour_code(printer->colour, BOLD), stdout);
  output_line(stdout, "%s%s%s",
              file ? SAY("%s:%lld", file, (long long)row[BISECTED_LINE].integer) : module,
              function ? SAY(", in %s", function) : "", cause ? SAY(": %s", cause) : "");
  fputs(colour_code(printer->colour, PLAIN), stdout);
  colour_print_lines(
      false, "  ",
      map_pointer(&printer->extras->sources, map_hash_string(row[BISECTED_LINES].text, 0)),
      MOST_SOURCE_LINES);
  putchar('\n');
  if (row[BISECTED_PASS].type)
    output_line(stdout, "%s on %s (%s; step %lld%s)%s", row[BISECTED_PASS].text,
                holder ?: function ?: "the whole module", module,
                (long long)row[BISECTED_STEP].integer, phase ? SAY(" of phase %s", phase) : "",
                row[BISECTED_IR_DIFF].type ? ":" : "");
  if (row[BISECTED_IR_DIFF].type)
    colour_print_lines(printer->colour, "  ", row[BISECTED_IR_DIFF].text, MOST_DIFF_LINES);
  if (row[BISECTED_PASS].type)
    putchar('\n');
  printer->evidence = arena_string(printer->arena, row[BISECTED_EVIDENCE].text);
}

static void log_step(const char *line) {
  output_line(stderr, "optscope: %s", line);
}

static int run(struct asking *asking) {
  struct request *request = asking->request;
  struct bisect_extras extras = {.log = request_text(request, "quiet") ? NULL : log_step,
                                 .write_reproducer = export_bisect_repro};
  struct bisect_printer printer = {{row_sink_ignore_columns, print_row},
                                   colour_wanted(request),
                                   &request->notes.arena,
                                   .extras = &extras};
  request->text_form_data = &extras;
  bool answered = asking_answer(asking, &printer.sink);
  request->text_form_data = NULL;
  if (answered && printer.evidence) {
    output_line(stdout, "%s", printer.evidence);
    VECTOR_FOR_EACH(sentence, &extras.closing)
      output_line(stdout, "%s", *sentence);
  }
  bisect_extras_free(&extras);
  int status = asking_finish(asking, answered);
  if (!answered && scratch_signal()) { // a shell's loop stops only if its command dies by it
    output_line(stderr, "optscope: %s", request->error->message);
    raise(scratch_signal());
  }
  return status;
}

const struct text_form text_form_bisect = {
    "bisect",
    (const struct parameter[]){
        {"quiet", .help = "do not report progress", .letter = 'q'}, COLOUR_PARAMETER, {0}},
    .run = run};
