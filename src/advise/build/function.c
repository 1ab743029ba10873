// Changes for one function that LLVM is slow on: an attribute that cures it, or else the advice to
// split or rewrite it.
#include "advise/build/change.h"
#include "advise/slow/function_code.h"
#include "advise/slow/inline_graph.h"
#include "advise/slow/pass_costs.h"
#include "advise/verdict.h"
#include "base/text.h"
#include "model/function_syntax.h"
#include "model/ranking.h"
#include "model/remark_rank.h"
#include "model/syntax.h"
#include "store/trust.h"

enum {
  MOST_FUNCTIONS = 5,
  LEAST_FUNCTION_NS = 100000000,
  LEAST_CALLEE = 30,      // instructions after optimizing, beside which a call costs little
  LEAST_STATEMENTS = 200, // of a function that only registers things
  LINKAGE_IMPORTED = 3,
};

// The share of the build from which a function is worth compiling again to look at its IR.
static const double examined_share = 0.05;

#define SAY(...) arena_format(subject->survey->arena, __VA_ARGS__)

// A module's remarks, from the recording or from compiling it again. The slowest functions are
// often of one module, so they are kept from one function to the next.
struct module_remarks {
  int64_t module; // in `reader.database`
  struct replay replay;
  struct remark_reader reader;
  struct evidence evidence;
  struct map definitions; // struct spot *, by the hash of a function's symbol
};

struct slow_function {
  struct build_survey *survey;
  struct study *study;
  int64_t id, module, process, ns, before, after;
  const char *symbol, *name;
  struct module_remarks *remarks;
  struct inline_graph graph;
  struct spot defined;
};

static void slow_function_free(struct slow_function *subject) {
  inline_graph_free(&subject->graph);
}

static void module_remarks_free(struct module_remarks *remarks) {
  map_free(&remarks->definitions);
  evidence_free(&remarks->evidence);
  remark_reader_free(&remarks->reader);
  replay_free(&remarks->replay);
  *remarks = (struct module_remarks){0};
}

// The code generator's remarks on a whole function are at its definition.
static void read_definitions(struct module_remarks *remarks) {
  struct remark_reader *reader = &remarks->reader;
  SQL_FOR_EACH(found, reader->database,
               "SELECT id FROM remark_block WHERE module_id = ? ORDER BY id", remarks->module) {
    remark_reader_load(reader, column_integer(found, 0));
    const struct remark_block *block = reader->block;
    for (struct stored_remark row; remark_reader_next(reader, &row);) {
      if (!row.place.line || !slice_is(block->texts.items[row.name], "InstructionCount"))
        continue;
      const char *symbol =
          SQL_TEXT(&reader->arena, reader->database,
                   "SELECT text FROM function f JOIN symbol s ON s.id = symbol_id WHERE f.id = ?",
                   block->functions.items[row.function]);
      int64_t file = block->files.items[row.place.file];
      if (symbol && file)
        map_put(&remarks->definitions, map_hash_string(symbol, 0),
                (uintptr_t)ARENA_NEW(&reader->arena, (struct spot){remark_reader_file(reader, file),
                                                                   .line = row.place.line}));
    }
  }
}

static void read_module(struct slow_function *subject, int64_t module) {
  struct study *study = subject->study;
  struct module_remarks *remarks = subject->remarks;
  struct database *database = study->recording;
  module_remarks_free(remarks);
  const char *phase =
      SQL_TEXT(subject->survey->arena, database, "SELECT phase FROM module WHERE id = ?", module);
  if (!subject->survey->only_reads && !study_has_locations(study, module) &&
      trust_process(database, subject->process) &&
      study_compile_again(study, module, &(struct settings){.collect = COLLECT_REMARKS}, true,
                          &remarks->replay)) {
    database = &remarks->replay.result;
    module = SQL_RUN(database,
                     "SELECT module_id FROM function f JOIN symbol s ON s.id = symbol_id"
                     " JOIN module m ON m.id = module_id WHERE text = ? ORDER BY phase <>"
                     " ?, self_ns DESC LIMIT 1",
                     subject->symbol, phase);
  }
  remarks->module = module;
  remarks->reader.database = database;
  evidence_read_growth(&remarks->evidence, &remarks->reader, module);
  read_definitions(remarks);
}

