#include "front/cli/summary.h"

#include "ask/summary.h"
#include "ask/top.h"
#include "base/json.h"
#include "base/text.h"
#include "front/cli/output.h"
#include "model/warnings.h"
#include "store/reader.h"

static const char *formatted(struct arena *arena, void (*append)(struct buffer *, int64_t),
                             int64_t amount) {
  struct buffer text = {0};
  append(&text, amount);
  const char *result = arena_string(arena, buffer_string(&text));
  buffer_free(&text);
  return result;
}

static const char *counted(struct arena *arena, int64_t count, const char *noun) {
  return arena_format(arena, "%s %s%s", formatted(arena, text_append_count, count), noun,
                      text_plural(count));
}

static const char *duration(struct arena *arena, int64_t nanoseconds) {
  return formatted(arena, text_append_duration, nanoseconds);
}

static double percent_of_cpu(const struct summary *summary, int64_t nanoseconds) {
  return summary->cpu_ns > 0 ? 100.0 * (double)nanoseconds / (double)summary->cpu_ns : 0;
}

static const char *contents(struct arena *arena, const struct summary *summary) {
  const char *text = arena_format(arena, "%s, %s", counted(arena, summary->modules, "module"),
                                  counted(arena, summary->functions, "function"));
  return summary->remarks
             ? arena_format(arena, "%s, %s", text, counted(arena, summary->remarks, "remark"))
             : text;
}

// "new: a.c, b.c; 32 modules kept from earlier runs"
static const char *what_is_new(struct arena *arena, const struct summary *summary, size_t most) {
  const string_list *names = &summary->new_modules;
  const char *text = "new:";
  for (size_t i = 0; i < names->count && i < most; i++)
    text = arena_format(arena, "%s%s %s", text, i ? "," : "", names->items[i]);
  if (names->count > most)
    text = arena_format(arena, "%s and %zu more", text, names->count - most);
  return arena_format(arena, "%s; %s kept from earlier runs", text,
                      counted(arena, summary->kept_modules, "module"));
}

static const char *code_held(const struct summary *summary) {
  if (summary->inputs || summary->histories)
    return summary->sources ? ", with source text and bitcode" : ", with bitcode";
  return summary->sources ? ", with source text" : "";
}

static const char *next_command(struct arena *arena, const struct summary *summary,
                                const char *recording) {
  const char *name = summary->llvm_ns ? "top" : "remarks";
  if (!summary->modules)
    return "optscope doctor";
  if (summary->traced_ns > summary->llvm_ns)
    return output_next_command(arena, recording, (const char *[]){"top", "--by", "header", NULL});
  const char *next = output_next_command(arena, recording, (const char *[]){name, NULL});
  if (!summary->llvm_ns || !summary->remarks)
    return next;
  return arena_format(arena, "%s, or %s", next,
                      output_next_command(arena, recording, (const char *[]){"remarks", NULL}));
}

static void print_slowest(struct database *database, FILE *stream, enum grouping grouping,
                          size_t limit) {
  struct table table;
  struct row_notes notes = {0};
  struct error reported_by_caller;
  table_start(&table);
  if (query_top(database, &(struct top_request){.grouping = grouping, .limit = limit}, &table.sink,
                &notes, &reported_by_caller))
    table_print(&table, stream, "  ");
  table_free(&table);
  row_notes_free(&notes);
}

void summary_print_short(struct arena *arena, const char *recording, const char *news) {
  struct database database;
  struct summary summary;
  struct error error;
  if (!store_read(&database, recording, &error)) {
    output_line(stderr, "optscope: %s", error.message);
    return;
  }
  if (query_summary(&database, &summary, &error)) {
    output_line(stderr, "optscope: %s in %s%s%s", contents(arena, &summary), recording,
                code_held(&summary), news ? news : "");
    if (summary.kept_modules)
      output_line(stderr, "optscope: %s", what_is_new(arena, &summary, 5));
    if (summary.llvm_ns) {
      output_line(stderr,
                  "optscope: %s of %s: %.0f%% front end and other, %.0f%% optimizer, %.0f%% code "
                  "generation",
                  duration(arena, summary.cpu_ns), summary.on_wall_clock ? "wall time" : "CPU",
                  percent_of_cpu(&summary, summary.frontend_ns),
                  percent_of_cpu(&summary, summary.optimizer_ns),
                  percent_of_cpu(&summary, summary.codegen_ns));
    }
    output_warnings(stderr, "optscope: ", &summary.notes.warnings);
    output_line(stderr, "optscope: next: %s", next_command(arena, &summary, recording));
  } else {
    output_line(stderr, "optscope: %s", error.message);
  }
  summary_free(&summary);
  database_close(&database);
}

