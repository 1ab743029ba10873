#include "ask/history.h"

#include "front/cli/input.h"
#include "front/cli/output.h"
#include "front/cli/replay_options.h"

static int run(struct invocation *invocation) {
  const char *input = DEFAULT_RECORDING;
  struct history_options chosen = {0};
  struct output_options format = {0};
  const struct option_spec specs[] = {
      HISTORY_OPTIONS(&chosen), INPUT_OPTION(&input), OUTPUT_OPTIONS(&format), {0}};
  struct output output;
  struct database database;
  if (!options_parse(invocation, specs, OPTIONS_ANYWHERE) ||
      !output_start(&output, invocation, &format, 0) ||
      !history_options_take_function(&chosen, invocation) ||
      !input_open(invocation, &database, input))
    return options_status(invocation);
  bool answered = query_history(&database, &chosen.request, output.limit, output.sink,
                                &output.notes, &invocation->error);
  database_close(&database);
  const char *next[] = {"ir", invocation->arguments[0], "--step", "1", "--diff", NULL};
  return output_finish(&output, answered,
                       history_options_suggest(&chosen, &invocation->arena, input, next));
}

const struct command command_history = {
    "history",
    "the passes that changed a function, from the front end to machine code",
    "[OPTIONS] FUNCTION",
    "It replays the function's module from the recording, unless that has live IR, and caches the\n"
    "result. The replay is exact if all the module's functions come out as they did in the build.\n"
    "Under LTO, the history runs on through the link.\n"
    "\n"
    "Examples:\n"
    "  optscope history parse_header\n"
    "  optscope history 'Image::resize' --module src/image.cpp --json\n",
    run,
};
