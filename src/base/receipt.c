#include "base/receipt.h"

#include "base/cache_folder.h"
#include "base/file.h"

#include <sys/xattr.h>

#define ATTRIBUTE "user.optscope"

enum { LONGEST_RECEIPT = 128, HASH_DIGITS = 16 };

static uint64_t hash_file(const char *path) {
  SCOPED_MAPPING bytes = {0};
  return file_map(path, &bytes, IGNORE_ERROR) ? map_hash(bytes.bytes, bytes.length, 0) : 0;
}

// For example "00c0ffee12345678 a trace".
static const char *format_receipt(struct arena *arena, uint64_t hash,
                                  const struct output_kind *kind) {
  return arena_format(arena, "%0*llx %s", HASH_DIGITS, (unsigned long long)hash, kind->name);
}

static const char *receipt_for(struct arena *arena, const char *path,
                               const struct output_kind *kind) {
  return format_receipt(arena, kind->fingerprint ? kind->fingerprint(path) : hash_file(path), kind);
}

// "" if there is no cache.
static const char *path_in_cache(struct arena *arena, const char *target) {
  const char *folder = cache_folder(arena);
  return folder ? arena_format(arena, "%s/%016llx.receipt", folder,
                               (unsigned long long)map_hash_string(target, 0))
                : "";
}

enum receipt_state receipt_check(const char *target, const struct output_kind *kind) {
  SCOPED(arena) arena = {0};
  SCOPED(buffer) stored = {0};
  ssize_t length =
      getxattr(target, ATTRIBUTE, buffer_reserve(&stored, LONGEST_RECEIPT), LONGEST_RECEIPT);
  if (length >= 0)
    stored.length = (size_t)length;
  else
    file_read(path_in_cache(&arena, target), LONGEST_RECEIPT, &stored, IGNORE_ERROR);
  const char *text = buffer_string(&stored);
  enum receipt_state state = RECEIPT_NONE;
  if (stored.length > HASH_DIGITS && strcmp(text + HASH_DIGITS + 1, kind->name) == 0)
    state = strcmp(text, receipt_for(&arena, target, kind)) ? RECEIPT_CHANGED : RECEIPT_MATCHES;
  return state;
}

bool receipt_attach(int file, struct slice contents, const struct output_kind *kind) {
  SCOPED(arena) arena = {0};
  const char *text = format_receipt(&arena, map_hash(contents.bytes, contents.length, 0), kind);
  return !kind->fingerprint && fsetxattr(file, ATTRIBUTE, text, strlen(text), 0) == 0;
}

void receipt_write(const char *draft, const char *target, const struct output_kind *kind) {
  SCOPED(arena) arena = {0};
  const char *text = receipt_for(&arena, draft, kind);
  // llvm-strip puts a new file in the place of the old one, and the attribute is lost with that.
  if (setxattr(draft, ATTRIBUTE, text, strlen(text), 0) != 0 || kind->fingerprint)
    file_write(path_in_cache(&arena, target), slice_of(text), 0600, IGNORE_ERROR);
}
