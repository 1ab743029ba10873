#include "ask/slow.h"

#include "advise/growth.h"
#include "ask/question.h"
#include "base/text.h"
#include "model/ranking.h"

enum {
  WORST_PAIRS = 20,
  WORST_TEMPLATES = 3,
  LARGE_FUNCTION = 1000, // instructions
  FAR_LARGER = 20,       // than the median function
  FAR_SLOWER = 4,        // than the pass's median, for each instruction
  LEAST_SIZE = 20,       // below which a pass's time is mostly its fixed cost
  LEAST_PEERS = 5,
  MANY_COPIES = 10,
};

#define SAY(...) arena_format(&query->arena, __VA_ARGS__)
#define COUNT(number) text_count(number).text

typedef VECTOR(double) sample_list;

struct slow_query {
  struct database *database;
  struct row_sink *sink;
  int64_t total_ns;
  bool is_narrowed;
  struct map sizes; // the larger of a function's two counts of instructions, or a module's, by id
  double median_size;
  struct ranking templates;
  struct map medians; // picoseconds for each instruction, plus one, by pass
  struct remark_reader reader;
  struct evidence evidence;
  int64_t evidence_module;
  struct arena arena;
};

DEFINE_ORDER(ascending, double, ASCENDING(*a, *b))

// Frees the samples. 0 if they are too few.
static double median_of(sample_list *samples) {
  VECTOR_SORT(samples, ascending);
  double median = samples->count >= LEAST_PEERS ? samples->items[samples->count / 2] : 0;
  VECTOR_FREE(samples);
  return median;
}

static void measure_functions(struct slow_query *query) {
  sample_list sizes = {0};
  SQL_FOR_EACH(
      row, query->database,
      "SELECT id, max(ifnull(instructions_before, 0), ifnull(instructions_after, 0)) AS size"
      " FROM function WHERE cycle_size = 0 AND size BETWEEN 1 AND 1e12") {
    map_put(&query->sizes, (uint64_t)column_integer(row, 0), (uint64_t)column_integer(row, 1));
    VECTOR_PUSH(&sizes, (double)column_integer(row, 1));
  }
  query->median_size = median_of(&sizes);
  SQL_FOR_EACH(
      row, query->database,
      "SELECT id, (SELECT total(instructions_before) FROM function WHERE module_id = f.module_id"
      " AND cycle_size = 0) AS size FROM function f WHERE cycle_size IS NULL AND size BETWEEN 1 "
      "AND 1e12")
    map_put(&query->sizes, (uint64_t)column_integer(row, 0), (uint64_t)column_integer(row, 1));
}

// In nanoseconds for each instruction, or 0.
static double median_cost(struct slow_query *query, int64_t pass) {
  if (!map_get(&query->medians, (uint64_t)pass)) {
    SCOPED(selection) selection = {.passes.restricted = true};
    map_add(&selection.passes.ids, (uint64_t)pass);
    struct ranking pairs = ranking_compute(query->database, BY_PAIR, &selection, 0);
    sample_list costs = {0};
    VECTOR_FOR_EACH(pair, &pairs.rows) {
      uint64_t size = map_get(&query->sizes, (uint64_t)pair->id);
      if (size >= LEAST_SIZE && pair->self_ns >= 0 && pair->self_ns < INT64_MAX / 1000)
        VECTOR_PUSH(&costs, (double)pair->self_ns / (double)size);
    }
    map_put(&query->medians, (uint64_t)pass, (uint64_t)(1000 * median_of(&costs)) + 1);
    VECTOR_FREE(&pairs.rows);
  }
  return (double)(map_get(&query->medians, (uint64_t)pass) - 1) / 1000;
}

static struct figure duration(double nanoseconds) {
  return text_duration(nanoseconds > 0 && nanoseconds < 1e18 ? (int64_t)nanoseconds : 0);
}

// ---- Findings

