#include "front/lsp/session.h"

#include "base/path.h"
#include "base/text.h"
#include "store/source_lines.h"
#include "store/trust.h"

#include <ctype.h>
#include <limits.h>
#include <strings.h>

// ---- URIs

const char *uri_to_path(struct arena *arena, const char *uri) {
  if (!uri || strncasecmp(uri, "file:", strlen("file:")) != 0)
    return NULL;
  const char *at = uri + strlen("file:");
  at = text_after(at, "//localhost") ?: text_after(at, "//") ?: at;
  if (*at != '/')
    return NULL;
  SCOPED(buffer) path = {0};
  for (; *at; at++) {
    bool is_escape = *at == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]);
    buffer_append_byte(&path,
                       (char)(is_escape ? strtol((char[]){at[1], at[2], 0}, NULL, 16) : *at));
    at += is_escape ? 2 : 0;
  }
  return path_resolve(arena, "/", buffer_string(&path));
}

static void append_uri(struct buffer *out, const char *path) {
  buffer_append_string(out, "file://");
  for (const unsigned char *at = (const unsigned char *)path; *at; at++)
    buffer_format(out, *at < 0x80 && (isalnum(*at) || strchr("/-._~", *at)) ? "%c" : "%%%02X", *at);
}

// ---- Joining a document with a recording

static void recorded_file_free(struct recorded_file *recorded) {
  source_free(&recorded->source);
  lines_free(&recorded->lines);
  free(recorded->map);
  remark_reader_free(&recorded->reader);
  *recorded = (struct recorded_file){0};
}

static bool is_at(const struct document *document, const char *root, const char *shown) {
  SCOPED(arena) arena = {0};
  const char *path = path_resolve(&arena, root, shown);
  return strcmp(path, document->path) == 0 || strcmp(path, document->real_path) == 0;
}

bool document_has_path(const struct document *document, const char *shown) {
  return is_at(document, document->recorded.root, shown);
}

bool document_is_subject(const struct document *document, const struct saved_result *result) {
  const char *path = value_as_text(result->values[SAVED_FILE]);
  const struct stored_file *file = document->recorded.file;
  return path && file && strcmp(path, file->path) == 0;
}

// The build may have named the file through a symbolic link. The paths in someone else's recording
// are never followed.
static bool is_link_to(const struct document *document, struct recording *recording, int64_t file,
                       const char *shown) {
  SCOPED(arena) arena = {0};
  char real[PATH_MAX];
  const char *name = path_basename(shown);
  return (path_has_suffix(document->path, name) || path_has_suffix(document->real_path, name)) &&
         trust_source(&recording->database, file) &&
         realpath(path_resolve(&arena, recording->root, shown), real) &&
         strcmp(real, document->real_path) == 0;
}

// The id of the document's file, if the recording's paths are taken as relative to `root`; or 0.
static int64_t find_file(const struct document *document, struct recording *recording,
                         const char *root, bool follows_links) {
  struct database *database = &recording->database;
  SQL_FOR_EACH(row, database,
               "SELECT id, text FROM file WHERE instr(text, ?1) OR (?2 != ?1 AND instr(text, ?2))",
               path_basename(document->path), path_basename(document->real_path)) {
    int64_t id = column_integer(row, 0);
    const char *shown = column_text(row, 1);
    if ((follows_links ? is_link_to(document, recording, id, shown)
                       : is_at(document, root, shown)) &&
        SQL_RUN(database, "SELECT 1 FROM source WHERE file_id = ?", id))
      return id;
  }
  return 0;
}

// A lone "\r" ends a line for editors and for clang, but not for rustc or for optscope's questions.
static bool has_lone_carriage_return(struct buffer *text) {
  for (const char *at = buffer_string(text); (at = strchr(at, '\r')); at++)
    if (at[1] != '\n')
      return true;
  return false;
}

static void read_recorded(struct document *document, struct recording *recording, const char *root,
                          int64_t file) {
  struct recorded_file *recorded = &document->recorded;
  *recorded = (struct recorded_file){recording, root, .reader.database = &recording->database};
  recorded->file = remark_reader_file(&recorded->reader, file);
  recorded->is_module = SQL_RUN(&recording->database, "SELECT 1 FROM module WHERE name = ? LIMIT 1",
                                recorded->file->shown);
  struct source *source = &recorded->source;
  source->language = language_of_path(recorded->file->path);
  if (!source_text_read(&recording->database, file, &source->text) ||
      has_lone_carriage_return(&source->text))
    return;
  source_index(source);
  buffer_append(&recorded->lines.text, source->text.bytes, source->text.length);
  lines_index(&recorded->lines);
}

static bool keeps_most_lines(struct document *document) {
  size_t count = document->recorded.lines.starts.count, kept = 0;
  for (size_t line = 1; line <= count; line++)
    kept += document_line(document, (int64_t)line) != LINE_GONE;
  return 2 * kept > count;
}

// The project may have been moved, or recorded on another machine. Then the build's folder is taken
// to be that of the recording, the workspace, or a folder in that. The text must bear this out.
static bool join_moved(struct session *session, struct document *document,
                       struct recording *recording) {
  SCOPED_LIST(string_list) roots = {0};
  VECTOR_PUSH(&roots, path_folder(&document->arena, recording->path));
  VECTOR_FOR_EACH(folder, &session->folders) {
    VECTOR_PUSH(&roots, *folder);
    VECTOR_PUSH(&roots, arena_format(&document->arena, "%s/build", *folder));
  }
  VECTOR_FOR_EACH(root, &roots) {
    int64_t file = find_file(document, recording, *root, false);
    if (!file)
      continue;
    read_recorded(document, recording, *root, file);
    if (keeps_most_lines(document))
      return true;
    recorded_file_free(&document->recorded);
  }
  return false;
}

