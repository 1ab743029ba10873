#include "ask/diff.h"

#include "base/text.h"
#include "compare/gaps.h"
#include "front/cli/diff_view.h"
#include "front/cli/output.h"
#include "front/cli/replay_options.h"
#include "front/export/contents.h"
#include "store/reader.h"

enum {
  TABLE_ROWS = 20,
  FUNCTION_ROWS = 10,
  DIFF_LINES = 40,
  COMMENT_TABLE_BYTES = 40000, // GitHub refuses a comment of over 65,536 characters
};

#define GAP_NAMES                                                                                  \
  "cache, gcc, compiler, link, remote, build, recording, remarks, outdated, unbuilt or sizes"

struct request {
  struct invocation *invocation;
  const char *paths[SIDES], *markdown;
  struct database recordings[SIDES], *databases[SIDES];
  struct history_options history;
  gate_list gates;
  struct comparison comparison;
  struct output output;
  struct markdown_table table;
};

static struct row_sink *sink_for_people(struct request *request) {
  return request->markdown ? &request->table.sink : request->output.sink;
}

// Prints the table, or the whole comment.
static int finish(struct request *request, bool answered, const char *ir_diff, const char *next) {
  struct output *output = &request->output;
  if (answered && request->markdown)
    diff_view_print_comment(&(struct diff_comment){&request->table, &output->notes, &request->gates,
                                                   &request->comparison, ir_diff, next});
  if (answered && output->table.cells.count == output->table.columns.count) {
    output->is_prose = true;
    output->notes.hidden_note = output->format == OUTPUT_TABLE ? "no changes" : NULL;
  }
  output_finish(output, answered && !request->markdown, NULL);
  return answered ? STATUS_DONE : STATUS_ERROR;
}

static bool prints_table(const struct request *request) {
  return request->output.format == OUTPUT_TABLE && !request->markdown;
}

static void print_next(const struct request *request, int status, const char *next) {
  if (status != STATUS_ERROR && next && prints_table(request)) {
    putchar('\n');
    output_line(stdout, "Next: %s", next);
  }
}

static const char *suggest(struct request *request, const struct diff_view *view) {
  struct arena *arena = &request->invocation->arena;
  bool can_replay = true;
  for (enum side side = OLD; side < SIDES; side++)
    can_replay &= SQL_RUN(request->databases[side], "SELECT 1 FROM input LIMIT 1") != 0;
  if (view->lost_at)
    return output_next_command(arena, request->paths[NEW],
                               (const char *[]){"why", view->lost_at, NULL});
  if (!view->function)
    return NULL;
  if (!can_replay)
    return output_next_command(arena, request->paths[NEW],
                               (const char *[]){"remarks", "--function", view->function, NULL});
  return output_next_command(
      arena, DEFAULT_RECORDING,
      (const char *[]){"diff", request->paths[OLD], request->paths[NEW], "--function",
                       view->function, view->module ? "--module" : NULL, view->module, NULL});
}

static int status_of_gates(const gate_list *gates, struct error *error) {
  int status = STATUS_DONE;
  VECTOR_FOR_EACH(gate, gates) {
    if (gate->result == GATE_UNCHECKED) {
      error_set(error, "--fail-on %s cannot be checked: %s", gate->rule, gate->finding);
      return STATUS_ERROR;
    }
    status = gate->result == GATE_FAILED ? STATUS_CHECK_FAILED : status;
  }
  return status;
}