static void judge_size(struct slow_query *query, int64_t size, struct value *values) {
  double ratio = query->median_size ? (double)size / query->median_size : 0;
  values[SLOW_SIZE_RATIO] = ratio ? value_real(ratio) : (struct value){0};
  if (size >= LARGE_FUNCTION && ratio >= FAR_LARGER)
    values[SLOW_BY_SIZE] =
        value_text(SAY("it has %s instructions, %s times as many as the median function",
                       COUNT(size), COUNT((int64_t)ratio)));
  else if (size >= LARGE_FUNCTION && !ratio)
    values[SLOW_BY_SIZE] = value_text(SAY("it has %s instructions", COUNT(size)));
}

static void judge_cost(struct slow_query *query, const struct ranked *pair, int64_t size,
                       struct value *values) {
  double median = size ? median_cost(query, pair->pass) : 0;
  if (!median)
    return;
  double cost = (double)pair->self_ns / (double)size;
  values[SLOW_COST_RATIO] = value_real(cost / median);
  if (cost >= FAR_SLOWER * median)
    values[SLOW_BY_PASS] = value_text(
        SAY("the pass took %s for each instruction, %.0f times its median of %s, in %s run%s",
            duration(cost).text, cost / median, duration(median).text, COUNT(pair->count),
            text_plural(pair->count)));
}

static void judge_growth(struct slow_query *query, struct growth_subject subject,
                         struct value *values) {
  if (query->evidence_module != subject.module) {
    evidence_free(&query->evidence);
    evidence_read(&query->evidence, &query->reader, query->evidence_module = subject.module);
  }
  values[SLOW_BY_INLINING] = value_text(growth_by_inlining(&query->arena, &subject));
  values[SLOW_BY_UNROLLING] = value_text(growth_by_unrolling(&query->arena, &subject));
}

static void judge_copies(struct slow_query *query, int64_t template, struct value *values) {
  VECTOR_FOR_EACH(row, &query->templates.rows) {
    if (!template || row->id != template)
      continue;
    values[SLOW_COPIES] = value_integer(row->count);
    if (row->count >= MANY_COPIES)
      values[SLOW_BY_COPIES] = value_text(
          SAY("the template was compiled %s times, %s instructions and %s in all",
              COUNT(row->count), COUNT(row->instructions), duration((double)row->self_ns).text));
  }
}

// ---- Rows

static bool is_standard(const struct value *template) {
  const char *name = template->type == VALUE_TEXT ? template->text : "";
  name += *name == '<';
  return text_after(name, "std::") || text_after(name, "core::") || text_after(name, "alloc::");
}

static void send(struct slow_query *query, int64_t self_ns, struct value *values,
                 const char *otherwise) {
  static const char *const advice[] = {
      [SLOW_BY_SIZE] = "split the function",
      [SLOW_BY_INLINING] = "keep those callees from being inlined where they are not hot",
      [SLOW_BY_UNROLLING] = "unroll that loop less",
      [SLOW_BY_COPIES] = "move what does not depend on its parameters out of the template, or "
                         "instantiate it in one file",
      [SLOW_BY_PASS] =
          "the pass scales badly on this code: `optscope repro` makes a report for LLVM"};
  const char *cause = NULL, *remedy = NULL;
  bool has_grown = values[SLOW_BY_INLINING].type || values[SLOW_BY_UNROLLING].type;
  for (int i = SLOW_BY_SIZE; i <= SLOW_BY_PASS; i++) {
    if (!values[i].type)
      continue;
    cause = cause ? SAY("%s; %s", cause, values[i].text) : values[i].text;
    const char *step = i == SLOW_BY_COPIES && is_standard(&values[SLOW_TEMPLATE])
                           ? "it is the standard library's: use it with fewer types"
                           : advice[i];
    if (i != SLOW_BY_SIZE || !has_grown)
      remedy = remedy ? SAY("%s; %s", remedy, step) : step;
  }
  values[SLOW_NS] = value_integer(self_ns);
  values[SLOW_SHARE] = value_real(query->total_ns ? (double)self_ns / (double)query->total_ns : 0);
  values[SLOW_CAUSE] = value_text(cause ? cause : otherwise);
  values[SLOW_ADVICE] = value_text(remedy);
  query->sink->row(query->sink, values);
  arena_free(&query->arena);
}

