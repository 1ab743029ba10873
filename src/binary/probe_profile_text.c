// The checksums and discriminators of a sample profile in LLVM's text format, where indentation
// tells which function a line belongs to:
//
//   main:900:10               or a context: [main:3 @ leaf]:900:10
//    2.256: 40 callee:40      probe 2, discriminator 256
//    3: leaf:500              inlined at probe 3
//     !CFGChecksum: 55636070146
//    !CFGChecksum: 1126006162300346
#include "base/buffer.h"
#include "base/text.h"
#include "binary/probe_inventory.h"
#include "names/names.h"

#include <errno.h>

static const char digits[] = "0123456789";

struct reader {
  struct probe_inventory *inventory;
  VECTOR(size_t) open; // the function at each depth
};

static bool take_number(const char **text, uint64_t *number) {
  size_t length = strspn(*text, digits);
  errno = 0;
  *number = strtoull(*text, NULL, 10);
  *text += length;
  return length && !errno;
}

static bool is_number(const char *text, uint64_t *number) {
  return take_number(&text, number) && !*text;
}

// "2.256: " or "2: ".
static bool take_place(const char **text, uint64_t *discriminator) {
  uint64_t index;
  *discriminator = 0;
  if (!take_number(text, &index))
    return false;
  if (**text == '.') {
    ++*text;
    if (!take_number(text, discriminator) || *discriminator > UINT32_MAX)
      return false;
  }
  *text = text_after(*text, ": ");
  return *text != NULL;
}

// Cuts ":123" off the end.
static bool cut_count(char *text) {
  char *colon = strrchr(text, ':');
  uint64_t count;
  if (!colon || colon == text || !is_number(colon + 1, &count))
    return false;
  *colon = '\0';
  return true;
}

static void open_function(struct reader *reader, const char *name) {
  uint64_t guid;
  bool is_guid = is_number(name, &guid);
  size_t function = probe_inventory_add(reader->inventory, is_guid ? guid : names_guid(name, NULL),
                                        is_guid ? NULL : name);
  VECTOR_PUSH(&reader->open, function);
}

static bool read_heading(struct reader *reader, char *line) {
  for (int i = 0; i < 2; i++)
    if (!cut_count(line))
      return false;
  if (line[0] == '[' && text_ends_with(line, "]")) {
    line[strlen(line) - 1] = '\0';
    line++;
    for (char *next; (next = strstr(line, " @ "));)
      line = next + strlen(" @ ");
  }
  open_function(reader, line);
  return true;
}

static bool read_line(struct reader *reader, char *line) {
  size_t depth = strspn(line, " ");
  const char *at = line + depth;
  if (!*at || *at == '#')
    return true;
  if (depth > reader->open.count)
    return false;
  reader->open.count = depth;
  if (!depth)
    return read_heading(reader, line);
  size_t function = reader->open.items[depth - 1];
  uint64_t number, discriminator;
  const char *checksum = text_after(at, "!CFGChecksum:");
  if (checksum) {
    if (!is_number(checksum + strspn(checksum, " "), &number))
      return false;
    probe_inventory_add_checksum(reader->inventory, function, number);
  }
  if (*at == '!')
    return true;
  if (!take_place(&at, &discriminator))
    return false;
  const char *rest = at;
  if (text_after(at, "vtables ") || (take_number(&rest, &number) && *rest != ':')) {
    probe_inventory_add_discriminator(reader->inventory, function, (uint32_t)discriminator);
    return true;
  }
  if (!cut_count(line + (at - line)))
    return false;
  open_function(reader, at);
  return true;
}

bool probe_profile_read_text(struct probe_inventory *inventory, struct slice text,
                             struct error *error) {
  struct reader reader = {.inventory = inventory};
  SCOPED(buffer) line = {0};
  size_t number = 0;
  bool read = true;
  for (text = text_skip_byte_order_mark(text); read && text.length; number++) {
    struct slice next = text_next_line(&text);
    line.length = 0;
    buffer_append(&line, next.bytes, next.length);
    read = strlen(buffer_string(&line)) == line.length;
    text_trim_end(line.bytes);
    read = read && read_line(&reader, line.bytes);
  }
  VECTOR_FREE(&reader.open);
  if (!inventory->functions.count)
    return error_set(error, "%s: it is neither an ELF file nor a sample profile", inventory->path);
  return read || error_set(error, "%s:%zu: this line is not valid in a sample profile",
                           inventory->path, number);
}
