#include "ask/top.h"

#include "ask/hot_code.h"
#include "front/cli/input.h"
#include "front/cli/output.h"
#include "front/cli/sample_notes.h"
#include "model/warnings.h"
#include "names/names.h"

#include <string.h>

// Narrows the question to its first row or, if it is that narrow already, turns it another way.
static const char *suggest(struct arena *arena, const char *input, struct top_request request,
                           const char *name, bool has_templates) {
  enum { LONGEST_NAME = 70 };
  static const char *const after_frontend[] = {"template-set", "header", "instantiation"};
  if (top_is_of_frontend(request.grouping))
    return output_next_command(
        arena, input,
        (const char *[]){"top", "--by",
                         has_templates ? after_frontend[request.grouping - BY_HEADER] : "function",
                         NULL});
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

// Passes rows on, and keeps what names the first that is of the recorded build.
struct first_recorded {
  struct row_sink sink, *next;
  struct arena *arena;
  const char *key, *name;
  size_t column, module_column;
};

static void find_columns(struct row_sink *sink, const struct column *columns, size_t count) {
  struct first_recorded *first = (struct first_recorded *)sink;
  for (size_t i = 0; i < count; i++) {
    first->column = strcmp(columns[i].key, first->key) == 0 ? i : first->column;
    first->module_column = strcmp(columns[i].key, "module_id") == 0 ? i : first->module_column;
  }
  first->next->begin(first->next, columns, count);
}

static void keep_first(struct row_sink *sink, const struct value *values) {
  struct first_recorded *first = (struct first_recorded *)sink;
  if (!first->name && values[first->column].type == VALUE_TEXT &&
      values[first->module_column].type != VALUE_NULL)
    first->name = arena_string(first->arena, values[first->column].text);
  first->next->row(first->next, values);
}

// From the hottest function or line to what LLVM said of it. `name` may be NULL.
static const char *suggest_hot(struct arena *arena, const char *input, const char *by,
                               const char *name) {
  bool by_function = strcmp(by, "function") == 0;
  const char *const choices[][5] = {{"top", "--hot", NULL},
                                    {"top", "--hot", "--by", "line", NULL},
                                    {"annotate", name, NULL},
                                    {"remarks", "--function", name, NULL}};
  return output_next_command(arena, input, choices[(name ? 2 : 0) + by_function]);
}

static int show_hot(struct invocation *invocation, const char *input, const char *by,
                    const struct filters *filters, struct output *output) {
  if (!hot_code_groups_by(by))
    return options_misuse(invocation, "with --hot, --by takes function, line or binary, not '%s'",
                          by);
  if (filters->pass || (strcmp(by, "binary") == 0 && (filters->function || filters->module)))
    return options_misuse(invocation, "--hot takes no --pass, and by binary no filter at all");
  struct database database;
  if (!input_open(invocation, &database, input))
    return STATUS_ERROR;
  struct first_recorded first = {{find_columns, keep_first},
                                 output->sink,
                                 &invocation->arena,
                                 .key = strcmp(by, "line") == 0 ? "location" : "key"};
  sample_notes_add(output, &database);
  bool answered = query_hot_code(&database, by, filters, output->limit, &first.sink, &output->notes,
                                 &invocation->error);
  bool has_remarks = SQL_RUN(&database, "SELECT 1 FROM remark_block LIMIT 1");
  database_close(&database);
  return output_finish(output, answered,
                       suggest_hot(&invocation->arena, input, by, has_remarks ? first.name : NULL));
}

static int run(struct invocation *invocation) {
  const char *input = DEFAULT_RECORDING, *by = NULL, *hot = NULL;
  struct top_request request = {0};
  struct output_options format = {0};
  const struct option_spec specs[] = {
      {"by", 0, "KEY", "pair (the default), function, module, pass, template, or as below", &by},
      {"hot", 0, NULL, "rank by the samples of `optscope profile`: by function, line or binary",
       &hot},
      {"pass", 0, "PASS", "only this pass: InstCombinePass or instcombine", &request.filters.pass},
      {"function", 0, "NAME", "only this function: its symbol, source name or key",
       &request.filters.function},
      {"module", 0, "PATH", "only this module: its path, the end of that, or #ID",
       &request.filters.module},
      {"name", 0, "TEXT", "only the headers or instantiations with this in their name",
       &request.name},
      INPUT_OPTION(&input),
      OUTPUT_OPTIONS(&format),
      {0},
  };
  struct output output;
  if (!options_parse(invocation, specs, OPTIONS_NO_OPERANDS) ||
      !output_start(&output, invocation, &format, 20))
    return options_status(invocation);
  if (request.name &&
      (!by || !top_parse_grouping(by, &request.grouping) || !top_is_of_frontend(request.grouping)))
    return options_misuse(invocation, "--name is for --by header, instantiation or template-set");
  if (hot)
    return show_hot(invocation, input, by ? by : "function", &request.filters, &output);
  by = by ? by : "pair";
  if (!top_parse_grouping(by, &request.grouping))
    return options_misuse(
        invocation,
        "--by takes pair, function, module, pass, template, header, instantiation or "
        "template-set, not '%s'",
        by);
  if (top_is_of_frontend(request.grouping) && (request.filters.pass || request.filters.function))
    return options_misuse(invocation, "--by %s takes no filter but --module and --name", by);
  struct database database;
  if (!input_open(invocation, &database, input))
    return STATUS_ERROR;

  request.limit = output.limit;
  struct leader leader;
  leader_start(&leader, &invocation->arena, output.sink,
               request.grouping == BY_MODULE || request.grouping == BY_PASS ? by : "function");
  query_time_warnings(&database, &output.notes);
  if (request.grouping == BY_FUNCTION)
    sample_notes_add(&output, &database);
  bool answered = query_top(&database, &request, &leader.sink, &output.notes, &invocation->error);
  bool has_templates = SQL_RUN(&database, "SELECT 1 FROM frontend WHERE instantiation_ns LIMIT 1");
  database_close(&database);
  return output_finish(&output, answered,
                       suggest(&invocation->arena, input, request, leader.name, has_templates));
}

const struct command command_top = {
    "top",
    "which pass, on which function, took the time",
    "[--by KEY] [--hot] [--pass PASS] [--function NAME] [--module PATH]",
    "Times are self CPU time: a pass is not charged for the analyses and passes that it runs, so\n"
    "the rows add up to LLVM's total. The share is of that total, whatever the filters. A filter\n"
    "takes what it names exactly or, if there is no such thing, all that it is a part of.\n"
    "\n"
    "--by header, instantiation and template-set rank clang's front end, after `record --collect\n"
    "+frontend` or an import of -ftime-trace. Those are wall times, with all that is nested in "
    "them.\n"
    "\n"
    "Examples:\n"
    "  optscope top                               the slowest pairs of pass and function\n"
    "  optscope top --by function                 with sizes before and after optimization\n"
    "  optscope top --by pass --module src/vm.c   the passes of one file\n"
    "  optscope top --by function --pass greedy   where register allocation is slow\n"
    "  optscope top --by header                   the headers that are slowest to parse\n"
    "  optscope top --hot                         the functions that a profiled program ran most\n"
    "  optscope top --by template --json --limit 100\n",
    run,
};
