// Finds in the source what the worker finds in the IR (worker/llvm/experiment_owner.cpp): the
// function that holds a loop, its pointers, and the calls that would make `restrict` a lie.
#include "advise/experiments.h"
#include "base/path.h"
#include "base/text.h"

#include <ctype.h>

enum { LONGEST_FUNCTION_LINES = 3000, MOST_PARAMETERS = 63, THIS = 63, MOST_ASSIGNMENTS = 4 };

// ---- The function

// Takes this function for the owner if it holds the verdict's place, and starts below the last.
static bool consider(const struct verdict *verdict, const char *symbol, uint32_t line,
                     struct report *report) {
  if (line <= report->owner_line || line > verdict->place.line)
    return false;
  struct span body = syntax_function(verdict->source, line, symbol).body;
  size_t at = source_offset(verdict->source, verdict->place.line, verdict->place.column);
  if (at < body.start || at >= body.end)
    return false;
  report->owner = symbol;
  report->owner_line = line;
  return true;
}

// It is the function that LLVM optimized, or one that was inlined. A remark on a call tells on
// which line the callee is defined.
static void find_owner(const struct verdict *verdict, struct report *report) {
  uint32_t last = verdict->place.line;
  for (uint32_t line = last; line && last - line < LONGEST_FUNCTION_LINES; line--)
    if (consider(verdict, verdict->function->symbol, line, report))
      return;
  VECTOR_FOR_EACH(function, &verdict->evidence->all)
    VECTOR_FOR_EACH(call, &(*function)->notes)
      if ((*call)->outcome == OUTCOME_INLINED && (*call)->callee &&
          (*call)->other.file == verdict->place.file)
        consider(verdict, (*call)->callee, (*call)->other.line, report);
}

// Whether a C++ function has a qualified name, or is defined in a class, and is not static.
static bool may_have_this(const struct source *source, struct function_syntax function) {
  struct span head = {function.start, function.name.start};
  if (syntax_find(source, head, "static").end || syntax_find(source, head, "friend").end)
    return false;
  if (memchr(source->code + function.name.start, ':', function.name.end - function.name.start))
    return true;
  for (long depth = 1; head.start && depth; head.start--) // back to the brace that opens its scope
    depth += (source->code[head.start - 1] == '}') - (source->code[head.start - 1] == '{');
  for (head.end = head.start; head.start && !strchr(";{}", source->code[head.start - 1]);)
    head.start--;
  return syntax_find(source, head, "struct").end || syntax_find(source, head, "class").end;
}

// ---- Its callers

// The part of a pointer expression that names its object: `s->data` of `(char *)&s->data[1] + n`.
static struct span base_of(const struct source *source, size_t at) {
  const char *code = source->code;
  bool is_address = false;
  for (at = syntax_skip(source, at); code[at] == '&' || code[at] == '(';) {
    size_t close = syntax_close(source, at);
    char next = code[syntax_skip(source, close)];
    bool is_cast = close && (isalpha((unsigned char)next) || (next && strchr("_&(", next)));
    is_address |= code[at] == '&';
    at = syntax_skip(source, is_cast ? close : at + 1);
  }
  struct span base = syntax_word(source, at);
  while (base.end > base.start && !text_after(code + base.end, ".as_") && // Rust's .as_ptr()
         !text_after(code + base.end, ".add(")) {
    const char *next = code + base.end;
    size_t end = *next == '(' || (*next == '[' && !is_address) ? syntax_close(source, base.end)
                 : *next == '.' ? syntax_word(source, base.end + 1).end
                 : text_after(next, "->") || text_after(next, "::")
                     ? syntax_word(source, base.end + 2).end
                     : 0;
    if (!end)
      break;
    base.end = end;
  }
  return base;
}