static void explain_pair(struct slow_query *query, const struct ranked *pair) {
  static const enum slow_column copied[] = {SLOW_PASS,      SLOW_FUNCTION, SLOW_MODULE,
                                            SLOW_TEMPLATE,  SLOW_SYMBOL,   SLOW_KEY,
                                            SLOW_MODULE_ID, SLOW_PHASE,    SLOW_CLOCK};
  enum { BEFORE = COUNT_OF(copied), AFTER, TEMPLATE };
  struct value values[SLOW_COLUMNS] = {0};
  struct growth_subject subject = {query->database, &query->evidence, .symbol = NULL};
  int64_t template = 0, size = (int64_t)map_get(&query->sizes, (uint64_t)pair->id);
  SQL_FOR_EACH(row, query->database,
               "SELECT (SELECT name FROM pass WHERE id = ?), function, module, "
               "template, symbol, key, module_id,"
               " (SELECT phase FROM module WHERE id = module_id), iif(module_id IN "
               "wall_clock, 'wall', 'cpu'),"
               " max(instructions_before, 0), max(instructions_after, 0), (SELECT "
               "template_id FROM function f JOIN symbol s"
               " ON s.id = symbol_id WHERE f.id = function_id AND cycle_size = 0) "
               "FROM functions WHERE function_id = ?",
               pair->pass, pair->id) {
    for (size_t i = 0; i < COUNT_OF(copied); i++)
      values[copied[i]] = column_value(row, (int)i, &query->arena);
    subject.symbol = value_as_text(values[SLOW_SYMBOL]);
    subject.module =
        values[SLOW_MODULE_ID].type == VALUE_INTEGER ? values[SLOW_MODULE_ID].integer : 0;
    subject.before = column_integer(row, BEFORE);
    subject.after = column_integer(row, AFTER);
    template = column_integer(row, TEMPLATE);
  }
  values[SLOW_INSTRUCTIONS] = value_id(size);
  if (subject.symbol)
    judge_size(query, size, values);
  judge_cost(query, pair, size, values);
  judge_copies(query, template, values);
  if (subject.symbol && size)
    judge_growth(query, subject, values);
  send(query, pair->self_ns, values,
       !size ? "the recording has no count of its instructions"
       : subject.symbol
           ? SAY("nothing stands out: it has %s instructions", COUNT(size))
           : SAY("it works on the whole module, which has %s instructions", COUNT(size)));
}

static void explain_template(struct slow_query *query, const struct ranked *template) {
  struct value values[SLOW_COLUMNS] = {[SLOW_INSTRUCTIONS] = value_integer(template->instructions)};
  SQL_FOR_EACH(
      row, query->database,
      "SELECT text, iif(EXISTS (SELECT 1 FROM module WHERE id NOT IN wall_clock), 'cpu', 'wall')"
      " FROM template WHERE id = ?",
      template->id) {
    values[SLOW_TEMPLATE] = column_value(row, 0, &query->arena);
    values[SLOW_CLOCK] = column_value(row, 1, &query->arena);
  }
  judge_copies(query, template->id, values);
  send(query, template->self_ns, values, NULL);
}

// Leaves out pass managers unless --pass selects them: a user can do nothing about their time.
static struct ranking worst_pairs(struct slow_query *query, const struct selection *selection,
                                  size_t most) {
  struct ranking pairs = ranking_compute(query->database, BY_PAIR, selection, 4 * most);
  size_t kept = 0;
  VECTOR_FOR_EACH(pair, &pairs.rows)
    if (kept < most &&
        (selection->passes.restricted ||
         SQL_RUN(query->database, "SELECT kind <> 'manager' FROM pass WHERE id = ?", pair->pass)))
      pairs.rows.items[kept++] = *pair;
  pairs.rows.count = kept ? kept : pairs.rows.count < most ? pairs.rows.count : most;
  return pairs;
}

