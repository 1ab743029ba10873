#include "advise/build/manifest.h"

#include "base/text.h"

// Reads a name up to the character `end`, and sets `*rest` to what follows. NULL if there is none.
static const char *read_name(struct arena *arena, const char *text, char end, const char **rest) {
  char *name = arena_string(arena, text), *out = name;
  for (char quote = 0; *text && (quote || *text != end); text++) {
    if (quote ? *text == quote : *text == '"' || *text == '\'')
      quote = (char)(quote ? 0 : *text);
    else if (!quote && strchr("#{,", *text))
      return NULL;
    else if (quote || !strchr(" \t[", *text))
      *out++ = *text;
  }
  *out = '\0';
  *rest = *text ? text + 1 + strspn(text + 1, " \t") : text;
  return *text ? name : NULL;
}

// Whether it has an odd number of triple quotes, and so starts or ends a string of several lines.
static bool has_open_string(const char *text) {
  bool is_open = false;
  for (const char *at = text; (at = strstr(at, "\"\"\"") ?: strstr(at, "'''")); at += 3)
    is_open = !is_open;
  return is_open;
}

struct manifest manifest_read(const struct source *source, struct arena *arena) {
  struct manifest manifest = {source, .arena = arena};
  const char *table = "";
  bool is_in_string = false;
  for (uint32_t number = 1; source && number <= source->lines.count; number++) {
    struct span span = source_line(source, number);
    const char *text = arena_copy(arena, source->text.bytes + span.start, span.end - span.start);
    struct manifest_line line = {{span.start, source_line(source, number + 1).start}, .value = ""};
    bool has_bracket = text[strspn(text, " \t")] == '[';
    const char *name =
        is_in_string ? NULL : read_name(arena, text, has_bracket ? ']' : '=', &line.value);
    line.is_header = name && has_bracket;
    line.table = table = line.is_header ? name : table;
    if (name && !has_bracket)
      line.key = table[0] ? arena_format(arena, "%s.%s", table, name) : name;
    is_in_string ^= has_open_string(text);
    VECTOR_PUSH(&manifest.lines, line);
  }
  return manifest;
}

void manifest_free(struct manifest *manifest) {
  VECTOR_FREE(&manifest->lines);
}

const struct manifest_line *manifest_find(const struct manifest *manifest, const char *key) {
  VECTOR_FOR_EACH(line, &manifest->lines)
    if (line->key && strcmp(line->key, key) == 0)
      return line;
  return NULL;
}

// If `name` is inside the table `outer`, the rest of it.
static const char *inside(const char *outer, const char *name) {
  const char *rest = text_after(name, outer);
  return rest && *rest == '.' ? rest + 1 : NULL;
}

// A name as TOML needs it written.
static const char *quoted(struct arena *arena, const char *name) {
  const char *star = strchr(name, '*');
  return star ? arena_format(arena, "%.*s\"*\"%s", (int)(star - name), name, star + 1) : name;
}

bool manifest_set(const struct manifest *manifest, const char *profile, const char *key,
                  const char *value, splice_list *splices) {
  const struct source *source = manifest->source;
  struct arena *arena = manifest->arena;
  if (!source || !source->text.length)
    return false;
  const char *text = source->text.bytes, *newline = strstr(text, "\r\n") ? "\r\n" : "\n";
  const char *table = arena_format(arena, "profile.%s", profile);
  const char *whole = arena_format(arena, "%s.%s", table, key);
  const struct manifest_line *old = manifest_find(manifest, whole), *header = NULL, *package = NULL;
  if (old) {
    size_t start =
        source_line(source, source_line_at(source, old->span.start)).end - strlen(old->value);
    struct span span = {start, start + strcspn(old->value, " \t#")};
    VECTOR_PUSH(splices, (struct splice){source, span, value});
    return true;
  }
  VECTOR_FOR_EACH(line, &manifest->lines) {
    // A table that is written inline, or with dotted keys from outside, cannot get a header too.
    if (line->key && (inside(line->key, whole) ||
                      (inside(table, line->key) && strlen(line->table) < strlen(table))))
      return false;
    if (line->is_header && inside(line->table, whole) && strlen(line->table) >= strlen(table) &&
        (!header || strlen(line->table) > strlen(header->table)))
      header = line;
    if (line->is_header && !package && text_after(key, "package.") &&
        text_after(inside(table, line->table) ?: "", "package."))
      package = line;
  }
  // Nor can dotted keys add to a table that headers have made.
  if (package && (!header || strcmp(header->table, table) == 0)) {
    const char *dot = strrchr(whole, '.');
    const char *added = arena_format(arena, "[%s]%s%s = %s%s%s",
                                     quoted(arena, arena_copy(arena, whole, (size_t)(dot - whole))),
                                     newline, dot + 1, value, newline, newline);
    VECTOR_PUSH(splices, splice_insertion(source, package->span.start, added));
    return true;
  }
  // Splices at one place are sorted by their texts, which puts those with a line break first.
  size_t at = header ? header->span.end : source->text.length;
  const char *before = text[at - 1] == '\n' ? "" : newline;
  if (!header)
    before = arena_format(arena, "%s%s[%s]%s", before, newline, table, newline);
  struct splice start = splice_insertion(source, at, before);
  if (before[0])
    splices_merge(splices, &(splice_list){&start, 1, 1});
  const char *name = quoted(arena, inside(header ? header->table : table, whole));
  VECTOR_PUSH(splices,
              splice_insertion(source, at, arena_format(arena, "%s = %s%s", name, value, newline)));
  return true;
}
