#include "ask/size.h"

#include "front/cli/input.h"
#include "front/cli/output.h"

// From a function or a file to its lines, and from those to what was inlined.
static const char *suggest(struct arena *arena, const char *input,
                           const struct size_request *request, const char *leader) {
  enum { LONGEST_NAME = 70 };
  const char *words[8] = {"size", "--by", "inlinee"}, **out = words + 3;
  const char *function = request->filters.function;
  bool leads = leader && leader[0] != '(' && strlen(leader) <= LONGEST_NAME;
  if (request->grouping == SIZE_BY_INLINEE) {
    words[2] = "file";
  } else if (leads && request->grouping == SIZE_BY_FILE) {
    words[2] = "line";
    *out++ = leader;
  } else if (leads && request->grouping == SIZE_BY_FUNCTION) {
    words[2] = "line";
    function = leader;
  }
  if (function) {
    *out++ = "--function";
    *out = function;
  }
  return output_next_command(arena, input, words);
}

static int run(struct invocation *invocation) {
  const char *input = DEFAULT_RECORDING, *by = NULL;
  struct size_request request = {0};
  struct output_options format = {0};
  const struct option_spec specs[] = {
      {"by", 0, "KEY", "function (the default), template, file, line or inlinee", &by},
      {"function", 0, "NAME", "only the code of this function", &request.filters.function},
      {"module", 0, "PATH", "only the code of this module", &request.filters.module},
      INPUT_OPTION(&input),
      OUTPUT_OPTIONS(&format),
      {0},
  };
  struct output output;
  if (!options_parse(invocation, specs, OPTIONS_ANYWHERE) ||
      !output_start(&output, invocation, &format, 20))
    return options_status(invocation);
  const char *place = invocation->arguments[0];
  by = by ? by : place ? "line" : "function";
  if (!size_parse_grouping(by, &request.grouping))
    return options_misuse(invocation,
                          "--by takes function, template, file, line or inlinee, not '%s'", by);
  if (place && invocation->arguments[1])
    return options_misuse(invocation, "unexpected argument '%s'", invocation->arguments[1]);
  if (place && request.grouping < SIZE_BY_FILE)
    return options_misuse(invocation, "a PATH goes with --by file, line or inlinee; try --module");
  struct database database;
  if (!input_open(invocation, &database, input))
    return STATUS_ERROR;

  if (place)
    request.place = place_parse(&invocation->arena, place);
  request.limit = output.limit;
  struct leader leader;
  leader_start(&leader, &invocation->arena, output.sink,
               request.grouping == SIZE_BY_FILE ? "location" : by);
  bool answered = query_size(&database, &request, &leader.sink, &output.notes, &invocation->error);
  database_close(&database);
  return output_finish(&output, answered,
                       suggest(&invocation->arena, input, &request, leader.name));
}

const struct command command_size = {
    "size",
    "where the bytes of machine code came from",
    "[--by KEY] [--function NAME] [--module PATH] [PATH[:LINE]]",
    "The rows add up to the sizes of the functions' symbols in the object files. Files, lines and\n"
    "inlinees need `optscope record --collect +bytes`, and no debug information. A byte belongs "
    "to\n"
    "the line that it came from, wherever that was inlined. An inlinee's `bytes` are its own, and\n"
    "`with callees` adds all that was inlined into it.\n"
    "\n"
    "Examples:\n"
    "  optscope size --by template                what the copies of each template cost\n"
    "  optscope size --by inlinee                 what inlining each function cost\n"
    "  optscope size --by line --function parse\n"
    "  optscope size src/vm.c:100-200             the lines of one file\n",
    run,
};
