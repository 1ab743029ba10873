#include "advise/patch.h"

#include "base/path.h"
#include "base/text.h"

#include <unistd.h>

enum { CONTEXT = 1 };

struct splice splice_line_before(struct arena *arena, const struct source *source, size_t at,
                                 const char *line) {
  struct span next = source_line(source, source_line_at(source, at));
  const char *text = source->text.bytes;
  const char *added = arena_format(arena, "%.*s%s%s", (int)strspn(text + next.start, " \t"),
                                   text + next.start, line, text[next.end] == '\r' ? "\r\n" : "\n");
  return (struct splice){source, {next.start, next.start}, added};
}

int splice_compare(const void *first, const void *second) {
  const struct splice *a = first, *b = second;
  return a->source != b->source           ? strcmp(a->source->file->shown, b->source->file->shown)
         : a->span.start != b->span.start ? ASCENDING(a->span.start, b->span.start)
         : a->span.end != b->span.end     ? ASCENDING(a->span.end, b->span.end)
                                          : strcmp(a->text, b->text);
}

static bool are_same(const struct splice *a, const struct splice *b) {
  return a->source == b->source && splice_compare(a, b) == 0;
}

// Two insertions at one place do not overlap, but one at the start of a replaced span does.
static bool overlap(struct span a, struct span b) {
  return (a.start < b.end && b.start < a.end) || (a.start == b.start && a.end != b.end);
}

bool splices_conflict(const splice_list *a, const splice_list *b) {
  VECTOR_FOR_EACH(first, a)
    VECTOR_FOR_EACH(second, b)
      if (first->source == second->source && overlap(first->span, second->span) &&
          !are_same(first, second))
        return true;
  return false;
}

void splices_merge(splice_list *splices, const splice_list *added) {
  VECTOR_FOR_EACH(splice, added) {
    bool is_known = false;
    VECTOR_FOR_EACH(earlier, splices)
      is_known |= are_same(earlier, splice);
    if (!is_known)
      VECTOR_PUSH(splices, *splice);
  }
}

void splices_apply(const struct source *source, const splice_list *splices, struct buffer *text) {
  size_t copied = text->length = 0;
  VECTOR_FOR_EACH(splice, splices)
    if (splice->source == source && splice->span.start >= copied) {
      buffer_append(text, source->text.bytes + copied, splice->span.start - copied);
      buffer_append_string(text, splice->text);
      copied = splice->span.end;
    }
  buffer_append(text, source->text.bytes + copied, source->text.length - copied);
}

void patch_wrap_comment(struct arena *arena, const char *text, string_list *lines) {
  enum { WIDTH = 94 };
  text = ARENA_TEXT(arena, text_append_printable, text);
  for (const char *indent = ""; *text; indent = "  ") {
    const char *space = strlen(text) > WIDTH ? memrchr(text, ' ', WIDTH) : NULL;
    size_t length = space && space > text ? (size_t)(space - text) : strlen(text);
    VECTOR_PUSH(lines, arena_format(arena, "%s%.*s", indent, (int)length, text));
    text += length + (text[length] == ' ');
  }
}

// As git does, quote a name that has special characters, and put a tab after one with a space.
static void append_header(struct buffer *out, const char *sign, const char *side,
                          const char *path) {
  bool is_odd = false;
  for (const char *at = path; *at; at++)
    is_odd |= *at < ' ' || *at > '~' || *at == '"' || *at == '\\';
  buffer_format(out, "%s %s%s%s", sign, is_odd ? "\"" : "", side, path[0] == '/' ? "" : "/");
  for (const char *at = path; *at; at++)
    buffer_format(out, *at < ' ' || *at > '~' || *at == '"' || *at == '\\' ? "\\%03o" : "%c",
                  (unsigned char)*at);
  buffer_append_string(out, is_odd ? "\"\n" : strchr(path, ' ') ? "\t\n" : "\n");
}

// Returns the number of lines that it added.
static long append_lines(struct buffer *out, char sign, const char *text, size_t length) {
  long count = 0;
  for (const char *end = text + length; text < end; count++) {
    const char *next = memchr(text, '\n', (size_t)(end - text));
    buffer_append_byte(out, sign);
    buffer_append(out, text, (size_t)((next ? next : end) - text));
    buffer_append_string(out, next ? "\n" : "\n\\ No newline at end of file\n");
    text = next ? next + 1 : end;
  }
  return count;
}

static size_t start_of_line(const struct source *source, uint32_t line) {
  return source_line(source, line).start;
}

struct hunk {
  struct buffer lines;
  long old_count, new_count;
};

static void add_context(struct hunk *hunk, const struct source *source, size_t start, size_t end) {
  long count = append_lines(&hunk->lines, ' ', source->text.bytes + start, end - start);
  hunk->old_count += count;
  hunk->new_count += count;
}

// Adds one run of changed lines, from offset `at`. Advances `*next`, and returns the run's end.
static size_t add_change(struct hunk *hunk, const struct splice **next, const struct splice *last,
                         size_t at) {
  const struct source *source = (*next)->source;
  const char *text = source->text.bytes;
  SCOPED(buffer) changed = {0};
  size_t end = at, copied = at;
  do {
    struct span span = (*next)->span;
    buffer_append(&changed, text + copied, span.start - copied);
    buffer_append_string(&changed, (*next)->text);
    copied = span.end;
    bool ends_line = !changed.length || changed.bytes[changed.length - 1] == '\n';
    end = ends_line && (!copied || text[copied - 1] == '\n')
              ? copied
              : start_of_line(source, source_line_at(source, span.end) + 1);
    ++*next;
    // A last line without a line break also holds what is inserted after it.
  } while (*next < last && (*next)->span.start < end + (end && text[end - 1] != '\n'));
  buffer_append(&changed, text + copied, end - copied);
  hunk->old_count += append_lines(&hunk->lines, '-', text + at, end - at);
  hunk->new_count += append_lines(&hunk->lines, '+', buffer_string(&changed), changed.length);
  return end;
}