static int compare_builds(struct request *request) {
  struct error *error = &request->invocation->error;
  struct output *output = &request->output;
  struct comparison *comparison = &request->comparison;
  struct diff_view view;
  struct buffer json = {0};
  diff_view_start(&view, &request->invocation->arena, sink_for_people(request));
  bool answered =
      comparison_open(comparison, request->databases[OLD], request->databases[NEW], error);
  if (answered && request->gates.count) {
    VECTOR_FOR_EACH(gate, &request->gates)
      gate_judge(gate, comparison);
    diff_gates_append_json(&json, &request->gates, comparison);
    output->more_json = buffer_string(&json);
  }
  answered = answered && query_diff(comparison, output->limit,
                                    output->format == OUTPUT_TABLE ? &view.sink : output->sink,
                                    &output->notes, error);
  const char *next = suggest(request, &view);
  int status = finish(request, answered, NULL, next);
  fflush(stdout);
  if (answered && request->gates.count) {
    if (prints_table(request))
      putchar('\n');
    diff_gates_print(prints_table(request) ? stdout : stderr, &request->gates, comparison,
                     prints_table(request));
    status = status_of_gates(&request->gates, error);
  }
  print_next(request, status, next);
  buffer_free(&json);
  comparison_free(comparison);
  return status;
}

static void shorten_diff(struct buffer *diff) {
  size_t lines = 0, kept = diff->length;
  for (size_t i = 0; i < diff->length; i++)
    if (diff->bytes[i] == '\n' && ++lines == DIFF_LINES)
      kept = i + 1;
  diff->length = kept;
  if (lines > DIFF_LINES)
    buffer_format(diff, "(%zu more lines; --limit 0 shows all)\n", lines - DIFF_LINES);
}

static int compare_function(struct request *request) {
  struct output *output = &request->output;
  struct arena *arena = &request->invocation->arena;
  struct buffer diff = {0};
  bool answered = query_diff_function(request->databases, &request->history.request, output->limit,
                                      sink_for_people(request), &diff, &output->notes,
                                      &request->invocation->error);
  if (output->limit)
    shorten_diff(&diff);
  const char *words[] = {"history", request->history.request.subject.function, NULL};
  const char *next =
      diff.length ? history_options_suggest(&request->history, arena, request->paths[NEW], words)
                  : NULL;
  int status = finish(request, answered, buffer_string(&diff), next);
  if (answered && diff.length && prints_table(request)) {
    puts("\nWhere they first differ:");
    for (char *rest = diff.bytes; rest && *rest;)
      output_line(stdout, "%s", strsep(&rest, "\n"));
  }
  print_next(request, status, next);
  buffer_free(&diff);
  return status;
}

static bool take_gates(struct request *request, const char **option) {
  struct invocation *invocation = request->invocation;
  string_list lists = options_all(invocation, option);
  VECTOR_FOR_EACH(list, &lists) {
    for (const char *rest = *list; rest;) {
      struct slice rule = options_next_item(&rest);
      struct gate gate;
      struct error cause = {0};
      if (!gate_parse(&gate, arena_copy(&invocation->arena, rule.bytes, rule.length), &cause))
        return !options_misuse(invocation, "%s", cause.message);
      VECTOR_PUSH(&request->gates, gate);
    }
  }
  return true;
}

static bool take_allowed_gaps(struct request *request, const char **option) {
  struct invocation *invocation = request->invocation;
  if (*option && !request->gates.count)
    return !options_misuse(invocation, "--allow-missing needs --fail-on");
  string_list lists = options_all(invocation, option);
  VECTOR_FOR_EACH(list, &lists) {
    for (const char *rest = *list; rest;) {
      struct slice name = options_next_item(&rest);
      int kind = gap_named(name);
      if (kind == ALL_GAP_KINDS)
        return !options_misuse(invocation, "--allow-missing takes " GAP_NAMES ", not '%.*s'",
                               (int)name.length, name.bytes);
      VECTOR_FOR_EACH(gate, &request->gates)
        gate->allowed_gaps |= 1U << kind;
    }
  }
  return true;
}

static bool check_request(struct request *request, const struct output_options *format) {
  struct invocation *invocation = request->invocation;
  const struct subject_request *subject = &request->history.request.subject;
  char **operands = invocation->arguments;
  if (!operands[0] || !operands[1] || operands[2])
    return !options_misuse(invocation, "give two recordings: the old one, then the new one");
  request->paths[OLD] = operands[0];
  request->paths[NEW] = operands[1];
  if (request->markdown && (format->json || format->csv))
    return !options_misuse(invocation, "choose one of --markdown, --json and --csv");
  if (subject->function && request->gates.count)
    return !options_misuse(invocation, "--fail-on judges the whole build: leave out --function");
  if (!subject->function && (subject->module || subject->phase || request->history.time_limit))
    return !options_misuse(invocation, "--module, --phase and --time-limit need --function");
  return history_options_finish(&request->history, invocation);
}

