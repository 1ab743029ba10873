// Finds the bitcode among a link's inputs. Only lld itself would know them all: those that a linker
// script names are missed.
#include "capture/attach/static.h"

#include "base/path.h"
#include "base/text.h"
#include "capture/attach/rebind.h"
#include "wire/compiler_names.h"

#include <ar.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#define BITCODE_MAGIC "BC\xc0\xde"
#define THIN_ARCHIVE_MAGIC "!<thin>\n"

static bool starts_with(struct slice bytes, const char *magic) {
  return bytes.length >= strlen(magic) && memcmp(bytes.bytes, magic, strlen(magic)) == 0;
}

// The names of loop metadata stand in bitcode as plain text.
static void inspect_object(struct link_inputs *inputs, struct slice object) {
  static const char pragma[] = "llvm.loop.vectorize.";
  if (!starts_with(object, BITCODE_MAGIC))
    return;
  inputs->bitcode_bytes += object.length;
  inputs->has_vectorize_pragma |= memmem(object.bytes, object.length, pragma, strlen(pragma)) != 0;
}

static bool inspect_file(struct link_inputs *inputs, const char *path, bool is_member);

// A thin archive holds only the paths of its members, from its own folder, each ended by "/\n".
static void inspect_thin_members(struct link_inputs *inputs, const char *archive,
                                 struct slice names) {
  const char *end = names.bytes + names.length;
  for (const char *name = names.bytes, *stop; (stop = memmem(name, (size_t)(end - name), "/\n", 2));
       name = stop + 2) {
    char path[PATH_MAX];
    int folder_length = name[0] == '/' ? 0 : (int)(path_basename(archive) - archive);
    snprintf(path, sizeof path, "%.*s%.*s", folder_length, archive, (int)(stop - name), name);
    inspect_file(inputs, path, true);
  }
}

static void inspect_archive(struct link_inputs *inputs, const char *path, struct slice archive) {
  bool is_thin = starts_with(archive, THIN_ARCHIVE_MAGIC);
  for (size_t at = SARMAG; at + sizeof(struct ar_hdr) <= archive.length;) {
    const struct ar_hdr *header = (const struct ar_hdr *)(archive.bytes + at);
    at += sizeof *header;
    if (memcmp(header->ar_fmag, ARFMAG, sizeof header->ar_fmag) != 0)
      return;
    struct slice member = {archive.bytes + at, strtoull(header->ar_size, NULL, 10)};
    if (member.length > archive.length - at)
      return;
    if (is_thin && text_after(header->ar_name, "//")) {
      inspect_thin_members(inputs, path, member);
      return;
    }
    inspect_object(inputs, member);
    at += member.length + member.length % 2;
  }
}

// False if there is no such file. A pipe is left unopened, for lld to read.
static bool inspect_file(struct link_inputs *inputs, const char *path, bool is_member) {
  struct stat status;
  if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
    return false;
  struct image file;
  if (image_map(&file, path)) {
    struct slice bytes = {file.bytes, file.length};
    if (!is_member && (starts_with(bytes, ARMAG) || starts_with(bytes, THIN_ARCHIVE_MAGIC)))
      inspect_archive(inputs, path, bytes);
    else
      inspect_object(inputs, bytes);
  }
  image_unmap(&file);
  return true;
}

// The value of a short option, which is joined to it or is the next argument.
static const char *value_of(char *const argument[], const char *option) {
  const char *rest = text_after(argument[0], option);
  return rest && !rest[0] ? argument[1] : rest;
}

static void inspect_library(struct link_inputs *inputs, char *const arguments[], const char *name) {
  for (size_t i = 1; arguments[i]; i++) {
    const char *folder = value_of(arguments + i, "-L");
    char path[PATH_MAX];
    if (folder && name[0] == ':')
      snprintf(path, sizeof path, "%s/%s", folder, name + 1);
    else if (folder)
      snprintf(path, sizeof path, "%s/lib%s.a", folder, name);
    if (folder && inspect_file(inputs, path, false))
      return;
  }
}

struct link_inputs static_lld_inspect_inputs(char *const arguments[]) {
  struct link_inputs inputs = {0};
  for (size_t i = 1; arguments[i]; i++) {
    const char *library = value_of(arguments + i, "-l");
    if (library)
      inspect_library(&inputs, arguments, library);
    else if (arguments[i][0] != '-' && strcmp(arguments[i - 1], "-o") != 0)
      inspect_file(&inputs, arguments[i], false);
  }
  return inputs;
}
