#include "store/packing.h"

#include <zstd.h>

void packer_pack(struct packer *packer, struct slice bytes, struct buffer *out) {
  if (!packer->compressor) {
    if (!(packer->compressor = ZSTD_createCCtx()))
      memory_exhausted();
    ZSTD_CCtx_setParameter(packer->compressor, ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(packer->compressor, ZSTD_c_checksumFlag, 1);
  }
  size_t bound = ZSTD_compressBound(bytes.length);
  out->length = 0;
  size_t length = ZSTD_compress2(packer->compressor, buffer_reserve(out, bound), bound, bytes.bytes,
                                 bytes.length);
  if (ZSTD_isError(length)) // the output has room, so nothing else can have gone wrong
    memory_exhausted();
  out->length = length;
}

bool packer_unpack(struct packer *packer, struct slice packed, size_t limit, struct buffer *out) {
  out->length = 0;
  unsigned long long size = ZSTD_getFrameContentSize(packed.bytes, packed.length);
  if (size > limit) // as its two error values are
    return false;
  if (!packer->decompressor && !(packer->decompressor = ZSTD_createDCtx()))
    memory_exhausted();
  if (ZSTD_decompressDCtx(packer->decompressor, buffer_reserve(out, size), size, packed.bytes,
                          packed.length) != size)
    return false;
  out->length = size;
  return true;
}

void packer_free(struct packer *packer) {
  ZSTD_freeCCtx(packer->compressor);
  ZSTD_freeDCtx(packer->decompressor);
  *packer = (struct packer){0};
}