static void read_remarks(struct slow_function *subject) {
  struct module_remarks *remarks = subject->remarks;
  struct database *recording = subject->study->recording;
  int64_t module = SQL_RUN(recording, "SELECT module_id FROM function WHERE id = ?",
                           study_function_before_link(subject->study, subject->id));
  if (remarks->reader.database != recording || remarks->module != module)
    read_module(subject, module);
  subject->graph = inline_graph_of(remarks->reader.database, &remarks->evidence, remarks->module,
                                   subject->symbol);
  const struct spot *defined =
      map_pointer(&remarks->definitions, map_hash_string(subject->symbol, 0));
  subject->defined = defined ? *defined : (struct spot){0};
}

// Starts a change at a function's definition, and returns that if it may be edited.
static struct node start_change(struct slow_function *subject, struct spot place,
                                const char *symbol, struct build_change *change) {
  *change = (struct build_change){"function", .subject = map_hash_string(subject->symbol, 0)};
  if (!place.file) {
    change->file = SQL_TEXT(subject->survey->arena, subject->study->recording,
                            "SELECT subject FROM process WHERE id = ?", subject->process);
    return (struct node){0};
  }
  change->file = study_path(subject->study, subject->remarks->reader.database, place.file->shown);
  change->line = place.line;
  return function_defined_at(survey_source(subject->survey, change->file), place.line, symbol);
}

static bool finish_change(struct slow_function *subject, struct build_change *change,
                          double share) {
  VECTOR_PUSH(&change->claims,
              (struct claim){subject->process, COST_LLVM, (int64_t)(share * (double)subject->ns)});
  survey_add(subject->survey, *change);
  return true;
}

static void add_attribute(struct node function, const char *attribute,
                          struct build_change *change) {
  if (function.source && node_is(function, "function_definition") &&
      function.source->language & LANGUAGES_OF_CLANG)
    VECTOR_PUSH(&change->splices,
                splice_insertion(function.source, node_span(function).start, attribute));
}

// ---- A callee that is inlined too often

static void forbid_inlining(struct arena *arena, struct node function,
                            struct build_change *change) {
  const struct source *source = function.source;
  if (node_is(function, "function_item")) {
    for (struct node above = node_previous(function);
         node_is(above, "attribute_item line_comment block_comment"); above = node_previous(above))
      if (text_after(node_text(arena, above), "#[inline")) {
        VECTOR_PUSH(&change->splices,
                    (struct splice){source, node_span(above), "#[inline(never)]"});
        return;
      }
    VECTOR_PUSH(&change->splices,
                splice_insertion(source, node_span(function).start, "#[inline(never)] "));
  } else if (node_is(function, "function_definition")) {
    struct span head = {node_span(function).start, node_span(function_name(function)).start};
    struct span forced = syntax_find(source, head, "always_inline");
    // If a macro holds always_inline, clang lets noinline win.
    if (forced.end)
      VECTOR_PUSH(&change->splices, (struct splice){source, forced, "noinline"});
    else
      add_attribute(function, "__attribute__((noinline)) ", change);
  }
}

// An `inline` function of C has no body to call, and a library's function is not the user's.
static bool can_be_called(const struct slow_function *subject,
                          const struct inlined_function *callee) {
  return !(callee->defined.file &&
           remark_file_is_foreign(&(struct stored_file){
               .shown = study_path(subject->study, subject->remarks->reader.database,
                                   callee->defined.file->shown),
               .standing = callee->defined.file->standing})) &&
         !SQL_RUN(subject->study->recording,
                  "SELECT linkage = ? FROM function JOIN symbol s ON s.id = symbol_id"
                  " WHERE module_id = ? AND text = ?",
                  LINKAGE_IMPORTED, subject->module, callee->symbol);
}

