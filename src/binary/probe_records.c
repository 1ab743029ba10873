// The bytes of .pseudo_probe, which are records up to its end:
//
//   node  = u64 guid, uleb probes, uleb children, probe..., (uleb call site, node)...
//   probe = uleb index, u8 flags, (sleb delta | u64 value), [uleb discriminator]
#include "base/cursor.h"
#include "binary/probe_format.h"

#include <inttypes.h>

struct parser {
  struct probe_set *set;
  struct cursor cursor;
  const unsigned char *start, *item; // of the section, and of what is being read
  const struct map *relocated;
  struct probe_record record;
  uint64_t address; // of the record's last probe
  bool may_be_garbled;
  const char *fault;
};

static uint32_t read_u32(struct parser *parser) {
  uint64_t value = cursor_varint(&parser->cursor);
  if (value > UINT32_MAX)
    parser->fault = "a number has over 32 bits";
  return (uint32_t)value;
}

static bool is_sound(const struct parser *parser) {
  return !parser->fault && !parser->cursor.failed;
}

// LLVM 14 keeps a call's probe in the call's discriminator, and its flow-sensitive passes then
// overwrite some of those bits. The probe's index and flags can then be anything. LLVM 14 never
// writes discriminators or sentinels, so those flags give such a probe away.
static bool is_garbled(const struct parser *parser, uint32_t frame, uint32_t index, uint8_t flags) {
  bool is_rewritten_sentinel = !index && flags == PROBE_SENTINEL;
  if (!parser->may_be_garbled || is_rewritten_sentinel)
    return false;
  const struct probe_set *set = parser->set;
  const struct probe_descriptor *descriptor = probes_descriptor(set, set->frames.items[frame].guid);
  struct probe_shape shape = probes_shape(descriptor ? descriptor->checksum : 0);
  // A function has at most two blocks for each edge. The 16 allows for blocks without edges.
  bool is_too_high = descriptor && index > 2 * shape.edges + shape.calls + 16;
  flags &= ~PROBE_IS_DELTA;
  return flags > PROBE_DIRECT_CALL || (flags != PROBE_BLOCK && is_too_high);
}

static void read_probe(struct parser *parser, uint32_t frame) {
  struct cursor *cursor = &parser->cursor;
  struct probe_record *record = &parser->record;
  parser->item = cursor->at;
  uint32_t index = read_u32(parser);
  uint8_t flags = (uint8_t)cursor_fixed(cursor, 1);
  bool garbled = is_garbled(parser, frame, index, flags);
  uint8_t type = flags & PROBE_TYPE_MASK;
  if (garbled)
    flags &= PROBE_IS_DELTA;
  uint64_t offset = (uint64_t)(cursor->at - parser->start);
  uint64_t value = flags & PROBE_IS_DELTA ? cursor_sleb128(cursor) : cursor_fixed(cursor, 8);
  uint32_t discriminator = flags & PROBE_HAS_DISCRIMINATOR ? read_u32(parser) : 0;
  bool is_first = !record->probe_count && !record->has_sentinel;
  if (type > PROBE_DIRECT_CALL && !garbled)
    parser->fault = "a probe has an unknown type";
  if (flags & PROBE_SENTINEL) {
    if (!is_first || flags & PROBE_IS_DELTA)
      parser->fault = "a sentinel is out of place";
    record->has_sentinel = true;
    record->anchor = value;
    return;
  }
  if (flags & PROBE_IS_DELTA) {
    parser->address += value;
  } else {
    if (!is_first && record->encoding != PROBES_ABSOLUTE)
      parser->fault = "an absolute address follows relative ones";
    record->encoding = PROBES_ABSOLUTE;
    uint64_t target = map_get(parser->relocated, offset);
    parser->address = target ? target : value;
  }
  record->probe_count++;
  VECTOR_PUSH(&parser->set->probes,
              (struct probe){parser->address, NULL, index, discriminator, frame,
                             type > PROBE_DIRECT_CALL ? PROBE_UNKNOWN_TYPE : type,
                             .is_reserved = flags & PROBE_RESERVED, .is_garbled = garbled,
                             .is_doubtful = garbled});
}

// Reads a node up to its children, and returns their number.
static uint32_t read_node(struct parser *parser, uint32_t parent) {
  struct probe_set *set = parser->set;
  parser->item = parser->cursor.at;
  struct probe_frame frame = {.parent = parent, .record = (uint32_t)set->records.count};
  if (parent != PROBE_NO_FRAME)
    frame.call_site = read_u32(parser);
  frame.guid = cursor_fixed(&parser->cursor, 8);
  if (parent == PROBE_NO_FRAME)
    parser->record.anchor = frame.guid;
  uint32_t probes = read_u32(parser), children = read_u32(parser);
  VECTOR_PUSH(&set->frames, frame);
  for (; probes && is_sound(parser); probes--)
    read_probe(parser, (uint32_t)set->frames.count - 1);
  return children;
}

static void read_record(struct parser *parser) {
  struct probe_set *set = parser->set;
  uint32_t frame = (uint32_t)set->frames.count;
  parser->record = (struct probe_record){.offset = (uint64_t)(parser->cursor.at - parser->start),
                                         .frame = frame};
  parser->address = 0;
  uint32_t children_left[PROBES_DEEPEST_INLINING + 1];
  children_left[0] = read_node(parser, PROBE_NO_FRAME);
  for (int depth = 0; depth >= 0 && is_sound(parser);) {
    if (!children_left[depth]) {
      frame = set->frames.items[frame].parent;
      depth--;
    } else if (depth == PROBES_DEEPEST_INLINING) {
      _Static_assert(PROBES_DEEPEST_INLINING == 2000, "the message names the limit");
      parser->fault = "functions are inlined over 2,000 deep";
    } else {
      children_left[depth++]--;
      children_left[depth] = read_node(parser, frame);
      frame = (uint32_t)set->frames.count - 1;
    }
  }
  VECTOR_PUSH(&set->records, parser->record);
}

bool probe_records_parse(struct probe_set *set, struct slice section, const struct map *relocated,
                         struct error *error) {
  struct parser parser = {set, cursor_over(section.bytes, section.length), .relocated = relocated};
  parser.start = parser.cursor.at;
  parser.may_be_garbled =
      set->is_from_old_llvm && (set->file->has_fs_marker || set->file->is_stripped);
  // A probe takes at least three bytes, so this keeps all indexes within 32 bits.
  if (set->probes.count + set->frames.count + section.length / 3 >= UINT32_MAX)
    return error_set(error, "%s: " PROBE_SECTION " is over 12 GB", set->file->path);
  while (cursor_left(&parser.cursor) && is_sound(&parser))
    read_record(&parser);
  return is_sound(&parser) ||
         error_set(error,
                   "%s: " PROBE_SECTION " is damaged at offset 0x%tx, in the record at 0x%" PRIx64
                   ": %s",
                   set->file->path, parser.item - parser.start, parser.record.offset,
                   parser.cursor.failed ? "it is cut short, or a number has no end" : parser.fault);
}
