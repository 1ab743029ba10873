#include "ask/ir.h"

#include "front/cli/colour.h"
#include "front/cli/input.h"
#include "front/cli/output.h"
#include "front/cli/replay_options.h"

struct printer {
  struct row_sink sink;
  bool colour, is_diff;
  const char *comment;
};

static void print_text(struct row_sink *sink, const struct value *values) {
  const struct printer *printer = (struct printer *)sink;
  fputs(colour_code(printer->colour, BOLD), stdout);
  output_line(stdout, "%s %s", printer->comment, values[0].text);
  fputs(colour_code(printer->colour, PLAIN), stdout);
  colour_print_lines(printer->colour && printer->is_diff, "", values[1].text, SIZE_MAX);
}

static bool check_choice(struct invocation *invocation, const struct ir_request *request) {
  bool has_pass = request->before || request->after, has_step = request->step != UNKNOWN;
  if (has_step + has_pass + request->assembly > 1 || (request->assembly && request->diff))
    return !options_misuse(invocation, "choose one of --step, --before or --after, and --asm");
  if (request->before && request->after && !request->diff)
    return !options_misuse(invocation, "--before and --after together need --diff");
  return true;
}

static int run(struct invocation *invocation) {
  const char *input = DEFAULT_RECORDING, *step = NULL, *diff = NULL, *assembly = NULL, *when = NULL;
  const char *debug = NULL, *literal = NULL, *context = NULL;
  struct ir_request request = {0};
  struct history_options chosen = {0};
  struct output_options format = {0};
  const struct option_spec specs[] = {
      {"step", 0, "N", "at this step of `optscope history`; 0 is the front end's", &step},
      {"before", 0, "PASS", "before this pass: gvn, or gvn:2 for its second run", &request.before},
      {"after", 0, "PASS", "after this pass", &request.after},
      {"diff", 0, NULL, "what that step or pass changed", &diff},
      {"context", 'C', "N", "lines around each change (default: 3)", &context},
      {"renumbering", 0, NULL, "in a diff, count a renumbered value as a change", &literal},
      {"asm", 0, NULL, "the final assembly", &assembly},
      {"debug-info", 0, NULL, "with debug records and the numbers of metadata", &debug},
      HISTORY_OPTIONS(&chosen),
      COLOUR_OPTION(&when),
      INPUT_OPTION(&input),
      OUTPUT_OPTIONS(&format),
      {0},
  };
  struct output output;
  uint64_t number = 0, lines = 3;
  if (!options_parse(invocation, specs, OPTIONS_ANYWHERE) ||
      !output_start(&output, invocation, &format, 0) ||
      !options_number(invocation, "--step", step, &number) ||
      !options_number(invocation, "--context", context, &lines) ||
      !history_options_take_function(&chosen, invocation))
    return options_status(invocation);
  request.history = chosen.request;
  request.step = step ? (int64_t)(number < INT64_MAX ? number : INT64_MAX) : UNKNOWN;
  request.diff = diff != NULL;
  request.assembly = assembly != NULL;
  request.style = (debug ? IR_WITH_DEBUG : 0) | (literal ? IR_LITERAL : 0);
  request.context = lines < UINT32_MAX ? lines : UINT32_MAX;
  struct printer printer = {{output_ignore_columns, print_text},
                            colour_wanted(invocation, when),
                            request.diff,
                            assembly ? "#" : ";"};
  struct database database;
  if (options_status(invocation) || !check_choice(invocation, &request) ||
      !input_open(invocation, &database, input))
    return STATUS_ERROR;
  output.is_prose = output.format == OUTPUT_TABLE;
  bool answered = query_ir(&database, &request, output.is_prose ? &printer.sink : output.sink,
                           &output.notes, &invocation->error);
  database_close(&database);
  return output_finish(&output, answered, NULL);
}

const struct command command_ir = {
    "ir",
    "a function's IR or MIR before or after any pass",
    "FUNCTION [--step N | --before PASS | --after PASS | --asm] [--diff]",
    "With none of those it is the IR that the optimizer left, and --diff compares that with the\n"
    "front end's. With --before, --after and --diff, it compares the two. A diff does not count a\n"
    "line as changed because the values in it were renumbered.\n"
    "\n"
    "Examples:\n"
    "  optscope ir parse --step 12 --diff\n"
    "  optscope ir parse --before loop-vectorize\n"
    "  optscope ir parse --after instcombine:3 --diff\n"
    "  optscope ir parse --asm\n",
    run,
};
