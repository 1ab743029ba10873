// Gives a generic Rust function a body that is not generic, so that it is compiled once:
//
//   pub fn load<P: AsRef<Path>>(path: P, mut log: impl Write) -> u32 {
//       let path = path.as_ref();
//  +    load_inner(&mut log, path)
//  +}
//  +
//  +fn load_inner(log: &mut dyn Write, path: &Path) -> u32 {
//       ...
//
// The conversions at the start of the body stay in front. Any other generic parameter becomes a
// trait object. So every call, conversion and drop happens as often as before, in the same order.
#include "advise/build/crates.h"

#include "advise/rust/syntax.h"
#include "base/text.h"
#include "model/inclusive.h"

// The traits that can be objects, with their methods that neither take `self` nor need `Sized`.
static const struct object_trait {
  const char *names, *methods;
  bool is_mutable;
} object_traits[] = {
    {"AsRef", "as_ref", false},
    {"Borrow", "borrow", false},
    {"Fn", "", false},
    {"FnMut", "", true},
    {"Display ToString", "to_string", false},
    {"Write", "write write_all write_fmt write_str write_char flush", true},
    {"Read BufRead",
     "read read_exact read_to_end read_to_string read_line read_until fill_buf consume", true},
};

struct split {
  struct arena *arena;
  struct node function, rest; // `rest` is the first statement that moves
  struct buffer parameters, arguments;
  struct buffer converted_parameters, converted_arguments;
  splice_list splices;
  bool has_objects;
};

#define TEXT(node) node_text(split->arena, node)

// ---- Generic parameters

// The trait's own name: `Write` in `io::Write`, `AsRef` in `AsRef<str>`, `Fn` in `Fn(u8) -> u8`.
static struct node trait_name(struct node bound) {
  bound = node_is(bound, "function_type")  ? node_field(bound, "trait")
          : node_is(bound, "generic_type") ? node_field(bound, "type")
                                           : bound;
  return node_is(bound, "scoped_type_identifier") ? node_field(bound, "name") : bound;
}

static struct node name_of_generic(struct node generic) {
  return node_is(generic, "constrained_type_parameter") ? node_field(generic, "left") : generic;
}

static unsigned count_mentions(struct node scope, struct node name) {
  unsigned count = 0;
  NODE_FOR_EACH(each, scope)
    count += node_is(each, "identifier type_identifier") && node_equals(each, name);
  return count;
}

// What a parameter's type says of it.
struct generic {
  bool is_generic;
  struct node reference; // the type, if it is one
  struct node bound;     // none unless it has exactly one
};

static struct generic read_generic(struct node function, struct node type) {
  struct generic read = {.reference = node_is(type, "reference_type") ? type : (struct node){0}};
  type = node_exists(read.reference) ? node_field(type, "type") : type;
  if (node_exists(node_find(type, "abstract_type"))) {
    read.is_generic = true;
    read.bound = node_is(type, "abstract_type") ? node_field(type, "trait") : (struct node){0};
    return read;
  }
  struct node lists[] = {node_field(function, "type_parameters"),
                         node_find(function, "where_clause")};
  unsigned bounds = 0, declarations = 0;
  for (size_t i = 0; i < COUNT_OF(lists); i++)
    NODE_FOR_EACH_CHILD(each, lists[i]) {
      struct node name = i ? node_field(each, "left") : name_of_generic(each);
      if (!node_is(name, "type_identifier") || !count_mentions(type, name))
        continue;
      read.is_generic = true;
      if (!node_equals(name, type))
        return (struct generic){.is_generic = true};
      declarations++;
      bounds += node_count(node_field(each, "bounds"));
      if (node_count(node_field(each, "bounds")))
        read.bound = node_child(node_field(each, "bounds"), 0);
    }
  // The type's name must stand nowhere else: not in the body, the result, or another bound.
  if (bounds != 1 || count_mentions(function, type) != declarations + 1)
    read.bound = (struct node){0};
  return read;
}

