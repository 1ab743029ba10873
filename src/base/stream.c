#include "base/stream.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

enum { HEAD_BYTES = 16 * 1024, INPUT_BYTES = 16 * 1024, MOST_AT_ONCE = 1 << 30 };

struct stream {
  int file;
  size_t (*fill)(struct stream *stream, char *out, size_t bytes);
  const char *failure;
  ZSTD_inBuffer input; // read from the file, and not yet used
  bool inside_frame;   // compressed data has begun and not ended
  z_stream gzip;
  ZSTD_DStream *zstd;
  size_t head_length, head_given;
  char head[HEAD_BYTES], raw[INPUT_BYTES];
};

static size_t read_fully(struct stream *stream, char *out, size_t bytes) {
  size_t done = 0;
  while (done < bytes && !stream->failure) {
    ssize_t got = read(stream->file, out + done, bytes - done);
    if (!got)
      break;
    if (got > 0)
      done += (size_t)got;
    else if (errno != EINTR)
      stream->failure = strerror(errno);
  }
  return done;
}

// False if there is no more.
static bool refill(struct stream *stream) {
  if (stream->input.pos == stream->input.size)
    stream->input = (ZSTD_inBuffer){stream->raw, read_fully(stream, stream->raw, INPUT_BYTES), 0};
  return stream->input.size > 0;
}

static size_t fill_from_memory(struct stream *stream, char *out, size_t bytes) {
  size_t waiting = stream->input.size - stream->input.pos, taken = MIN(waiting, bytes);
  memcpy(out, (const char *)stream->input.src + stream->input.pos, taken);
  stream->input.pos += taken;
  return taken;
}

static size_t fill_plain(struct stream *stream, char *out, size_t bytes) {
  size_t taken = fill_from_memory(stream, out, bytes);
  return taken + read_fully(stream, out + taken, bytes - taken);
}

static void step_gzip(struct stream *stream, ZSTD_outBuffer *out) {
  z_stream *gzip = &stream->gzip;
  gzip->next_in = (Bytef *)stream->raw + stream->input.pos;
  gzip->avail_in = (uInt)(stream->input.size - stream->input.pos);
  gzip->next_out = (Bytef *)out->dst + out->pos;
  gzip->avail_out =
      out->size - out->pos < MOST_AT_ONCE ? (uInt)(out->size - out->pos) : MOST_AT_ONCE;
  int status = inflate(gzip, Z_NO_FLUSH);
  stream->input.pos = stream->input.size - gzip->avail_in;
  out->pos = (size_t)(gzip->next_out - (Bytef *)out->dst);
  stream->inside_frame = status != Z_STREAM_END;
  if (status == Z_STREAM_END) // another member may follow
    inflateReset(gzip);
  else if (status != Z_OK && status != Z_BUF_ERROR)
    stream->failure = "its gzip data is damaged";
}

static void step_zstd(struct stream *stream, ZSTD_outBuffer *out) {
  size_t status = ZSTD_decompressStream(stream->zstd, out, &stream->input);
  stream->inside_frame = status != 0;
  if (ZSTD_isError(status))
    stream->failure = "its zstd data is damaged, or needs a window over 128 MB";
}

static size_t fill_compressed(struct stream *stream, char *bytes, size_t length) {
  ZSTD_outBuffer out = {bytes, length, 0};
  while (out.pos < out.size && !stream->failure) {
    bool more = refill(stream);
    if (!more && !stream->inside_frame)
      break;
    size_t before = out.pos;
    (stream->zstd ? step_zstd : step_gzip)(stream, &out);
    if (!more && out.pos == before && stream->inside_frame && !stream->failure)
      stream->failure = "its compressed data is cut short";
  }
  return out.pos;
}

struct stream *stream_over(struct slice bytes) {
  struct stream *stream = memory_allocate(1, sizeof *stream);
  stream->file = -1;
  stream->fill = fill_from_memory;
  stream->input = (ZSTD_inBuffer){bytes.bytes, bytes.length, 0};
  stream->head_length = stream->fill(stream, stream->head, HEAD_BYTES);
  return stream;
}

struct stream *stream_open(const char *path, struct error *error) {
  int file = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) {
    error_from_errno(error, "%s", path);
    return NULL;
  }
  struct stream *stream = memory_allocate(1, sizeof *stream);
  stream->file = file;
  stream->fill = fill_compressed;
  refill(stream);
  if (memcmp(stream->raw, "\x1f\x8b", 2) == 0) {
    if (inflateInit2(&stream->gzip, MAX_WBITS + 16) != Z_OK)
      memory_exhausted();
  } else if (memcmp(stream->raw, "\x28\xb5\x2f\xfd", 4) == 0 ||
             ((stream->raw[0] & 0xf0) == 0x50 && memcmp(stream->raw + 1, "\x2a\x4d\x18", 3) == 0)) {
    if (!(stream->zstd = ZSTD_createDStream())) // pzstd's files start with a skippable frame
      memory_exhausted();
  } else {
    stream->fill = fill_plain;
  }
  stream->head_length = stream->fill(stream, stream->head, HEAD_BYTES);
  return stream;
}

void stream_close(struct stream *stream) {
  if (!stream)
    return;
  inflateEnd(&stream->gzip);
  ZSTD_freeDStream(stream->zstd);
  if (stream->file >= 0)
    close(stream->file);
  free(stream);
}

struct slice stream_head(struct stream *stream) {
  return (struct slice){stream->head, stream->head_length};
}

size_t stream_read(struct stream *stream, char *out, size_t bytes) {
  size_t waiting = stream->head_length - stream->head_given;
  size_t taken = MIN(waiting, bytes);
  memcpy(out, stream->head + stream->head_given, taken);
  stream->head_given += taken;
  return taken + stream->fill(stream, out + taken, bytes - taken);
}

const char *stream_failure(const struct stream *stream) {
  return stream->failure;
}
