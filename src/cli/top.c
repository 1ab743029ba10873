#include "query/top.h"

#include "cli/output.h"
#include "names/names.h"
#include "query/warnings.h"
#include "store/reader.h"

#include <string.h>

// Narrows the question to its first row or, if it is that narrow already, turns it another way.
static const char *suggest(struct arena *arena, const char *input, struct top_request request,
                           const char *name) {
  enum { LONGEST_NAME = 70 };
  struct filters *filters = &request.filters;
  const char **filter = request.grouping == BY_MODULE ? &filters->module
                        : request.grouping == BY_PASS ? &filters->pass
                                                      : &filters->function;
  if (name && filter == &filters->function)
    name = arena_copy(arena, name, names_length_before_parameters(name));
  const char *words[10] = {"top"}, **out = words + 1;
  if (name && !*filter && strlen(name) <= LONGEST_NAME) {
    *filter = name;
  } else if (request.grouping != BY_MODULE) {
    *out++ = "--by";
    *out++ = request.grouping == BY_FUNCTION ? "pass" : "function";
  }
  const char *const options[][2] = {
      {"--pass", filters->pass}, {"--function", filters->function}, {"--module", filters->module}};
  for (size_t i = 0; i < COUNT_OF(options); i++) {
    if (options[i][1]) {
      *out++ = options[i][0];
      *out++ = options[i][1];
    }
  }
  return output_next_command(arena, input, words);
}

static int run(struct invocation *invocation) {
  const char *input = DEFAULT_RECORDING, *by = "pair";
  struct top_request request = {0};
  struct output_options format = {0};
  const struct option_spec specs[] = {
      {"by", 0, "KEY", "pair (the default), function, module, pass or template", &by},
      {"pass", 0, "PASS", "only this pass: InstCombinePass or instcombine", &request.filters.pass},
      {"function", 0, "NAME", "only this function: its symbol, source name or key",
       &request.filters.function},
      {"module", 0, "PATH", "only this module: its path, the end of that, or #ID",
       &request.filters.module},
      INPUT_OPTION(&input),
      OUTPUT_OPTIONS(&format),
      {0},
  };
  struct output output;
  if (!options_parse(invocation, specs, OPTIONS_NO_OPERANDS) ||
      !output_start(&output, invocation, &format, 20))
    return options_status(invocation);
  if (!top_parse_grouping(by, &request.grouping))
    return options_misuse(invocation,
                          "--by takes pair, function, module, pass or template, not '%s'", by);
  struct database database;
  if (!store_read(&database, input, &invocation->error))
    return STATUS_ERROR;

  request.limit = output.limit;
  struct leader leader;
  leader_start(&leader, &invocation->arena, output.sink,
               request.grouping == BY_MODULE || request.grouping == BY_PASS ? by : "function");
  query_warnings(&database, &output.notes);
  query_time_warnings(&database, &output.notes);
  bool answered = query_top(&database, &request, &leader.sink, &output.notes, &invocation->error);
  database_close(&database);
  return output_finish(&output, answered, suggest(&invocation->arena, input, request, leader.name));
}

const struct command command_top = {
    "top",
    "which pass, on which function, took the time",
    "[--by KEY] [--pass PASS] [--function NAME] [--module PATH]",
    "Times are self CPU time: a pass is not charged for the analyses and passes that it runs, so\n"
    "the rows add up to LLVM's total. The share is of that total, whatever the filters. A filter\n"
    "takes what it names exactly or, if there is no such thing, all that it is a part of.\n"
    "\n"
    "Examples:\n"
    "  optscope top                               the slowest pairs of pass and function\n"
    "  optscope top --by function                 with sizes before and after optimization\n"
    "  optscope top --by pass --module src/vm.c   the passes of one file\n"
    "  optscope top --by function --pass greedy   where register allocation is slow\n"
    "  optscope top --by template --json --limit 100\n",
    run,
};
