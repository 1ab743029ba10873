// The remedies that change the source. Each is proposed only if the source could be parsed well
// enough to know which source change its IR edit stands for.
#include "advise/remedy.h"
#include "base/text.h"
#include "model/remark_rank.h"

#define SAY(...) arena_format(&proposal->verdict->arena, __VA_ARGS__)

static struct splice insertion(const struct source *source, size_t at, const char *text) {
  return (struct splice){source, {at, at}, text};
}

static bool starts_line(const struct source *source, size_t at) {
  size_t start = source_line(source, source_line_at(source, at)).start;
  return start + strspn(source->text.bytes + start, " \t") == at;
}

// ---- Aliasing

// Finds the source parameter for an IR argument: by its name if that is known, and else by its
// position, if the source and the IR have equally many.
static struct parameter_syntax find_parameter(const struct proposal *proposal,
                                              const struct pointer_argument *pointer) {
  const struct source *source = proposal->verdict->source;
  const char *name = pointer->name;
  if (!name[0] && pointer->column && (source->language & LANGUAGES_OF_CLANG))
    name = source_quote(&proposal->verdict->arena, source,
                        syntax_word(source, source_offset(source, pointer->line, pointer->column)));
  struct parameter_syntax parameter, in_position = {0};
  unsigned position = 0;
  for (struct span list = proposal->owner.parameters;
       syntax_next_parameter(source, &list, &parameter); position += parameter.width) {
    if (name[0] && syntax_word_is(source, parameter.name, name))
      return parameter;
    in_position = position == pointer->position ? parameter : in_position;
  }
  return position == proposal->facts->argument_count ? in_position : (struct parameter_syntax){0};
}

// Where the parameters end in the class's declaration of a method, if it is in this file and has no
// overloads; or 0.
static size_t end_of_declaration(const struct source *source, struct function_syntax method,
                                 struct arena *arena) {
  const char *name = source_quote(arena, source, syntax_word_before(source, method.name.end));
  struct span rest = {0, method.start}, first = syntax_find(source, rest, name);
  rest.start = first.end;
  return first.end && !syntax_find(source, rest, name).end
             ? syntax_close(source, syntax_skip(source, first.end))
             : 0;
}

// Proposes __restrict on `this`, except for constructors, destructors and virtual functions.
static void propose_this(struct proposal *proposal, const char *edit) {
  const struct source *source = proposal->verdict->source;
  struct function_syntax owner = proposal->owner;
  struct span head = {owner.start, owner.body.start};
  size_t before = syntax_skip_back(source, owner.name.start);
  if (before <= owner.start || strchr(":", source->code[before - 1]) ||
      syntax_find(source, head, "explicit").end || syntax_find(source, head, "virtual").end ||
      syntax_find(source, head, "override").end || syntax_find(source, head, "final").end)
    return;
  struct change *change = proposal_add(proposal, "this", edit);
  if (!change)
    return;
  struct splice mark = insertion(source, owner.parameters.end, " __restrict");
  size_t declared = end_of_declaration(source, owner, &proposal->verdict->arena);
  if (!memchr(source->code + owner.name.start, ':', owner.name.end - owner.name.start)) {
    change->splice = mark;
  } else if (declared) {
    change->by_hand[0] = insertion(source, declared, mark.text);
    change->by_hand[1] = mark;
  }
}

// `*mut T` becomes `&mut T`, and `*const T` becomes `&T`. The callers may have to change too.
static struct splice make_reference(const struct source *source, struct span name) {
  size_t star = syntax_skip(source, syntax_skip(source, name.end) + 1);
  struct span word = syntax_word(source, syntax_skip(source, star + 1));
  return (struct splice){
      source, {star, word.end}, syntax_word_is(source, word, "mut") ? "&mut" : "&"};
}

