// Compressing blobs for the recording. Each is packed as one zstd frame, with its size and
// checksum.
#pragma once

#include "base/buffer.h"
#include "store/database.h"

// All zeros is a valid start. One thread at a time may use it.
struct packer {
  struct ZSTD_CCtx_s *compressor;
  struct ZSTD_DCtx_s *decompressor;
  struct slice unread;
  bool frame_ended;
};

// Both replace the contents of `out`. Unpacking fails if the bytes are damaged, or stand for more
// than `limit`.
void packer_pack(struct packer *packer, struct slice bytes, struct buffer *out);
bool packer_unpack(struct packer *packer, struct slice packed, size_t limit, struct buffer *out);

// Like packer_pack(), for consecutive versions of a function's IR. Each is much like the one
// before, and at most `longest` bytes.
void packer_pack_versions(struct packer *packer, struct slice bytes, size_t longest,
                          struct buffer *out);

// Packs `length` bytes piece by piece. What each piece adds to the frame replaces the contents of
// `out`.
void packer_start_writing(struct packer *packer, size_t length);
void packer_write(struct packer *packer, struct slice piece, bool is_last, struct buffer *out);

// Reads a frame piece by piece. Each piece replaces the contents of `out`; false if it is damaged.
void packer_start_reading(struct packer *packer, struct slice packed);
bool packer_read(struct packer *packer, size_t length, struct buffer *out);

// Whether all of the frame has been read, and its checksum is right.
bool packer_is_at_end(struct packer *packer);

void packer_free(struct packer *packer);

// Valid until the next row.
static inline struct slice column_bytes(sqlite3_stmt *row, int column) {
  const char *bytes = sqlite3_column_blob(row, column);
  return (struct slice){bytes ? bytes : "", (size_t)sqlite3_column_bytes(row, column)};
}

static inline struct value value_bytes(const struct buffer *bytes) {
  return value_blob(bytes->bytes ? bytes->bytes : "", bytes->length);
}
