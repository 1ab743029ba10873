// Instantiates a template in one source, and declares it `extern template` in the others of the
// same link target. The header stays as it is, so a program outside this build still links.
#include "advise/build/shared_code.h"

#include "base/path.h"
#include "base/text.h"
#include "model/function_syntax.h"
#include "model/syntax.h"
#include "names/names.h"

// The class template's definition, if it is in the same file as its member.
static struct node find_class(const struct shared_code *code) {
  SCOPED(arena) arena = {0};
  const struct source *header = code->definition.source;
  struct node outer = node_around(code->definition, "class_specifier struct_specifier");
  while (node_exists(outer) && !node_is(node_parent(outer), "template_declaration"))
    outer = node_around(node_parent(outer), "class_specifier struct_specifier");
  if (node_exists(outer))
    return outer;
  struct node scope = node_field(function_name(code->definition), "scope");
  const char *name = node_text(&arena, node_field(scope, "name"));
  for (struct span found = {0};
       name[0] &&
       (found = syntax_find(header, (struct span){found.end, header->text.length}, name)).end;) {
    outer = node_parent(tree_node_at(header, found.start));
    if (node_is(outer, "class_specifier struct_specifier") &&
        node_exists(node_field(outer, "body")))
      return outer;
  }
  return (struct node){0};
}

// `template class` also instantiates the static variables that nothing uses, and their
// constructors would then run.
static bool has_static_variable(struct node class) {
  NODE_FOR_EACH_CHILD(member, node_field(class, "body"))
    if (node_is(member, "field_declaration") &&
        ((node_exists(node_token(member, "static")) &&
          !node_exists(node_token(member, "constexpr")) &&
          !node_is(node_parent(declarator_name(node_field(member, "declarator"))),
                   "function_declarator") &&
          !(node_exists(node_token(member, "const")) &&
            !node_exists(node_token(member, "inline")) &&
            node_exists(node_field(member, "default_value")))) ||
         has_static_variable(node_field(member, "type"))))
      return true;
  return false;
}

// What follows the word `template`, or NULL if that would change the program.
static const char *declaration_of(struct arena *arena, const struct shared_code *code) {
  const char *name = code->name;
  if (code->kind == SHARED_CLASS_TEMPLATE) {
    struct node class = find_class(code);
    return node_exists(class) && !has_static_variable(class)
               ? arena_format(arena, "%s %s",
                              node_is(class, "struct_specifier") ? "struct" : "class", name)
               : NULL;
  }
  if (!strstr(name, "decltype") && !strstr(name, "enable_if"))
    return name;
  // A symbol does not spell such a signature as C++ does, so the compiler is asked for it.
  size_t end = names_length_before_parameters(name), start = end;
  for (size_t depth = 0; start && (depth || !strchr(" *&", name[start - 1])); start--)
    depth += (size_t)(name[start - 1] == '>') - (size_t)(name[start - 1] == '<');
  name = arena_copy(arena, name + start, end - start);
  return arena_format(arena, "decltype(%s) %s", name, name);
}

// An explicit specialization is no instance, and a friend is no member.
static bool is_instance(struct node definition) {
  for (struct node outer = definition; node_exists(outer); outer = node_parent(outer))
    if (node_is(outer, "friend_declaration") ||
        (node_is(outer, "template_declaration") && !node_count(node_field(outer, "parameters"))))
      return false;
  return true;
}

// A source that can take the line.
struct user {
  uint64_t target;
  struct shared_copy copy;
  const struct source *source;
};

DEFINE_ORDER(by_target, struct user, UP(target),
             strcmp(a->source->file->path, b->source->file->path))

bool extern_template_write(struct build_survey *survey, const struct shared_code *code,
                           struct build_change *change) {
  struct arena *arena = survey->arena;
  const char *declaration = is_instance(code->definition) ? declaration_of(arena, code) : NULL;
  if (!declaration)
    return false;
  SCOPED_VECTOR(struct user) users = {0};
  VECTOR_FOR_EACH(copy, &code->copies) {
    // A source that is compiled twice is in two targets, and may need another line in each.
    const struct source *source = shared_code_source(survey, copy->process);
    if (shared_code_after_includes(arena, source, "").source &&
        !strstr(source->code, "template class") && !strstr(source->code, "template struct") &&
        SQL_RUN(survey->recording,
                "SELECT count(*) FROM process WHERE subject = (SELECT subject FROM process WHERE "
                "id = ?)",
                copy->process) == 1)
      VECTOR_PUSH(&users,
                  (struct user){map_hash_string(
                                    package_of_process(arena, survey->recording, copy->process), 0),
                                *copy, source});
  }
  VECTOR_SORT(&users, by_target);
  const char *home = NULL;
  for (size_t first = 0, end = 0; first < users.count; first = end) {
    SCOPED_VECTOR(struct shared_copy) copies = {0};
    unsigned programs = 0;
    for (; end < users.count && users.items[end].target == users.items[first].target; end++) {
      VECTOR_PUSH(&copies, users.items[end].copy);
      programs += shared_code_has_main(survey, users.items[end].copy.process);
    }
    if (copies.count < 2 || programs > 1)
      continue;
    // The last source has the instance, since in a unity build no `extern template` may follow it.
    for (size_t i = first; i < end; i++)
      VECTOR_PUSH(&change->splices, shared_code_after_includes(
                                        arena, users.items[i].source,
                                        arena_format(arena, "%stemplate %s;",
                                                     i + 1 < end ? "extern " : "", declaration)));
    shared_code_claim(copies.items, copies.count, VECTOR_LAST(&copies)->process, change);
    home = home ? "one source of each target"
                : path_from_root(arena, survey->root, users.items[end - 1].source->file->path);
  }
  change->advice =
      arena_format(arena, "instantiate it in %s, and write `extern template %s;` in the others",
                   home ?: "", declaration);
  change->promise = "these sources must be linked together, and without LTO they inline only "
                    "the functions that are declared inline";
  return home;
}