static void propose_parameter(struct proposal *proposal, struct parameter_syntax parameter,
                              const char *edit) {
  const struct source *source = proposal->verdict->source;
  bool is_array = parameter.kind == PARAMETER_ARRAY;
  if (parameter.kind == PARAMETER_OTHER || (is_array && source->language != LANGUAGE_C))
    return;
  struct change *change =
      proposal_add(proposal, source_quote(&proposal->verdict->arena, source, parameter.name), edit);
  unsigned language = proposal->remedy->languages;
  if (change && language == LANGUAGE_RUST)
    change->by_hand[0] = make_reference(source, parameter.name);
  if (!change || language == LANGUAGE_RUST)
    return;
  const char *word = language == LANGUAGE_ZIG ? "noalias"
                     : language == LANGUAGE_C ? "restrict"
                                              : "__restrict";
  size_t at = is_array ? syntax_skip(source, parameter.name.end) + 1 : parameter.name.start;
  change->splice = insertion(source, at, source->code[at] == ']' ? word : SAY("%s ", word));
}

void propose_no_alias(struct proposal *proposal) {
  const struct verdict *verdict = proposal->verdict;
  const struct report *facts = proposal->facts;
  if (!proposal->owner.body.end || verdict->has_proven_dependence)
    return;
  struct spot owner = {verdict->place.file, facts->owner_line, 0};
  VECTOR_FOR_EACH(pointer, &facts->pointers) {
    const char *edit = SAY("noalias %u %u %s", pointer->index, facts->argument_count,
                           experiments_place(&proposal->verdict->arena, owner));
    size_t count = proposal->changes->count;
    if (verdict->language == LANGUAGE_CXX && strcmp(pointer->name, "this") == 0)
      propose_this(proposal, edit);
    else
      propose_parameter(proposal, find_parameter(proposal, pointer), edit);
    if (proposal->changes->count > count)
      proposal->changes->items[count].argument = (int)(pointer->index % 64);
  }
}

// ---- Pragmas

// The pragma goes at the start of the loop's body if that has braces, else of the function's.
void propose_float_pragma(struct proposal *proposal) {
  struct verdict *verdict = proposal->verdict;
  const struct source *source = verdict->source;
  struct span block = proposal->owner.body;
  if (verdict->loop.whole.end && source->code[verdict->loop.body] == '{')
    block = (struct span){verdict->loop.body, syntax_close(source, verdict->loop.body)};
  if (!block.end)
    return;
  struct spot first = {verdict->place.file, source_line_at(source, block.start),
                       source_column_at(source, block.start)};
  struct change *change = proposal_add(
      proposal, NULL,
      SAY("relax %s %u %u %s", proposal->remedy->edit, source_line_at(source, block.end - 1),
          source_column_at(source, block.end - 1), experiments_place(&verdict->arena, first)));
  if (!change)
    return;
  bool is_zig = source->language == LANGUAGE_ZIG;
  const char *line = is_zig ? "@setFloatMode(.optimized);" : "#pragma clang fp reassociate(on)";
  size_t next = syntax_skip(source, block.start + 1);
  change->splice =
      source_line_at(source, next) == first.line + 1 && starts_line(source, next)
          ? splice_line_before(&verdict->arena, source, next, line)
          : insertion(source, block.start + 1,
                      is_zig ? SAY(" %s", line) : " _Pragma(\"clang fp reassociate(on)\")");
}

void propose_loop_pragma(struct proposal *proposal) {
  struct verdict *verdict = proposal->verdict;
  const struct source *source = verdict->source;
  size_t at = verdict->loop.whole.start;
  if (!verdict->loop.whole.end)
    return;
  // No pragma may come between an OpenMP directive and its loop.
  size_t gap = syntax_skip_back(source, at);
  if (memmem(source->text.bytes + gap, at - gap, "pragma omp", strlen("pragma omp")))
    return;
  struct change *change = proposal_add(
      proposal, NULL, SAY("force %s", experiments_place(&verdict->arena, verdict->place)));
  if (change)
    change->splice = starts_line(source, at)
                         ? splice_line_before(&verdict->arena, source, at,
                                              "#pragma clang loop vectorize(enable)")
                         : insertion(source, at, "_Pragma(\"clang loop vectorize(enable)\") ");
}

// ---- Inlining. A splice without a source means that it is not clear how to edit the file.

