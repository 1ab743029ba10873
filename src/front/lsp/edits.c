// A patch is against the recorded text of each file or, if it was saved by `tune` or `why --build`,
// perhaps against the file on the disk.
// Each of its changes is moved to where those lines are in the editor's buffer now.
#include "front/lsp/session.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "store/source_lines.h"

#include <ctype.h>

// The file that is being patched.
struct target {
  struct document document; // its `recorded.lines` are the text that the patch is against
  bool is_new;
  int64_t site_line;
  line_list *changed_lines; // NULL unless it is the document that the request is about
  enum position_encoding encoding;
  struct buffer edits; // the items of an array of TextEdit
};

static void target_free(struct target *target) {
  document_free(&target->document);
  buffer_free(&target->edits);
}

// ---- One change

// A run of "-" and "+" lines.
struct line_change {
  uint32_t first, removed; // the first old line, from 1; how many go
  VECTOR(struct slice) added;
};

static const char *line_break_of(const struct lines *lines) {
  const char *found = strpbrk(lines->text.bytes, "\r\n");
  return found && *found == '\r' ? "\r\n" : "\n";
}

// Whether the code above a line ends a statement. If it is an `if` without braces, or a pragma,
// then what is put below it would take the place of the loop.
static bool follows_whole_statement(const struct lines *lines, uint32_t line) {
  while (line-- > 0) {
    struct slice text = lines_get(lines, line);
    while (text.length && isblank((unsigned char)text.bytes[text.length - 1]))
      text.length--;
    if (text.length && !text_after(text.bytes + strspn(text.bytes, " \t"), "//"))
      return strchr(";{}", text.bytes[text.length - 1]) != NULL;
  }
  return true;
}

// The line of the buffer where a change starts, or LINE_GONE.
static uint32_t place_change(struct target *target, const struct line_change *change) {
  struct document *document = &target->document;
  uint32_t first = change->first, line = target->is_new ? 0 : document_line(document, first);
  if (target->is_new || line == LINE_GONE)
    return line;
  if (change->removed &&
      !document_keeps_lines(document, (struct line_range){first, first + change->removed - 1}))
    return LINE_GONE;
  bool keeps_line_above =
      first == 1 ? line == 0
                 : document_keeps_lines(document, (struct line_range){first - 1, first});
  if (keeps_line_above || change->added.count <= change->removed)
    return line;
  // An insertion needs both its neighbours. But what is put before the fix's own loop belongs to
  // that loop, and goes with it, unless it is there already.
  if (first != target->site_line)
    return change->removed ? line : LINE_GONE;
  bool is_there = line && lines_hash(lines_get(&document->lines, line - 1)) ==
                              lines_hash(*VECTOR_LAST(&change->added));
  return !is_there && follows_whole_statement(&document->lines, line) ? line : LINE_GONE;
}

// Appends the change to the target's edits, and empties it.
static bool finish_change(struct target *target, struct line_change *change) {
  if (!change->removed && !change->added.count)
    return true;
  const struct lines *lines = &target->document.lines;
  uint32_t line = place_change(target, change);
  if (line == LINE_GONE)
    return false;
  if (target->changed_lines)
    VECTOR_PUSH(target->changed_lines, line);
  size_t end_line = line + change->removed;
  bool ends_text = end_line == lines->starts.count; // its last line has no line break
  SCOPED(buffer) text = {0};
  VECTOR_FOR_EACH(added, &change->added) {
    buffer_append(&text, added->bytes, added->length);
    if (!ends_text || added != VECTOR_LAST(&change->added))
      buffer_append_string(&text, line_break_of(lines));
  }
  struct buffer *out = &target->edits;
  open_list_item(out);
  json_append_member(out, "newText", value_text(buffer_string(&text)));
  buffer_append_string(out, ", \"range\": {\"start\": ");
  lines_append_position(out, lines, line, lines_get(lines, line).bytes, target->encoding);
  buffer_append_string(out, ", \"end\": ");
  lines_append_position(out, lines, end_line - ends_text, lines_get(lines, end_line).bytes,
                        target->encoding);
  buffer_append_string(out, "}}");
  change->removed = 0;
  change->added.count = 0;
  return true;
}

// ---- One file

// Takes one hunk off the patch, which starts with its "@@ -FIRST,COUNT +FIRST,COUNT @@".
static bool read_hunk(struct target *target, struct slice *patch) {
  char *at;
  uint32_t line = (uint32_t)strtoul(text_next_line(patch).bytes + strlen("@@ -"), &at, 10);
  unsigned long old_left = *at == ',' ? strtoul(at + 1, &at, 10) : 1;
  at += strspn(at, " +0123456789");
  unsigned long new_left = *at == ',' ? strtoul(at + 1, NULL, 10) : 1;
  line += !old_left; // a hunk without old lines is numbered by the line before it
  struct line_change change = {.first = line};
  bool fits = true;
  while (fits && patch->length && (old_left || new_left || patch->bytes[0] == '\\')) {
    struct slice text = text_next_line(patch);
    char sign = text.length ? text.bytes[0] : '?';
    if (sign == '\\') // "\ No newline at end of file": the buffer decides that
      continue;
    text = text_skip_byte_order_mark((struct slice){text.bytes + 1, text.length - (sign != '?')});
    text.length -= text.length && text.bytes[text.length - 1] == '\r';
    new_left -= sign != '-';
    if (sign == '+') {
      VECTOR_PUSH(&change.added, text);
      continue;
    }
    old_left--;
    change.removed += sign == '-';
    fits = lines_hash(text) == lines_hash(lines_get(&target->document.recorded.lines, line++ - 1));
    if (sign != '-') {
      fits = fits && finish_change(target, &change);
      change.first = line;
    }
  }
  fits = fits && finish_change(target, &change);
  VECTOR_FREE(&change.added);
  return fits;
}

