// Moves the definition of an inline function, or of a method that is defined in its class, from a
// header to a source file, and leaves its declaration.
#include "advise/build/shared_code.h"

#include "base/path.h"
#include "base/text.h"
#include "model/function_syntax.h"
#include "model/syntax.h"

#define CLASSES "class_specifier struct_specifier"

// ---- Whether it means the same in another file

// `#ifndef NAME` and then `#define NAME`, around the whole file.
static bool is_include_guard(struct node node) {
  return node_is(node, "preproc_ifdef") && node_is(node_parent(node), "translation_unit") &&
         node_equals(node_field(node, "name"), node_field(node_child(node, 1), "name")) &&
         !node_exists(node_field(node, "alternative")) && !node_exists(node_next(node));
}

// Whether it is only in named namespaces and classes.
static bool is_in_plain_scope(struct node function) {
  for (struct node outer = node_parent(function); !node_is(outer, "translation_unit");
       outer = node_parent(outer)) {
    bool is_scope = node_is(outer, "namespace_definition " CLASSES);
    if (is_scope ? !node_exists(node_field(outer, "name"))
                 : !node_is(outer, "declaration_list field_declaration_list field_declaration") &&
                       !is_include_guard(outer))
      return false;
  }
  return true;
}

// Whether a function or variable outside any class is declared with this name, from offset `at` on.
static bool is_declared_later(const struct source *header, size_t at, const char *name) {
  for (const char *found = header->code + at; (found = strstr(found, name)); found++) {
    struct node word = tree_node_at(header, (size_t)(found - header->code));
    struct node outer = node_parent(word);
    if (node_text_is(word, name) &&
        (node_is(outer, "function_declarator") ||
         (node_is_same(node_field(outer, "declarator"), word) &&
          !node_exists(node_around(word, "compound_statement parameter_list")))) &&
        (!node_exists(node_around(word, CLASSES)) ||
         node_exists(node_around(word, "friend_declaration"))))
      return true;
  }
  return false;
}

// In the source file, the body also sees the rest of the header. An overload there might be called
// in place of the earlier one, and a macro might be gone or be new.
static bool rest_of_header_matters(struct node function) {
  SCOPED(arena) arena = {0};
  SCOPED(map) seen = {0};
  const struct source *header = function.source;
  size_t end = node_span(function).end;
  const char *rest = header->text.bytes + end;
  for (const char *line = rest; (line = strchr(line, '#')); line++) {
    const char *word = line + 1 + strspn(line + 1, " \t");
    if (text_after(word, "include") || text_after(word, "undef") || text_after(word, "pragma"))
      return true;
  }
  for (const char *at = header->code + end; (at = strstr(at, "using")); at++) {
    struct node word = tree_node_at(header, (size_t)(at - header->code));
    if (node_is(word, "using_declaration") &&
        !node_exists(node_around(word, "compound_statement " CLASSES)))
      return true;
  }
  struct node body = node_field(function, "body");
  NODE_FOR_EACH(each, body) {
    struct node sign = node_field(each, "operator");
    const char *name = node_is(each, "identifier") ? node_text(&arena, each)
                       : node_exists(sign)
                           ? arena_format(&arena, "operator%s", node_text(&arena, sign))
                           : NULL;
    if (name && map_add(&seen, map_hash_string(name, 0)) &&
        (is_declared_later(header, end, name) ||
         strstr(rest, arena_format(&arena, "define %s", name))))
      return true;
  }
  return false;
}

// After the parameters, a macro may stand for something that only a declaration may have.
static bool has_macro_in_declarator(struct node function) {
  struct node name = function_name(function);
  NODE_FOR_EACH_CHILD(part, node_around(name, "function_declarator"))
    if (!node_is_same(part, name) &&
        !node_is(part, "parameter_list type_qualifier ref_qualifier noexcept throw_specifier "
                       "virtual_specifier trailing_return_type"))
      return true;
  return false;
}

// Whether it is a member that is defined below its class, as in `inline int Table::size() {...}`.
static bool is_below_class(struct node function) {
  return node_is(function_name(function), "qualified_identifier");
}

// Such a definition goes altogether, so its declaration must be here, and must not be inline.
static bool has_plain_declaration(struct node function) {
  SCOPED(arena) arena = {0};
  const struct source *header = function.source;
  const char *name = strrchr(node_text(&arena, function_name(function)), ':') + 1;
  bool is_declared = false;
  for (const char *at = header->code; (at = strstr(at, name)); at++) {
    struct node word = tree_node_at(header, (size_t)(at - header->code));
    struct node declaration =
        node_around(word, "field_declaration declaration function_definition");
    if (node_is(declaration, "function_definition") || !node_exists(node_around(word, CLASSES)))
      continue;
    if (node_exists(node_token(declaration, "inline")) || node_has_error(declaration))
      return false;
    is_declared = true;
  }
  return is_declared && !node_exists(node_find(function, "optional_parameter_declaration"));
}