static bool is_marked_elsewhere(const struct source *source, struct function_syntax callee,
                                struct arena *arena) {
  const char *name = source_quote(arena, source, syntax_word_before(source, callee.name.end));
  struct span rest = {0, callee.start};
  for (struct span found; (found = syntax_find(source, rest, name)).end; rest.start = found.end) {
    struct span statement = {found.start, found.end + strcspn(source->code + found.end, ";{")};
    while (statement.start && !strchr(";{}", source->code[statement.start - 1]))
      statement.start--;
    if (syntax_find(source, statement, "noinline").end)
      return true;
  }
  return false;
}

static struct splice inline_in_c(const struct source *source, struct function_syntax callee,
                                 bool is_noinline, struct arena *arena) {
  struct span head = {callee.start, callee.body.start},
              mark = syntax_find(source, head, "noinline");
  if (!is_noinline)
    return insertion(source, callee.name.start, "__attribute__((always_inline)) ");
  bool is_plain = mark.end && !syntax_find(source, head, "__declspec").end &&
                  !is_marked_elsewhere(source, callee, arena);
  return is_plain ? (struct splice){source, mark, "always_inline"} : (struct splice){0};
}

static struct splice inline_in_rust(const struct source *source, struct function_syntax callee,
                                    bool is_noinline, struct arena *arena) {
  struct span mark = syntax_find(source, (struct span){callee.start, callee.name.start}, "inline");
  if (mark.start > 1 && text_after(source->code + mark.start - 2, "#[")) {
    size_t end = syntax_close(source, mark.start - 1);
    return end ? (struct splice){source, {mark.start, end - 1}, "inline(always)"}
               : (struct splice){0};
  }
  size_t first = source_offset(source, source_line_at(source, callee.name.start), 0);
  return mark.end || is_noinline ? (struct splice){0}
         : first >= callee.start ? splice_line_before(arena, source, first, "#[inline(always)]")
                                 : insertion(source, callee.start, " #[inline(always)]");
}

static struct splice inline_in_zig(const struct source *source, struct function_syntax callee) {
  struct span head = {source_line(source, source_line_at(source, callee.name.start)).start,
                      callee.body.start};
  struct span mark = syntax_find(source, head, "noinline"),
              keyword = syntax_find(source, head, "fn");
  if (!keyword.end || syntax_find(source, head, "export").end ||
      syntax_find(source, head, "callconv").end)
    return (struct splice){0};
  return mark.end ? (struct splice){source, mark, "inline"}
                  : insertion(source, keyword.start, "inline ");
}

void propose_inlining(struct proposal *proposal) {
  struct verdict *verdict = proposal->verdict;
  VECTOR_FOR_EACH(item, &verdict->calls) {
    const struct note *call = *item;
    const struct stored_file *file = call->other.file;
    if (!file || (file != verdict->place.file && remark_file_is_foreign(file)) ||
        strcmp(call->name, "NoDefinition") == 0 || strstr(call->message, "noinline call site") ||
        strstr(call->message, "interposable") || strstr(call->message, "conflicting attributes"))
      continue;
    const struct source *source = source_cache_get(verdict->sources, file);
    struct function_syntax callee = syntax_function(source, call->other.line, call->callee);
    bool is_noinline = strstr(call->message, "noinline function attribute") != NULL;
    struct splice splice = !callee.body.end                   ? (struct splice){0}
                           : source->language == LANGUAGE_ZIG ? inline_in_zig(source, callee)
                           : source->language == LANGUAGE_RUST
                               ? inline_in_rust(source, callee, is_noinline, &verdict->arena)
                               : inline_in_c(source, callee, is_noinline, &verdict->arena);
    if (verdict->language == LANGUAGE_ZIG && !splice.source)
      continue;
    for (size_t i = 0; i < proposal->changes->count; i++) // edit a template only once
      if (splice.source && proposal->changes->items[i].splice.source == source &&
          proposal->changes->items[i].splice.span.start == splice.span.start)
        splice = (struct splice){0};
    struct change *change = proposal_add(proposal, short_name(&verdict->arena, call->callee),
                                         SAY("inline %s", call->callee));
    if (change)
      change->splice = splice;
  }
}
