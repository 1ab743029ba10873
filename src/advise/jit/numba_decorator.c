#include "advise/jit/numba_decorator.h"

#include "advise/jit/syntax.h"

struct node numba_decorator_around(struct node inside) {
  NODE_FOR_EACH_CHILD(decorator, node_around(inside, "decorated_definition")) {
    struct node value = node_child(decorator, 0);
    struct node name = node_is(value, "call")        ? jit_callee(value)
                       : node_is(value, "attribute") ? node_child(value, 1)
                                                     : value;
    // With **options, nobody can tell what is set.
    if (node_is(decorator, "decorator") && node_text_is(name, "njit jit guvectorize cfunc") &&
        !node_exists(node_find(value, "dictionary_splat")))
      return value;
  }
  return (struct node){0};
}

struct node numba_option(struct node decorator, const char *name) {
  NODE_FOR_EACH_CHILD(argument, jit_arguments(decorator))
    if (node_text_is(node_field(argument, "name"), name))
      return node_field(argument, "value");
  return (struct node){0};
}

struct splice numba_set_option(struct arena *arena, struct node decorator, const char *name,
                               const char *value) {
  const struct source *source = decorator.source;
  struct node list = jit_arguments(decorator), old = numba_option(decorator, name);
  if (node_exists(old))
    return (struct splice){source, node_span(old), value};
  if (node_count(list))
    return splice_insertion(source, node_span(node_child(list, node_count(list) - 1)).end,
                            arena_format(arena, ", %s=%s", name, value));
  const char *whole = arena_format(arena, "(%s=%s)", name, value);
  return node_exists(list) ? (struct splice){source, node_span(list), whole}
                           : splice_insertion(source, node_span(decorator).end, whole);
}
