#include "front/export/repro.h"

#include "base/text.h"
#include "front/cli/input.h"
#include "front/cli/output.h"
#include "front/export/contents.h"

static const struct parameter parameters[] = {HISTORY_PARAMETERS, {0}};

static int run(struct invocation *invocation) {
  const char *input = DEFAULT_RECORDING, *folder = "repro", *pass = NULL, *summary = NULL;
  const char *force = NULL, *with = NULL, *reduce = NULL;
  const struct option_spec specs[] = {
      {"directory", 'd', "DIR", "where to write it (default: repro)", &folder},
      {"pass", 0, "PASS", "this pass: gvn for its slowest run, or gvn:2", &pass},
      {"reduce", 0, NULL, "shrink a crash, a hang or a slow pass with llvm-reduce", &reduce},
      WITH_COMMANDS_OPTION(&with),
      FORCE_OPTION(&force),
      INPUT_OPTION(&input),
      {0},
  };
  SCOPED_DATABASE database = {0};
  if (!options_parse_with(invocation, specs, parameters, OPTIONS_ANYWHERE) ||
      !options_check_with_commands(invocation, with) ||
      !request_check_values(&invocation->request, parameters))
    return options_status(invocation);
  if (invocation->arguments[0] && invocation->arguments[1])
    return options_misuse(invocation, FUNCTION_OPERAND_ADVICE);
  if (!input_open(invocation, &database, input))
    return STATUS_ERROR;
  struct subject_request subject = request_history(&invocation->request).subject;
  subject.function = invocation->arguments[0];
  SCOPED(row_notes) notes = {0};
  struct culprit culprit;
  struct repro_outcome outcome = {0};
  struct repro_request request = {folder,
                                  {force != NULL, (const char *[]){input, NULL}},
                                  with != NULL,
                                  .replay = request_replay(&invocation->request),
                                  .reduces = reduce != NULL,
                                  .outcome = &outcome};
  if (culprit_find(&culprit, &database, &subject, pass, &notes, &invocation->error) &&
      export_repro(&database, &culprit, &request, &summary, &notes, &invocation->error)) {
    SCOPED(buffer) next = {0};
    // A shell would take "-a/run.sh" for options, and "a=b/run.sh" for an assignment.
    bool needs_dot =
        folder[0] != '/' && (folder[0] == '-' || folder[0] == '+' || strchr(folder, '='));
    output_append_word(&next, arena_format(&invocation->arena, "%s%s/" REPRO_SCRIPT,
                                           needs_dot ? "./" : "", folder));
    input_print_warnings(invocation);
    output_warnings(stderr, "", &notes.warnings);
    output_line(stdout, "%s", summary);
    if (reduce && outcome.instructions < outcome.instructions_before_reducing)
      output_line(stdout, "Reduced from %s to %s instructions",
                  text_count(outcome.instructions_before_reducing).text,
                  text_count(outcome.instructions).text);
    if (outcome.check == REPRO_CONFIRMED)
      output_line(stdout, "Checked: %s", outcome.finding);
    output_line(stdout, "%s holds %s", folder, export_describe_ir(with != NULL));
    output_line(stdout, "Next: %s%s", buffer_string(&next),
                culprit.is_interrupted ? "" : " -time-passes");
    return outcome.check == REPRO_REFUTED ? STATUS_CHECK_FAILED : STATUS_DONE;
  }
  return options_status(invocation);
}

const struct command command_repro = {
    "repro",
    "a small reproducer of a slow or crashing pass, for a bug report",
    "[FUNCTION] [--pass PASS] [--reduce] [-d DIR]",
    "It writes the function, with just what it needs, as it stood before the pass, and a script\n"
    "that runs the pass on it with stock opt or llc. The pass is the one that the compiler\n"
    "crashed or was killed in or, if there is none, the slowest; with no FUNCTION, that of the\n"
    "whole build. It runs the script once, and exits with status 1 if that does not reproduce it.\n"
    "\n"
    "Examples:\n"
    "  optscope repro --reduce\n"
    "  optscope repro parse --pass greedy -d bug && bug/run.sh -time-passes\n",
    run,
};
