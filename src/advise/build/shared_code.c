#include "advise/build/shared_code.h"

#include "base/text.h"
#include "model/call_graph.h"
#include "model/function_syntax.h"
#include "model/rows.h"
#include "names/names.h"
#include "store/writer.h"

// ---- Names

// Removes inline namespaces and ABI tags, so that the name can be written in source.
static const char *as_written(struct arena *arena, const char *name) {
  static const char *const changes[][2] = {
      {"__cxx11::", ""},
      {"__1::", ""},
      {"std::basic_string<char, std::char_traits<char>, std::allocator<char>>", "std::string"}};
  char *text = arena_string(arena, name);
  for (char *at; (at = strstr(text, "[abi:")) && strchr(at, ']');)
    memmove(at, strchr(at, ']') + 1, strlen(strchr(at, ']')));
  for (size_t i = 0; i < COUNT_OF(changes); i++)
    for (char *at; (at = strstr(text, changes[i][0]));) {
      const char *rest = at + strlen(changes[i][0]);
      memmove(mempcpy(at, changes[i][1], strlen(changes[i][1])), rest, strlen(rest) + 1);
    }
  return text;
}

// Sets the kind and the name. False for what has no name in another file, such as a lambda.
static bool name_code(struct shared_code *code, struct arena *arena, const char *signature) {
  if (strpbrk(signature, "'$.{") || strstr(signature, "(anonymous") || strstr(signature, ")::"))
    return false;
  const char *name = arena_copy(arena, signature, names_length_before_parameters(signature));
  const char *sign = strstr(name, "operator");
  if (sign) // of the templates among operators, only members of classes are read
    name = arena_copy(arena, name, (size_t)(sign - name));
  const char *last = strrchr(name, '>');
  bool is_template = node_exists(node_around(code->definition, "template_declaration"));
  code->kind = !is_template      ? SHARED_FUNCTION
               : last && last[1] ? SHARED_CLASS_TEMPLATE
                                 : SHARED_FUNCTION_TEMPLATE;
  if (is_template && (!last || (sign && (!text_after(last, ">::") || strchr(sign + 8, ' ')))))
    return false;
  code->name = code->kind == SHARED_CLASS_TEMPLATE
                   ? arena_copy(arena, name, (size_t)(last + 1 - name))
                   : signature;
  return true;
}

// ---- Costs

// What is known of one symbol.
struct member {
  size_t code;            // its number in `codes`, or 0
  const void *definition; // the same for all symbols of one constructor
  bool is_inline;         // it is instantiated in spite of `extern template`, to be inlined
};

struct finder {
  struct build_survey *survey;
  struct call_graph_reader reader;
  VECTOR(struct shared_code) codes;
  struct map code_numbers, members;
  struct map goes_with; // a set of pair_key(): in that process, the second goes if the first does
  struct call_graph graph;
  int64_t unlocated;   // processes without source locations
  int64_t unexplained; // processes without a call graph
};

static uint64_t pair_key(size_t first, size_t second, int64_t process) {
  return map_mix(map_mix(map_mix(0, first), second), (uint64_t)process);
}

static const struct member *read_member(struct finder *finder, const struct call_node *node) {
  struct build_survey *survey = finder->survey;
  struct member *member = ARENA_NEW(survey->arena, (struct member){0});
  SCOPED(arena) arena = {0};
  const char *symbol =
      SQL_TEXT(&arena, survey->recording, "SELECT text FROM symbol WHERE id = ?", node->symbol)
          ?: "";
  struct shared_code code = {
      .definition = function_defined_at(survey_source(survey, node->file), node->line, symbol)};
  if (!node_is(code.definition, "function_definition") ||
      !name_code(&code, survey->arena,
                 as_written(survey->arena, ARENA_TEXT(&arena, names_source, symbol))))
    return member;
  member->code =
      VECTOR_INTERN(&finder->codes, &finder->code_numbers, map_hash_string(code.name, 0), code);
  member->definition = code.definition.raw.id;
  member->is_inline = code.kind != SHARED_FUNCTION &&
                      (node_exists(node_around(code.definition, "field_declaration_list")) ||
                       node_exists(node_token(code.definition, "inline constexpr auto")));
  return member;
}

