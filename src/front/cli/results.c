// The text form of `results`: under each command, its findings and how to apply its patch.
#include "ask/results.h"

#include "base/text.h"
#include "front/cli/asking.h"
#include "front/cli/colour.h"

#include <time.h>

struct results_printer {
  struct row_sink sink;
  bool colour;
  struct results_report report;
  const struct saved_answer *current; // the one whose heading was printed last
};

static void end_answer(const struct saved_answer *answer) {
  if (!answer)
    return;
  const struct value *whole = answer->whole.values;
  if (whole[SAVED_NOTE].type)
    output_line(stdout, "  %s", whole[SAVED_NOTE].text);
  output_warnings(stdout, "  ", &answer->warnings);
  if (answer->whole.state == SAVED_OUTDATED)
    puts("  The files of its patch have changed since.");
  if (answer->whole.state == SAVED_APPLIED)
    puts("  Its patch has been applied.");
  else if (whole[SAVED_APPLY].type)
    output_line(stdout, "  To apply the measured changes: %s", whole[SAVED_APPLY].text);
}

static void start_answer(struct results_printer *printer, enum saved_command command) {
  const struct saved_answer *answer = &printer->report.answers[command];
  char date[32] = "";
  struct tm parts;
  if (localtime_r(&(time_t){answer->time}, &parts))
    strftime(date, sizeof date, "%F %R", &parts);
  end_answer(printer->current);
  printf("%s%s", printer->current ? "\n" : "", colour_code(printer->colour, BOLD));
  output_line(stdout, "%s (%s)", answer->command_line, date);
  fputs(colour_code(printer->colour, PLAIN), stdout);
  output_line(stdout, "  %s", value_as_text(answer->whole.values[SAVED_ADVICE]) ?: "");
  printer->current = answer;
}

static void print_row(struct row_sink *sink, const struct value *values) {
  struct results_printer *printer = (struct results_printer *)sink;
  enum saved_command command = SAVED_BUILD;
  while (command < SAVED_BISECT &&
         strcmp(saved_command_names[command], values[SAVED_COMMAND].text) != 0)
    command++;
  if (printer->current != &printer->report.answers[command])
    start_answer(printer, command);
  const char *kind = value_as_text(values[SAVED_KIND]) ?: "", *state = values[SAVED_STATE].text;
  const char *status = command != SAVED_BUILD           ? kind
                       : values[SAVED_MEASURED].integer ? "measured"
                                                        : "estimated";
  bool is_current = strcmp(state, "current") == 0;
  output_line(stdout, "  %18s  %-9s  %s: %s%s%s%s",
              value_as_text(values[SAVED_GAIN]) ?: value_as_text(values[SAVED_PASS]) ?: "", status,
              values[SAVED_LOCATION].text,
              value_as_text(values[SAVED_ADVICE]) ?: value_as_text(values[SAVED_CAUSE]) ?: "",
              is_current ? "" : " (", is_current ? "" : state, is_current ? "" : ")");
  if (values[SAVED_PROMISE].type && values[SAVED_KEPT].integer)
    output_line(stdout, "%33spromise: %s", "", values[SAVED_PROMISE].text);
}

static int run(struct asking *asking) {
  struct request *request = asking->request;
  struct results_printer printer = {{row_sink_ignore_columns, print_row},
                                    .colour = colour_wanted(request)};
  request->text_form_data = &printer.report;
  bool answered = asking_answer(asking, &printer.sink), has_any = false;
  bool is_prose = answered && asking->output.is_prose;
  request->text_form_data = NULL;
  for (enum saved_command command = 0; command < SAVED_COMMANDS; command++) {
    const struct saved_answer *answer = &printer.report.answers[command];
    has_any |= answer->command_line != NULL;
    if (is_prose && answer->command_line && !answer->results.count)
      start_answer(&printer, command);
  }
  end_answer(printer.current);
  if (is_prose && !has_any)
    puts("Nothing is saved since the build was recorded. These commands save their answers:\n"
         "  optscope why --build\n"
         "  optscope tune -- BENCHMARK\n"
         "  optscope bisect -- TEST");
  for (enum saved_command command = 0; command < SAVED_COMMANDS; command++)
    saved_answer_free(&printer.report.answers[command]);
  return asking_finish(asking, answered);
}

const struct text_form text_form_results = {
    "results", (const struct parameter[]){COLOUR_PARAMETER, {0}}, .run = run};