// Pairs come first, then templates. A `limit` of 0 gives all that are worth explaining.
static void explain(struct slow_query *query, const struct selection *selection, size_t limit,
                    struct row_notes *notes) {
  struct ranking pairs = worst_pairs(query, selection, MAX(limit, WORST_PAIRS));
  // Add templates separately: each instantiation is too cheap to rank among the worst pairs.
  const struct ranked *templates[WORST_TEMPLATES];
  size_t count = 0, room = limit && limit / 3 < WORST_TEMPLATES ? limit / 3 : WORST_TEMPLATES;
  VECTOR_FOR_EACH(row, &query->templates.rows)
    if (!query->is_narrowed && count < room && row->id && row->count >= MANY_COPIES &&
        row->self_ns >= query->total_ns / 200)
      templates[count++] = row;
  size_t shown = limit && limit - count < pairs.rows.count ? limit - count : pairs.rows.count;
  notes->omitted = (int64_t)(pairs.rows.count - shown);
  for (size_t i = 0; i < shown; i++)
    explain_pair(query, &pairs.rows.items[i]);
  for (size_t i = 0; i < count; i++)
    explain_template(query, templates[i]);
  VECTOR_FREE(&pairs.rows);
}

static const struct column columns[SLOW_COLUMNS] = {SLOW_COLUMN_LIST(COLUMN_ITEM)};

// ---- The question

static bool check_slow(struct request *request) {
  return !request_text(request, "subject") || !request_text(request, "function") ||
         request_misuse(request, "give one function");
}

static bool answer_slow(struct request *request) {
  struct filters filters = request_filters(request);
  filters.function = request_text_or(request, "subject", filters.function);
  // With --offset, fetch all rows: a limited query reserves rows for templates, so it is not a
  // prefix of the full list.
  size_t limit = request_text(request, "offset") ? 0 : request->limit;
  request->arranger.first.key = "symbol";
  request->arranger.first.needed_key = "pass";
  struct database *database = request->database;
  struct slow_query query = {database, request->sink, .reader.database = database};
  SCOPED(selection) selection;
  selection_load(&selection, database, &filters, &request->notes);
  query.is_narrowed = filters.pass || filters.function || filters.module;
  query.total_ns = SQL_RUN(database, "SELECT total(optimizer_ns + codegen_ns) FROM module");
  query.templates = ranking_compute(database, BY_TEMPLATE, &(struct selection){0}, 0);
  measure_functions(&query);
  if (!database->failed)
    explain(&query, &selection, limit, &request->notes);
  VECTOR_FREE(&query.templates.rows);
  map_free(&query.sizes);
  map_free(&query.medians);
  evidence_free(&query.evidence);
  remark_reader_free(&query.reader);
  return true;
}

static void suggest_history(struct request *request) {
  const char *symbol = request->arranger.first.text;
  if (symbol && function_history_is_available(request->database,
                                              &(struct subject_request){.function = symbol}))
    SUGGEST(request, "history", symbol);
  else if (symbol)
    SUGGEST(request, "top", "--by", "pass", "--function", symbol);
  if (!request->arranger.matched && !request->arranger.wanted.filter)
    request->notes.title = "No pass was timed there.";
}

const struct question question_slow = {
    .name = "slow",
    .purpose = "why the slowest passes took so long, and which templates add up",
    .command = "why",
    .selected_by = "slow",
    QUESTION_PARAMETERS({"subject", "FUNCTION", "only this function", .is_operand = true},
                        {"slow", .help = "explain compile time instead"},
                        {"pass", "PASS", .help = "with --slow, only this pass"},
                        {"function", "NAME", .help = "only this function"},
                        {"module", "PATH", .help = "only this module"}),
    .operand_advice = "give one function",
    .warnings = WARNS_OF_TIMES,
    QUESTION_COLUMNS(columns),
    .table_rows = 6,
    .page_rows = 20,
    .page_omits = "key",
    .check = check_slow,
    .answer = answer_slow,
    .suggest = suggest_history,
};