static bool can_move(struct node function) {
  struct node body = node_field(function, "body"), parameters = function_parameters(function);
  if (node_has_error(function) || !node_is(body, "compound_statement") ||
      !node_exists(parameters) || !is_in_plain_scope(function) ||
      has_macro_in_declarator(function) ||
      (is_below_class(function) && !has_plain_declaration(function)) ||
      node_exists(node_token(function, "constexpr consteval auto decltype(auto) extern")) ||
      node_exists(node_find(parameters, "placeholder_type_specifier")) ||
      node_exists(node_find(
          function, "attribute_specifier preproc_if preproc_ifdef preproc_def preproc_call")) ||
      node_exists(node_find_name(body, "__FILE__ __LINE__ __COUNTER__")))
    return false;
  // If a macro has the word `inline`, it cannot be taken out.
  return (node_exists(node_around(function, CLASSES)) ||
          node_exists(node_token(function, "inline"))) &&
         !rest_of_header_matters(function);
}

// ---- The definition

static void append_span(struct buffer *out, const struct source *source, size_t start, size_t end) {
  buffer_append(out, source->text.bytes + start, end - start);
}

// The names of the scopes of these types around the function, the outermost first.
static const char *scopes_of(struct arena *arena, struct node function, const char *types,
                             const char *before, const char *after) {
  const char *text = "";
  for (struct node outer = node_parent(function); node_exists(outer); outer = node_parent(outer))
    if (node_is(outer, types))
      text = arena_format(arena, "%s%s%s%s%s",
                          before[0] && node_exists(node_token(outer, "inline")) ? "inline " : "",
                          before, node_text(arena, node_field(outer, "name")), after, text);
  return text;
}

// Without the default arguments, `override` and `final`, which only a declaration may have.
static void append_declarator(struct buffer *out, struct node declarator) {
  size_t at = node_span(declarator).start;
  NODE_FOR_EACH(each, declarator) {
    if (node_span(each).start < at)
      continue;
    struct node sign =
        node_is(each, "optional_parameter_declaration") ? node_token(each, "=") : each;
    if (node_is_same(sign, each) && !node_is(each, "virtual_specifier"))
      continue;
    append_span(out, each.source, at, syntax_skip_back(each.source, node_span(sign).start));
    at = node_span(each).end;
  }
  append_span(out, declarator.source, at, node_span(declarator).end);
}

// Outside its class, a result type that is a member of the class or of a base has to be qualified.
// After the parameters it need not be, so a type that may be one goes there.
static const char *write_definition(struct arena *arena, struct node function) {
  const struct source *header = function.source;
  struct node declarator = node_around(function_name(function), "function_declarator");
  struct node type = node_field(function, "type");
  SCOPED(buffer) result = {0}, text = {0};
  NODE_FOR_EACH_CHILD(part, function)
    if (node_is(part, "type_qualifier") || node_is_same(part, type))
      buffer_format(&result, "%s ", node_text(arena, part));
  append_span(&result, header, node_span(node_field(function, "declarator")).start,
              node_span(declarator).start);
  const char *classes = scopes_of(arena, function, CLASSES, "", "::");
  bool trails = classes[0] && node_exists(node_find(type, "type_identifier"));
  buffer_format(&text, "%s%s%s",
                scopes_of(arena, function, "namespace_definition", "namespace ", " {\n"),
                trails ? "auto " : buffer_string(&result), classes);
  append_declarator(&text, declarator);
  if (trails)
    buffer_format(&text, " -> %.*s", (int)text_trim_end((char *)buffer_string(&result)),
                  result.bytes);

  // The lines lose the indentation of the class, unless a literal spans some.
  struct span line = source_line(header, source_line_at(header, node_span(function).start));
  const char *margin = arena_copy(arena, header->text.bytes + line.start,
                                  strspn(header->text.bytes + line.start, " \t"));
  bool keeps_margin = node_exists(node_find(function, "raw_string_literal"));
  for (const char *at = header->text.bytes + node_span(declarator).end;
       at < header->text.bytes + node_span(function).end;) {
    keeps_margin |= *at == '\\' && strchr("\r\n", at[1]);
    buffer_append_byte(&text, *at++);
    at = at[-1] == '\n' && !keeps_margin ? text_after(at, margin) ?: at : at;
  }
  for (struct node outer = function; node_exists(outer); outer = node_parent(outer))
    buffer_append_string(&text, node_is(outer, "namespace_definition") ? "\n}" : "");
  return arena_string(arena, buffer_string(&text));
}

static void leave_declaration(struct node function, splice_list *splices) {
  const struct source *header = function.source;
  struct span whole = node_span(function), word = node_span(node_token(function, "inline"));
  if (is_below_class(function)) {
    VECTOR_PUSH(splices, (struct splice){header, whole, ""});
    return;
  }
  if (word.end)
    VECTOR_PUSH(splices, (struct splice){header, {word.start, syntax_skip(header, word.end)}, ""});
  VECTOR_PUSH(
      splices,
      (struct splice){header, {node_span(node_field(function, "declarator")).end, whole.end}, ";"});
}

// ---- Where it goes

