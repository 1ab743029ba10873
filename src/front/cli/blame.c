// The text form of `blame`.
#include "ask/blame.h"

#include "base/text.h"
#include "front/cli/asking.h"
#include "front/cli/colour.h"
#include "model/timeline.h"

enum { DIFF_LINES = 8 };

struct printer {
  struct row_sink sink;
  bool colour, saw_end;
  uint64_t group; // a hash of the last function and module
  const char *next_function, *next_pass;
  struct function_instance next_place;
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
    printer->next_place = (struct function_instance){
        .symbol = arena_string(printer->arena, values[BLAME_SYMBOL].text),
        .module_name = arena_string(printer->arena, values[BLAME_MODULE].text),
        .phase = arena_string(printer->arena, phase)};
    printer->next_pass = arena_string(printer->arena, pass);
  }
  long long count = values[BLAME_INSTRUCTIONS].integer, left = values[BLAME_LEFT].integer;
  output_line(stdout, "  %s %s %lld instruction%s; %s left", pass, values[BLAME_EVENT].text, count,
              text_plural(count), left ? arena_format(printer->arena, "%lld", left) : "none");
  colour_print_lines(printer->colour, "    ", values[BLAME_DIFF].text, DIFF_LINES);
}

// Names the function as briefly as `ir` allows. Two static functions may share a name, and a run of
// a pass is numbered within one phase of LTO.
static void suggest(struct request *request, const struct printer *printer) {
  const struct function_instance *place = &printer->next_place;
  const char *phase = strcmp(place->phase, "compile") != 0 && strcmp(place->phase, "jit") != 0
                          ? place->phase
                          : NULL;
  const struct subject_request tries[] = {
      {printer->next_function, request_text(request, "module"), phase},
      {printer->next_function, place->module_name, phase},
      {place->symbol, place->module_name, phase}};
  for (const struct subject_request *each = tries; each < tries + COUNT_OF(tries); each++) {
    if (!function_history_is_available(request->database, each))
      continue;
    SUGGEST(request, "ir", each->function, "--after", printer->next_pass, "--diff");
    SUGGEST(request, each->module ? "--module" : NULL, each->module);
    SUGGEST(request, phase ? "--phase" : NULL, phase);
    return;
  }
}

static int run(struct asking *asking) {
  struct request *request = asking->request;
  struct printer printer = {{row_sink_ignore_columns, print_event},
                            colour_wanted(request),
                            .arena = &request->notes.arena};
  bool answered = asking_answer(asking, &printer.sink);
  if (printer.next_function)
    suggest(request, &printer);
  return asking_finish(asking, answered);
}

const struct text_form text_form_blame = {
    "blame", (const struct parameter[]){COLOUR_PARAMETER, {0}}, .run = run};
