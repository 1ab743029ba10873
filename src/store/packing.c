#include "store/packing.h"

#include <zstd.h>

static void start_packing(struct packer *packer) {
  if (!packer->compressor && !(packer->compressor = ZSTD_createCCtx()))
    memory_exhausted();
  ZSTD_CCtx_reset(packer->compressor, ZSTD_reset_session_and_parameters);
  ZSTD_CCtx_setParameter(packer->compressor, ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(packer->compressor, ZSTD_c_checksumFlag, 1);
}

static void start_unpacking(struct packer *packer) {
  if (!packer->decompressor && !(packer->decompressor = ZSTD_createDCtx()))
    memory_exhausted();
  ZSTD_DCtx_reset(packer->decompressor, ZSTD_reset_session_only);
}

static void finish_packing(struct packer *packer, struct slice bytes, struct buffer *out) {
  size_t bound = ZSTD_compressBound(bytes.length);
  out->length = 0;
  size_t length = ZSTD_compress2(packer->compressor, buffer_reserve(out, bound), bound, bytes.bytes,
                                 bytes.length);
  if (ZSTD_isError(length)) // the output has room, so nothing else can have gone wrong
    memory_exhausted();
  out->length = length;
}

void packer_pack(struct packer *packer, struct slice bytes, struct buffer *out) {
  start_packing(packer);
  finish_packing(packer, bytes, out);
}

bool packer_unpack(struct packer *packer, struct slice packed, size_t limit, struct buffer *out) {
  out->length = 0;
  unsigned long long size = ZSTD_getFrameContentSize(packed.bytes, packed.length);
  if (size > limit) // zstd's two error values are huge, so they fail this too
    return false;
  start_unpacking(packer);
  if (ZSTD_decompressDCtx(packer->decompressor, buffer_reserve(out, size), size, packed.bytes,
                          packed.length) != size)
    return false;
  out->length = size;
  return true;
}

void packer_pack_versions(struct packer *packer, struct slice bytes, size_t longest,
                          struct buffer *out) {
  enum { LEVEL = 5, SMALL = 4000, LEAST_WINDOW = 19, MOST_WINDOW = 27 };
  // The text to match is in the previous version, further back than zstd looks by default.
  int window = LEAST_WINDOW;
  while (window < MOST_WINDOW && ((size_t)1 << window) < 2 * longest)
    window++;
  start_packing(packer);
  ZSTD_CCtx_setParameter(packer->compressor, ZSTD_c_compressionLevel, LEVEL);
  ZSTD_CCtx_setParameter(packer->compressor, ZSTD_c_windowLog, window);
  if (longest > SMALL)
    ZSTD_CCtx_setParameter(packer->compressor, ZSTD_c_enableLongDistanceMatching, 1);
  finish_packing(packer, bytes, out);
}

void packer_start_writing(struct packer *packer, size_t length) {
  start_packing(packer);
  ZSTD_CCtx_setPledgedSrcSize(packer->compressor, length);
}

void packer_write(struct packer *packer, struct slice piece, bool is_last, struct buffer *out) {
  size_t bound = ZSTD_compressBound(piece.length) + ZSTD_CStreamOutSize();
  out->length = 0;
  ZSTD_inBuffer in = {piece.bytes, piece.length, 0};
  ZSTD_outBuffer room = {buffer_reserve(out, bound), bound, 0};
  if (ZSTD_compressStream2(packer->compressor, &room, &in, is_last ? ZSTD_e_end : ZSTD_e_flush))
    memory_exhausted(); // the output has room, so nothing else can have gone wrong
  out->length = room.pos;
}

void packer_start_reading(struct packer *packer, struct slice packed) {
  start_unpacking(packer);
  packer->unread = packed;
  packer->frame_ended = false;
}

bool packer_read(struct packer *packer, size_t length, struct buffer *out) {
  out->length = 0;
  ZSTD_inBuffer in = {packer->unread.bytes, packer->unread.length, 0};
  ZSTD_outBuffer room = {buffer_reserve(out, length), length, 0};
  for (size_t before = SIZE_MAX; room.pos < length;) {
    if (before == in.pos + room.pos)
      return false;
    before = in.pos + room.pos;
    size_t status = ZSTD_decompressStream(packer->decompressor, &room, &in);
    if (ZSTD_isError(status))
      return false;
    packer->frame_ended = status == 0;
  }
  packer->unread = (struct slice){packer->unread.bytes + in.pos, in.size - in.pos};
  out->length = length;
  return true;
}

bool packer_is_at_end(struct packer *packer) {
  char extra;
  ZSTD_inBuffer in = {packer->unread.bytes, packer->unread.length, 0};
  ZSTD_outBuffer room = {&extra, 1, 0};
  return packer->frame_ended ||
         (ZSTD_decompressStream(packer->decompressor, &room, &in) == 0 && !room.pos);
}

void packer_free(struct packer *packer) {
  ZSTD_freeCCtx(packer->compressor);
  ZSTD_freeDCtx(packer->decompressor);
  *packer = (struct packer){0};
}
