#include "ask/remarks.h"

#include "front/cli/input.h"
#include "front/cli/output.h"
#include "front/cli/remark_options.h"
#include "front/cli/sample_notes.h"
#include "model/warnings.h"

// From a group to its remarks, and from a remark to its place in the source.
static const char *suggest(struct arena *arena, const char *input, const char *by,
                           const char *first) {
  if (!first)
    return NULL;
  if (by && strcmp(by, "file") != 0)
    return output_next_command(
        arena, input, (const char *[]){"remarks", arena_format(arena, "--%s", by), first, NULL});
  struct place_filter place = place_parse(arena, first);
  const char *where =
      place.first_line ? arena_format(arena, "%s:%u", place.path, place.first_line) : place.path;
  return output_next_command(arena, input, (const char *[]){"annotate", where, NULL});
}

static int run(struct invocation *invocation) {
  const char *input = DEFAULT_RECORDING, *by = NULL, *all = NULL;
  struct remark_options chosen = {0};
  struct output_options format = {0};
  const struct option_spec specs[] = {
      REMARK_OPTIONS(&chosen),
      {"all", 0, NULL, "one row for each remark, in LLVM's order, with none hidden", &all},
      {"by", 0, "KEY", "count by pass, name, kind, file, function or module", &by},
      INPUT_OPTION(&input),
      OUTPUT_OPTIONS(&format),
      {0},
  };
  struct output output;
  if (!options_parse(invocation, specs, OPTIONS_ANYWHERE) ||
      !output_start(&output, invocation, &format, 20) ||
      !remark_options_finish(&chosen, invocation, invocation->arguments[0]))
    return options_status(invocation);
  if (invocation->arguments[0] && invocation->arguments[1])
    return options_misuse(invocation, "give one PATH, or a folder");
  if (by && !remark_groups_exist(by))
    return options_misuse(invocation,
                          "--by takes pass, name, kind, file, function or module, not '%s'", by);
  struct database database;
  if (!input_open(invocation, &database, input))
    return STATUS_ERROR;

  chosen.filters.as_made = all != NULL;
  struct leader leader;
  struct row_sink *sink = leader_start(&leader, &invocation->arena, output.sink,
                                       by && strcmp(by, "file") != 0 ? by : "location");
  query_remark_warnings(&database, true, &output.notes);
  if (!by)
    sample_notes_add(&output, &database);
  bool answered = by ? query_remark_groups(&database, &chosen.filters, by, output.limit, sink,
                                           &output.notes, &invocation->error)
                     : query_remarks(&database, &chosen.filters, output.limit, sink, &output.notes,
                                     &invocation->error);
  database_close(&database);
  return output_finish(&output, answered, suggest(&invocation->arena, input, by, leader.name));
}

const struct command command_remarks = {
    "remarks",
    "which optimizations worked and which failed",
    "[OPTIONS] [PATH[:LINE]]",
    "The hottest come first, by the samples of `optscope profile` or the profile that the build\n"
    "used, and then misses before successes. Copies of a remark, from other modules or from\n"
    "inlining, are folded into its count. System headers, dependencies and routine remarks are\n"
    "hidden unless you name them: by PATH, or by LINE, --pass or --name. A PATH is a file, any "
    "end\n"
    "of its path that is unique, or a folder.\n"
    "\n"
    "Examples:\n"
    "  optscope remarks\n"
    "  optscope remarks src/image.c:41\n"
    "  optscope remarks --pass loop-vectorize --kind missed,analysis\n"
    "  optscope remarks --by name --function parse\n"
    "  optscope remarks --all --json\n",
    run,
};
