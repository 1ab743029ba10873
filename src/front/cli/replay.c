#include "ask/replays.h"
#include "front/cli/input.h"
#include "front/cli/output.h"
#include "front/cli/replay_options.h"

static int run(struct invocation *invocation) {
  const char *input = DEFAULT_RECORDING, *object = NULL, *force = NULL;
  struct replays_request request = {0};
  struct history_options chosen = {0};
  struct output_options format = {0};
  const struct option_spec specs[] = {
      {"object", 0, "FILE", "keep what the module compiles to", &object},
      FORCE_OPTION(&force),
      TIME_LIMIT_OPTION(&chosen.time_limit),
      INPUT_OPTION(&input),
      {"json", 0, NULL, "print JSON", &format.json},
      {"csv", 0, NULL, "print CSV", &format.csv},
      {0}};
  struct output output;
  if (!options_parse(invocation, specs, OPTIONS_ANYWHERE) ||
      !output_start(&output, invocation, &format, 0) ||
      !history_options_finish(&chosen, invocation))
    return options_status(invocation);
  if ((request.module = invocation->arguments[0]) && invocation->arguments[1])
    return options_misuse(invocation, "give one module, or none for all");
  struct database database;
  if (!input_open(invocation, &database, input))
    return STATUS_ERROR;
  request.replay = chosen.request.replay;
  int64_t inexact = 0;
  struct error *error = &invocation->error;
  struct output_files files = {.rules = {force != NULL, (const char *[]){input, NULL}}};
  bool answered =
      (!object || (request.output = output_files_add(&files, object, &output_object, error))) &&
      query_replays(&database, &request, output.sink, &inexact, error) &&
      output_files_commit(&files, error);
  output_files_free(&files);
  database_close(&database);
  int status = output_finish(&output, answered, NULL);
  return status == STATUS_DONE && inexact ? STATUS_CHECK_FAILED : status;
}

const struct command command_replay = {
    "replay",
    "compile stored modules again, and check that they come out the same",
    "[MODULE] [--object FILE]",
    "This is the check that `history`, `ir`, `blame` and `dump` make of the modules they replay. "
    "The\n"
    "exit status is 1 if one is not exact; record such a build with --collect +ir.\n"
    "It compares functions: the rest of an object, such as embedded bitcode, may still differ.\n"
    "\n"
    "Examples:\n"
    "  optscope replay\n"
    "  optscope replay src/vm.c --object again.o && cmp again.o vm.o\n",
    run,
};
