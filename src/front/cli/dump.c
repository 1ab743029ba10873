#include "front/export/dump.h"

#include "base/text.h"
#include "front/cli/input.h"
#include "front/cli/output.h"
#include "front/export/contents.h"

#include <signal.h>

// The passes that `option` names, repeated or comma-separated, plus "*" if `all`. Free the list.
static string_list read_passes(struct invocation *invocation, const char **option, bool all) {
  string_list passes = {0}, given = options_all(invocation, option);
  if (all)
    VECTOR_PUSH(&passes, "*");
  VECTOR_FOR_EACH(list, &given) {
    for (const char *rest = *list; rest;) {
      struct slice item = options_next_item(&rest);
      VECTOR_PUSH(&passes, arena_copy(&invocation->arena, item.bytes, item.length));
    }
  }
  return passes;
}

static const struct parameter parameters[] = {TIME_LIMIT_PARAMETER, {0}};

static int run(struct invocation *invocation) {
  const char *input = DEFAULT_RECORDING, *before = NULL, *after = NULL, *before_all = NULL;
  const char *after_all = NULL, *changed = NULL, *module_scope = NULL;
  const char *force = NULL, *with = NULL;
  struct dump_request request = {0};
  const struct option_spec specs[] = {
      {"directory", 'd', "DIR", "where to write the files", &request.folder},
      {"before", 0, "LIST", "before each run of these passes", &before},
      {"after", 0, "LIST", "after each run of these passes", &after},
      {"before-all", 0, NULL, "before every pass", &before_all},
      {"after-all", 0, NULL, "after every pass", &after_all},
      {"changed", 0, NULL, "only where the pass changed something; alone, after every such",
       &changed},
      {"function", 0, "NAME", "only this function", &request.filters.function},
      {"module", 0, "PATH", "only this module", &request.filters.module},
      {"module-scope", 0, NULL, "make each IR file a whole module, which opt accepts",
       &module_scope},
      WITH_COMMANDS_OPTION(&with),
      FORCE_OPTION(&force),
      INPUT_OPTION(&input),
      {0},
  };
  if (!options_parse_with(invocation, specs, parameters, OPTIONS_NO_OPERANDS) ||
      !options_check_with_commands(invocation, with) ||
      !request_check_values(&invocation->request, parameters))
    return options_status(invocation);
  bool has_passes = before || after || before_all || after_all;
  if (!request.folder || (!has_passes && !changed))
    return options_misuse(invocation, "give -d DIR, and --before, --after, --before-all, "
                                      "--after-all or --changed");
  SCOPED_DATABASE database = {0};
  if (!input_open(invocation, &database, input))
    return STATUS_ERROR;
  request.before = read_passes(invocation, &before, before_all != NULL);
  request.after = read_passes(invocation, &after, after_all || !has_passes);
  request.rules = (struct output_rules){force != NULL, (const char *[]){input, NULL}};
  request.keeps_commands = with != NULL;
  request.changed_only = changed != NULL;
  request.module_scope = module_scope != NULL;
  request.replay = request_replay(&invocation->request);
  SCOPED(row_notes) notes = {0};
  struct dump_result result;
  signal(SIGXFSZ, SIG_IGN);
  if (export_dump(&database, &request, &result, &notes, &invocation->error)) {
    input_print_warnings(invocation);
    output_warnings(stderr, "", &notes.warnings);
    output_line(stdout, "%lld file%s from %lld module%s (%s), listed in %s/" DUMP_INDEX,
                COUNTED(result.files), COUNTED(result.modules),
                result.is_exact ? "exact" : "approximate", request.folder);
    output_line(stdout, "%s holds %s", request.folder, export_describe_ir(with != NULL));
  }
  VECTOR_FREE(&request.before);
  VECTOR_FREE(&request.after);
  return options_status(invocation);
}

const struct command command_dump = {
    "dump",
    "write IR files before and after passes",
    "-d DIR [--before LIST] [--after LIST] [--before-all] [--after-all] [--changed] [OPTIONS]",
    "Each module gets a folder that is nested like its pipeline. A file's name starts with the\n"
    "number of the pass's run, so paths sort in the order of execution, and are the same whatever\n"
    "the filters. An earlier dump in DIR is replaced. MIR is as LLVM prints it, which llc cannot\n"
    "read.\n"
    "\n"
    "Examples:\n"
    "  optscope dump -d ir --changed --function parse\n"
    "  optscope dump -d ir --before licm,gvn --module src/vm.c --module-scope\n",
    run,
};
