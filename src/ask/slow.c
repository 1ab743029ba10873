// `why --slow` gathers the parts of the build that are large enough to matter, ranks them by their
// time, and explains the first ones.
#include "ask/slow.h"

#include "ask/question.h"
#include "base/text.h"

enum { WORST_PARTS = 20, TRIES = 3 };

static const struct column columns[SLOW_COLUMNS] = {SLOW_COLUMN_LIST(COLUMN_ITEM)};

static const char *joined(struct arena *arena, const char *first, const char *second) {
  return first && second ? arena_format(arena, "%s; %s", first, second) : first ? first : second;
}

static void send(struct request *request, const struct slow_query *query,
                 const struct slow_part *part) {
  struct arena *arena = &request->notes.arena;
  struct slow_row row = {.values[SLOW_CLOCK] = value_text(query->study.cost.clock)};
  part->explain(part->data, part, &row);
  const char *cause = NULL, *advice = NULL;
  for (int i = SLOW_BY_CONSTANT; i <= SLOW_BY_PASS; i++) {
    cause = joined(arena, cause, value_as_text(row.values[i]));
    advice = joined(arena, advice, row.advice[i]);
  }
  double share = cost_share(&query->study.cost, part->ns);
  row.values[SLOW_NS] = value_integer(part->ns);
  row.values[SLOW_SHARE] = value_real(share);
  row.values[SLOW_CAUSE] = value_text(cause ? cause : row.otherwise);
  row.values[SLOW_ADVICE] = value_text(share >= LEAST_CAUSE_SHARE ? advice : NULL);
  request_send(request, row.values);
}

DEFINE_ORDER(slowest_first, struct slow_part,
             ASCENDING(MAX(b->ns, b->rank_ns), MAX(a->ns, a->rank_ns)), UP(id), UP(pass))

static bool check_slow(struct request *request) {
  return !request_text(request, "subject") || !request_text(request, "function") ||
         request_misuse(request, "give one function");
}

static bool answer_slow(struct request *request) {
  struct filters filters = request_filters(request);
  filters.function = request_text_or(request, "subject", filters.function);
  request->arranger.first.key = "symbol";
  struct replay_options options = request_replay(request);
  struct slow_query query = {study_of(request->database, &options, &request->notes),
                             .is_narrowed = filters.pass || filters.function || filters.module,
                             .tries = (size_t)request_number(request, "try", TRIES, INT64_MAX),
                             .most_pairs = MAX(request->limit, WORST_PARTS)};
  selection_load(&query.selection, request->database, &filters, &request->notes);
  struct slow_front_ends front_ends = {.query = &query};
  SCOPED(library_uses) library_uses = {0};
  if (!filters.pass && !filters.function) {
    slow_front_ends_add(&front_ends);
    slow_library_add(&query, &library_uses);
  }
  struct slow_passes *passes = slow_passes_add(&query);
  VECTOR_SORT(&query.parts, slowest_first);
  size_t shown = request_limit(request, query.parts.count);
  for (size_t i = 0; i < shown && !request->database->failed; i++)
    send(request, &query, &query.parts.items[i]);
  if (!query.parts.count)
    request->notes.title = query.is_narrowed || !query.study.cost.llvm_ns
                               ? "No pass was timed there."
                               : "No function, template or slow front end takes 1% of the build.";
  slow_passes_free(passes);
  front_ends_free(&front_ends.traced);
  VECTOR_FREE(&query.parts);
  selection_free(&query.selection);
  study_free(&query.study);
  return true;
}

static void suggest(struct request *request) {
  const char *symbol = request->arranger.first.text;
  if (symbol && function_history_is_available(request->database,
                                              &(struct subject_request){.function = symbol}))
    SUGGEST(request, "history", symbol);
  else if (symbol)
    SUGGEST(request, "top", "--by", "pass", "--function", symbol);
  else
    SUGGEST(request, "why", "--build");
}

const struct question question_slow = {
    .name = "slow",
    .purpose = "why the slowest parts of the build took so long",
    .effect = COMPILES_TO_TRY,
    .command = "why",
    .selected_by = "slow",
    QUESTION_PARAMETERS({"subject", "FUNCTION", "only this function", .is_operand = true},
                        {"slow", .help = "explain compile time instead"},
                        {"pass", "PASS", .help = "with --slow, only this pass"},
                        {"function", "NAME", .help = "only this function"},
                        {"module", "PATH", .help = "only this module"},
                        {"try", "N",
                         "compile at most N front ends and N functions again (default: 3)",
                         .is_number = true},
                        TIME_LIMIT_PARAMETER),
    .operand_advice = "give one function",
    .warnings = WARNS_OF_TIMES,
    QUESTION_COLUMNS(columns),
    .table_rows = 6,
    .page_rows = 20,
    .page_omits = "key",
    .check = check_slow,
    .answer = answer_slow,
    .suggest = suggest,
};
