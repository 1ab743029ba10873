#include "binary/probe_writer.h"

#include "base/file.h"
#include "base/path.h"
#include "binary/probe_format.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

// A probe, with where it goes. An absolute record stays one record. A relative one is of one
// symbol and one root function, so absolute records are divided and joined to make those.
struct entry {
  size_t owner; // the index of its record or of its symbol
  uint64_t guid;
  uint32_t frame; // 0 for any root; in a record, frames are numbered as they are written
  uint32_t probe;
};

struct node {
  uint32_t frame, probes, children;
};

struct encoder {
  const struct probe_set *set;
  struct probe_rewrite *rewrite;
  struct buffer *out;
  VECTOR(struct node) nodes; // of the record, in the order of writing
  uint32_t *node_of_frame;   // an index in `nodes`; 0 for a root, or if it has none yet
  uint64_t address;
  bool has_address;
};

static int compare_entries(const void *left, const void *right) {
  const struct entry *a = left, *b = right;
  return a->owner != b->owner   ? ASCENDING(a->owner, b->owner)
         : a->guid != b->guid   ? ASCENDING(a->guid, b->guid)
         : a->frame != b->frame ? ASCENDING(a->frame, b->frame)
                                : ASCENDING(a->probe, b->probe);
}

// The node for a frame. It is added if it is new, after those of its callers.
static uint32_t node_for(struct encoder *encoder, uint32_t frame) {
  const struct probe_frame *frames = encoder->set->frames.items;
  if (frames[frame].parent == PROBE_NO_FRAME || encoder->node_of_frame[frame])
    return encoder->node_of_frame[frame];
  uint32_t parent = node_for(encoder, frames[frame].parent);
  encoder->nodes.items[parent].children++;
  VECTOR_PUSH(&encoder->nodes, (struct node){.frame = frame});
  return encoder->node_of_frame[frame] = (uint32_t)encoder->nodes.count - 1;
}

static void append_u64(struct buffer *out, uint64_t value) {
  buffer_append(out, &value, sizeof value);
}

// Signed LEB128, in two's complement.
static void append_delta(struct buffer *out, uint64_t value) {
  uint64_t sign = value >> 63 ? UINT64_MAX : 0;
  for (; (value ^ sign) >= 0x40; value = value >> 7 | sign << 57)
    buffer_append_byte(out, (char)(value | 0x80));
  buffer_append_byte(out, (char)(value & 0x7f));
}

static void append_probe(struct encoder *encoder, const struct probe *probe) {
  struct buffer *out = encoder->out;
  bool has_discriminator = probe->discriminator && !encoder->rewrite->drops_discriminators;
  buffer_append_varint(out, probe->index);
  buffer_append_byte(out, (char)(probe->type | (probe->is_reserved ? PROBE_RESERVED : 0) |
                                 (has_discriminator ? PROBE_HAS_DISCRIMINATOR : 0) |
                                 (encoder->has_address ? PROBE_IS_DELTA : 0)));
  if (encoder->has_address)
    append_delta(out, probe->address - encoder->address);
  else
    append_u64(out, probe->address);
  if (has_discriminator)
    buffer_append_varint(out, probe->discriminator);
  encoder->address = probe->address;
  encoder->has_address = true;
  encoder->rewrite->written++;
  encoder->rewrite->discriminators += has_discriminator;
}

static void append_record(struct encoder *encoder, const struct entry *entries, size_t count) {
  const struct probe_set *set = encoder->set;
  struct buffer *out = encoder->out;
  encoder->nodes.count = 0;
  VECTOR_PUSH(&encoder->nodes, (struct node){0});
  for (size_t i = 0; i < count; i++) {
    uint32_t node = node_for(encoder, set->probes.items[entries[i].probe].frame);
    encoder->nodes.items[node].probes++;
  }
  const struct elf_symbol *symbol = encoder->rewrite->encoding == PROBES_RELATIVE
                                        ? set->probes.items[entries->probe].symbol
                                        : NULL;
  encoder->has_address = symbol != NULL;
  encoder->address = symbol ? symbol->address : 0;
  VECTOR_FOR_EACH(node, &encoder->nodes) {
    bool is_root = node == encoder->nodes.items;
    bool has_sentinel = is_root && symbol && symbol->hash != entries->guid;
    if (!is_root)
      buffer_append_varint(out, set->frames.items[node->frame].call_site);
    append_u64(out, is_root ? entries->guid : set->frames.items[node->frame].guid);
    buffer_append_varint(out, (uint64_t)node->probes + has_sentinel);
    buffer_append_varint(out, node->children);
    if (has_sentinel) {
      buffer_append(out, (char[]){0, PROBE_SENTINEL}, 2);
      append_u64(out, symbol->hash);
    }
    for (uint32_t i = 0; i < node->probes; i++)
      append_probe(encoder, &set->probes.items[entries++->probe]);
    encoder->node_of_frame[node->frame] = 0;
  }
}