// A node of the current graph.
struct state {
  const struct member *member; // NULL unless it is shared code of the user's
  uint32_t users, users_gone;
  bool is_gone;
};

// Marks as gone all that only the nodes in `gone` lead to. It first takes all that they lead to,
// and then puts back what has another user, which also takes functions that call each other.
static void remove_unused(const struct call_graph *graph, struct state *states, number_list *gone) {
  size_t removed = gone->count;
  for (size_t i = 0; i < gone->count; i++)
    CALL_EDGES_FROM(edge, graph, &graph->nodes.items[gone->items[i]]) {
      struct state *callee = &states[edge->to];
      callee->users_gone++;
      if (!callee->is_gone && (callee->member || !graph->nodes.items[edge->to].is_users)) {
        callee->is_gone = true;
        VECTOR_PUSH(gone, edge->to);
      }
    }
  for (size_t i = 0; i < removed; i++)
    states[gone->items[i]].users_gone = UINT32_MAX;
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    VECTOR_FOR_EACH(index, gone)
      if (states[*index].is_gone && states[*index].users_gone < states[*index].users) {
        states[*index].is_gone = false;
        has_changed = true;
        CALL_EDGES_FROM(edge, graph, &graph->nodes.items[*index])
        states[edge->to].users_gone--;
      }
  }
}

// A node of the current graph that is shared code.
struct shared_node {
  size_t code;
  uint32_t index;
};

DEFINE_ORDER(by_code, struct shared_node, UP(code), UP(index))

// What would go from the current process with the functions of one shared code.
static struct stage_costs cost_of_code(struct finder *finder, struct state *states,
                                       const number_list *functions, size_t code,
                                       bool with_inline) {
  const struct call_graph *graph = &finder->graph;
  SCOPED_LIST(number_list) gone = {0};
  VECTOR_FOR_EACH(index, functions)
    if (with_inline || !states[*index].member->is_inline) {
      states[*index].is_gone = true;
      VECTOR_PUSH(&gone, *index);
    }
  remove_unused(graph, states, &gone);
  struct stage_costs sum = {0};
  VECTOR_FOR_EACH(index, &gone) {
    struct state *state = &states[*index];
    if (state->is_gone)
      stage_costs_add(&sum, graph->nodes.items[*index].cost);
    if (state->is_gone && state->member)
      map_add(&finder->goes_with, pair_key(code, state->member->code, graph->process));
    state->is_gone = false;
    state->users_gone = 0;
    CALL_EDGES_FROM(edge, graph, &graph->nodes.items[*index])
    states[edge->to].users_gone = 0;
  }
  return sum;
}

