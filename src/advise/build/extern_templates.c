// Instantiates a template in one source, and declares it `extern template` in the others of the
// same link target. The header stays as it is, so a program outside this build still links.
#include "advise/build/shared_code.h"

#include "advise/build/compiles.h"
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

// What follows the word `template`, or NULL.
static const char *declaration_of(struct arena *arena, const struct shared_code *code) {
  const char *name = code->name;
  if (code->kind == SHARED_CLASS_TEMPLATE) {
    struct node class = find_class(code);
    return node_exists(class)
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

// The last #include at the top of a file, or the #if that it is in; or none.
static struct node last_include(const struct source *source) {
  struct node last = {0};
  NODE_FOR_EACH_CHILD(each, tree_root(source)) {
    bool is_directive = text_after(node_type(each), "preproc_");
    if (!is_directive || node_exists(node_find(each, "function_definition namespace_definition")))
      break;
    last = node_exists(node_find(each, "preproc_include")) ? each : last;
  }
  return last;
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
    if (node_exists(last_include(source)) && !strstr(source->code, "template class") &&
        !strstr(source->code, "template struct") && copy->is_only_compile)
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
    if (copies.count < 2 || programs > 1 ||
        (code->kind == SHARED_CLASS_TEMPLATE &&
         instance_may_add_variable(survey, find_class(code), VECTOR_LAST(&copies))))
      continue;
    // The last source has the instance, since in a unity build no `extern template` may follow it.
    for (size_t i = first; i + 1 < end; i++)
      VECTOR_PUSH(&change->splices,
                  shared_code_insert(arena, last_include(users.items[i].source),
                                     arena_format(arena, "extern template %s;", declaration)));
    // It goes at the end, which is where clang instantiates it now. Higher up, its body would not
    // see the overloads and specializations that the source declares.
    lines_append(survey, users.items[end - 1].source->file->path,
                 arena_format(arena, "template %s;\n", declaration), &change->splices);
    shared_code_claim(copies.items, copies.count, VECTOR_LAST(&copies)->process, change);
    home = home ? "one source of each target"
                : path_from_root(arena, survey->root, users.items[end - 1].source->file->path);
  }
  change->advice = arena_format(
      arena, "instantiate it at the end of %s, and write `extern template %s;` in the others",
      home ?: "", declaration);
  change->promise = "these sources must be linked together in every configuration, and without LTO "
                    "they inline only "
                    "the functions that are declared inline";
  return home;
}
