// Instantiates a template in one source, and declares it `extern template` in the others of the
// same link target. The header stays as it is, so a program outside this build still links.
#include "advise/build/shared_code.h"

#include "base/path.h"
#include "base/text.h"
#include "model/syntax.h"
#include "names/names.h"

// The word that a class was declared with, since clang warns of another.
static const char *class_key(const struct shared_code *code) {
  SCOPED(arena) arena = {0};
  const struct source *header = code->definition.source;
  size_t end = strlen(code->name), start;
  for (size_t depth = 0; end && (depth || code->name[end - 1] == '>'); end--)
    depth += (size_t)(code->name[end - 1] == '>') - (size_t)(code->name[end - 1] == '<');
  for (start = end; start && code->name[start - 1] != ':';)
    start--;
  const char *name = arena_copy(&arena, code->name + start, end - start);
  for (struct span found = {0};
       (found = syntax_find(header, (struct span){found.end, header->text.length}, name)).end;)
    if (syntax_word_is(header, syntax_word_before(header, syntax_skip_back(header, found.start)),
                       "struct"))
      return "struct";
  return "class";
}

// What follows the word `template`.
static const char *declaration_of(struct arena *arena, const struct shared_code *code) {
  const char *name = code->name;
  if (code->kind == SHARED_CLASS_TEMPLATE)
    return arena_format(arena, "%s %s", class_key(code), name);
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
  if (!is_instance(code->definition))
    return false;
  const char *declaration = declaration_of(arena, code);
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
