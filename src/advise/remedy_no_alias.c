// Which of a function's pointers may be declared not to overlap, and the calls that would make that
// a lie. The worker finds such calls in the IR (worker/llvm/experiment_owner.cpp), and this file in
// the source.
#include "advise/remedy.h"
#include "base/path.h"

#define SAY(...) arena_format(&proposal->verdict->arena, __VA_ARGS__)

// ---- Callers

// The value of a local variable, if its function assigns to it just once.
static struct node only_value_of(struct node name) {
  struct node function = node_around(name, FUNCTION_TYPES), value = {0};
  NODE_FOR_EACH(node, function) {
    bool declares = node_is(node, "init_declarator let_declaration");
    struct node target = node_is(node, "init_declarator")         ? declarator_name(node)
                         : node_is(node, "let_declaration")       ? node_field(node, "pattern")
                         : node_is(node, "assignment_expression") ? node_field(node, "left")
                                                                  : (struct node){0};
    if (node_equals(target, name) && node_exists(value))
      return (struct node){0};
    if (node_equals(target, name))
      value = node_field(node, declares ? "value" : "right");
  }
  return value;
}

// The operand that a pointer expression is made from, as `a` in `(char *)&a[1]`, `a + n` or
// `a.data()`. None if the expression names an object itself.
static struct node pointer_operand(struct node node) {
  if (node_is(node, "parenthesized_expression binary_expression"))
    return node_child(node, 0);
  if (node_is(node, "cast_expression type_cast_expression"))
    return node_field(node, "value");
  if (node_is(node, "pointer_expression reference_expression") &&
      node_exists(node_token(node, "&"))) {
    node = node_child(node, node_count(node) - 1);
    return node_is(node, "subscript_expression index_expression") ? node_child(node, 0) : node;
  }
  struct node method = node_field(node, "function");
  if (node_text_is(node_field(method, "field"), "data begin as_ptr as_mut_ptr add offset"))
    return node_child(method, 0);
  return node_is(node, "identifier") ? only_value_of(node) : (struct node){0};
}

struct node remedy_origin_of(struct node node) {
  enum { MOST_STEPS = 20 };
  struct node origin = {0};
  for (int step = 0; node_exists(node) && step < MOST_STEPS; step++, node = pointer_operand(node))
    if (node_is(node, "identifier field_expression subscript_expression index_expression this"))
      origin = node;
  return origin;
}

static bool call_overlaps(struct node call, struct node function, const char *name) {
  enum { MOST_POINTERS = 32 };
  struct node origins[MOST_POINTERS], callee = node_field(call, "function");
  bool is_named[MOST_POINTERS];
  size_t count = 0;
  if (node_is(callee, "field_expression")) {
    is_named[count] = !name || strcmp(name, "this") == 0;
    origins[count++] = remedy_origin_of(node_child(callee, 0));
  }
  struct node arguments = node_field(call, "arguments"); // Zig's follow the callee
  struct node argument = node_exists(arguments) ? node_child(arguments, 0) : node_next(callee);
  NODE_FOR_EACH_CHILD(each, function_parameters(function)) {
    struct parameter_syntax parameter = function_parameter(each);
    if (node_is(each, "self_parameter"))
      continue;
    if (parameter.kind != PARAMETER_OTHER && count < MOST_POINTERS) {
      is_named[count] = !name || node_text_is(parameter.name, name);
      origins[count++] = remedy_origin_of(argument);
    }
    argument = node_next(argument);
  }
  for (size_t one = 0; one < count; one++)
    for (size_t other = 0; is_named[one] && other < count; other++)
      if (one != other && node_equals(origins[one], origins[other]))
        return true;
  return false;
}

// The inliner has a remark for each call, with the line on which the callee is defined.
const char *remedy_find_overlap(struct verdict *verdict, struct node function, const char *name) {
  if (!node_exists(function))
    return NULL;
  uint32_t first = source_line_at(function.source, node_span(function).start);
  uint32_t last = source_line_at(function.source, node_span(node_field(function, "body")).start);
  VECTOR_FOR_EACH(caller, &verdict->evidence->all)
    VECTOR_FOR_EACH(item, &(*caller)->notes) {
      struct spot place = (*item)->places[0], callee = (*item)->other;
      if (!outcome_is_of_call((*item)->outcome) || callee.file != function.source->file ||
          callee.line < first || callee.line > last)
        continue;
      const struct source *source = source_cache_get(verdict->sources, place.file);
      struct node at = source
                           ? tree_node_at(source, source_offset(source, place.line, place.column))
                           : (struct node){0};
      if (call_overlaps(node_around(at, "call_expression"), function, name))
        return arena_format(&verdict->arena, "%s:%u", path_basename(place.file->path), place.line);
    }
  return NULL;
}

// ---- Parameters

static bool is_parameter(struct proposal *proposal, const struct pointer_argument *pointer,
                         const char *name) {
  const struct source *source = proposal->verdict->source;
  if (pointer->name[0])
    return strcmp(pointer->name, name) == 0;
  struct node use = tree_node_at(source, source_offset(source, pointer->line, pointer->column));
  unsigned position = 0;
  bool is_in_position = false;
  NODE_FOR_EACH_CHILD(each, function_parameters(proposal->owner)) {
    struct parameter_syntax parameter = function_parameter(each);
    if (pointer->column && source->language & LANGUAGES_OF_CLANG &&
        node_equals(parameter.name, use))
      return node_text_is(use, name);
    is_in_position |= position == pointer->position && node_text_is(parameter.name, name);
    position += parameter.width;
  }
  return is_in_position && position == proposal->facts->argument_count;
}

struct change *proposal_add_no_alias(struct proposal *proposal, const char *name) {
  struct verdict *verdict = proposal->verdict;
  const struct report *facts = proposal->facts;
  const struct pointer_argument *pointer = NULL;
  for (size_t i = 0; facts && i < facts->pointers.count; i++)
    pointer = is_parameter(proposal, &facts->pointers.items[i], name) ? &facts->pointers.items[i]
                                                                      : pointer;
  if (verdict->has_proven_dependence || (facts && facts->owner && !pointer))
    return NULL;
  const char *overlap = remedy_find_overlap(verdict, proposal->owner, name);
  if (overlap) {
    verdict->overlap_place = overlap;
    return NULL;
  }
  struct spot owner = {verdict->place.file, pointer ? facts->owner_line : 0, 0};
  struct change *change =
      proposal_add(proposal, name,
                   pointer ? SAY("noalias %u %u %s", pointer->index, facts->argument_count,
                                 experiments_place(&verdict->arena, owner))
                           : NULL);
  if (change && pointer) {
    change->is_no_alias = true;
    change->argument = pointer->index % 64;
  }
  return change;
}

void propose_no_alias(struct proposal *proposal,
                      struct splice (*mark)(struct proposal *, struct parameter_syntax)) {
  NODE_FOR_EACH_CHILD(each, function_parameters(proposal->owner)) {
    struct parameter_syntax parameter = function_parameter(each);
    struct splice splice =
        parameter.kind == PARAMETER_OTHER ? (struct splice){0} : mark(proposal, parameter);
    struct change *change =
        splice.source
            ? proposal_add_no_alias(proposal, node_text(&proposal->verdict->arena, parameter.name))
            : NULL;
    if (change)
      change->splices[0] = splice;
  }
}
