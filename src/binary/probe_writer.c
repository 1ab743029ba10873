#include "binary/probe_writer.h"

#include "base/output_file.h"
#include "binary/probe_format.h"

#include <sys/stat.h>

// A probe, with the key of the record that it will be written in. Absolute output keeps the input's
// records. Relative output needs one record for each pair of symbol and root function, so probes
// are regrouped by those.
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

DEFINE_ORDER(compare_entries, struct entry, UP(owner), UP(guid), UP(frame), UP(probe))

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
  SCOPED_VECTOR(struct entry) entries = {0};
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
  VECTOR_FREE(&encoder.nodes);
  free(encoder.node_of_frame);
}

// Copies the file, with `contents` as its .pseudo_probe section. They overwrite the old contents if
// they fit, and else go at the end of the file. The section is not loaded, so nothing but its
// header needs to change.
static void append_copy(struct buffer *out, const struct elf_file *file, struct slice whole,
                        struct slice contents) {
  buffer_reserve(out, whole.length + contents.length);
  buffer_append(out, whole.bytes, whole.length);
  const struct elf_section *section = NULL;
  while ((section = elf_file_section(file, PROBE_SECTION, section))) {
    size_t index = (size_t)(section - file->sections.items);
    uint64_t at = file->header.e_shoff + index * sizeof(Elf64_Shdr);
    Elf64_Shdr header;
    memcpy(&header, whole.bytes + at, sizeof header); // libelf has checked the bounds
    if (contents.length > header.sh_size || header.sh_type == SHT_NOBITS ||
        header.sh_offset > whole.length - contents.length || contents.length > whole.length) {
      header.sh_offset = out->length;
      buffer_append(out, contents.bytes, contents.length);
    } else if (contents.length) {
      memcpy(out->bytes + header.sh_offset, contents.bytes, contents.length);
    }
    header.sh_type = SHT_PROGBITS;
    header.sh_size = contents.length;
    header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    header.sh_addralign = 1;
    memcpy(out->bytes + at, &header, sizeof header);
    contents.length = 0; // any further sections of this name become empty
  }
}

// The receipt of a copy covers only its probes, so that it still matches after `strip`.
static uint64_t hash_probes(const char *path) {
  struct elf_file file;
  if (!elf_file_open(&file, path, IGNORE_ERROR))
    return 0;
  struct slice bytes = elf_file_bytes_named(&file, PROBE_SECTION);
  uint64_t hash = bytes.bytes ? map_hash(bytes.bytes, bytes.length, 0) : 0;
  elf_file_close(&file);
  return hash;
}

static const struct output_kind copy_kind = {.name = "a rewritten binary",
                                             .fingerprint = hash_probes};

static bool write_file(const struct elf_file *file, struct slice contents, struct output_file *copy,
                       struct error *error) {
  struct stat status;
  struct slice whole;
  whole.bytes = elf_rawfile(file->elf, &whole.length);
  if (!whole.bytes || fstat(file->descriptor, &status) != 0)
    return error_from_errno(error, "%s", file->path);
  SCOPED(buffer) bytes = {0};
  append_copy(&bytes, file, whole, contents);
  return output_file_write(copy, buffer_slice(&bytes), status.st_mode & 0777, error);
}

bool probe_writer_copy(const struct probe_set *set, struct probe_rewrite *rewrite, const char *path,
                       bool force, struct error *error) {
  const struct elf_file *file = set->file;
  if (file->is_object)
    return error_set(error, "%s: it is an object file; link it, and rewrite the result",
                     file->path);
  if (rewrite->encoding == PROBES_RELATIVE && file->is_stripped)
    return error_set(error, "%s: it is stripped, and relative probes need function symbols",
                     file->path);
  SCOPED(output_files) files = {.rules = {force, (const char *[]){file->path, NULL}}};
  struct output_file *copy = output_files_add(&files, path, &copy_kind, error);
  SCOPED(buffer) contents = {0};
  if (copy)
    probe_writer_encode(set, rewrite, &contents);
  return copy &&
         (rewrite->written ||
          error_set(error, "%s: all its probes are stale or doubtful; see --check", file->path)) &&
         write_file(file, buffer_slice(&contents), copy, error) &&
         output_files_commit(&files, error);
}
