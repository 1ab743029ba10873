// Numbers are ULEB128 unless their width is given. What is in brackets depends on the features.
//
//   function = u8 version, features (u8; from version 5 u16), [range count], range..., [profile]
//   range    = u64 address, block count, block...
//   block    = id (from version 2), gap after the last block, [call count, bytes to each call's
//   end],
//              remaining bytes, flags, [u64 hash]
//
// LLVM 14 writes only ranges, and its blocks start at an offset from the range's address.
#include "binary/address_map.h"

#include "base/cursor.h"
#include "base/sorted.h"

enum { SECTION_UNVERSIONED = 0x6fff4c08, SECTION_VERSIONED = 0x6fff4c0a, NEWEST_VERSION = 5 };

enum feature {
  HAS_ENTRY_COUNT = 1,
  HAS_FREQUENCIES = 2,
  HAS_PROBABILITIES = 4,
  HAS_RANGES = 8,
  OMITS_BLOCKS = 16,
  HAS_CALLS = 32,
  HAS_HASHES = 64,
};

// Returns the number of its blocks.
static uint64_t read_range(struct address_map *map, struct cursor *bytes, unsigned version,
                           unsigned features) {
  uint64_t address = cursor_fixed(bytes, 8);
  uint64_t count = cursor_varint(bytes), end = address;
  for (uint64_t i = 0; i < count && !bytes->failed && !(features & OMITS_BLOCKS); i++) {
    if (version >= 2)
      cursor_varint(bytes);
    uint64_t start = end = (version ? end : address) + cursor_varint(bytes);
    for (uint64_t calls = features & HAS_CALLS ? cursor_varint(bytes) : 0; calls && !bytes->failed;
         calls--)
      end += cursor_varint(bytes);
    end += cursor_varint(bytes);
    cursor_varint(bytes);
    cursor_take(bytes, features & HAS_HASHES ? sizeof(uint64_t) : 0);
    if (address && end > start) // a function that the linker dropped is at 0
      VECTOR_PUSH(&map->blocks, (struct machine_block){start, end});
  }
  return count;
}

static void skip_profile(struct cursor *bytes, unsigned features, uint64_t blocks) {
  if (features & HAS_ENTRY_COUNT)
    cursor_varint(bytes);
  for (; blocks && !bytes->failed && (features & (HAS_FREQUENCIES | HAS_PROBABILITIES)); blocks--) {
    if (features & HAS_FREQUENCIES)
      cursor_varint(bytes);
    for (uint64_t left = features & HAS_PROBABILITIES ? 2 * cursor_varint(bytes) : 0;
         left && !bytes->failed; left--)
      cursor_varint(bytes);
  }
}

const char *address_map_decode(struct address_map *map, struct slice section, bool unversioned) {
  struct cursor bytes = cursor_over(section.bytes, section.length);
  while (cursor_left(&bytes) && !bytes.failed) {
    unsigned version = unversioned ? 0 : (unsigned)cursor_fixed(&bytes, 1);
    unsigned features = unversioned ? 0 : (unsigned)cursor_fixed(&bytes, version >= 5 ? 2 : 1);
    if (version > NEWEST_VERSION || features >= 2 * HAS_HASHES)
      return "has a version or a feature that this optscope does not know";
    uint64_t blocks = 0;
    for (uint64_t ranges = features & HAS_RANGES ? cursor_varint(&bytes) : 1;
         ranges && !bytes.failed; ranges--)
      blocks += read_range(map, &bytes, version, features);
    skip_profile(&bytes, features, blocks);
  }
  return bytes.failed ? "is cut short or damaged" : NULL;
}

DEFINE_ORDER(by_address, struct machine_block, UP(start))

bool address_map_read(struct address_map *map, const struct elf_file *file, struct error *error) {
  VECTOR_FOR_EACH(section, &file->sections) {
    if (section->type != SECTION_UNVERSIONED && section->type != SECTION_VERSIONED)
      continue;
    struct slice bytes;
    const char *fault = elf_file_bytes(file, section, &bytes, error)
                            ? address_map_decode(map, bytes, section->type == SECTION_UNVERSIONED)
                            : "cannot be read";
    if (fault) {
      VECTOR_FREE(&map->blocks);
      return error_set(error, "%s: its section %s %s", file->path, section->name, fault);
    }
  }
  VECTOR_SORT(&map->blocks, by_address);
  size_t kept = 0;
  VECTOR_FOR_EACH(block, &map->blocks) // functions that the linker has merged come twice
    if (!kept || block->start >= map->blocks.items[kept - 1].end)
      map->blocks.items[kept++] = *block;
  map->blocks.count = kept;
  return true;
}

size_t address_map_first_from(const struct address_map *map, uint64_t address) {
  return COUNT_LEADING(i, map->blocks.count, map->blocks.items[i].end <= address);
}
