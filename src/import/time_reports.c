// Stores the tables of LLVM's timing reports as self times. LLVM's timers overlap, and the
// recording's must not: a pass's time includes the analyses that it asks for and, before LLVM 16,
// the passes inside it. llvmlite also times every pass twice.
#include "import/time_reports.h"

#include "base/text.h"
#include "import/time_tables.h"
#include "ingest/trace_passes.h"

struct report {
  VECTOR(struct pair_record) pairs[2]; // by stage
  int64_t unattributed_ns[2], clang_ns;
  bool on_wall_clock;
};

struct importer {
  struct store *store;
  const struct text_file *file;
  struct timer_tables tables;
  VECTOR(struct report) reports;
  bool was_doubled;
  double overlap_ns;
};

bool time_reports_recognize(struct slice head) {
  static const char rule[] = "===------", words[] = "xecution timing report";
  return memmem(head.bytes, head.length, rule, strlen(rule)) &&
         memmem(head.bytes, head.length, words, strlen(words)) &&
         !memchr(head.bytes, 0, head.length);
}

DEFINE_ORDER(by_name, struct timer_row, strcmp(a->name, b->name))

// LLVM adds "#2" to a second timer of the same name. So if many names repeat exactly, two timers
// have measured the same runs, and each row is halved.
static bool halve_if_doubled(struct timer_table *table) {
  size_t repeats = 0;
  VECTOR_SORT(&table->rows, by_name);
  for (size_t i = 1; i < table->rows.count; i++)
    repeats += !by_name(&table->rows.items[i - 1], &table->rows.items[i]);
  if (4 * repeats <= table->rows.count)
    return false;
  VECTOR_FOR_EACH(row, &table->rows)
    row->ns /= 2;
  table->missing_ns /= 2;
  return true;
}

static bool overlaps(const struct importer *importer, const struct timer_table *table,
                     const char *name) {
  if (importer->tables.has_self_times)
    return false;
  return table->kind == TABLE_ANALYSES ||
         (table->is_before_16 &&
          (trace_pass_kind(name) == LOG_ANALYSIS || !strcmp(name, "DevirtSCCRepeatedPass") ||
           !strcmp(name, "ModuleInlinerWrapperPass")));
}

// "Greedy Register Allocator #2" is another instance of the same pass.
static const char *without_instance(struct arena *arena, const char *name) {
  const char *mark = strrchr(name, '#');
  bool is_numbered = mark && mark > name + 1 && mark[-1] == ' ' && mark[1] &&
                     !mark[1 + strspn(mark + 1, "0123456789")];
  return is_numbered ? arena_copy(arena, name, (size_t)(mark - 1 - name)) : name;
}

static void add_time(struct report *report, enum store_stage stage, int64_t pass, double ns) {
  VECTOR_FOR_EACH(pair, &report->pairs[stage]) {
    if (pair->pass == pass) {
      add_wrapping(&pair->self_ns, (int64_t)(ns + 0.5));
      return;
    }
  }
  VECTOR_PUSH(&report->pairs[stage], (struct pair_record){pass, (int64_t)(ns + 0.5), 0});
}

static bool generates_code(const struct timer_table *table) {
  VECTOR_FOR_EACH(row, &table->rows)
    if (strstr(row->name, "Assembly Printer") || strstr(row->name, "Instruction Selection") ||
        strstr(row->name, "Machine "))
      return true;
  return false;
}

// A report is the tables of one compile: it ends with clang's total, or where a stage comes again.
static struct report *report_for(struct importer *importer, const struct timer_table *table) {
  size_t count = importer->reports.count;
  struct report *last = count ? &importer->reports.items[count - 1] : NULL;
  if (!last || (table->kind == TABLE_PASSES &&
                (last->clang_ns || last->pairs[STORE_CODEGEN].count ||
                 (last->pairs[STORE_OPTIMIZER].count && !generates_code(table)))))
    VECTOR_PUSH(&importer->reports, (struct report){.on_wall_clock = table->on_wall_clock});
  return VECTOR_LAST(&importer->reports);
}

static void add_missing(struct importer *importer, struct report *report,
                        const struct timer_table *table, enum store_stage stage) {
  store_warn(importer->store,
             "%s:%zu: this table is cut short, or mixed with other output; the time of its missing "
             "rows is unattributed",
             importer->file->name, table->line);
  add_time(report, stage, store_add_unattributed_pass(importer->store, stage), table->missing_ns);
  add_wrapping(&report->unattributed_ns[stage], (int64_t)(table->missing_ns + 0.5));
}

