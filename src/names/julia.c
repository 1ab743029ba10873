#include "names/julia.h"

#include "base/memory.h"
#include "base/text.h"
#include "names/names.h"

#include <string.h>

// What a symbol starts with, and the kind of wrapper that makes it.
static const struct {
  const char *prefix, *wrapper;
} kinds[] = {
    {"julia_", NULL},         {"japi1_", NULL},     {"japi3_", NULL},         {"jfptr_", "jfptr"},
    {"jlcapi_", "cfunction"}, {"jlplt_", "plt"},    {"tojlinvoke", "invoke"}, {"j_", "invoke"},
    {"j1_", "invoke"},        {"jsysw_", "invoke"},
};

bool julia_is_method(const char *symbol) {
  for (size_t kind = 0; kind < COUNT_OF(kinds); kind++)
    if (!kinds[kind].wrapper && text_after(symbol, kinds[kind].prefix))
      return true;
  return false;
}

static const char *number_in(const char *symbol) {
  const char *start = symbol + strlen(symbol);
  while (start > symbol && start[-1] >= '0' && start[-1] <= '9')
    start--;
  return start;
}

// The length of the first element of a list of types.
static size_t first_element(const char *list, size_t length) {
  int depth = 0;
  bool quoted = false;
  for (size_t i = 0; i < length; i++) {
    if (quoted && list[i] == '\\')
      i++;
    else if (list[i] == '"')
      quoted = !quoted;
    else if (!quoted && list[i] == ',' && !depth)
      return i;
    else if (!quoted)
      depth += (list[i] == '{' || list[i] == '(') - (list[i] == '}' || list[i] == ')');
  }
  return length;
}

struct slice julia_argument_type(const char *signature, unsigned position) {
  const char *at = text_after(signature, "Tuple{"), *end = strrchr(signature, '}');
  if (!at || !end)
    return slice_of("");
  for (unsigned skipped = 0; skipped <= position; skipped++) { // the function itself comes first
    at += first_element(at, (size_t)(end - at));
    at += strspn(at, ", ");
  }
  return (struct slice){at, first_element(at, (size_t)(end - at))};
}

static const char *callee_of(struct arena *arena, const char *type) {
  const char *inner = text_after(type, "typeof(");
  if (inner && text_ends_with(type, ")"))
    return arena_copy(arena, inner, strlen(inner) - 1);
  if ((inner = text_after(type, "Type{")) && text_ends_with(type, "}"))
    return arena_copy(arena, inner, strlen(inner) - 1);
  return arena_format(arena, "(::%s)", type);
}

static bool name_from_signature(struct arena *arena, struct given_name *name) {
  const char *list = name->signature ? text_after(name->signature, "Tuple{") : NULL;
  const char *end = list ? strrchr(list, '}') : NULL;
  // "Tuple{A} where T" and "Tuple{A} where T<:B{C}" end their list before the first " where ".
  for (const char *where = list ? strstr(list, "} where ") : NULL; where;
       where = strstr(where + 1, "} where ")) {
    int depth = 0;
    for (const char *at = list; at < where; at++)
      depth += (*at == '{') - (*at == '}');
    if (!depth) {
      end = where;
      break;
    }
  }
  if (!end || end == list)
    return false;
  size_t length = first_element(list, (size_t)(end - list));
  const char *callee = callee_of(arena, arena_copy(arena, list, length));
  const char *arguments = list + length + strspn(list + length, ", ");
  name->name =
      arena_format(arena, "%s(%.*s)%s", callee, (int)(end - arguments), arguments, end + 1);
  name->template = callee;
  return true;
}

bool julia_name(struct arena *arena, const char *symbol, const char *signature, int64_t module,
                struct given_name *name) {
  size_t kind = 0;
  while (kind < COUNT_OF(kinds) && !text_after(symbol, kinds[kind].prefix))
    kind++;
  if (kind == COUNT_OF(kinds) && !signature)
    return false;
  bool known = kind < COUNT_OF(kinds);
  *name =
      (struct given_name){.signature = signature, .wrapper = known ? kinds[kind].wrapper : NULL};
  if (!name_from_signature(arena, name)) {
    const char *start = symbol + (known ? strlen(kinds[kind].prefix) : 0), *end = number_in(symbol);
    end -= end > start && end[-1] == '_';
    name->name = end > start ? arena_copy(arena, start, (size_t)(end - start)) : "(generic call)";
  }
  if (signature && strcmp(signature, JULIA_UNSURE_SIGNATURE) == 0) {
    name->signature = NULL;
    name->template = name->name;
    name->name = arena_format(arena, "%s(?) #%lld", name->name, (long long)module);
  }
  return true;
}