// Whether each generic is a lifetime without bounds, or the type of a parameter.
static bool has_only_parameter_types(struct node function) {
  NODE_FOR_EACH_CHILD(each, node_field(function, "type_parameters"))
    if (!node_is(each, "lifetime") &&
        !(node_is(name_of_generic(each), "type_identifier") &&
          count_mentions(node_field(function, "parameters"), name_of_generic(each))))
      return false;
  NODE_FOR_EACH_CHILD(each, node_find(function, "where_clause"))
    if (!node_is(node_field(each, "left"), "type_identifier") ||
        node_text_is(node_field(each, "left"), "Self"))
      return false;
  return true;
}

// ---- Conversions at the start: `let path = path.as_ref();`

static struct node parameter_named(struct node function, struct node name) {
  NODE_FOR_EACH_CHILD(parameter, node_field(function, "parameters"))
    if (node_equals(node_field(parameter, "pattern"), name))
      return parameter;
  return (struct node){0};
}

// The parameter that a statement converts, or none.
static struct node converted_by(struct node function, struct node statement) {
  struct node call = node_field(statement, "value"), name = node_field(statement, "pattern");
  struct node parameter = parameter_named(function, rust_receiver(call, "as_ref borrow into"));
  struct node bound = read_generic(function, node_field(parameter, "type")).bound;
  const char *trait = node_text_is(rust_method_name(call), "into")     ? "Into"
                      : node_text_is(rust_method_name(call), "borrow") ? "Borrow"
                                                                       : "AsRef";
  struct node hidden = parameter_named(function, name);
  return node_is(statement, "let_declaration") && node_is(name, "identifier") &&
                 node_is(bound, "generic_type") && node_text_is(trait_name(bound), trait) &&
                 !node_exists(node_find(bound, "lifetime")) && // the body may shorten it
                 (!node_exists(hidden) || node_is_same(hidden, parameter))
             ? parameter
             : (struct node){0};
}

static void drop_mut(struct split *split, struct node binding) {
  struct node word = node_token(binding, "mut");
  if (node_exists(word))
    VECTOR_PUSH(&split->splices,
                (struct splice){
                    word.source, {node_span(word).start, node_span(node_next(word)).start}, ""});
}

// The converted values become the last parameters, which are dropped first, as variables are.
static void keep_conversions(struct split *split) {
  struct node parameter;
  for (; node_exists(parameter = converted_by(split->function, split->rest));
       split->rest = node_next(split->rest)) {
    struct node bound = read_generic(split->function, node_field(parameter, "type")).bound;
    const char *name = TEXT(node_field(split->rest, "pattern"));
    buffer_format(&split->converted_parameters, ", %s%s: %s%s",
                  node_exists(node_token(split->rest, "mut")) ? "mut " : "", name,
                  node_text_is(trait_name(bound), "Into") ? "" : "&",
                  TEXT(node_child(node_field(bound, "type_arguments"), 0)));
    buffer_format(&split->converted_arguments, ", %s", name);
    drop_mut(split, split->rest);
  }
}

// The statement in front that converts the parameter, or none.
static struct node conversion_of(const struct split *split, struct node parameter) {
  for (struct node each = node_child(node_field(split->function, "body"), 0);
       !node_is_same(each, split->rest); each = node_next(each))
    if (node_is_same(converted_by(split->function, each), parameter))
      return each;
  return (struct node){0};
}

// ---- Trait objects

// Whether a use leaves the value where it is, and means the same for a reference to an object.
static bool is_borrowed(struct node use, const struct object_trait *trait) {
  struct node parent = node_parent(use);
  for (struct node outer = parent; !node_is(outer, "function_item"); outer = node_parent(outer))
    if (node_is(outer, "async_block") || node_exists(node_token(outer, "move")))
      return false;
  if (node_is(parent, "token_tree")) {
    const char *after = use.source->code + node_span(use).end;
    if (*after == '.')
      return node_text_is(node_next(use), trait->methods);
    return *after == '(' ||
           (node_text_is(node_field(node_parent(parent), "macro"), "write writeln") &&
            node_is_same(node_child(parent, 0), use));
  }
  return node_is(parent, "call_expression") ||
         (node_is(parent, "field_expression") &&
          node_text_is(node_field(parent, "field"), trait->methods));
}

