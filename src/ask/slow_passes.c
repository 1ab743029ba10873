// The rows of `why --slow` for LLVM's time: a pass on a function, a function that is slow only in
// the sum of its passes, and a template that is slow only in the sum of its copies.
#include "advise/growth.h"
#include "advise/slow/function_code.h"
#include "advise/slow/pass_costs.h"
#include "ask/slow.h"
#include "base/text.h"
#include "model/ranking.h"

enum {
  FAR_LARGER = 20, // than the median function
  MANY_COPIES = 10,
  LEAST_REPORTED_NS = 100000000, // in a bug report for LLVM
};

#define SAY(...) arena_format(passes->arena, __VA_ARGS__)
#define COUNT(number) text_count(number).text

struct slow_passes {
  struct slow_query *query;
  struct database *database;
  struct arena *arena;
  size_t tries;
  struct pass_costs costs;
  struct ranking templates;
  struct map explained; // struct slow_row *, with what holds for all passes, by function
  struct remark_reader reader;
  struct evidence evidence;
  int64_t evidence_module;
};

static struct figure duration(double nanoseconds) {
  return text_duration(nanoseconds > 0 && nanoseconds < 1e18 ? (int64_t)nanoseconds : 0);
}

// ---- Findings

static void judge_size(struct slow_passes *passes, int64_t size, struct slow_row *row) {
  double ratio = passes->costs.median_size ? (double)size / passes->costs.median_size : 0;
  row->values[SLOW_SIZE_RATIO] = ratio ? value_real(ratio) : (struct value){0};
  if (size < LARGE_FUNCTION || (ratio && ratio < FAR_LARGER))
    return;
  bool has_other_cause = row->values[SLOW_BY_DEBUG].type || row->values[SLOW_BY_INLINING].type ||
                         row->values[SLOW_BY_UNROLLING].type;
  slow_row_find(row, SLOW_BY_SIZE,
                ratio ? SAY("it has %s instructions, %s times as many as the median function",
                            COUNT(size), COUNT((int64_t)ratio))
                      : SAY("it has %s instructions", COUNT(size)),
                has_other_cause ? NULL : "split the function");
}

static void judge_cost(struct slow_passes *passes, const struct slow_part *pair, int64_t size,
                       struct slow_row *row) {
  double median = size ? pass_costs_median(&passes->costs, pair->pass) : 0;
  if (!median)
    return;
  double cost = (double)pair->ns / (double)size;
  row->values[SLOW_COST_RATIO] = value_real(cost / median);
  // After an expansion, the pass had far more to do than the count of IR instructions tells.
  if (cost < FAR_SLOWER * median || row->values[SLOW_BY_EXPANSION].type)
    return;
  slow_row_find(
      row, SLOW_BY_PASS,
      SAY("the pass took %s for each instruction, %.0f times its median of %s, in %s run%s",
          duration(cost).text, cost / median, duration(median).text, COUNT(pair->count),
          text_plural(pair->count)),
      pair->ns < LEAST_REPORTED_NS || row->values[SLOW_BY_DEBUG].type
          ? NULL
          : "the pass scales badly on this code: `optscope repro` makes a report for LLVM");
}

static void judge_growth(struct slow_passes *passes, int64_t function, struct slow_row *row) {
  struct growth_subject subject = {passes->database, &passes->evidence, .symbol = ""};
  SQL_FOR_EACH(found, passes->database,
               "SELECT module_id, text, max(instructions_before, 0), max(instructions_after, 0)"
               " FROM function f JOIN symbol s ON s.id = symbol_id WHERE f.id = ?",
               study_function_before_link(&passes->query->study, function))
    subject =
        (struct growth_subject){passes->database,         &passes->evidence,
                                column_integer(found, 0), column_copy(found, 1, passes->arena),
                                column_integer(found, 2), column_integer(found, 3)};
  if (passes->evidence_module != subject.module) {
    evidence_free(&passes->evidence);
    evidence_read_growth(&passes->evidence, &passes->reader,
                         passes->evidence_module = subject.module);
  }
  struct inlining_finding inlining = growth_by_inlining(passes->arena, &subject);
  slow_row_find(row, SLOW_BY_INLINING, inlining.cause, inlining.advice);
  if (inlining.place.file) {
    row->values[SLOW_FILE] = value_text(arena_string(passes->arena, inlining.place.file->shown));
    row->values[SLOW_LINE] = value_id(inlining.place.line);
  }
  slow_row_find(row, SLOW_BY_UNROLLING, growth_by_unrolling(passes->arena, &subject),
                "unroll that loop less");
}

