#include "ask/why.h"

#include "ask/slow.h"
#include "base/output_file.h"
#include "front/cli/colour.h"
#include "front/cli/input.h"
#include "front/cli/replay_options.h"
#include "front/cli/why_print.h"
#include "model/catalogue.h"
#include "model/source.h"
#include "model/warnings.h"

enum { SHOWN = 6, TRIES = 10 };

struct why_options {
  const char *slow, *catalogue, *pass, *tries, *whole, *loops, *calls, *patch, *force;
  struct history_options replay;
  struct why_request request;
};

// A name of a function may have a dot too, as in Zig and Julia.
static bool is_path(struct arena *arena, const char *operand) {
  struct place_filter place = place_parse(arena, operand);
  return place.first_line || language_of_path(operand) != LANGUAGE_OTHER ||
         (strchr(operand, '/') && !strstr(operand, "operator"));
}

static bool finish_options(struct why_options *options, struct invocation *invocation) {
  struct why_request *request = &options->request;
  const char *operand = invocation->arguments[0];
  uint64_t tries = TRIES;
  if (!history_options_finish(&options->replay, invocation) ||
      !options_number(invocation, "--try", options->tries, &tries))
    return false;
  request->tries = tries;
  request->replay = options->replay.request.replay;
  request->uses_whole_modules = options->whole != NULL;
  request->loops_only = options->loops != NULL;
  request->calls_only = options->calls != NULL;
  if (operand && !options->slow && is_path(&invocation->arena, operand))
    request->place = place_parse(&invocation->arena, operand);
  else if (operand && request->function)
    options_misuse(invocation, "give one function");
  else if (operand)
    request->function = operand;
  if (operand && invocation->arguments[1])
    options_misuse(invocation, "give one PATH:LINE, or one function");
  if (request->place.last_line < request->place.first_line)
    options_misuse(invocation, "in '%s', the last line is before the first", operand);
  if (options->slow && options->catalogue)
    options_misuse(invocation, "choose one of --slow and --catalogue");
  if (options->loops && options->calls)
    options_misuse(invocation, "choose one of --loops and --calls");
  if (options->patch && (options->slow || options->catalogue))
    options_misuse(invocation, "--slow and --catalogue give no --patch");
  if (options->pass && !options->slow)
    options_misuse(invocation, "--pass goes with --slow");
  return options_status(invocation) == STATUS_DONE;
}

static const char *say_nothing_is_there(const struct why_options *options) {
  const struct why_request *request = &options->request;
  return options->catalogue ? "The catalogue has no such name or pass."
         : options->slow    ? "No pass was timed there."
         : request->place.path || request->function
             ? "LLVM said nothing of a loop or a call there. It says nothing of code that is "
               "unused, built with -O0 or without locations, or simplified away early."
             : "No loop or call in your own code was missed.";
}

static bool ask(struct invocation *invocation, const struct why_options *options, const char *input,
                struct output *output, struct row_sink *sink) {
  struct error *error = &invocation->error;
  const struct why_request *request = &options->request;
  struct database database;
  if (!input_open(invocation, &database, input))
    return false;
  if (options->slow)
    query_time_warnings(&database, &output->notes);
  else
    query_remark_warnings(&database, true, &output->notes);
  bool answered =
      options->slow
          ? query_slow(&database,
                       &(struct filters){options->pass, request->function, request->module},
                       output->limit, sink, &output->notes, error)
          : query_why(&database, request, output->limit, sink, &output->notes, error);
  database_close(&database);
  return answered;
}

// Passes the verdicts on, and keeps the first patch. Later ones may change the same lines.
struct patch_keeper {
  struct row_sink sink, *next;
  struct buffer patch;
};

static void pass_columns(struct row_sink *sink, const struct column *columns, size_t count) {
  struct row_sink *next = ((struct patch_keeper *)sink)->next;
  next->begin(next, columns, count);
}

static void keep_patch(struct row_sink *sink, const struct value *values) {
  struct patch_keeper *keeper = (struct patch_keeper *)sink;
  if (!keeper->patch.length && values[WHY_PATCH].type == VALUE_TEXT)
    buffer_append_string(&keeper->patch, values[WHY_PATCH].text);
  keeper->next->row(keeper->next, values);
}

