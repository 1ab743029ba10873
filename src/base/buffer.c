#include "base/buffer.h"

#include "base/cursor.h"

#include <stdarg.h>

void buffer_grow(struct buffer *buffer, size_t extra) {
  size_t needed = buffer->length + extra + 1;
  buffer->capacity = needed > 2 * buffer->capacity ? needed + 64 : 2 * buffer->capacity;
  buffer->bytes = memory_resize(buffer->bytes, buffer->capacity, 1);
}

void buffer_append_varint(struct buffer *buffer, uint64_t value) {
  unsigned char *start = (unsigned char *)buffer_reserve(buffer, VARINT_MAX_BYTES);
  buffer->length += (size_t)(varint_write(start, value) - start);
}

void buffer_format(struct buffer *buffer, const char *format, ...) {
  for (size_t room = 64;;) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(buffer_reserve(buffer, room), room + 1, format, arguments);
    va_end(arguments);
    if (length < 0)
      return;
    if ((size_t)length <= room) {
      buffer->length += (size_t)length;
      return;
    }
    room = (size_t)length;
  }
}

const char *buffer_string(struct buffer *buffer) {
  *buffer_reserve(buffer, 0) = '\0';
  return buffer->bytes;
}

void buffer_flush(struct buffer *buffer, FILE *stream) {
  fwrite(buffer_string(buffer), 1, buffer->length, stream);
  buffer->length = 0;
}

void buffer_free(struct buffer *buffer) {
  free(buffer->bytes);
  *buffer = (struct buffer){0};
}
