#include "ask/blame.h"

#include "base/text.h"
#include "front/cli/colour.h"
#include "front/cli/input.h"
#include "front/cli/output.h"
#include "front/cli/replay_options.h"

enum { DIFF_LINES = 8 };

struct printer {
  struct row_sink sink;
  bool colour, saw_end;
  uint64_t group; // a hash of the last function and module
  const char *next_function, *next_pass;
  struct arena *arena;
};

static void print_event(struct row_sink *sink, const struct value *values) {
  struct printer *printer = (struct printer *)sink;
  const char *phase = values[BLAME_PHASE].text, *pass = values[BLAME_PASS].text;
  const char *heading =
      arena_format(printer->arena, strcmp(phase, "compile") != 0 ? "%s in %s (%s)" : "%s in %s",
                   values[BLAME_FUNCTION].text, values[BLAME_MODULE].text, phase);
  if (values[BLAME_RUN].integer > 1)
    pass = arena_format(printer->arena, "%s:%lld", pass, (long long)values[BLAME_RUN].integer);
  if (printer->group != map_hash_string(heading, 0)) {
    printf("%s%s", printer->group ? "\n" : "", colour_code(printer->colour, BOLD));
    output_line(stdout, "%s", heading);
    fputs(colour_code(printer->colour, PLAIN), stdout);
    printer->group = map_hash_string(heading, 0);
  }
  // The news is the pass that took the last of it, and seldom that variables were put in registers.
  bool is_end = !values[BLAME_LEFT].integer && !printer->saw_end && !strstr(pass, "SimplifyCFG");
  printer->saw_end |= !values[BLAME_LEFT].integer;
  if (!printer->next_function || is_end || strcmp(printer->next_pass, "SROAPass") == 0) {
    printer->next_function = arena_string(printer->arena, values[BLAME_FUNCTION].text);
    printer->next_pass = arena_string(printer->arena, pass);
  }
  long long count = values[BLAME_INSTRUCTIONS].integer, left = values[BLAME_LEFT].integer;
  output_line(stdout, "  %s %s %lld instruction%s; %s left", pass, values[BLAME_EVENT].text, count,
              text_plural(count), left ? arena_format(printer->arena, "%lld", left) : "none");
  colour_print_lines(printer->colour, "    ", values[BLAME_DIFF].text, DIFF_LINES);
}

static int run(struct invocation *invocation) {
  const char *input = DEFAULT_RECORDING, *when = NULL;
  struct history_options chosen = {0};
  struct output_options format = {0};
  const struct option_spec specs[] = {
      {"function", 0, "NAME", "only in this function", &chosen.request.subject.function},
      HISTORY_OPTIONS(&chosen),
      COLOUR_OPTION(&when),
      INPUT_OPTION(&input),
      OUTPUT_OPTIONS(&format),
      {0}};
  struct output output;
  if (!options_parse(invocation, specs, OPTIONS_ANYWHERE) ||
      !output_start(&output, invocation, &format, 40) ||
      !history_options_finish(&chosen, invocation))
    return options_status(invocation);
  const char *place = invocation->arguments[0];
  struct blame_request request = {place_parse(&invocation->arena, place ? place : ""),
                                  chosen.request};
  if (!request.place.first_line || request.place.first_line != request.place.last_line ||
      invocation->arguments[1])
    return options_misuse(invocation, "give one line, as in `optscope blame src/auth.c:88`");
  struct printer printer = {{output_ignore_columns, print_event},
                            colour_wanted(invocation, when),
                            .arena = &invocation->arena};
  struct database database;
  if (options_status(invocation) || !input_open(invocation, &database, input))
    return STATUS_ERROR;
  output.is_prose = output.format == OUTPUT_TABLE;
  bool answered =
      query_blame(&database, &request, output.limit, output.is_prose ? &printer.sink : output.sink,
                  &output.notes, &invocation->error);
  if (!answered) // they may be why
    output_warnings(stderr, "", &output.notes.warnings);
  database_close(&database);
  const char *next[] = {"ir", printer.next_function, "--after", printer.next_pass, "--diff", NULL};
  return output_finish(&output, answered,
                       printer.next_function
                           ? history_options_suggest(&chosen, &invocation->arena, input, next)
                           : NULL);
}

const struct command command_blame = {
    "blame",
    "which passes removed, moved, copied or inlined a source line",
    "[OPTIONS] PATH:LINE",
    "It follows the line's instructions through every function that has them, to machine code, "
    "and\n"
    "shows the piece of diff for each pass that did something to them.\n"
    "\n"
    "Examples:\n"
    "  optscope blame src/auth.c:88\n"
    "  optscope blame util.h:12 --function parse --json\n",
    run,
};