// The usual advice is to name another recording with -i, which `diff` does not have.
static bool open_recording(struct database *database, const char *path, struct error *error) {
  if (store_read(database, path, error))
    return true;
  char *advice = strstr(error->message, ", or name another with -i");
  if (advice)
    *advice = '\0';
  return false;
}

static int answer(struct request *request) {
  struct database *old = &request->recordings[OLD], *new = &request->recordings[NEW];
  struct error *error = &request->invocation->error;
  int status = STATUS_ERROR;
  request->databases[OLD] = old;
  request->databases[NEW] = new;
  if (!open_recording(old, request->paths[OLD], error))
    return status;
  if (open_recording(new, request->paths[NEW], error)) {
    for (enum side side = OLD; request->markdown && side < SIDES; side++)
      export_hide(request->databases[side], (struct export_parts){0}); // a comment is public
    markdown_table_start(&request->table, COMMENT_TABLE_BYTES);
    status =
        (request->history.request.subject.function ? compare_function : compare_builds)(request);
    buffer_free(&request->table.text);
    database_close(new);
  }
  database_close(old);

  return status;
}

static int run(struct invocation *invocation) {
  struct request request = {.invocation = invocation};
  struct output_options format = {0};
  const char *rules = NULL, *allowed = NULL, **function = &request.history.request.subject.function;
  const struct option_spec specs[] = {
      {"fail-on", 0, "RULE", "exit with status 1 if the rule is broken; may be repeated", &rules},
      {"allow-missing", 0, "KIND", "let rules pass although this part of the build was not seen",
       &allowed},
      {"markdown", 0, NULL, "print a comment for a pull request", &request.markdown},
      {"function", 0, "NAME", "replay both sides, and show the first pass where they part",
       function},
      HISTORY_OPTIONS(&request.history),
      OUTPUT_OPTIONS(&format),
      {0},
  };
  bool is_valid =
      options_parse(invocation, specs, OPTIONS_ANYWHERE) && take_gates(&request, &rules) &&
      take_allowed_gaps(&request, &allowed) && check_request(&request, &format) &&
      output_start(&request.output, invocation, &format, *function ? FUNCTION_ROWS : TABLE_ROWS);
  int status = is_valid ? answer(&request) : options_status(invocation);
  VECTOR_FREE(&request.gates);
  return status;
}

const struct command command_diff = {
    "diff",
    "what a change did to compile time, code size and optimizations",
    "[OPTIONS] OLD NEW",
    "OLD and NEW are recordings. Functions are matched by their keys and lines through the stored\n"
    "sources, so shifted lines and another folder are no changes. Times within noise are left "
    "out.\n"
    "\n"
    "Rules:\n"
    "  lost-vectorization   a loop is no longer vectorized\n"
    "  lost-inlining        a call is no longer inlined\n"
    "  size:+N%             the objects, with their data, grew by more than that\n"
    "  time:+N%             the CPU time of the compilers did, and by more than noise\n"
    "  function-size:+N%    any one function's code did\n"
    "  stack:+N%            any one function's stack frame did\n"
    "\n"
    "A rule also fails if part of either build is missing, as after a ccache hit. Its KIND is one "
    "of\n" GAP_NAMES ".\n"
    "\n"
    "Examples:\n"
    "  optscope diff optscope.db.old optscope.db      the last two recordings\n"
    "  optscope diff main.db branch.db --function parse_header\n"
    "  optscope diff main.db branch.db --fail-on lost-vectorization --fail-on size:+5% "
    "--markdown\n",
    run,
};