static bool ask_for_patch(struct invocation *invocation, const struct why_options *options,
                          const char *input, struct output *output, struct row_sink *sink) {
  struct error *error = &invocation->error;
  static const struct output_kind kind = {.name = "a patch"};
  struct patch_keeper keeper = {{pass_columns, keep_patch}, .next = sink};
  struct output_files files = {.rules = {options->force != NULL, (const char *[]){input, NULL}}};
  struct output_file *file = output_files_add(&files, options->patch, &kind, error);
  bool written =
      file && ask(invocation, options, input, output, &keeper.sink) &&
      (keeper.patch.length ||
       error_set(error, "%s is not written: none of these verdicts has a patch", options->patch)) &&
      output_file_write(file, slice_of(buffer_string(&keeper.patch)), 0666, error) &&
      output_files_commit(&files, error);
  output_files_free(&files);
  buffer_free(&keeper.patch);
  return written;
}

static int run(struct invocation *invocation) {
  const char *input = DEFAULT_RECORDING, *when = NULL;
  struct why_options options = {0};
  struct output_options format = {0};
  const struct option_spec specs[] = {
      {"loops", 0, NULL, "only loops", &options.loops},
      {"calls", 0, NULL, "only calls", &options.calls},
      {"function", 0, "NAME", "only in this function", &options.request.function},
      {"module", 0, "PATH", "only in this module", &options.request.module},
      {"try", 0, "N", "experiment on the first N misses (default: 10)", &options.tries},
      {"whole-module", 0, NULL, "experiment on all of the module, and not on an extract",
       &options.whole},
      {"patch", 0, "FILE", "write the first verdict's patch to FILE, for `patch -p1`",
       &options.patch},
      FORCE_OPTION(&options.force),
      TIME_LIMIT_OPTION(&options.replay.time_limit),
      {"slow", 0, NULL, "explain compile time instead", &options.slow},
      {"pass", 0, "PASS", "with --slow, only this pass", &options.pass},
      {"catalogue", 0, NULL, "tell what the names of remarks mean; takes a NAME or a pass",
       &options.catalogue},
      COLOUR_OPTION(&when),
      INPUT_OPTION(&input),
      OUTPUT_OPTIONS(&format),
      {0}};
  struct output output;
  if (!options_parse(invocation, specs, OPTIONS_ANYWHERE) ||
      !finish_options(&options, invocation) ||
      !output_start(&output, invocation, &format, options.catalogue ? 0 : SHOWN))
    return options_status(invocation);
  struct why_printer printer = {{output_ignore_columns, options.catalogue ? why_print_entry
                                                        : options.slow    ? why_print_slow
                                                                          : why_print_verdict},
                                colour_wanted(invocation, when),
                                &invocation->arena,
                                .notes = &output.notes};
  output.is_prose = output.format == OUTPUT_TABLE;
  struct row_sink *sink = output.is_prose ? &printer.sink : output.sink;
  bool answered = !options_status(invocation);
  if (answered && options.catalogue)
    query_catalogue(invocation->arguments[0], output.limit, sink, &output.notes);
  else if (answered)
    answered = (options.patch ? ask_for_patch : ask)(invocation, &options, input, &output, sink);
  if (!printer.count)
    output.notes.title = say_nothing_is_there(&options);
  map_free(&printer.seen);
  return output_finish(
      &output, answered,
      printer.next[0] ? output_next_command(&invocation->arena, input, printer.next) : NULL);
}

const struct command command_why = {
    "why",
    "why a loop was not vectorized or a call not inlined, and a fix that was tried",
    "[OPTIONS] [PATH[:LINE] | FUNCTION]",
    "It gives one verdict for each loop or call; with no argument, for the misses that matter "
    "most.\n"
    "Advice is `verified` if the optimization happened when the module was replayed with that "
    "change.\n"
    "Whether the program is then faster, and the promise true, is for you to check.\n"
    "\n"
    "Examples:\n"
    "  optscope why\n"
    "  optscope why src/image.c:41\n"
    "  optscope why parse --loops --json\n"
    "  optscope why --slow\n"
    "  optscope why --catalogue CantReorderFPOps\n",
    run,
};
