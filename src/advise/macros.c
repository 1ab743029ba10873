#include "advise/macros.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "model/tree.h"
#include "store/trust.h"

#include <ctype.h>

enum { MOST_HEADERS = 300, LARGEST_HEADER = 4 << 20, MOST_EXPANSIONS = 100 };

// ---- Headers. A recording holds only those that remarks point to, so they are read from the disk.

struct header_search {
  struct macros *macros;
  string_list folders; // those of -I
  struct map seen;
};

static void read_includes(struct header_search *search, const char *path, const char *text);

static bool read_header(struct header_search *search, const char *path) {
  struct macros *macros = search->macros;
  if (!file_is_regular(path))
    return false;
  if (macros->headers.count == MOST_HEADERS || !map_add(&search->seen, map_hash_string(path, 0)))
    return true;
  struct source *header = memory_allocate(1, sizeof *header);
  header->language = macros->source->language;
  file_read(path, LARGEST_HEADER, &header->text, IGNORE_ERROR);
  VECTOR_PUSH(&macros->headers, header);
  read_includes(search, path, buffer_string(&header->text));
  return true;
}

static void read_includes(struct header_search *search, const char *path, const char *text) {
  struct arena *arena = &search->macros->verdict->arena;
  for (const char *at = text; (at = strstr(at, "include"));) {
    at += strlen("include");
    at += strspn(at, " \t");
    if (*at != '"' && *at != '<')
      continue;
    const char *name = arena_copy(arena, at + 1, strcspn(at + 1, "\">\n"));
    bool is_found = read_header(search, path_resolve(arena, path_folder(arena, path), name));
    for (size_t i = 0; !is_found && i < search->folders.count; i++)
      is_found = read_header(search, path_resolve(arena, search->folders.items[i], name));
  }
}

static void read_headers(struct macros *macros) {
  struct verdict *verdict = macros->verdict;
  struct database *database = verdict->sources->database;
  const struct stored_file *file = macros->source->file;
  macros->has_read_headers = true;
  int64_t process = verdict->module ? verdict_process(verdict) : 0;
  if (!process || !trust_process(database, process) || !trust_source(database, file->id))
    return;
  const char *directory =
      SQL_TEXT(&verdict->arena, database,
               "SELECT printf('%s', directory) FROM process WHERE id = ?", process);
  struct header_search search = {.macros = macros};
  const string_list *words = verdict_command(verdict);
  for (size_t i = 0; i + 1 < words->count; i++) {
    const char *joined = text_after(words->items[i], "-I");
    if (joined || strcmp(words->items[i], "-iquote") == 0)
      VECTOR_PUSH(&search.folders, path_resolve(&verdict->arena, directory,
                                                joined && *joined ? joined : words->items[i + 1]));
  }
  read_includes(&search, file->path, macros->source->text.bytes);
  VECTOR_FREE(&search.folders);
  map_free(&search.seen);
}

void macros_free(struct macros *macros) {
  VECTOR_FOR_EACH(header, &macros->headers) {
    source_free(*header);
    free(*header);
  }
  VECTOR_FREE(&macros->headers);
}

// ---- Expanding

// The length of the identifier at `text`, or else 1.
static size_t length_of_token(const char *text) {
  size_t length = 0;
  while (isalnum((unsigned char)text[length]) || text[length] == '_')
    length++;
  return length ? length : 1;
}

// Splits the arguments in the brackets at `text`. Returns the text after them.
static const char *read_arguments(struct arena *arena, const char *text, string_list *arguments) {
  const char *start = ++text;
  for (int depth = 1; *text && depth; text++) {
    depth += (*text == '(') - (*text == ')');
    if (!depth || (depth == 1 && *text == ',')) {
      VECTOR_PUSH(arguments, arena_copy(arena, start, (size_t)(text - start)));
      start = text + 1;
    }
  }
  return text;
}

static void expand_definition(struct macros *macros, struct node definition,
                              const string_list *arguments, struct buffer *out) {
  struct arena *arena = &macros->verdict->arena;
  struct node parameters = node_field(definition, "parameters");
  SCOPED(buffer) body = {0};
  for (const char *at = node_text(arena, node_field(definition, "value")); *at;) {
    const char *token = arena_copy(arena, at, length_of_token(at));
    at += strlen(token);
    size_t index = 0;
    while (index < node_count(parameters) &&
           !node_text_is(node_child(parameters, (unsigned)index), token))
      index++;
    bool is_parameter = index < node_count(parameters) || strcmp(token, "__VA_ARGS__") == 0;
    buffer_append_string(&body, is_parameter && index < arguments->count ? arguments->items[index]
                                                                         : token);
  }
  macros_expand(macros, buffer_string(&body), out);
}

// Returns whether the source defines the macro. A header is parsed only if it has the name.
static bool expand_from(struct macros *macros, struct source *header, const char *name,
                        const string_list *arguments, struct buffer *out) {
  const struct source *source = header ? header : macros->source;
  bool is_defined = false;
  for (const char *at = source->text.bytes; at && (at = strstr(at, name)); at++) {
    const char *before = at;
    while (before > source->text.bytes && isblank((unsigned char)before[-1]))
      before--;
    if (before - source->text.bytes < (int)strlen("define") ||
        !text_after(before - strlen("define"), "define"))
      continue;
    if (header && !header->code)
      source_index(header);
    struct node found = tree_node_at(source, (size_t)(at - source->text.bytes));
    if (node_is(node_parent(found), "preproc_def preproc_function_def") &&
        node_text_is(found, name) && macros->expansions++ < MOST_EXPANSIONS) {
      is_defined = true;
      expand_definition(macros, node_parent(found), arguments, out);
    }
  }
  return is_defined;
}

static bool expand_name(struct macros *macros, const char *name, const string_list *arguments,
                        struct buffer *out) {
  if (expand_from(macros, NULL, name, arguments, out))
    return true;
  // The words of a pragma are in lower case, and are not worth reading the headers for.
  if (!macros->has_read_headers && isupper((unsigned char)name[strspn(name, "_")]) &&
      strcmp(name, "_Pragma") != 0)
    read_headers(macros);
  bool is_defined = false;
  VECTOR_FOR_EACH(header, &macros->headers)
    is_defined |= expand_from(macros, *header, name, arguments, out);
  return is_defined;
}

void macros_expand(struct macros *macros, const char *text, struct buffer *out) {
  struct arena *arena = &macros->verdict->arena;
  while (*text) {
    const char *token = arena_copy(arena, text, length_of_token(text));
    text += strlen(token);
    bool is_name = isalpha((unsigned char)*token) || *token == '_';
    SCOPED_LIST(string_list) arguments = {0};
    const char *bracket = text + strspn(text, " ");
    const char *end =
        is_name && *bracket == '(' ? read_arguments(arena, bracket, &arguments) : text;
    if (is_name && expand_name(macros, token, &arguments, out))
      text = end;
    else if (!isspace((unsigned char)*token) && *token != '\\')
      buffer_append_string(out, token);
  }
}
