#include "store/source_lines.h"

#include "store/writer.h"

enum { PIECE_BYTES = 128 * 1024 };

static void fail_as_damaged(struct source_lines *lines) {
  database_fail(lines->database, "a stored source file is damaged; record the build again");
  lines->packed_away = 0;
}

static void unpack_more(struct source_lines *lines) {
  size_t length = lines->packed_away < PIECE_BYTES ? (size_t)lines->packed_away : PIECE_BYTES;
  if (lines->given)
    memmove(lines->text.bytes, lines->text.bytes + lines->given,
            lines->text.length -= lines->given);
  lines->given = 0;
  lines->packed_away -= (int64_t)length;
  if (packer_read(&lines->packer, length, &lines->piece) &&
      (lines->packed_away || packer_is_at_end(&lines->packer)))
    buffer_append(&lines->text, lines->piece.bytes, length);
  else
    fail_as_damaged(lines);
}

bool source_lines_open(struct source_lines *lines, struct database *database, int64_t file_id) {
  SQL_FOR_EACH(row, database, "SELECT bytes, data FROM source WHERE file_id = ? AND bytes NOT NULL",
               file_id) {
    struct slice data = column_bytes(row, 1);
    lines->database = database;
    lines->packed_away = column_integer(row, 0);
    buffer_append(&lines->packed, data.bytes, data.length);
  }
  if (!lines->database)
    return false;
  packer_start_reading(&lines->packer,
                       (struct slice){buffer_string(&lines->packed), lines->packed.length});
  if (lines->packed_away < 0 || lines->packed_away > SOURCE_MAX_BYTES)
    fail_as_damaged(lines);
  else
    unpack_more(lines);
  return true;
}

struct slice source_lines_next(struct source_lines *lines) {
  const char *end = NULL;
  for (size_t searched = 0;; unpack_more(lines)) {
    size_t left = lines->text.length - lines->given;
    end = left > searched
              ? memchr(lines->text.bytes + lines->given + searched, '\n', left - searched)
              : NULL;
    searched = left;
    if (end || !lines->packed_away)
      break;
  }
  if (lines->given == lines->text.length)
    return (struct slice){0};
  const char *start = lines->text.bytes + lines->given;
  size_t length = end ? (size_t)(end - start) : lines->text.length - lines->given;
  lines->given += length + (end != NULL);
  lines->count++;
  return (struct slice){start, length - (length && start[length - 1] == '\r')};
}

void source_lines_free(struct source_lines *lines) {
  buffer_free(&lines->text);
  buffer_free(&lines->packed);
  buffer_free(&lines->piece);
  packer_free(&lines->packer);
}

bool source_text_read(struct database *database, int64_t file_id, struct buffer *text) {
  SCOPED(source_lines) lines = {.text = *text};
  lines.text.length = 0;
  bool is_stored = source_lines_open(&lines, database, file_id);
  while (lines.packed_away)
    unpack_more(&lines);
  *text = lines.text;
  lines.text = (struct buffer){0};
  return is_stored && !database->failed;
}