static void add_process(struct finder *finder, int64_t process, bool is_only_compile,
                        bool optimizes) {
  struct call_graph *graph = &finder->graph;
  call_graph_read(&finder->reader, process, graph);
  SCOPED(map) is_shared = {0}, is_counted = {0};
  SQL_FOR_EACH(row, finder->survey->recording,
               "SELECT symbol_id FROM module m JOIN function ON module_id = m.id"
               " WHERE process_id = ? AND linkage = ?",
               process, STORE_SHARED)
    map_add(&is_shared, (uint64_t)column_integer(row, 0));
  SCOPED_MEMORY struct state *states = memory_allocate(graph->nodes.count + 1, sizeof *states);
  SCOPED_VECTOR(struct shared_node) shared = {0};
  VECTOR_FOR_EACH(edge, &graph->edges)
    states[edge->to].users++;
  bool has_locations = !is_shared.count;
  for (uint32_t i = 0; i < graph->nodes.count; i++) {
    const struct call_node *node = &graph->nodes.items[i];
    has_locations |= node->file != NULL;
    if (node->is_users && node->file && map_get(&is_shared, (uint64_t)node->symbol)) {
      states[i].member = MAP_CACHED_POINTER(&finder->members, (uint64_t)node->symbol,
                                            (uintptr_t)read_member(finder, node));
      if (states[i].member->code)
        VECTOR_PUSH(&shared, (struct shared_node){states[i].member->code, i});
    }
  }
  finder->unlocated += !has_locations && graph->has_references;
  finder->unexplained +=
      !graph->has_references && cost_of_process(&finder->survey->cost, process)->llvm_ns;
  VECTOR_SORT(&shared, by_code);
  for (size_t i = 0; i < shared.count;) {
    size_t code = shared.items[i].code, definitions = 0;
    SCOPED_LIST(number_list) functions = {0};
    for (; i < shared.count && shared.items[i].code == code; i++) {
      const struct member *member = states[shared.items[i].index].member;
      VECTOR_PUSH(&functions, shared.items[i].index);
      definitions += map_add(&is_counted, pair_key(code, (uintptr_t)member->definition, process));
    }
    // clang always instantiates an inline function, but gives it to LLVM only to optimize.
    struct stage_costs strict = cost_of_code(finder, states, &functions, code, false);
    struct stage_costs llvm =
        optimizes ? strict : cost_of_code(finder, states, &functions, code, true);
    VECTOR_PUSH(&finder->codes.items[code - 1].copies,
                (struct shared_copy){process, strict.frontend_ns,
                                     llvm.optimizer_ns + llvm.codegen_ns, definitions,
                                     is_only_compile});
  }
  call_graph_free(graph);
}

// ---- Edits

void shared_code_claim(const struct shared_copy *copies, size_t count, int64_t home,
                       struct build_change *change) {
  bool home_has_copy = false;
  for (const struct shared_copy *copy = copies; copy < copies + count; copy++) {
    home_has_copy |= copy->process == home;
    if (copy->process == home)
      continue;
    VECTOR_PUSH(&change->claims, (struct claim){copy->process, COST_FRONT_END, copy->frontend_ns});
    VECTOR_PUSH(&change->claims, (struct claim){copy->process, COST_LLVM, copy->llvm_ns});
  }
  VECTOR_PUSH(&change->claims, (struct claim){home, COST_LLVM, 0});
  change->added_ns += home_has_copy ? 0 : copies->frontend_ns + copies->llvm_ns;
}

const struct source *shared_code_source(struct build_survey *survey, int64_t process) {
  SCOPED(arena) arena = {0};
  return survey_source(survey, SQL_TEXT(&arena, survey->recording,
                                        "SELECT subject FROM process WHERE id = ?", process));
}

bool shared_code_has_main(struct build_survey *survey, int64_t process) {
  return SQL_RUN(survey->recording,
                 "SELECT 1 FROM module m JOIN function ON module_id = m.id JOIN symbol s"
                 " ON s.id = symbol_id WHERE process_id = ? AND s.text = 'main'",
                 process);
}

const struct translation_unit *shared_code_unit(const struct build_survey *survey,
                                                int64_t process) {
  VECTOR_FOR_EACH(unit, &survey->graph.units)
    if (unit->process == process)
      return unit;
  return NULL;
}

struct splice shared_code_insert(struct arena *arena, struct node directive, const char *lines) {
  const struct source *source = directive.source;
  size_t at = source_line(source, source_line_at(source, node_span(directive).end - 1) + 1).start;
  SCOPED(buffer) text = {0};
  bool has_returns = strstr(source->text.bytes, "\r\n");
  for (const char *each = arena_format(arena, "\n%s\n", lines); *each; each++) {
    if (*each == '\n' && has_returns)
      buffer_append_byte(&text, '\r');
    if (*each != '\r')
      buffer_append_byte(&text, *each);
  }
  return splice_insertion(source, at, arena_string(arena, buffer_string(&text)));
}

// ---- Choosing

struct ranked {
  size_t code;
  int64_t ns;
};

DEFINE_ORDER(costliest_first, struct ranked, DOWN(ns), UP(code))

static int64_t time_of_copies(const struct shared_code *code) {
  int64_t ns = 0;
  VECTOR_FOR_EACH(copy, &code->copies)
    ns += copy->frontend_ns + copy->llvm_ns;
  return ns;
}