static bool propose_noinline(struct slow_function *subject) {
  const struct inline_graph *graph = &subject->graph;
  double shrinkage = (double)subject->after / MAX(graph->functions.items[0].weight, 1);
  bool is_tree = inline_graph_find_tree(graph).levels;
  const struct inlined_function *best = NULL;
  double best_share = 0.3;
  VECTOR_FOR_EACH(callee, &graph->functions)
    if (inline_graph_saving(graph, callee) > best_share &&
        (is_tree || callee->weight * (callee->is_forced ? 1 : shrinkage) >= LEAST_CALLEE) &&
        can_be_called(subject, callee)) {
      best = callee;
      best_share = inline_graph_saving(graph, callee);
    }
  if (!best)
    return false;
  struct build_change change;
  struct node function = start_change(subject, best->defined, best->symbol, &change);
  const char *name = short_name(subject->survey->arena, best->symbol);
  change.cause = SAY("LLVM takes %s on `%s`, into which it inlines `%s` %s times%s",
                     text_duration(subject->ns).text, subject->name, name,
                     text_count((int64_t)best->copies).text,
                     is_tree ? ", in a tree of calls that multiplies at each level" : "");
  change.advice = SAY("never inline `%s`", name);
  change.promise =
      SAY("each use of `%s` becomes a call: time the program if that is hot code", name);
  change.subject = map_hash_string(change.file ? change.file : "", (uint64_t)change.line);
  forbid_inlining(subject->survey->arena, function, &change);
  return finish_change(subject, &change, best_share);
}

// ---- The function's own code

static bool propose_for_code(struct slow_function *subject) {
  size_t tries = cost_share(&subject->study->cost, subject->ns) >= examined_share;
  struct code_findings code = function_code_examine(subject->study, subject->id, &tries);
  if (!code.expansion && !code.debug)
    return false;
  struct build_change change;
  struct node function = start_change(subject, subject->defined, subject->symbol, &change);
  change.cause = SAY("in `%s`, %s", subject->name, code.expansion ? code.expansion : code.debug);
  change.advice = code.expansion ? code.expansion_advice : code.debug_advice;
  if (code.expansion) {
    change.file = code.path ? code.path : change.file;
    change.line = code.path ? code.line : change.line;
    return finish_change(subject, &change, 0.95);
  }
  add_attribute(function, "__attribute__((nodebug)) ", &change);
  change.promise = SAY("a debugger shows no lines or variables in `%s`", subject->name);
  // A record costs LLVM about a third of what an instruction does.
  return finish_change(subject, &change, code.debug_share / (3 - 2 * code.debug_share));
}

// A long list of calls with no loop and no branch, which registers tests, types or bindings. Its
// own instructions are few beside those of its callees, so it loses little if it is not optimized.
static bool only_makes_calls(struct node function) {
  size_t calls = 0, others = 0;
  NODE_FOR_EACH_CHILD(statement, node_field(function, "body")) {
    bool is_call = node_is(statement, "expression_statement") &&
                   node_is(node_child(statement, 0), "call_expression");
    // Arithmetic that is written out with macros, as in a hash function, has no names to register.
    bool has_name = is_call && node_exists(node_find(statement, "string_literal"));
    calls += has_name;
    others += !has_name;
    if (node_is(statement, LOOP_TYPES " labeled_statement"))
      return false;
  }
  return calls >= LEAST_STATEMENTS && calls >= 4 * others;
}