static void judge_code(struct slow_passes *passes, int64_t function, struct slow_row *row) {
  struct code_findings code =
      function_code_examine(&passes->query->study, function, &passes->tries);
  slow_row_find(row, SLOW_BY_EXPANSION, code.expansion, code.expansion_advice);
  slow_row_find(row, SLOW_BY_DEBUG, code.debug, code.debug_advice);
  if (code.path) {
    row->values[SLOW_FILE] = value_text(code.path);
    row->values[SLOW_LINE] = value_id(code.line);
  }
}

static bool is_standard(const struct value *template) {
  const char *name = template->type == VALUE_TEXT ? template->text : "";
  name += *name == '<';
  return text_after(name, "std::") || text_after(name, "core::") || text_after(name, "alloc::");
}

static void judge_copies(struct slow_passes *passes, int64_t template, struct slow_row *row) {
  VECTOR_FOR_EACH(sum, &passes->templates.rows) {
    if (!template || sum->id != template)
      continue;
    row->values[SLOW_COPIES] = value_integer(sum->count);
    if (sum->count >= MANY_COPIES)
      slow_row_find(row, SLOW_BY_COPIES,
                    SAY("the template was compiled %s times, %s instructions and %s in all",
                        COUNT(sum->count), COUNT(sum->instructions),
                        duration((double)sum->self_ns).text),
                    is_standard(&row->values[SLOW_TEMPLATE])
                        ? "it is the standard library's: use it with fewer types"
                        : "move what does not depend on its parameters out of the template, or "
                          "instantiate it in one file");
  }
}

// ---- Rows

static struct slow_row judge_function(struct slow_passes *passes, int64_t function) {
  static const enum slow_column copied[] = {SLOW_FUNCTION, SLOW_MODULE, SLOW_TEMPLATE,
                                            SLOW_SYMBOL,   SLOW_KEY,    SLOW_MODULE_ID,
                                            SLOW_PHASE,    SLOW_CLOCK};
  enum { TEMPLATE = COUNT_OF(copied) };
  struct slow_row row = {0};
  struct value *values = row.values;
  int64_t template = 0, size = (int64_t)map_get(&passes->costs.sizes, (uint64_t)function);
  SQL_FOR_EACH(found, passes->database,
               "SELECT function, module, template, symbol, key, module_id,"
               " (SELECT phase FROM module WHERE id = module_id),"
               " iif(module_id IN wall_clock, 'wall', 'cpu'),"
               " (SELECT template_id FROM function f JOIN symbol s ON s.id = symbol_id"
               "  WHERE f.id = function_id AND cycle_size = 0)"
               " FROM functions WHERE function_id = ?",
               function) {
    for (size_t i = 0; i < COUNT_OF(copied); i++)
      values[copied[i]] = column_value(found, (int)i, passes->arena);
    template = column_integer(found, TEMPLATE);
  }
  values[SLOW_INSTRUCTIONS] = value_id(size);
  if (values[SLOW_SYMBOL].type && size) {
    judge_growth(passes, function, &row);
    judge_code(passes, function, &row);
    judge_size(passes, size, &row);
  }
  judge_copies(passes, template, &row);
  row.otherwise = !size ? "the recording has no count of its instructions"
                  : values[SLOW_SYMBOL].type
                      ? SAY("nothing stands out: it has %s instructions", COUNT(size))
                      : SAY("it works on the whole module, which has %s instructions", COUNT(size));
  return row;
}