static void print_part(struct arena *arena, const struct summary *summary, const char *name,
                       int64_t nanoseconds, const char *remark) {
  printf("  %-20s %9s %4.0f%%%s\n", name, duration(arena, nanoseconds),
         percent_of_cpu(summary, nanoseconds), remark);
}

static void print_times(struct arena *arena, struct database *database,
                        const struct summary *summary) {
  printf("\n%-22s %9s\n", summary->on_wall_clock ? "Wall time" : "CPU time",
         duration(arena, summary->cpu_ns));
  print_part(arena, summary, "front end and other", summary->frontend_ns,
             arena_format(arena, "  (%s outside the recorded compilers)",
                          duration(arena, summary->outside_ns)));
  print_part(arena, summary, "optimizer", summary->optimizer_ns, "");
  print_part(arena, summary, "code generation", summary->codegen_ns, "");
  if (summary->peak_subject)
    output_line(stdout, "%-22s %9s        (%s)", "Peak memory",
                formatted(arena, text_append_bytes, summary->peak_bytes), summary->peak_subject);
  if (summary->llvm_ns) {
    puts("\nSlowest modules");
    print_slowest(database, stdout, BY_MODULE, 3);
    puts("\nSlowest passes on functions");
    print_slowest(database, stdout, BY_PAIR, 5);
  }
}

static void print_frontend(struct arena *arena, struct database *database,
                           const struct summary *summary) {
  printf("\nFront end of %s: %s by the wall clock, with %s in headers and %s in instantiations\n",
         counted(arena, summary->traced_modules, "module"), duration(arena, summary->traced_ns),
         duration(arena, summary->header_ns), duration(arena, summary->instantiation_ns));
  if (summary->header_ns)
    print_slowest(database, stdout, BY_HEADER, 3);
  if (summary->instantiation_ns)
    print_slowest(database, stdout, BY_INSTANTIATION, 3);
}

static void print_contents(struct arena *arena, const struct summary *summary) {
  fputs("The recording holds names, paths and command lines; ", stdout);
  if (summary->sources)
    printf("the text of %s (%s); ", counted(arena, summary->sources, "source file"),
           formatted(arena, text_append_bytes, summary->source_bytes));
  else
    fputs("no source text; ", stdout);
  if (summary->inputs)
    printf("the bitcode of %s; ", counted(arena, summary->inputs, "module"));
  if (summary->histories)
    printf("the IR of %s; ", counted(arena, summary->histories, "module"));
  puts("no environment.");
  if (summary->sources || summary->inputs || summary->histories)
    puts("`optscope export recording --without sources,inputs -o FILE` makes a copy without code.");
}

static void print_text(struct arena *arena, struct database *database,
                       const struct summary *summary, const char *recording) {
  if (summary->command)
    output_line(stdout, "%s  (%s%s)", summary->command, duration(arena, summary->wall_ns),
                summary->runs > 1 ? ", updating an earlier recording" : "");
  fputs(contents(arena, summary), stdout);
  if (summary->probes)
    printf("; %s left out", counted(arena, summary->probes, "configure probe"));
  putchar('\n');
  VECTOR_FOR_EACH(host, &summary->hosts)
    output_line(stdout, "  %s%s%s: %s", host->host, host->llvm_version[0] ? " on LLVM " : "",
                host->llvm_version, counted(arena, host->modules, "module"));
  if (summary->kept_modules)
    output_line(stdout, "  %s", what_is_new(arena, summary, 10));

  if (summary->cpu_ns)
    print_times(arena, database, summary);
  if (summary->traced_modules)
    print_frontend(arena, database, summary);
  putchar('\n');
  output_warnings(stdout, "", &summary->notes.warnings);
  print_contents(arena, summary);
  output_line(stdout, "Next: %s", next_command(arena, summary, recording));
}

