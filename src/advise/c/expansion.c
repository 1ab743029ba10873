#include "advise/c/expansion.h"

#include "base/text.h"
#include "rerun/replay.h"

#include <ctype.h>

// Each name or call is listed between these two words.
#define LIST_START "optscope_expand"
#define LIST_END "optscope_expanded"

static bool is_in_word(char character) {
  return isalnum((unsigned char)character) || character == '_';
}

bool c_has_word(const char *text, const char *word) {
  for (const char *at = text; *word && (at = strstr(at, word)); at++)
    if ((at == text || !is_in_word(at[-1])) && !is_in_word(at[strlen(word)]))
      return true;
  return false;
}

// ---- Listing what may be a macro

static struct node name_of(struct node use) {
  return node_is(use, "call_expression") ? node_field(use, "function") : use;
}

// Without comments, which would hide the rest of the line.
static const char *text_of(struct arena *arena, struct node use) {
  struct span span = node_span(use);
  char *text = arena_copy(arena, use.source->code + span.start, span.end - span.start);
  for (char *at = text; (at = strpbrk(at, "\r\n"));)
    *at = ' ';
  return text;
}

static void list_uses(struct verdict *verdict, struct c_expansion *expansion, struct buffer *text) {
  struct node loop = tree_loop_at(verdict->source, verdict->loop.whole.start);
  struct node function = node_around(loop, "function_definition");
  struct node scope = node_exists(function) ? function : loop;
  SCOPED(map) seen = {0};
  NODE_FOR_EACH(use, scope) {
    struct node name = name_of(use);
    if (!node_is(name, "identifier field_identifier type_identifier") || node_has_error(use) ||
        node_text_is(name, "_Pragma __has_include __has_feature __has_builtin __has_attribute") ||
        use.source->code[node_span(use).start] == ' ') // it is in a line such as #define
      continue;
    const char *written = text_of(&verdict->arena, use);
    if (!map_add(&seen, map_hash_string(written, 0)))
      continue;
    VECTOR_PUSH(&expansion->macros,
                (struct c_macro){node_text(&verdict->arena, name), .use = written});
    buffer_format(text, " " LIST_START " %s " LIST_END " ", written);
  }
}

// ---- Reading the preprocessor's output

// The C++ library is far larger than the user's code, and would be slow to parse.
static void drop_system_headers(struct slice output, struct buffer *kept) {
  for (bool is_system = false; output.length;) {
    struct slice line = text_next_line(&output);
    const char *quote = text_starts_with(line, "# ") ? memrchr(line.bytes, '"', line.length) : NULL;
    if (quote) // a line marker, in which the flag 3 stands for a system header
      is_system = memchr(quote, '3', line.length - (size_t)(quote - line.bytes));
    else if (!is_system ||
             (text_starts_with(line, "typedef ") && line.bytes[line.length - 1] == ';'))
      buffer_format(kept, "%.*s\n", (int)line.length, line.bytes);
  }
}

// Keeps the uses that did expand, and puts all but the list in the unit.
static bool read_output(struct verdict *verdict, struct c_expansion *expansion, const char *text) {
  const char *rest = strstr(text, LIST_START);
  size_t kept = 0;
  expansion->loop_at = rest ? (size_t)(rest - text) : 0;
  for (size_t i = 0; i < expansion->macros.count; i++) {
    struct c_macro macro = expansion->macros.items[i];
    const char *start = rest ? strstr(rest, LIST_START) : NULL;
    const char *end = start ? strstr(start, LIST_END) : NULL;
    if (!end) {
      rest = NULL;
      break;
    }
    rest = end + strlen(LIST_END);
    start += strlen(LIST_START);
    start += strspn(start, " \n");
    char *expanded = arena_copy(&verdict->arena, start, (size_t)(end - start));
    text_trim_end(expanded);
    const char *after_name = text_after(expanded, macro.name);
    if (after_name && (!*after_name || after_name[strspn(after_name, " ")] == '('))
      continue;
    macro.text = expanded;
    macro.statement.language = verdict->source->language;
    buffer_format(&macro.statement.text, "int f() { return %s; }", expanded);
    source_index(&macro.statement);
    expansion->macros.items[kept++] = macro;
  }
  expansion->macros.count = kept;
  expansion->unit.language = verdict->source->language;
  buffer_format(&expansion->unit.text, "%.*s%s", (int)expansion->loop_at, text, rest ? rest : "");
  source_index(&expansion->unit);
  return rest != NULL;
}

struct c_expansion *c_expansion_make(struct verdict *verdict, c_preprocessor *preprocess) {
  struct c_expansion *expansion = memory_allocate(1, sizeof *expansion);
  const struct buffer *source = &verdict->source->text;
  size_t loop = verdict->loop.whole.start;
  SCOPED(buffer) text = {0}, output = {0}, own = {0};
  buffer_append(&text, source->bytes, loop);
  list_uses(verdict, expansion, &text);
  buffer_append(&text, source->bytes + loop, source->length - loop);
  if (preprocess(verdict, buffer_slice(&text), &output))
    drop_system_headers(buffer_slice(&output), &own);
  expansion->is_known = read_output(verdict, expansion, buffer_string(&own));
  return expansion;
}

static bool run_recorded_command(struct verdict *verdict, struct slice text,
                                 struct buffer *output) {
  struct database *database = verdict->sources->database;
  int64_t module = SQL_RUN(database, "SELECT min(id) FROM module WHERE process_id = ?",
                           verdict_process(verdict));
  static const struct replay_options options = {0};
  SCOPED(replay) replay = recompile_of(database, module, &options);
  replay.recompile.preprocessed = output;
  VECTOR_PUSH(&replay.recompile.edits, (struct source_edit){verdict->source->file->id, text});
  return module && rerun_run(&replay.job, IGNORE_ERROR);
}

const struct c_expansion *c_expansion_of(struct verdict *verdict) {
  if (!verdict->expansion)
    verdict->expansion = c_expansion_make(verdict, run_recorded_command);
  return verdict->expansion;
}

void c_expansion_free(struct c_expansion *expansion) {
  if (!expansion)
    return;
  VECTOR_FOR_EACH(macro, &expansion->macros)
    source_free(&macro->statement);
  VECTOR_FREE(&expansion->macros);
  source_free(&expansion->unit);
  free(expansion);
}

// ---- Questions

const struct c_macro *c_macro_at(const struct c_expansion *expansion, struct node use) {
  SCOPED(arena) arena = {0};
  const struct c_macro *found = NULL;
  VECTOR_FOR_EACH(macro, &expansion->macros)
    if (node_text_is(name_of(use), macro->name) &&
        node_is(use, "call_expression") == (strchr(macro->use, '(') != NULL) &&
        (!found || strcmp(macro->use, text_of(&arena, use)) == 0))
      found = macro;
  return found;
}

struct node c_macro_value(const struct c_macro *macro) {
  struct node root = tree_root(&macro->statement), statement = node_find(root, "return_statement");
  return node_has_error(root) || node_exists(node_next(statement)) ? (struct node){0}
                                                                   : node_child(statement, 0);
}

bool c_macro_hides(const struct c_macro *macro, const char *name) {
  return c_has_word(macro->text, name) && !c_has_word(macro->use, name);
}