static void explain_function(void *data, const struct slow_part *part, struct slow_row *row) {
  struct slow_passes *passes = data;
  const struct slow_row *judged =
      MAP_CACHED_POINTER(&passes->explained, (uint64_t)part->id,
                         (uintptr_t)ARENA_NEW(passes->arena, judge_function(passes, part->id)));
  *row = *judged;
  row->values[SLOW_KIND] = value_text(part->pass ? "pass" : "function");
  if (!part->pass)
    return;
  row->values[SLOW_PASS] = value_text(
      SQL_TEXT(passes->arena, passes->database, "SELECT name FROM pass WHERE id = ?", part->pass));
  judge_cost(passes, part, (int64_t)map_get(&passes->costs.sizes, (uint64_t)part->id), row);
}

static void explain_template(void *data, const struct slow_part *part, struct slow_row *row) {
  struct slow_passes *passes = data;
  row->values[SLOW_KIND] = value_text("template");
  row->values[SLOW_INSTRUCTIONS] = value_integer(part->count);
  row->values[SLOW_TEMPLATE] = value_text(SQL_TEXT(
      passes->arena, passes->database, "SELECT text FROM template WHERE id = ?", part->id));
  judge_copies(passes, part->id, row);
}

// Leaves out pass managers unless --pass selects them: a user can do nothing about their time.
static void add_functions(struct slow_passes *passes) {
  struct slow_query *query = passes->query;
  const struct selection *selection = &query->selection;
  struct ranking pairs =
      ranking_compute(passes->database, BY_PAIR, selection, 4 * query->most_pairs);
  SCOPED(map) with_pair = {0};
  size_t count = 0;
  VECTOR_FOR_EACH(pair, &pairs.rows) {
    if (count == query->most_pairs || !slow_query_wants(query, pair->self_ns) ||
        (!selection->passes.restricted &&
         SQL_RUN(passes->database, "SELECT kind = 'manager' FROM pass WHERE id = ?", pair->pass)))
      continue;
    count++;
    int64_t all_ns =
        map_add(&with_pair, (uint64_t)pair->id) && !selection->passes.restricted
            ? SQL_RUN(passes->database, "SELECT self_ns FROM function WHERE id = ?", pair->id)
            : 0;
    VECTOR_PUSH(&query->parts, (struct slow_part){pair->self_ns, explain_function, passes, pair->id,
                                                  pair->pass, pair->count, all_ns});
  }
  VECTOR_FREE(&pairs.rows);
  if (query->is_narrowed)
    return;
  struct ranking functions =
      ranking_compute(passes->database, BY_FUNCTION, selection, query->most_pairs);
  VECTOR_FOR_EACH(function, &functions.rows)
    if (slow_query_wants(query, function->self_ns) && !map_get(&with_pair, (uint64_t)function->id))
      VECTOR_PUSH(&query->parts, (struct slow_part){function->self_ns, explain_function, passes,
                                                    .id = function->id});
  VECTOR_FREE(&functions.rows);
}

struct slow_passes *slow_passes_add(struct slow_query *query) {
  struct database *database = query->study.recording;
  struct arena *arena = &query->study.notes->arena;
  struct slow_passes *passes =
      ARENA_NEW(arena, (struct slow_passes){query, database, arena, .tries = query->tries});
  passes->costs = pass_costs_of(database);
  passes->templates = ranking_compute(database, BY_TEMPLATE, &(struct selection){0}, 0);
  passes->reader.database = database;
  add_functions(passes);
  VECTOR_FOR_EACH(sum, &passes->templates.rows)
    if (!query->is_narrowed && sum->id && sum->count >= MANY_COPIES &&
        slow_query_wants(query, sum->self_ns))
      VECTOR_PUSH(&query->parts, (struct slow_part){sum->self_ns, explain_template, passes, sum->id,
                                                    .count = sum->instructions});
  return passes;
}

void slow_passes_free(struct slow_passes *passes) {
  VECTOR_FREE(&passes->templates.rows);
  pass_costs_free(&passes->costs);
  map_free(&passes->explained);
  evidence_free(&passes->evidence);
  remark_reader_free(&passes->reader);
}