static bool pass_as_object(struct split *split, struct node parameter, struct generic generic) {
  const struct object_trait *trait = NULL;
  for (size_t i = 0; i < COUNT_OF(object_traits); i++)
    if (node_text_is(trait_name(generic.bound), object_traits[i].names))
      trait = &object_traits[i];
  struct node name = node_field(parameter, "pattern"), body = node_field(split->function, "body");
  if (!trait)
    return false;
  NODE_FOR_EACH(each, body)
    if (node_is(each, "identifier") && node_equals(each, name) && !is_borrowed(each, trait))
      return false;
  const char *borrow = trait->is_mutable ? "&mut " : "&";
  buffer_format(&split->parameters, ", %s: %sdyn %s", TEXT(name), borrow, TEXT(generic.bound));
  buffer_format(&split->arguments, ", %s%s", node_exists(generic.reference) ? "" : borrow,
                TEXT(name));
  split->has_objects = true;
  struct node mutable =
      node_token(node_exists(generic.reference) ? generic.reference : parameter, "mut");
  return !trait->is_mutable || node_exists(mutable);
}

// ---- The whole function

static bool pass_parameters(struct split *split) {
  // Parameters are dropped from the last to the first, and those that move are now dropped earlier.
  bool has_moved_value = false;
  struct node body = node_field(split->function, "body");
  NODE_FOR_EACH_CHILD(parameter, node_field(split->function, "parameters")) {
    struct node name = node_field(parameter, "pattern"), type = node_field(parameter, "type");
    bool is_self = node_is(parameter, "self_parameter");
    if (!is_self && !node_is(name, "identifier"))
      return false;
    struct generic generic = read_generic(split->function, type);
    struct node conversion = conversion_of(split, parameter);
    if (!generic.is_generic) {
      bool is_borrow = node_exists(is_self ? node_token(parameter, "&") : generic.reference);
      has_moved_value |= !is_borrow && !node_is(type, "primitive_type");
      buffer_format(&split->parameters, ", %s", TEXT(parameter));
      buffer_format(&split->arguments, ", %s", is_self ? "self" : TEXT(name));
      if (!is_self || !is_borrow)
        drop_mut(split, parameter);
    } else if ((has_moved_value && !node_exists(generic.reference) &&
                !node_text_is(trait_name(generic.bound), "Into")) ||
               (node_exists(conversion) ? !node_equals(node_field(conversion, "pattern"), name) &&
                                              count_mentions(body, name) > 1
                                        : !pass_as_object(split, parameter, generic))) {
      return false;
    }
  }
  return true;
}

static bool can_split(struct node function) {
  struct node outer = node_around(function, "impl_item trait_item");
  struct node result = node_field(function, "return_type");
  struct node first = node_child(node_field(function, "parameters"), 0);
  for (struct node above = node_previous(function);
       node_is(above, "attribute_item line_comment block_comment"); above = node_previous(above))
    if (node_is(above, "attribute_item") &&
        !node_text_is(node_child(node_child(above, 0), 0), "inline must_use doc deprecated"))
      return false;
  NODE_FOR_EACH_CHILD(generic, node_field(outer, "type_parameters"))
    if (!node_is(generic, "lifetime"))
      return false;
  NODE_FOR_EACH_CHILD(part, function)
    if (node_is(part, "function_modifiers")) // async, const, unsafe or extern
      return false;
  // With one more reference among the parameters, rustc could not tell what the result borrows
  // from.
  bool may_borrow = node_exists(node_find(result, "reference_type lifetime")) &&
                    !(node_is(first, "self_parameter") && node_exists(node_token(first, "&")));
  return node_exists(function) && !node_has_error(function) && !node_is(outer, "trait_item") &&
         !node_exists(node_field(outer, "trait")) && !may_borrow &&
         !node_exists(node_find(result, "abstract_type")) && has_only_parameter_types(function);
}

static const char *indentation_of(struct arena *arena, struct node node) {
  const char *line =
      node.source->text.bytes +
      source_line(node.source, source_line_at(node.source, node_span(node).start)).start;
  return arena_copy(arena, line, strspn(line, " \t"));
}