static bool propose_one(struct build_survey *survey, const struct shared_code *code) {
  int64_t ns = time_of_copies(code);
  if (code->copies.count < 2 || !survey_is_worth(survey, ns))
    return false;
  const struct source *header = code->definition.source;
  struct build_change change = {
      code->kind == SHARED_FUNCTION ? "inline" : "template", header->file->shown,
      source_line_at(header, node_span(code->definition).start),
      .cause = arena_format(survey->arena,
                            "`%s` is compiled %zu times, which takes %s with all that it uses",
                            code->name, code->copies.count, text_duration(ns).text)};
  if ((code->kind == SHARED_FUNCTION ? header_function_move : extern_template_write)(survey, code,
                                                                                     &change)) {
    survey_add(survey, change);
    return true;
  }
  VECTOR_FREE(&change.splices);
  VECTOR_FREE(&change.claims);
  return false;
}

// A copy whose cost overlaps that of a costlier change is not claimed again.
static void propose_costliest(struct finder *finder) {
  SCOPED_VECTOR(struct ranked) ranking = {0};
  SCOPED_VECTOR(size_t) proposed = {0};
  for (size_t i = 0; i < finder->codes.count; i++)
    VECTOR_PUSH(&ranking, (struct ranked){i + 1, time_of_copies(&finder->codes.items[i])});
  VECTOR_SORT(&ranking, costliest_first);
  VECTOR_FOR_EACH(each, &ranking) {
    struct shared_code *code = &finder->codes.items[each->code - 1];
    size_t kept = 0;
    VECTOR_FOR_EACH(copy, &code->copies) {
      bool is_gone = false;
      VECTOR_FOR_EACH(earlier, &proposed)
        is_gone |= map_get(&finder->goes_with, pair_key(*earlier, each->code, copy->process)) ||
                   map_get(&finder->goes_with, pair_key(each->code, *earlier, copy->process));
      if (!is_gone)
        code->copies.items[kept++] = *copy;
    }
    code->copies.count = kept;
    if (propose_one(finder->survey, code))
      VECTOR_PUSH(&proposed, each->code);
  }
}

void propose_shared_code(struct build_survey *survey) {
  struct finder finder = {survey,
                          .reader = {survey->recording, &survey->cost, .arena = survey->arena}};
  if (!survey->is_local)
    return;
  SCOPED(map) compiles = {0}; // of each source
  SQL_FOR_EACH(row, survey->recording, "SELECT subject FROM process")
    map_count(&compiles, map_hash_string(column_text(row, 0), 0));
  SQL_FOR_EACH(row, survey->recording,
               "SELECT p.id, subject, max(opt_level) != 'O0' FROM process p JOIN module"
               " ON process_id = p.id WHERE host = 'clang' GROUP BY p.id")
    if (language_of_path(column_text(row, 1)) == LANGUAGE_CXX)
      add_process(&finder, column_integer(row, 0),
                  map_get(&compiles, map_hash_string(column_text(row, 1), 0)) == 1,
                  column_integer(row, 2) != 0);
  if (finder.unexplained)
    row_notes_warn(survey->notes,
                   "the templates and inline functions of %lld compile%s were not looked at, since "
                   "the recording does not say which function uses which: that needs an adapter "
                   "(see `optscope doctor`)",
                   COUNTED(finder.unexplained));
  if (finder.unlocated)
    row_notes_warn(survey->notes,
                   "the templates and inline functions of %lld compile%s were not looked at, for "
                   "lack of source locations. Record with --collect +frontend, or build with -g1",
                   COUNTED(finder.unlocated));
  propose_costliest(&finder);
  VECTOR_FOR_EACH(code, &finder.codes)
    VECTOR_FREE(&code->copies);
  VECTOR_FREE(&finder.codes);
  map_free(&finder.code_numbers);
  map_free(&finder.members);
  map_free(&finder.goes_with);
  call_graph_reader_free(&finder.reader);
}