// Where the value is that a local variable gets, if it is assigned just once above its use; or 0.
static size_t only_value_of(const struct source *source, struct span use, const char *name) {
  struct span above = {use.start, use.start};
  while (above.start && !text_after(source->code + above.start - 1, "\n}"))
    above.start--;
  size_t value = 0, count = 0;
  for (struct span found; (found = syntax_find(source, above, name)).end; above.start = found.end) {
    const char *sign = source->code + syntax_skip(source, found.end);
    if (sign[0] == '=' && sign[1] != '=' &&
        !(found.start && strchr(".>", source->code[found.start - 1]))) {
      value = (size_t)(sign + 1 - source->code);
      count++;
    }
  }
  return count == 1 ? value : 0;
}

// A text that is the same for two arguments that point into one object. NULL for a null pointer,
// and for what is not understood. A call with arguments, such as malloc(n), may give a new object.
static const char *origin_of(struct arena *arena, const struct source *source, size_t at) {
  const char *origin = NULL;
  for (int depth = 0; at && depth < MOST_ASSIGNMENTS; depth++) {
    struct span base = base_of(source, at);
    const char *text = source_quote(arena, source, base), *method = strrchr(text, '.');
    bool is_accessor = method && text_ends_with(method, "()"); // `v.data()` is a part of `v`
    if (!text[0] || isdigit((unsigned char)text[0]) || strcmp(text, "NULL") == 0 ||
        strcmp(text, "nullptr") == 0 || strcmp(text, "new") == 0 ||
        (strchr(text, '(') && !is_accessor))
      break;
    origin = is_accessor ? arena_copy(arena, text, (size_t)(method - text)) : text;
    at = only_value_of(source, base, text);
  }
  return origin;
}

static void check_call(struct verdict *verdict, struct spot place, struct report *report) {
  const struct source *source = source_cache_get(verdict->sources, place.file);
  if (!source || !place.column)
    return;
  const char *code = source->code, *origins[MOST_PARAMETERS + 1] = {0};
  size_t name = source_offset(source, place.line, place.column);
  size_t at = name + strcspn(code + name, "(;"), end = syntax_close(source, at);
  // For a method, clang gives the place of its name. Only `object.` and `object->` are understood.
  size_t sign = name > 2 && text_after(code + name - 2, "->") ? 2 : name && code[name - 1] == '.';
  if (sign)
    origins[THIS] = source_quote(&verdict->arena, source, syntax_word_before(source, name - sign));
  for (size_t i = 0; at + 1 < end && i < MOST_PARAMETERS; i++) {
    origins[i] = origin_of(&verdict->arena, source, ++at);
    for (size_t close; at + 1 < end && code[at] != ','; at = close ? close : at + 1)
      close = syntax_close(source, at);
  }
  VECTOR_FOR_EACH(one, &report->pointers)
    VECTOR_FOR_EACH(other, &report->pointers)
      if (one != other && origins[one->index] && origins[other->index] &&
          strcmp(origins[one->index], origins[other->index]) == 0) {
        report->overlapping |= UINT64_C(1) << one->index;
        report->overlap_place =
            arena_format(&verdict->arena, "%s:%u", path_basename(place.file->path), place.line);
      }
}

void source_facts_find(struct verdict *verdict, struct report *report) {
  const struct source *source = verdict->source;
  if (source)
    find_owner(verdict, report);
  if (!source || !report->owner)
    return;
  struct function_syntax owner = syntax_function(source, report->owner_line, report->owner);
  if (source->language == LANGUAGE_CXX && may_have_this(source, owner))
    VECTOR_PUSH(&report->pointers, (struct pointer_argument){THIS, .name = "this"});
  struct parameter_syntax parameter;
  for (unsigned i = 0;
       i < MOST_PARAMETERS && syntax_next_parameter(source, &owner.parameters, &parameter); i++)
    if (parameter.kind != PARAMETER_OTHER)
      VECTOR_PUSH(&report->pointers,
                  (struct pointer_argument){
                      i, .name = source_quote(&verdict->arena, source, parameter.name)});
  // The inliner has a remark for each call, whether it inlines it or not.
  VECTOR_FOR_EACH(function, &verdict->evidence->all)
    VECTOR_FOR_EACH(call, &(*function)->notes)
      if (outcome_is_of_call((*call)->outcome) && (*call)->callee &&
          strcmp((*call)->callee, report->owner) == 0)
        check_call(verdict, (*call)->places[0], report);
}