// Macros can mislead the parser about the function's name and scopes. The symbol has the true ones.
static bool parsed_name_matches_symbol(struct arena *arena, const struct shared_code *code) {
  struct node function = code->definition;
  return text_after(code->name, arena_format(arena, "%s%s(",
                                             scopes_of(arena, function,
                                                       "namespace_definition " CLASSES, "", "::"),
                                             node_text(arena, function_name(function))));
}

static bool has_same_stem(const char *a, const char *b) {
  a = path_basename(a), b = path_basename(b);
  return strcspn(a, ".") == strcspn(b, ".") && strncmp(a, b, strcspn(a, ".")) == 0;
}

// The #include by which a process's source first reads the header. Right below it, the body sees no
// overload, macro or using-directive of a later header. None if there is no such line.
static struct node find_include(struct build_survey *survey, const struct shared_code *code,
                                int64_t process) {
  const struct translation_unit *unit = shared_code_unit(survey, process);
  const struct source *source = shared_code_source(survey, process);
  if (!unit || !unit->nodes.count || !source)
    return (struct node){0};
  const struct unit_edge *edges = unit->edges.items, *own = NULL;
  const struct unit_node *top = unit->nodes.items;
  for (uint32_t i = top->first_edge; i < top->end_edge; i++)
    if (edges[i].line != NO_LINE && (!own || edges[i].line < own->line) &&
        survey_source(survey, graph_file_of(&survey->graph, unit, edges[i].to)->path) ==
            code->definition.source)
      own = &edges[i];
  if (!own)
    return (struct node){0};
  SCOPED_LIST(number_list) reached = {0};
  for (uint32_t i = top->first_edge; i < top->end_edge; i++)
    if (edges[i].line < own->line) {
      unit_walk(unit, edges[i].to, NO_SITE, &reached);
      VECTOR_FOR_EACH(node, &reached)
        if (*node == own->to)
          return (struct node){0};
    }
  uint32_t line = graph_file_of(&survey->graph, unit, 0)->outline.includes.items[own->line].line;
  struct node include =
      node_around(tree_node_at(source, source_offset(source, line, 0)), "preproc_include");
  // What stands above the line may give the body another meaning too, unless this source is one of
  // those that give it its meaning now.
  bool is_same = node_is_same(include, node_child(tree_root(source), 0));
  VECTOR_FOR_EACH(copy, &code->copies)
    is_same |= copy->process == process;
  return is_same && node_is(node_parent(include), "translation_unit") ? include : (struct node){0};
}

// The header's own source, as table.cpp is for table.h; or else a source that uses the function,
// if they are all in one target. A source with main() is linked into no other program. 0 if none.
static int64_t choose_home(struct build_survey *survey, const struct shared_code *code) {
  SCOPED(arena) arena = {0};
  const char *header = code->definition.source->file->path, *target = NULL;
  int64_t home = 0, sources = 0;
  SQL_FOR_EACH(row, survey->recording, "SELECT id, subject FROM process WHERE host = 'clang'") {
    const struct source *source = has_same_stem(column_text(row, 1), header)
                                      ? survey_source(survey, column_text(row, 1))
                                      : NULL;
    if (source && source->language == LANGUAGE_CXX &&
        node_exists(find_include(survey, code, column_integer(row, 0))) &&
        !shared_code_has_main(survey, column_integer(row, 0))) {
      home = column_integer(row, 0);
      sources++;
    }
  }
  if (sources == 1)
    return home;
  home = 0;
  const char *first_path = NULL;
  VECTOR_FOR_EACH(copy, &code->copies) {
    const char *package = package_of_process(&arena, survey->recording, copy->process);
    const struct source *source = shared_code_source(survey, copy->process);
    if (target && strcmp(target, package) != 0)
      return 0;
    target = package;
    if (source && !shared_code_has_main(survey, copy->process) &&
        (!home || strcmp(source->file->path, first_path) < 0) &&
        node_exists(find_include(survey, code, copy->process)))
      home = copy->process, first_path = source->file->path;
  }
  return home;
}

bool header_function_move(struct build_survey *survey, const struct shared_code *code,
                          struct build_change *change) {
  struct arena *arena = survey->arena;
  struct node function = code->definition;
  const struct source *header = function.source;
  int64_t home =
      can_move(function) && parsed_name_matches_symbol(arena, code) ? choose_home(survey, code) : 0;
  const struct source *source = home ? shared_code_source(survey, home) : NULL;
  if (!source || source == header)
    return false;
  VECTOR_PUSH(&change->splices, shared_code_insert(arena, find_include(survey, code, home),
                                                   write_definition(arena, function)));
  leave_declaration(function, &change->splices);
  shared_code_claim(code->copies.items, code->copies.count, home, change);
  const char *shown = path_from_root(arena, survey->root, source->file->path);
  change->advice = arena_format(arena, "move its definition to %s", shown);
  change->promise = arena_format(arena,
                                 "every program that calls it must be linked with %s in every "
                                 "configuration, a shared library must export it, and "
                                 "without LTO other files no longer inline it",
                                 shown);
  return true;
}