static bool join(struct session *session, struct document *document, struct recording *recording) {
  int64_t file = find_file(document, recording, recording->root, false);
  if (!file && join_moved(session, document, recording))
    return true;
  file = file ? file : find_file(document, recording, recording->root, true);
  if (file)
    read_recorded(document, recording, recording->root, file);
  return file != 0;
}

void document_join(struct session *session, struct document *document) {
  struct recorded_file *recorded = &document->recorded;
  struct recording *newest = NULL;
  recorded_file_free(recorded);
  VECTOR_FOR_EACH(each, &session->recordings) {
    struct recording *recording = *each;
    if (!recording_open(session, recording))
      continue;
    bool is_found = join(session, document, recording);
    if (recording->database.failed)
      client_tell(session, MESSAGE_ERROR, "%s", recording->database.failure.message);
    else if (is_found && !recorded->source.code)
      client_tell(session, MESSAGE_WARNING,
                  "%s has no usable text of %s, so its loops and calls cannot be placed. Record "
                  "it without --no-sources, with \\n or \\r\\n as line breaks, and do not edit it "
                  "during the build",
                  recording->path, recorded->file->shown);
    database_clear_failure(&recording->database);
    if (is_found)
      break;
    newest = newest ? newest : recording;
  }
  // A header without code has no remarks, but its #include lines have costs.
  if (newest && !recorded->recording)
    *recorded = (struct recorded_file){newest, .root = newest->root};
  if (recorded->recording)
    recording_prepare(session, recorded->recording);
}

uint32_t document_line(struct document *document, int64_t recorded_line) {
  struct recorded_file *recorded = &document->recorded;
  if (recorded_line < 1 || (uint64_t)recorded_line > recorded->lines.starts.count)
    return LINE_GONE;
  if (!recorded->map)
    recorded->map = lines_map(&recorded->lines, &document->lines);
  return recorded->map[recorded_line - 1];
}

bool document_keeps_lines(struct document *document, struct line_range recorded) {
  uint32_t first = document_line(document, recorded.first);
  for (uint32_t line = recorded.first; first != LINE_GONE && line <= recorded.last; line++)
    if (document_line(document, line) != first + (line - recorded.first))
      return false;
  return first != LINE_GONE;
}

// ---- Opening, changing and closing

void document_start(struct document *document, const char *path) {
  char real[PATH_MAX];
  *document = (struct document){.version = UNKNOWN};
  document->path = arena_string(&document->arena, path);
  document->real_path = arena_string(&document->arena, realpath(path, real) ? real : path);
  document->uri = ARENA_TEXT(&document->arena, append_uri, path);
}

void document_free(struct document *document) {
  recorded_file_free(&document->recorded);
  lines_free(&document->lines);
  arena_free(&document->arena);
}

struct document *document_find(const struct session *session, const char *uri) {
  SCOPED(arena) arena = {0};
  const char *path = uri_to_path(&arena, uri);
  VECTOR_FOR_EACH(document, &session->documents)
    if (path && strcmp((*document)->path, path) == 0)
      return *document;
  return NULL;
}

struct document *document_open(struct session *session, yajl_val params) {
  SCOPED(arena) arena = {0};
  yajl_val item = RPC_GET(params, "textDocument");
  const char *uri = rpc_text(RPC_GET(item, "uri")), *text = rpc_text(RPC_GET(item, "text"));
  const char *path = uri_to_path(&arena, uri);
  if (!path || !text)
    return NULL;
  struct document *document = memory_allocate(1, sizeof *document);
  document_start(document, path);
  document->uri = arena_string(&document->arena, uri);
  document->version = rpc_integer(RPC_GET(item, "version"), 0);
  buffer_append_string(&document->lines.text, text);
  lines_index(&document->lines);
  VECTOR_PUSH(&session->documents, document);
  return document;
}

static size_t offset_of(const struct session *session, const struct lines *lines,
                        yajl_val position) {
  return lines_offset(lines, rpc_integer(RPC_GET(position, "line"), 0),
                      rpc_integer(RPC_GET(position, "character"), 0), session->client.encoding);
}

void document_change(struct session *session, struct document *document, yajl_val params) {
  struct lines *lines = &document->lines;
  yajl_val changes = RPC_GET(params, "contentChanges");
  for (size_t i = 0; i < rpc_count(changes); i++) {
    yajl_val change = changes->u.array.values[i], range = RPC_GET(change, "range");
    struct slice added = slice_of(rpc_text(RPC_GET(change, "text")) ?: "");
    size_t start = 0, end = lines->text.length;
    if (YAJL_IS_OBJECT(range)) {
      start = offset_of(session, lines, RPC_GET(range, "start"));
      end = MAX(start, offset_of(session, lines, RPC_GET(range, "end")));
    }
    buffer_reserve(&lines->text, added.length);
    char *text = lines->text.bytes;
    memmove(text + start + added.length, text + end, lines->text.length - end);
    memcpy(text + start, added.bytes, added.length);
    lines->text.length = lines->text.length - (end - start) + added.length;
    lines_index(lines);
  }
  document->version = rpc_integer(RPC_GET(params, "textDocument", "version"), 0);
  free(document->recorded.map);
  document->recorded.map = NULL;
}

void document_close(struct session *session, struct document *document) {
  answers_forget(&session->answers, document);
  size_t kept = 0;
  VECTOR_FOR_EACH(each, &session->documents)
    if (*each != document)
      session->documents.items[kept++] = *each;
  session->documents.count = kept;
  document_free(document);
  free(document);
}