// The path in a line "+++ b/PATH", which may be quoted as git does it.
static const char *path_in_header(struct arena *arena, struct slice line) {
  SCOPED(buffer) path = {0};
  const char *at = arena_copy(arena, line.bytes, line.length) + strlen("+++ ");
  bool is_quoted = *at == '"';
  for (at += is_quoted; *at && *at != (is_quoted ? '"' : '\t'); at++) {
    bool is_escape = is_quoted && *at == '\\' && strspn(at + 1, "01234567") >= 3;
    buffer_append_byte(&path,
                       (char)(is_escape ? strtol((char[]){at[1], at[2], at[3], 0}, NULL, 8) : *at));
    at += is_escape ? 3 : 0;
  }
  const char *whole = buffer_string(&path);
  return arena_string(arena, text_after(whole, "b/") ?: whole);
}

static bool read_from_disk(const struct document *document, struct lines *lines) {
  bool was_read = file_read(document->path, SOURCE_MAX_BYTES, &lines->text, IGNORE_ERROR);
  lines_index(lines);
  return was_read;
}

// The editor's text of the file if it is open, under any name, and else that on the disk.
static bool read_current(const struct attempt *attempt, struct document *document) {
  const struct document *open = NULL;
  VECTOR_FOR_EACH(each, &attempt->session->documents)
    if (strcmp((*each)->real_path, document->real_path) == 0 && open != attempt->document)
      open = *each;
  if (!open)
    return read_from_disk(document, &document->lines);
  document->uri = open->uri;
  document->version = open->version;
  buffer_append(&document->lines.text, open->lines.text.bytes, open->lines.text.length);
  lines_index(&document->lines);
  return true;
}

static bool read_recorded(struct attempt *attempt, const char *path, struct lines *lines) {
  struct recording *recording = attempt->document->recorded.recording;
  int64_t file = SQL_RUN(&recording->database, "SELECT id FROM file WHERE text IN (?, ?)", path,
                         path_from_root(&attempt->arena, recording->root, path));
  bool was_read = source_text_read(&recording->database, file, &lines->text);
  lines_index(lines);
  return was_read;
}

// The project may have been moved since it was recorded.
static bool open_recorded_file(struct attempt *attempt, struct target *target, const char *folder,
                               const char *name) {
  struct arena *arena = &attempt->arena;
  const struct recorded_file *asked = &attempt->document->recorded;
  const char *root = asked->recording->root, *path = path_resolve(arena, folder ?: root, name);
  document_start(&target->document,
                 path_resolve(arena, asked->root, path_from_root(arena, root, path)));
  return read_recorded(attempt, path, &target->document.recorded.lines) &&
         read_current(attempt, &target->document);
}

static bool has_hash(const struct lines *lines, uint64_t hash) {
  return map_hash(lines->text.bytes, lines->text.length, 0) == hash;
}

static bool open_saved_file(struct attempt *attempt, struct target *target,
                            const struct saved_file *file) {
  struct document *document = &target->document;
  struct lines *old = &document->recorded.lines;
  document_start(document, file->path);
  if (!read_current(attempt, document))
    return target->is_new = attempt->session->client.creates_files && !file->hash;
  return (read_recorded(attempt, file->path, old) && has_hash(old, file->hash)) ||
         (read_from_disk(document, old) && has_hash(old, file->hash));
}

static void append_target(struct buffer *out, struct target *target, bool has_versions) {
  const struct document *document = &target->document;
  const char *edits = buffer_string(&target->edits);
  if (!has_versions) {
    buffer_append_string(out, out->length ? ", " : "");
    json_append_string(out, document->uri);
    buffer_format(out, ": [%s]", edits);
    return;
  }
  if (target->is_new) {
    open_list_item(out);
    json_append_member(out, "kind", value_text("create"));
    json_append_member(out, "uri", value_text(document->uri));
    buffer_append_byte(out, '}');
  }
  open_list_item(out);
  buffer_append_string(out, "\"textDocument\": {");
  json_append_member(out, "uri", value_text(document->uri));
  json_append_member(out, "version", value_count(document->version));
  buffer_format(out, "}, \"edits\": [%s]}", edits);
}

bool edit_of_patch(struct attempt *attempt, const struct patch_request *patch, struct buffer *out,
                   line_list *changed_lines) {
  const struct client_abilities *client = &attempt->session->client;
  const struct saved_result *saved = patch->saved;
  SCOPED(buffer) files = {0};
  size_t count = 0;
  for (struct slice rest = slice_of(patch->text); rest.length;) {
    if (!text_starts_with(text_next_line(&rest), "--- ") || !text_starts_with(rest, "+++ "))
      continue; // a comment
    const char *name = path_in_header(&attempt->arena, text_next_line(&rest));
    SCOPED(target) target = {.encoding = client->encoding};
    // A saved result lists its files in the order of its patch.
    size_t index = count++;
    if (saved ? index == saved->files.count ||
                    !open_saved_file(attempt, &target, &saved->files.items[index])
              : !open_recorded_file(attempt, &target, patch->folder, name))
      return false;
    if (strcmp(target.document.real_path, attempt->document->real_path) == 0) {
      target.site_line = patch->site_line;
      target.changed_lines = changed_lines;
    }
    while (text_starts_with(rest, "@@ -"))
      if (!read_hunk(&target, &rest))
        return false;
    append_target(&files, &target, client->takes_versioned_edits);
  }
  if (client->takes_versioned_edits)
    buffer_format(out, "{\"documentChanges\": [%s]}", buffer_string(&files));
  else
    buffer_format(out, "{\"changes\": {%s}}", buffer_string(&files));
  return files.length > 0;
}
