// A macro before a statement is not C to the parser, which then misreads the statement. So the
// words there are taken from the text, and only directives from the tree.
#include "advise/pragmas.h"

#include "advise/macros.h"
#include "base/text.h"
#include "model/tree.h"

#include <ctype.h>
#include <fnmatch.h>

struct pragma_search {
  struct macros macros;
  const char *on, *off; // `off` may be NULL
  struct pragma found;
};

static void pragma_search_free(struct pragma_search *search) {
  macros_free(&search->macros);
}

// Returns whether the span is a pragma of any kind.
static bool consider(struct pragma_search *search, struct span span) {
  const struct source *source = search->macros.source;
  const char *text = source_quote(&search->macros.verdict->arena, source, span);
  SCOPED(buffer) expanded = {0};
  macros_expand(&search->macros, text, &expanded);
  if (!strcasestr(buffer_string(&expanded), "pragma"))
    return false;
  if (fnmatch(search->on, expanded.bytes, FNM_EXTMATCH) == 0)
    search->found = (struct pragma){
        text,
        {source->file, source_line_at(source, span.start), source_column_at(source, span.start)}};
  else if (search->off && fnmatch(search->off, expanded.bytes, FNM_EXTMATCH) == 0)
    search->found = (struct pragma){0};
  return true;
}

// Considers the #pragma directives in a span. With `at_top_level`, not those in functions.
static void consider_directives(struct pragma_search *search, struct span span, bool at_top_level) {
  const struct source *source = search->macros.source;
  const char *text = source->text.bytes, *word;
  for (; (word = memmem(text + span.start, span.end - span.start, "pragma", strlen("pragma")));
       span.start = (size_t)(word + 1 - text)) {
    struct node directive = tree_node_at(source, (size_t)(word - text));
    if (node_is(directive, "preproc_directive") &&
        !(at_top_level && node_exists(node_around(directive, "compound_statement"))))
      consider(search,
               (struct span){node_span(directive).start,
                             MAX(node_span(node_next(directive)).end, node_span(directive).end)});
  }
}

// Considers the directives and macros from `at` up to the first code that is no pragma.
static void consider_run(struct pragma_search *search, size_t at) {
  const struct source *source = search->macros.source;
  for (;;) {
    struct span word = syntax_word(source, syntax_skip(source, at));
    consider_directives(search, (struct span){at, word.start}, false);
    if (word.start == word.end ||
        text_is_listed(" for while do if ", source->code + word.start, word.end - word.start))
      return;
    size_t bracket = syntax_skip(source, word.end);
    at = source->code[bracket] == '(' ? MAX(syntax_close(source, bracket), word.end) : word.end;
    if (!consider(search, (struct span){word.start, at}))
      return;
  }
}

// Goes back over the macros before a statement, to the end of the code before them.
static size_t start_of_run(const struct source *source, size_t statement) {
  for (size_t start = syntax_skip_back(source, statement);;) {
    size_t at = start;
    for (int depth = 0; at && (depth || (at == start && source->code[at - 1] == ')')); at--)
      depth += (source->code[at - 1] == ')') - (source->code[at - 1] == '(');
    struct span word = syntax_word_before(source, syntax_skip_back(source, at));
    if (word.start == word.end || text_is_listed(" for while do if else switch constexpr ",
                                                 source->code + word.start, word.end - word.start))
      return start;
    start = syntax_skip_back(source, word.start);
  }
}

struct pragma pragma_before(struct verdict *verdict, const struct source *source, size_t at,
                            const char *pattern) {
  SCOPED(pragma_search) search = {{verdict, .source = source}, .on = pattern};
  consider_run(&search, start_of_run(source, at));
  return search.found;
}

static void consider_blocks(struct pragma_search *search, struct node inside) {
  struct node block = node_around(inside, "compound_statement");
  if (!node_exists(block))
    return;
  consider_blocks(search, node_parent(block));
  consider_run(search, node_span(block).start + 1);
}

struct pragma pragma_in_force(struct verdict *verdict, const struct source *source, size_t at,
                              const char *on, const char *off) {
  SCOPED(pragma_search) search = {{verdict, .source = source}, on, .off = off};
  consider_directives(&search, (struct span){0, at}, true);
  consider_blocks(&search, tree_node_at(source, at));
  return search.found;
}
