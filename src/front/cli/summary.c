#include "front/cli/summary.h"

#include "ask/summary.h"
#include "ask/top.h"
#include "base/text.h"
#include "front/cli/asking.h"
#include "model/hotness.h"
#include "store/reader.h"
#include "wire/log_format.h"

// From this time on, front ends that outweigh LLVM are the first thing to look at.
enum { SLOW_FRONT_END_NS = 1000000000 };

static const char *counted(struct arena *arena, int64_t count, const char *noun) {
  return arena_format(arena, "%s %s%s", text_count(count).text, noun, text_plural(count));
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
  bool is_front_end =
      summary->llvm_ns && summary->frontend_ns > MAX(summary->llvm_ns, SLOW_FRONT_END_NS);
  const char *next = output_next_command(
      arena, recording, (const char *[]){name, is_front_end ? "--by" : NULL, "module", NULL});
  if (!summary->llvm_ns || !summary->remarks)
    return next;
  return arena_format(arena, "%s, or %s", next,
                      output_next_command(arena, recording, (const char *[]){"remarks", NULL}));
}

static void print_slowest(struct database *database, const struct summary *summary,
                          const char *heading, enum grouping grouping, size_t limit) {
  printf("\n%s\n", heading);
  SCOPED(table) table;
  SCOPED(row_notes) notes = {0};
  table_start(&table);
  if (query_top(database, &summary->cost,
                &(struct top_request){.grouping = grouping, .limit = limit, .skips_warnings = true},
                &table.sink, &notes, IGNORE_ERROR))
    table_print(&table, stdout, "  ");
}

void summary_print_short(struct arena *arena, const char *recording, const char *news) {
  SCOPED_DATABASE database = {0};
  SCOPED(summary) summary = {0};
  struct error error;
  if (store_read(&database, recording, &error) && query_summary(&database, &summary, &error)) {
    output_line(stderr, "optscope: %s in %s%s%s", contents(arena, &summary), recording,
                code_held(&summary), news ? news : "");
    if (summary.kept_modules)
      output_line(stderr, "optscope: %s", what_is_new(arena, &summary, 5));
    if (summary.llvm_ns) {
      output_line(stderr,
                  "optscope: %s of %s: %.0f%% front end and other, %.0f%% optimizer, %.0f%% code "
                  "generation",
                  text_duration(summary.cpu_ns).text, summary.on_wall_clock ? "wall time" : "CPU",
                  percent_of_cpu(&summary, summary.frontend_ns),
                  percent_of_cpu(&summary, summary.optimizer_ns),
                  percent_of_cpu(&summary, summary.codegen_ns));
    }
    output_warnings(stderr, "optscope: ", &summary.notes.warnings);
    output_line(stderr, "optscope: next: %s", next_command(arena, &summary, recording));
  } else {
    output_line(stderr, "optscope: %s", error.message);
  }
}

static void print_part(const struct summary *summary, const char *name, int64_t nanoseconds) {
  printf("  %-20s %9s %4.0f%%\n", name, text_duration(nanoseconds).text,
         percent_of_cpu(summary, nanoseconds));
}

static void print_times(const struct summary *summary) {
  printf("\n%-22s %9s\n", summary->on_wall_clock ? "Wall time" : "CPU time",
         text_duration(summary->cpu_ns).text);
  print_part(summary, "front end and other", summary->frontend_ns);
  if (summary->traced_modules) {
    print_part(summary, "  headers", summary->header_ns);
    print_part(summary, "  instantiations", summary->instantiation_ns);
  }
  print_part(summary, summary->traced_modules ? "  rest of compilers" : "  in compilers",
             summary->frontend_rest_ns);
  print_part(summary, "  other programs", summary->outside_ns);
  print_part(summary, "optimizer", summary->optimizer_ns);
  print_part(summary, "code generation", summary->codegen_ns);
  if (summary->peak_subject)
    output_line(stdout, "%-22s %9s        (%s)", "Peak memory",
                text_bytes(summary->peak_bytes).text, summary->peak_subject);
}