static void append_interruptions(struct buffer *out, struct database *database) {
  buffer_append_string(out, ",\n\"interrupted\": [");
  const char *opening = "{";
  for (sqlite3_stmt *row = query_interruptions(database); database_next(database, row);) {
    buffer_append_string(out, opening);
    opening = ", {";
    for (int i = 0; i < sqlite3_column_count(row); i++)
      json_append_member(out, sqlite3_column_name(row, i), column_value(row, i, NULL));
    json_append_member(out, "clock", value_text("cpu"));
    buffer_append_byte(out, '}');
  }
  buffer_append_byte(out, ']');
}

static void print_json(struct database *database, const struct summary *summary) {
  const struct {
    const char *key;
    struct value value;
  } members[] = {
      {"command", value_text(summary->command)},
      {"modules", value_integer(summary->modules)},
      {"kept_modules", value_integer(summary->kept_modules)},
      {"functions", value_integer(summary->functions)},
      {"remarks", value_integer(summary->remarks)},
      {"sources", value_integer(summary->sources)},
      {"inputs", value_integer(summary->inputs)},
      {"probes", value_integer(summary->probes)},
      {"clock", value_text(summary->on_wall_clock ? "wall" : "cpu")},
      {"wall_ns", value_count(summary->command ? summary->wall_ns : UNKNOWN)},
      {"cpu_ns", value_integer(summary->cpu_ns)},
      {"frontend_ns", value_integer(summary->frontend_ns)},
      {"outside_ns", value_integer(summary->outside_ns)},
      {"llvm_ns", value_integer(summary->llvm_ns)},
      {"optimizer_ns", value_integer(summary->optimizer_ns)},
      {"codegen_ns", value_integer(summary->codegen_ns)},
      {"unattributed_ns", value_integer(summary->unattributed_ns)},
      {"traced_modules", value_integer(summary->traced_modules)},
      {"traced_frontend_ns", value_count(summary->traced_modules ? summary->traced_ns : UNKNOWN)},
      {"header_ns", value_count(summary->traced_modules ? summary->header_ns : UNKNOWN)},
      {"instantiation_ns",
       value_count(summary->traced_modules ? summary->instantiation_ns : UNKNOWN)},
      {"peak_bytes", value_count(summary->peak_subject ? summary->peak_bytes : UNKNOWN)},
  };
  struct buffer out = {0};
  buffer_append_byte(&out, '{');
  for (size_t i = 0; i < COUNT_OF(members); i++)
    json_append_member(&out, members[i].key, members[i].value);
  buffer_append_string(&out, ",\n\"hosts\": [");
  VECTOR_FOR_EACH(host, &summary->hosts) {
    buffer_append_string(&out, host == summary->hosts.items ? "{" : ", {");
    json_append_member(&out, "host", value_text(host->host));
    json_append_member(&out, "llvm_version", value_text(host->llvm_version));
    json_append_member(&out, "processes", value_integer(host->processes));
    json_append_member(&out, "modules", value_integer(host->modules));
    buffer_append_byte(&out, '}');
  }
  buffer_append_string(&out, "],\n\"new_modules\": ");
  json_append_strings(&out, &summary->new_modules);
  buffer_append_string(&out, ",\n\"warnings\": ");
  json_append_strings(&out, &summary->notes.warnings);
  append_interruptions(&out, database);
  printf("%s}\n", buffer_string(&out));
  buffer_free(&out);
}

static int run(struct invocation *invocation) {
  const char *input = DEFAULT_RECORDING, *json = NULL;
  const struct option_spec specs[] = {
      INPUT_OPTION(&input), {"json", 0, NULL, "print one JSON object", &json}, {0}};
  if (!options_parse(invocation, specs, OPTIONS_NO_OPERANDS))
    return options_status(invocation);
  struct database database;
  if (!store_read(&database, input, &invocation->error))
    return STATUS_ERROR;
  struct summary summary;
  if (query_summary(&database, &summary, &invocation->error)) {
    if (json)
      print_json(&database, &summary);
    else
      print_text(&invocation->arena, &database, &summary, input);
  }
  database_check(&database, &invocation->error);
  summary_free(&summary);
  database_close(&database);
  return options_status(invocation);
}

const struct command command_summary = {
    "summary",
    "the recorded build on one screen",
    "[--json]",
    "It splits the CPU time of the whole build into front end and other, optimizer and code\n"
    "generation, names the pass and function that a crashed or killed compiler was in, and says\n"
    "what could not be recorded.\n"
    "\n"
    "Examples:\n"
    "  optscope summary\n"
    "  optscope summary -i optscope.db.old --json\n",
    run,
};
