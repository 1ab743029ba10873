// decoder FILE TIMES: decodes the file so many times, and prints a checksum of the result.
// A macro such as -DPNG chooses the library. Each has decode(), which returns the bytes it wrote.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST = 1 << 24 };
static unsigned char in[LARGEST], out[LARGEST];

#if defined PNG || defined JPEG
#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_PNG
#define STBI_ONLY_JPEG
#include "stb_image.h"
static int decode(int size) {
  int width, height, channels;
  unsigned char *pixels = stbi_load_from_memory(in, size, &width, &height, &channels, 3);
  if (!pixels)
    return 0;
  memcpy(out, pixels, (size_t)width * height * 3);
  free(pixels);
  return width * height * 3;
}

#elif defined VORBIS
#include "stb_vorbis.c"
static int decode(int size) {
  int channels, rate;
  short *sound;
  int frames = stb_vorbis_decode_memory(in, size, &channels, &rate, &sound);
  if (frames <= 0)
    return 0;
  memcpy(out, sound, sizeof *sound * frames * channels);
  free(sound);
  return 2 * frames * channels;
}

#elif defined BZIP2
#include "bzlib.h"
static int decode(int size) {
  unsigned length = LARGEST;
  return BZ2_bzBuffToBuffDecompress((char *)out, &length, (char *)in, size, 0, 0) ? 0 : length;
}

#elif defined ZLIB
#include "zlib.h"
static int decode(int size) {
  uLongf length = LARGEST;
  return uncompress(out, &length, in, size) ? 0 : length;
}

#elif defined LZMA
#include "LzmaDec.h"
static void *allocate(void *unused, size_t size) {
  return malloc(size);
}
static void release(void *unused, void *memory) {
  free(memory);
}
static int decode(int size) {
  enum { HEADER = LZMA_PROPS_SIZE + 8 };
  SizeT length = LARGEST, left = size - HEADER;
  ELzmaStatus status;
  SRes failed = LzmaDecode(out, &length, in + HEADER, &left, in, LZMA_PROPS_SIZE, LZMA_FINISH_ANY,
                           &status, &(ISzAlloc){allocate, release});
  return failed ? 0 : length;
}

#elif defined LZ4 // The file is plain, and is encoded in the first call.
#include "lz4.h"
static int decode(int size) {
  static char encoded[LARGEST];
  static int length;
  if (!length)
    length = LZ4_compress_default((char *)in, encoded, size, LARGEST);
  return LZ4_decompress_safe(encoded, (char *)out, length, LARGEST);
}

#elif defined GSM // The file has 16-bit samples, and is encoded in the first call.
#include "gsm.h"
static int decode(int size) {
  enum { FRAME_BYTES = 320 };
  static gsm_frame encoded[LARGEST / FRAME_BYTES];
  int frames = size / FRAME_BYTES;
  if (!encoded[0][0]) {
    gsm encoder = gsm_create();
    for (int i = 0; i < frames; i++)
      gsm_encode(encoder, (gsm_signal *)(in + i * FRAME_BYTES), encoded[i]);
    gsm_destroy(encoder);
  }
  gsm decoder = gsm_create();
  for (int i = 0; i < frames; i++)
    gsm_decode(decoder, encoded[i], (gsm_signal *)(out + i * FRAME_BYTES));
  gsm_destroy(decoder);
  return frames * FRAME_BYTES;
}

#elif defined GIF
#include "gif_lib.h"
static int read_bytes(GifFileType *file, GifByteType *to, int count) {
  unsigned char *from = file->UserData;
  memcpy(to, from, count);
  file->UserData = from + count;
  return count;
}
static int decode(int size) {
  int error, length = 0;
  GifFileType *file = DGifOpen(in, read_bytes, &error);
  if (!file || DGifSlurp(file) != GIF_OK)
    return 0;
  for (SavedImage *image = file->SavedImages; image < file->SavedImages + file->ImageCount;
       image++) {
    int pixels = image->ImageDesc.Width * image->ImageDesc.Height;
    memcpy(out + length, image->RasterBits, pixels);
    length += pixels;
  }
  DGifCloseFile(file, &error);
  return length;
}

#else
int decode(int size); // from another file
#endif

int main(int argc, char **argv) {
  FILE *file = argc == 3 ? fopen(argv[1], "rb") : NULL;
  if (!file)
    return 2;
  int size = (int)fread(in, 1, LARGEST, file), length = 0;
  fclose(file);
  for (long times = strtol(argv[2], NULL, 10); times > 0; times--)
    length = decode(size);
  unsigned checksum = 0;
  for (int i = 0; i < length; i += 7)
    checksum = 31 * checksum + out[i];
  printf("%d bytes, checksum %08x\n", length, checksum);
  return length <= 0;
}