void probe_writer_encode(const struct probe_set *set, struct probe_rewrite *rewrite,
                         struct buffer *out) {
  bool is_relative = rewrite->encoding == PROBES_RELATIVE;
  rewrite->written = rewrite->discriminators = 0;
  VECTOR(struct entry) entries = {0};
  for (uint32_t i = 0; i < set->probes.count; i++) {
    const struct probe *probe = &set->probes.items[i];
    if (probe->is_doubtful || probe->is_outside || (is_relative && !probe->symbol))
      continue;
    uint32_t record = probes_frame(set, probe)->record, root = set->records.items[record].frame;
    size_t owner = is_relative ? (size_t)(probe->symbol - set->file->symbols.items) : record;
    VECTOR_PUSH(&entries, (struct entry){owner, set->frames.items[root].guid,
                                         probe->frame == root ? 0 : probe->frame, i});
  }
  VECTOR_SORT(&entries, compare_entries);
  struct encoder encoder = {set, rewrite, out,
                            .node_of_frame = memory_allocate(set->frames.count, sizeof(uint32_t))};
  for (size_t first = 0, end = 0; first < entries.count; first = end) {
    const struct entry *start = &entries.items[first];
    while (end < entries.count && entries.items[end].owner == start->owner &&
           entries.items[end].guid == start->guid)
      end++;
    append_record(&encoder, start, end - first);
  }
  rewrite->left_out = -rewrite->written;
  VECTOR_FOR_EACH(record, &set->records)
    rewrite->left_out += record->probe_count;
  VECTOR_FREE(&entries);
  VECTOR_FREE(&encoder.nodes);
  free(encoder.node_of_frame);
}

static bool write_at(FILE *stream, uint64_t offset, const void *bytes, size_t length) {
  return fseeko(stream, (off_t)offset, SEEK_SET) == 0 &&
         (!length || fwrite(bytes, length, 1, stream) == 1);
}

// Nothing else moves. The new contents take the place of the old ones, or go to the end of the
// file if they are larger; the section is not loaded, so only its header tells where it is.
static bool write_copy(FILE *stream, const struct elf_file *file, struct slice contents) {
  size_t length;
  const char *whole = elf_rawfile(file->elf, &length);
  bool written = whole && write_at(stream, 0, whole, length);
  const struct elf_section *section = NULL;
  while (written && (section = elf_file_section(file, PROBE_SECTION, section))) {
    size_t index = (size_t)(section - file->sections.items);
    uint64_t at = file->header.e_shoff + index * sizeof(Elf64_Shdr);
    Elf64_Shdr header;
    memcpy(&header, whole + at, sizeof header); // libelf has checked that the table is in the file
    if (contents.length > header.sh_size || header.sh_type == SHT_NOBITS)
      header.sh_offset = length;
    header.sh_type = SHT_PROGBITS;
    header.sh_size = contents.length;
    header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    header.sh_addralign = 1;
    written = write_at(stream, header.sh_offset, contents.bytes, contents.length) &&
              write_at(stream, at, &header, sizeof header);
    contents.length = 0; // the first section gets all
  }
  return written;
}

static bool replace(const struct elf_file *file, struct slice contents, const char *path,
                    struct error *error) {
  struct arena arena = {0};
  const char *draft =
      arena_format(&arena, "%s/.optscope-%ld.tmp", path_folder(&arena, path), (long)getpid());
  FILE *stream = fopen(draft, "wxe");
  struct stat status;
  bool written = stream && fstat(file->descriptor, &status) == 0 &&
                 fchmod(fileno(stream), status.st_mode & 0777) == 0 &&
                 write_copy(stream, file, contents);
  written = stream && fclose(stream) == 0 && written && rename(draft, path) == 0;
  if (!written)
    error_from_errno(error, "%s", path);
  if (!written && stream)
    unlink(draft);
  arena_free(&arena);
  return written;
}

bool probe_writer_copy(const struct probe_set *set, struct probe_rewrite *rewrite, const char *path,
                       struct error *error) {
  const struct elf_file *file = set->file;
  if (file->is_object)
    return error_set(error, "%s: it is an object file; link it, and rewrite the result",
                     file->path);
  if (rewrite->encoding == PROBES_RELATIVE && file->is_stripped)
    return error_set(error, "%s: it is stripped, and relative probes need function symbols",
                     file->path);
  if (file_is_same(file->path, path))
    return error_set(error, "%s: it is the file to be rewritten; give -o another name", path);
  if (!file_can_replace(path, error))
    return false;
  struct buffer contents = {0};
  probe_writer_encode(set, rewrite, &contents);
  bool written =
      rewrite->written
          ? replace(file, (struct slice){contents.bytes, contents.length}, path, error)
          : error_set(error, "%s: all its probes are stale or doubtful; see --check", file->path);
  buffer_free(&contents);
  return written;
}
