#include "ingest/text_file.h"

#include "base/clock.h"
#include "base/text.h"

#include <unistd.h>

enum { READ_BYTES = 65536 };

// Reads until `pending` holds a whole line, and returns its line break. NULL at the end.
static char *fill_line(struct text_file *file) {
  struct buffer *pending = &file->pending;
  for (size_t searched = file->start;;) {
    char *end =
        pending->bytes ? memchr(pending->bytes + searched, '\n', pending->length - searched) : NULL;
    if (end)
      return end;
    searched = pending->length -= file->start;
    if (pending->bytes)
      memmove(pending->bytes, pending->bytes + file->start, pending->length);
    file->start = 0;
    if (searched > TEXT_LINE_MAX_BYTES) {
      file->failure = "a line is over 16 MB";
      return NULL;
    }
    size_t got = stream_read(file->stream, buffer_reserve(pending, READ_BYTES), READ_BYTES);
    pending->length += got;
    if (!got && (!searched || stream_failure(file->stream))) {
      file->failure = stream_failure(file->stream);
      return NULL;
    }
    if (!got) {
      file->is_unended = true;
      buffer_append_byte(pending, '\n');
    }
  }
}

char *text_file_next(struct text_file *file) {
  char *end = file->failure ? NULL : fill_line(file);
  if (!end)
    return NULL;
  char *line = file->pending.bytes + file->start;
  file->start = (size_t)(end + 1 - file->pending.bytes);
  while (end > line && end[-1] == '\r')
    end--;
  *end = '\0';
  return file->line++ ? line : (char *)text_skip_byte_order_mark(slice_of(line)).bytes;
}

void text_file_end(struct text_file *file, struct store *store) {
  if (file->failure)
    store_warn_gap(store, GAP_RECORDING, "%s:%zu: %s; what comes before that is kept", file->name,
                   file->line + 1, file->failure);
  buffer_free(&file->pending);
}

struct slice text_file_opening(struct slice head) {
  size_t start = 0;
  head = text_skip_byte_order_mark(head);
  while (start < head.length && head.bytes[start] && strchr(" \t\r\n", head.bytes[start]))
    start++;
  return (struct slice){head.bytes + start, head.length - start};
}

int64_t text_file_add_process(struct store *store, const char *host, const char *subject,
                              int64_t cpu_ns) {
  uint64_t moment[] = {clock_read(CLOCK_REALTIME), (uint64_t)getpid()};
  return store_add_process(
      store, &(struct process_record){
                 .identity = map_hash(moment, sizeof moment, map_hash_string(subject, 0)),
                 .host = host,
                 .subject = subject,
                 .product = subject,
                 .whole = true,
                 .cpu_ns = cpu_ns,
                 .exited = UNKNOWN});
}