static void add_table(struct importer *importer, struct timer_table *table) {
  if (table->kind == TABLE_CLANG) {
    if (importer->reports.count)
      report_for(importer, table)->clang_ns = (int64_t)table->total_ns;
    return;
  }
  importer->was_doubled |= halve_if_doubled(table);
  bool has_codegen = generates_code(table) || importer->tables.has_self_times;
  struct report *report = NULL;
  VECTOR_FOR_EACH(row, &table->rows) {
    const char *name = without_instance(&importer->tables.arena, row->name);
    if (overlaps(importer, table, name)) {
      importer->overlap_ns += row->ns;
      continue;
    }
    report = report ? report : report_for(importer, table);
    enum store_stage stage =
        has_codegen && (trace_pass_is_legacy(name) || strstr(name, "code generation)"))
            ? STORE_CODEGEN
            : STORE_OPTIMIZER;
    const char *kind = table->kind == TABLE_ANALYSES       ? "analysis"
                       : text_after(name, "(unattributed") ? "remainder"
                                                           : "pass";
    add_time(report, stage, store_add_pass(importer->store, name, NULL, stage, kind), row->ns);
  }
  if (table->missing_ns > 0 && table->kind == TABLE_PASSES)
    add_missing(importer, report ? report : report_for(importer, table), table,
                has_codegen ? STORE_CODEGEN : STORE_OPTIMIZER);
}

static void store_report(struct importer *importer, const struct report *report,
                         struct stage_record stage) {
  stage.on_wall_clock = report->on_wall_clock;
  for (stage.stage = STORE_OPTIMIZER; stage.stage <= STORE_CODEGEN; stage.stage++) {
    if (!report->pairs[stage.stage].count)
      continue;
    store_begin_stage(importer->store, &stage);
    store_add_function(importer->store, &store_whole_module, report->pairs[stage.stage].items,
                       report->pairs[stage.stage].count);
    store_end_stage(importer->store,
                    &(struct stage_result){report->unattributed_ns[stage.stage], .complete = true});
  }
}

static void store_reports(struct importer *importer, const char *subject) {
  int64_t cpu_ns = 0, number = 0;
  VECTOR_FOR_EACH(report, &importer->reports) {
    add_wrapping(&cpu_ns, report->clang_ns);
    for (size_t stage = 0; !report->clang_ns && stage < COUNT_OF(report->pairs); stage++)
      VECTOR_FOR_EACH(pair, &report->pairs[stage])
        add_wrapping(&cpu_ns, pair->self_ns);
  }
  int64_t process = text_file_add_process(importer->store, "import", subject, cpu_ns);
  VECTOR_FOR_EACH(report, &importer->reports) {
    number++;
    const char *name =
        importer->reports.count > 1
            ? arena_format(&importer->tables.arena, "%s (report %lld)", subject, (long long)number)
            : subject;
    store_report(importer, report,
                 (struct stage_record){process, number, .name = name,
                                       .phase = importer->was_doubled ? "jit" : "compile"});
  }
}

static void warn_of_overlaps(const struct importer *importer) {
  if (importer->was_doubled)
    store_warn(importer->store,
               "%s: every pass is listed twice, as by llvmlite, and is counted once",
               importer->file->name);
  if (importer->overlap_ns > 0)
    store_warn(importer->store,
               "in LLVM's reports a pass's time includes the analyses that it "
               "runs, so their rows are left out; `optscope record` tells them apart");
}

bool time_reports_import(struct store *store, struct text_file *file, const char *subject) {
  struct importer importer = {.store = store, .file = file};
  time_tables_read(&importer.tables, file);
  VECTOR_FOR_EACH(table, &importer.tables.all)
    add_table(&importer, table);
  bool found = importer.reports.count > 0;
  if (found) {
    store_reports(&importer, subject);
    warn_of_overlaps(&importer);
    store_commit(store);
  }
  VECTOR_FOR_EACH(report, &importer.reports)
    for (size_t stage = 0; stage < COUNT_OF(report->pairs); stage++)
      VECTOR_FREE(&report->pairs[stage]);
  VECTOR_FREE(&importer.reports);
  time_tables_free(&importer.tables);
  return found;
}
