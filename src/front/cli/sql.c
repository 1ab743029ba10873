#include "ask/sql.h"

#include "base/text.h"
#include "front/cli/input.h"
#include "front/cli/output.h"

#include <string.h>

static int run(struct invocation *invocation) {
  const char *input = DEFAULT_RECORDING;
  struct output_options format = {0};
  const struct option_spec specs[] = {INPUT_OPTION(&input), OUTPUT_OPTIONS(&format), {0}};
  struct output output;
  for (char **word = invocation->arguments; *word; word++)
    if (text_after(*word, "--") && strchr(*word, '\n')) // not an option, but a comment and a query
      *word = arena_format(&invocation->arena, " %s", *word);
  if (!options_parse(invocation, specs, OPTIONS_ANYWHERE) ||
      !output_start(&output, invocation, &format, 100))
    return options_status(invocation);
  if (!invocation->arguments[0] || invocation->arguments[1])
    return options_misuse(invocation, "give one query, in quotes");
  struct database database;
  if (!input_open(invocation, &database, input))
    return STATUS_ERROR;
  bool answered = query_sql(&database, invocation->arguments[0], output.limit, output.sink,
                            &output.notes, &invocation->error);
  database_close(&database);
  return output_finish(&output, answered, NULL);
}

const struct command command_sql = {
    "sql",
    "ask the recording anything, in SQLite's SQL (read-only)",
    "QUERY",
    "Tables (docs/sql.md describes every column; `PRAGMA table_info(TABLE)` lists them):\n"
    "  pairs          self time and runs of each pass on each function\n"
    "  functions      names, time and sizes of each function in each module\n"
    "  modules        host, phase, optimization level, command and time\n"
    "  passes         each pass and analysis, with its totals\n"
    "  spans          the runs of passes that took over 0.5 ms, in order\n"
    "  remarks        every optimization remark, with its place and arguments\n"
    "  headers        the front end's time in each header of each module\n"
    "  instantiations the same for each instantiation of a template\n"
    "  samples        where a profiled program ran: function, line, inline stack and probes\n"
    "  profiles       each `optscope profile` that the samples are from\n"
    "  processes      CPU time and peak memory of each compiler\n"
    "  interruptions  where a compiler was when it died\n"
    "  runs           each `optscope record` that went into the recording\n"
    "  warnings       what could not be recorded\n"
    "\n"
    "Examples:\n"
    "  optscope sql \"SELECT function, instructions_after - instructions_before AS growth\n"
    "                FROM functions ORDER BY growth DESC LIMIT 10\"\n"
    "  optscope sql \"SELECT module, function FROM functions WHERE fate = 'appeared'\"\n"
    "  optscope sql --csv \"SELECT subject, cpu_ns, peak_bytes FROM processes\"\n",
    run,
};