// The time by which the function's worst pass exceeds what that pass takes on as many instructions
// elsewhere. Splitting the function would save that.
static struct ranked find_excess(struct slow_function *subject, struct pass_costs *costs) {
  enum { LOOKED_AT = 5 };
  SCOPED(selection) selection = {.functions.restricted = true};
  map_add(&selection.functions.ids, (uint64_t)subject->id);
  struct ranking pairs = ranking_compute(costs->database, BY_PAIR, &selection, LOOKED_AT);
  struct ranked worst = {0};
  VECTOR_FOR_EACH(pair, &pairs.rows) {
    double usual =
        pass_costs_median(costs, pair->pass) * (double)MAX(subject->before, subject->after);
    if (usual && (double)pair->self_ns >= FAR_SLOWER * usual &&
        pair->self_ns - (int64_t)usual > worst.self_ns)
      worst = (struct ranked){.pass = pair->pass, .self_ns = pair->self_ns - (int64_t)usual};
  }
  VECTOR_FREE(&pairs.rows);
  return worst;
}

static void propose_for_size(struct slow_function *subject, struct pass_costs *costs) {
  struct build_change change;
  struct node function = start_change(subject, subject->defined, subject->symbol, &change);
  int64_t size = MAX(subject->before, subject->after);
  change.cause = SAY("LLVM takes %s on `%s`, which has %s instructions",
                     text_duration(subject->ns).text, subject->name, text_count(size).text);
  bool is_optimized = SQL_RUN(costs->database, "SELECT opt_level <> 'O0' FROM module WHERE id = ?",
                              subject->module);
  if (is_optimized && node_is(function, "function_definition") && only_makes_calls(function)) {
    change.advice = "it is only a long list of calls: do not optimize it";
    change.promise =
        SAY("`%s` runs more slowly, which matters if it is called often", subject->name);
    add_attribute(function, "__attribute__((optnone)) ", &change);
    finish_change(subject, &change, 0.8);
    return;
  }
  struct ranked excess = find_excess(subject, costs);
  if (size < LARGE_FUNCTION || !excess.pass)
    return;
  change.cause =
      SAY("%s; %s takes %s more on it than on as much code in small functions", change.cause,
          SQL_TEXT(subject->survey->arena, costs->database, "SELECT name FROM pass WHERE id = ?",
                   excess.pass),
          text_duration(excess.self_ns).text);
  change.advice =
      "split it into functions of a few hundred instructions, which are not inlined again";
  finish_change(subject, &change, (double)excess.self_ns / (double)subject->ns);
}

void propose_functions(struct build_survey *survey) {
  SCOPED(study) study = study_of(survey->recording, survey->replay, survey->notes);
  SCOPED(pass_costs) costs = {0};
  SCOPED(module_remarks) remarks = {0};
  SQL_FOR_EACH(
      row, survey->recording,
      "SELECT f.id, module_id, process_id, self_ns, instructions_before, instructions_after,"
      " text FROM function f CROSS JOIN module m ON m.id = module_id"
      " CROSS JOIN symbol s ON s.id = symbol_id WHERE self_ns BETWEEN ? AND 1e18"
      " AND cycle_size = 0 AND phase <> 'jit' AND instructions_after > 0"
      " ORDER BY self_ns DESC LIMIT ?",
      MAX(LEAST_CAUSE_SHARE * (double)survey->build_ns, LEAST_FUNCTION_NS), MOST_FUNCTIONS) {
    SCOPED(slow_function) subject = {survey,
                                     &study,
                                     column_integer(row, 0),
                                     column_integer(row, 1),
                                     column_integer(row, 2),
                                     column_integer(row, 3),
                                     column_integer(row, 4),
                                     column_integer(row, 5),
                                     column_copy(row, 6, survey->arena),
                                     .name = short_name(survey->arena, column_text(row, 6)),
                                     .remarks = &remarks};
    if (!costs.database)
      costs = pass_costs_of(survey->recording);
    // Reading its remarks may take another compile, which an ordinary function is not worth.
    if (MAX(subject.before, subject.after) < LARGE_FUNCTION &&
        cost_share(&study.cost, subject.ns) < examined_share)
      continue;
    read_remarks(&subject);
    if (!propose_noinline(&subject) && !propose_for_code(&subject))
      propose_for_size(&subject, &costs);
  }
}
