// Changes for constants that are slow to evaluate, and for giant initializers.
//
// Making a `constexpr` table `const` saves nothing: C++ still has the compiler evaluate every
// initializer that it can. So the edit also puts a step before the value that only a running
// program can take, the read of a volatile variable.
#include "advise/build/change.h"
#include "advise/slow/front_end.h"
#include "model/function_syntax.h"
#include "model/syntax.h"

#define AT_RUN_TIME "([] { volatile bool at_run_time = true; (void)at_run_time; }(), "

enum { TRACED_AGAIN = 3 };

// The keyword among a declaration's specifiers, which come before its declarator.
static struct span keyword_of(struct node declaration, const char *keyword) {
  struct node declarator = node_field(declaration, "declarator");
  struct node body = node_field(declaration, "body");
  struct span head = {node_span(declaration).start,
                      node_span(node_exists(declarator) ? declarator : body).start};
  return node_exists(declaration) ? syntax_find(declaration.source, head, keyword)
                                  : (struct span){0};
}

// Whether the compiler may need the value of an expression at this place.
static bool is_in_constant_expression(struct node use) {
  for (struct node inner = use, outer; node_exists(outer = node_parent(inner)); inner = outer) {
    if (node_is(outer, "static_assert_declaration template_argument_list template_parameter_list "
                       "array_declarator enumerator bitfield_clause noexcept requires_clause "
                       "concept_definition alignas_qualifier ERROR") ||
        (node_is(outer, "case_statement") && node_is_same(inner, node_field(outer, "value"))) ||
        (node_is(outer, "if_statement") && node_exists(node_token(outer, "constexpr")) &&
         node_is_same(inner, node_field(outer, "condition"))))
      return true;
    if (node_is(outer, "declaration field_declaration function_definition") &&
        (keyword_of(outer, "constexpr").end || keyword_of(outer, "consteval").end ||
         keyword_of(outer, "constinit").end))
      return true;
  }
  return false;
}

// A use outside a function would start to depend on the order of initialization, and one in a macro
// may be anywhere.
static bool is_only_read_at_run_time(struct node name, const char *word) {
  const struct source *source = name.source;
  const char *text = source->text.bytes;
  for (const char *at = text; (at = strstr(at, word)); at += strlen(word)) {
    size_t offset = (size_t)(at - text);
    if (source->code[offset] == ' ' &&
        node_exists(node_around(tree_node_at(source, offset), "preproc_def preproc_function_def")))
      return false;
    struct span whole = syntax_word(source, offset);
    if (offset == node_span(name).start || !syntax_word_is(source, whole, word) ||
        syntax_word_before(source, offset).start < offset)
      continue;
    struct node use = tree_node_at(source, offset);
    if (!node_exists(node_around(use, "function_definition")) || is_in_constant_expression(use))
      return false;
  }
  return true;
}

static bool is_static(struct node declaration) {
  return !node_exists(node_around(declaration, FUNCTION_TYPES)) ||
         keyword_of(declaration, "static").end;
}

// When clang makes the code of a function, it still evaluates a `return` of something constant. So
// nothing is saved if the function that is called only passes constants on to another.
static bool only_passes_on(struct arena *arena, struct node call) {
  struct node callee = node_field(call, "function"), root = tree_root(call.source);
  const char *name = study_bare_name(arena, node_text(arena, callee));
  struct node function = node_is(callee, "lambda_expression") ? callee : (struct node){0};
  NODE_FOR_EACH(each, root)
    if (node_is(each, "function_definition") && node_text_is(function_name(each), name))
      function = each;
  return node_count(node_field(function, "body")) == 1 &&
         !node_count(node_field(call, "arguments")) &&
         node_is(node_child(node_field(function, "body"), 0), "return_statement");
}

// Edits `constexpr T name = call();`. False if the program might then not compile, or might compute
// the value more than once.
static bool compute_at_run_time(struct build_survey *survey, const struct source *source,
                                const struct slow_constant *constant, struct build_change *change) {
  const char *word = study_bare_name(survey->arena, constant->variable);
  struct span found = syntax_find(source, source_line(source, constant->line), word);
  struct node name = tree_node_at(source, found.start), declarator = node_parent(name);
  struct node declaration = node_parent(declarator), value = node_field(declarator, "value");
  struct span whole = {0, source->text.length}, keyword = keyword_of(declaration, "constexpr");
  if (!found.end || !node_is(declarator, "init_declarator") || !node_is(value, "call_expression") ||
      !node_is(declaration, "declaration") || node_has_error(declaration) ||
      !is_static(declaration) || node_exists(node_next(declarator)) ||
      !node_is_same(declarator, node_field(declaration, "declarator")) ||
      keyword_of(declaration, "constinit").end ||
      node_exists(node_around(declaration, "template_declaration")) ||
      is_in_constant_expression(declaration) || syntax_find(source, whole, "consteval").end ||
      syntax_find(source, whole, "is_constant_evaluated").end ||
      only_passes_on(survey->arena, value) || !is_only_read_at_run_time(name, word))
    return false;
  if (keyword.end)
    VECTOR_PUSH(
        &change->splices,
        (struct splice){source, keyword, keyword_of(declaration, "const").end ? "" : "const"});
  VECTOR_PUSH(&change->splices, splice_insertion(source, node_span(value).start, AT_RUN_TIME));
  VECTOR_PUSH(&change->splices, splice_insertion(source, node_span(value).end, ")"));
  change->advice = arena_format(survey->arena, "compute `%s` once, when the program runs", word);
  if (!node_exists(node_around(declaration, FUNCTION_TYPES)))
    change->promise = "no other file's global constructor calls code that reads it, since that "
                      "may run before it is computed";
  return true;
}

static void propose(struct build_survey *survey, const struct slow_constant *constant) {
  struct build_change change = {"constant", constant->path, constant->line, constant->cause,
                                .advice = constant->advice};
  const struct process_time *first = constant->compiles.items;
  // Only in a source file are all uses in sight.
  bool is_in_header = !SQL_RUN(survey->recording, "SELECT subject = ? FROM process WHERE id = ?",
                               constant->path, first->process);
  const struct source *source = survey_source(survey, constant->path);
  if (source && source->language == LANGUAGE_CXX && !is_in_header && constant->is_evaluated &&
      constant->variable)
    compute_at_run_time(survey, source, constant, &change);
  // What is moved out of a header is still compiled once.
  VECTOR_FOR_EACH(compile, &constant->compiles)
    if (change.splices.count || compile > first || constant->compiles.count == 1)
      VECTOR_PUSH(&change.claims,
                  (struct claim){compile->process, is_in_header ? COST_HEADERS : COST_FRONT_END,
                                 compile->ns});
  survey_add(survey, change);
}

void propose_constants(struct build_survey *survey) {
  SCOPED(study) study = study_of(survey->recording, survey->replay, survey->notes);
  struct traced_front_ends front_ends = {0};
  front_ends_read(&front_ends, &study, survey->is_local && !survey->only_reads ? TRACED_AGAIN : 0,
                  NULL);
  VECTOR_FOR_EACH(constant, &front_ends.constants)
    propose(survey, constant);
  front_ends_free(&front_ends);
}