static bool write_split(struct split *split) {
  struct node function = split->function;
  const struct source *source = function.source;
  const char *inner = arena_format(split->arena, "%s_inner", TEXT(node_field(function, "name")));
  split->rest = node_child(node_field(function, "body"), 0);
  keep_conversions(split);
  if (strstr(source->code, inner) || !node_exists(split->rest) || !pass_parameters(split))
    return false;
  buffer_append_string(&split->parameters, buffer_string(&split->converted_parameters));
  buffer_append_string(&split->arguments, buffer_string(&split->converted_arguments));
  const char *lifetimes = "";
  NODE_FOR_EACH_CHILD(generic, node_field(function, "type_parameters"))
    if (node_is(generic, "lifetime"))
      lifetimes = arena_format(split->arena, "%s, %s", lifetimes, TEXT(generic));

  // It goes right after the last conversion or the brace, and so above the comments of the rest.
  struct node last = node_previous(split->rest), result = node_field(function, "return_type");
  while (node_is(last, "line_comment block_comment"))
    last = node_previous(last);
  size_t at =
      node_exists(last) ? node_span(last).end : node_span(node_field(function, "body")).start + 1;
  const char *newline = strstr(source->text.bytes, "\r\n") ? "\r\n" : "\n";
  const char *margin = indentation_of(split->arena, function);
  SCOPED(buffer) text = {0};
  buffer_format(&text, "%s%s%s%s(%s)%s%s}%s%s", newline, indentation_of(split->arena, split->rest),
                node_exists(node_around(function, "impl_item")) ? "Self::" : "", inner,
                text_after(buffer_string(&split->arguments), ", ") ?: "", newline, margin, newline,
                newline);
  buffer_format(&text, "%sfn %s%s%s%s(%s)%s%s {", margin, inner, lifetimes[0] ? "<" : "",
                text_after(lifetimes, ", ") ?: "", lifetimes[0] ? ">" : "",
                text_after(buffer_string(&split->parameters), ", ") ?: "",
                node_exists(result) ? " -> " : "", TEXT(result));
  VECTOR_PUSH(&split->splices,
              splice_insertion(source, at, arena_string(split->arena, buffer_string(&text))));
  return true;
}

static void propose_split(struct build_survey *survey, const struct source_function *costs,
                          const char *name, struct node function) {
  struct split split = {survey->arena, .function = function};
  bool is_split = can_split(function) && write_split(&split);
  buffer_free(&split.parameters);
  buffer_free(&split.arguments);
  buffer_free(&split.converted_parameters);
  buffer_free(&split.converted_arguments);
  if (!is_split) {
    VECTOR_FREE(&split.splices);
    return;
  }
  struct build_change change = {
      "template",
      function.source->file->shown,
      source_line_at(function.source, node_span(function).start),
      arena_format(survey->arena,
                   "`%s` is compiled %lld times, which takes %s with all that it uses", name,
                   (long long)costs->compiles, text_duration(costs->inclusive_ns).text),
      "move its body to an inner function that is not generic",
      split.has_objects
          ? "the body calls its generic arguments through a pointer and cannot inline "
            "them, so time the program if this function is hot"
          : NULL,
      .splices = split.splices};
  VECTOR_FOR_EACH(saving, &costs->of_extra_instances) {
    VECTOR_PUSH(&change.claims,
                (struct claim){saving->process, COST_FRONT_END, saving->ns.frontend_ns});
    VECTOR_PUSH(&change.claims, (struct claim){saving->process, COST_LLVM,
                                               saving->ns.optimizer_ns + saving->ns.codegen_ns});
  }
  survey_add(survey, change);
}

void propose_inner_functions(struct build_survey *survey) {
  SCOPED_CRATES crates = {0};
  crate_list_read(&crates, survey);
  struct id_set members = {.restricted = true};
  VECTOR_FOR_EACH(crate, &crates)
    if (crate->is_member && survey->is_local && survey_is_worth(survey, crate->cost->cpu_ns))
      map_add(&members.ids, (uint64_t)crate->cost->id);
  SCOPED(inclusive_costs)
  costs = {{survey->recording, &survey->cost, .arena = survey->arena}, .processes = &members};
  inclusive_costs_compute(&costs);
  VECTOR_FOR_EACH(function, &costs.functions)
    if (function->node.is_users && function->of_extra_instances.count &&
        survey_is_worth(survey, function->inclusive_ns)) {
      const char *name = call_node_name(&costs.reader, &function->node);
      propose_split(survey, function, name, crate_find_function(survey, &crates, name));
    }
  map_free(&members.ids);
}