// A part of the build is broken down only if it is large enough to matter. LLVM's time is spread
// over so many passes that it must be larger.
static void print_rankings(struct database *database, const struct summary *summary) {
  const struct build_cost *cost = &summary->cost;
  // Where a compiler makes many modules, as rustc and JITs do, their names say little.
  if (cost->modules.count > 2 * cost->processes.count)
    print_slowest(database, summary, "Slowest packages", BY_PACKAGE, 3);
  if (cost->modules.count)
    print_slowest(database, summary, "Slowest modules", BY_MODULE, 3);
  if (cost_share(cost, summary->header_ns) >= LEAST_CAUSE_SHARE)
    print_slowest(database, summary, "Slowest headers", BY_HEADER, 3);
  if (cost_share(cost, summary->instantiation_ns) >= LEAST_CAUSE_SHARE)
    print_slowest(database, summary, "Slowest instantiations", BY_INSTANTIATION, 3);
  if (cost_share(cost, summary->llvm_ns) >= 10 * LEAST_CAUSE_SHARE)
    print_slowest(database, summary, "Slowest passes on functions", BY_PAIR, 5);
}

static void print_contents(struct arena *arena, const struct summary *summary) {
  fputs("The recording holds names, paths and command lines; ", stdout);
  if (summary->sources)
    printf("the text of %s (%s); ", counted(arena, summary->sources, "source file"),
           text_bytes(summary->source_bytes).text);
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

static void print_hosts(struct arena *arena, const struct summary *summary) {
  bool has_portable = false;
  VECTOR_FOR_EACH(host, &summary->hosts) {
    bool is_portable = strcmp(host->tier, LOG_TIER_PORTABLE) == 0;
    has_portable |= is_portable;
    output_line(stdout, "  %s%s%s: %s%s", host->host, host->llvm_version[0] ? " on LLVM " : "",
                host->llvm_version, counted(arena, host->modules, "module"),
                is_portable     ? ", by the portable tier"
                : host->tier[0] ? ", by its adapter"
                                : "");
  }
  if (has_portable)
    puts("  The portable tier splits a module's CPU time among its passes by wall time, knows "
         "fewer\n"
         "  inline stacks, and slows the build more. `optscope doctor` tells how to get an "
         "adapter.");
}

static void print_text(struct arena *arena, struct database *database,
                       const struct summary *summary, const char *recording) {
  if (summary->command)
    output_line(stdout, "%s  (%s%s)", summary->command, text_duration(summary->wall_ns).text,
                summary->runs > 1 ? ", updating an earlier recording" : "");
  fputs(contents(arena, summary), stdout);
  if (summary->probes)
    printf("; %s left out", counted(arena, summary->probes, "configure probe"));
  putchar('\n');
  print_hosts(arena, summary);
  if (summary->kept_modules)
    output_line(stdout, "  %s", what_is_new(arena, summary, 10));

  if (summary->cpu_ns) {
    print_times(summary);
    print_rankings(database, summary);
  }
  putchar('\n');
  output_warnings(stdout, "", &summary->notes.warnings);
  print_contents(arena, summary);
  if (summary->command && summary->modules)
    output_line(stdout, "`%s` finds changes that make the build faster.",
                output_next_command(arena, recording, (const char *[]){"why", "--build", NULL}));
  output_line(stdout, "Next: %s", next_command(arena, summary, recording));
}

static bool print_json(struct request *request) {
  if (!question_answer(request, NULL))
    return false;
  json_append_strings(request_member(request, "warnings"), &request->notes.warnings);
  printf("{%s}\n", buffer_string(&request->members) + strlen(", "));
  request->notes.warnings.count = 0;
  return true;
}

static int run(struct asking *asking) {
  struct request *request = asking->request;
  if (asking->output.format == OUTPUT_JSON)
    return print_json(request) ? STATUS_DONE : STATUS_ERROR;
  SCOPED(summary) summary;
  if (query_summary(request->database, &summary, request->error)) {
    hotness_warnings(request->database, &summary.notes);
    print_text(&request->notes.arena, request->database, &summary, asking->recording);
  }
  database_check(request->database, request->error);
  return options_status(asking->invocation);
}

const struct text_form text_form_summary = {
    "summary", (const struct parameter[]){{"json", .help = "print one JSON object"}, {0}},
    .run = run};
