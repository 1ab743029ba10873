// The text form of `blame`.
#include "ask/blame.h"

#include "base/text.h"
#include "front/cli/asking.h"
#include "front/cli/colour.h"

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
  // For the "Next:" hint, prefer the pass that removed the line's last instruction. SROA comes
  // last: it touches nearly every line.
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

static int run(struct asking *asking) {
  struct request *request = asking->request;
  struct printer printer = {{row_sink_ignore_columns, print_event},
                            colour_wanted(request),
                            .arena = &request->notes.arena};
  bool answered = asking_answer(asking, &printer.sink);
  if (printer.next_function) {
    SUGGEST(request, "ir", printer.next_function, "--after", printer.next_pass, "--diff");
    request_suggest_again(request, "module");
    request_suggest_again(request, "phase");
  }
  return asking_finish(asking, answered);
}

const struct text_form text_form_blame = {
    "blame", (const struct parameter[]){COLOUR_PARAMETER, {0}}, .run = run};