// `first` is the hunk's first old line. `growth` is the net count of lines that earlier hunks add.
static void append_hunk(struct buffer *out, struct hunk *hunk, uint32_t first, long *growth) {
  // A hunk without old lines is numbered by the line before it.
  buffer_format(out, "@@ -%u,%ld +%ld,%ld @@\n", first - !hunk->old_count, hunk->old_count,
                first + *growth, hunk->new_count);
  buffer_append(out, hunk->lines.bytes, hunk->lines.length);
  *growth += hunk->new_count - hunk->old_count;
  buffer_free(&hunk->lines);
}

static void append_hunks(struct buffer *out, const struct splice *next, const struct splice *last) {
  const struct source *source = next->source;
  for (long growth = 0; next < last;) {
    uint32_t line = source_line_at(source, next->span.start);
    uint32_t first = line > CONTEXT ? line - CONTEXT : 1;
    struct hunk hunk = {0};
    size_t at = start_of_line(source, first);
    do {
      size_t start = next->span.start;
      if (start && source->text.bytes[start - 1] != '\n')
        start = start_of_line(source, source_line_at(source, start));
      add_context(&hunk, source, at, start);
      at = add_change(&hunk, &next, last, start);
      line = source_line_at(source, at) + (at == source->text.length);
    } while (next < last && source_line_at(source, next->span.start) <= line + 2 * CONTEXT);
    add_context(&hunk, source, at, start_of_line(source, line + CONTEXT));
    append_hunk(out, &hunk, first, &growth);
  }
}

// Without context, a hunk that only adds lines would apply anywhere. To anchor it, remove the line
// that follows and add it back, if that line is UTF-8.
static void add_anchor(struct hunk *hunk, const struct source *source, uint32_t line) {
  SCOPED(buffer) text = {0};
  size_t start = start_of_line(source, line);
  buffer_append(&text, source->text.bytes + start, start_of_line(source, line + 1) - start);
  if (text_is_utf8(buffer_string(&text))) {
    SCOPED(buffer) added = hunk->lines;
    hunk->lines = (struct buffer){0};
    hunk->old_count += append_lines(&hunk->lines, '-', text.bytes, text.length);
    buffer_append(&hunk->lines, added.bytes, added.length);
    hunk->new_count += append_lines(&hunk->lines, '+', text.bytes, text.length);
  }
}

static void append_hunks_without_context(struct buffer *out, const struct splice *next,
                                         const struct splice *last) {
  const struct source *source = next->source;
  for (long growth = 0; next < last;) {
    uint32_t line = source_line_at(source, next->span.start);
    struct hunk hunk = {0};
    do
      add_change(&hunk, &next, last, start_of_line(source, line));
    while (next < last && source_line_at(source, next->span.start) == line);
    if (!hunk.old_count)
      add_anchor(&hunk, source, line);
    append_hunk(out, &hunk, line, &growth);
  }
}

// JSON and terminals carry only UTF-8. If only the context lines are in another encoding, such as
// Latin-1, leave them out, so that the patch still applies after it was printed.
static void append_file(struct buffer *out, const char *path, const struct splice *first,
                        const struct splice *last) {
  SCOPED(buffer) usual = {0}, bare = {0};
  append_hunks(&usual, first, last);
  if (!text_is_utf8(buffer_string(&usual)))
    append_hunks_without_context(&bare, first, last);
  const struct buffer *chosen = bare.length && text_is_utf8(buffer_string(&bare)) ? &bare : &usual;
  append_header(out, "---", "a", path);
  append_header(out, "+++", "b", path);
  buffer_append(out, chosen->bytes, chosen->length);
}

void patch_append_in(struct buffer *out, const char *folder, struct splice *splices, size_t count) {
  if (count)
    qsort(splices, count, sizeof *splices, splice_compare);
  for (size_t first = 0, end = 0; first < count; first = end) {
    while (end < count && splices[end].source == splices[first].source)
      end++;
    const struct stored_file *file = splices[first].source->file;
    append_file(out, folder ? path_inside(folder, file->path) ?: file->path : file->shown,
                splices + first, splices + end);
  }
}

void patch_append(struct buffer *out, struct splice *splices, size_t count) {
  patch_append_in(out, NULL, splices, count);
}

const char *patch_find_folder(struct arena *arena, const char *root, const splice_list *splices) {
  const char *folder = arena_string(arena, root);
  VECTOR_FOR_EACH(splice, splices) {
    const char *path = splice->source->file->path;
    while (path[0] == '/' && folder[0] == '/' && folder[1] && !path_inside(folder, path))
      folder = path_folder(arena, folder);
  }
  return folder;
}

const char *patch_command(struct arena *arena, const char *folder, const char *path) {
  SCOPED_MEMORY char *here = getcwd(NULL, 0);
  const char *place = here && strcmp(folder, path_folder(arena, here)) == 0
                          ? ".."
                          : path_from_root(arena, here ?: "/", folder);
  const char *words[] = {"patch", "-p1", "-d", place};
  return arena_format(
      arena, "%s < %s",
      ARENA_TEXT(arena, text_append_command, words, here && strcmp(folder, here) == 0 ? 2 : 4),
      ARENA_TEXT(arena, text_append_shell_word, path));
}
