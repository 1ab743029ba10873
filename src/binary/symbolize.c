#include "binary/symbolize.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "names/names.h"

#include <elfutils/libdwelf.h>
#include <zlib.h>

// ---- Opening

static struct slice build_id_of(const struct elf_file *file) {
  const void *bytes = NULL;
  ssize_t length = dwelf_elf_gnu_build_id(file->elf, &bytes);
  return (struct slice){length > 0 ? bytes : "", length > 0 ? (size_t)length : 0};
}

static bool has_checksum(const struct elf_file *file, GElf_Word checksum) {
  size_t length = 0;
  const char *bytes = elf_rawfile(file->elf, &length);
  return bytes && crc32_z(0, (const Bytef *)bytes, length) == checksum;
}

// `checksum` is the CRC-32 in the debug link that led to `path`, or NULL if the build ID did.
static bool try_debug_file(struct symbolizer *symbolizer, const char *path,
                           const GElf_Word *checksum) {
  if (!file_is_regular(path) || file_is_same(path, symbolizer->program.path) ||
      !elf_file_open(&symbolizer->debug, path, IGNORE_ERROR))
    return false;
  struct slice ours = build_id_of(&symbolizer->program), its = build_id_of(&symbolizer->debug);
  bool matches = ours.length == its.length && memcmp(ours.bytes, its.bytes, ours.length) == 0 &&
                 (!checksum || has_checksum(&symbolizer->debug, *checksum));
  symbolizer->wrong_debug_file = matches ? NULL : path;
  if (!matches || symbolizer->debug.is_stripped) {
    elf_file_close(&symbolizer->debug);
    return false;
  }
  symbolizer->named = &symbolizer->debug;
  return true;
}

// Looks where GDB does.
static void find_debug_file(struct symbolizer *symbolizer) {
  struct arena *arena = &symbolizer->arena;
  struct slice id = build_id_of(&symbolizer->program);
  SCOPED(buffer) digits = {0};
  for (size_t i = 0; i < id.length; i++)
    buffer_format(&digits, i == 1 ? "/%02x" : "%02x", (unsigned char)id.bytes[i]);
  const char *by_id =
      arena_format(arena, "/usr/lib/debug/.build-id/%s.debug", buffer_string(&digits));
  GElf_Word checksum;
  const char *link = dwelf_elf_gnu_debuglink(symbolizer->program.elf, &checksum);
  if ((id.length && try_debug_file(symbolizer, by_id, NULL)) || !link)
    return;
  const char *folder = path_folder(arena, symbolizer->program.path);
  const char *by_link[] = {arena_format(arena, "%s/%s", folder, link),
                           arena_format(arena, "%s/.debug/%s", folder, link),
                           arena_format(arena, "/usr/lib/debug/%s/%s", folder, link)};
  for (size_t i = 0; i < COUNT_OF(by_link); i++)
    if (try_debug_file(symbolizer, by_link[i], &checksum))
      return;
}

void symbolizer_find_debug_file(struct symbolizer *symbolizer) {
  symbolizer->named = &symbolizer->program;
  if (!elf_file_section(&symbolizer->program, ".debug_info", NULL))
    find_debug_file(symbolizer);
}

bool symbolizer_open(struct symbolizer *symbolizer, const char *path, struct error *error) {
  *symbolizer = (struct symbolizer){0};
  if (!elf_file_open(&symbolizer->program, path, error))
    return false;
  symbolizer_find_debug_file(symbolizer);
  return true;
}

void symbolizer_read_dwarf(struct symbolizer *symbolizer) {
  dwarf_frames_open(&symbolizer->frames, symbolizer->named);
  symbolizer->frames.split_files.program = symbolizer->program.path;
}

bool symbolizer_read_details(struct symbolizer *symbolizer, struct error *error) {
  struct elf_file *file = symbolizer->named;
  symbolizer_read_dwarf(symbolizer);
  if (probes_present(file) && !probes_read(&symbolizer->probes, file, error)) {
    symbolizer->probes = (struct probe_set){0};
    return false;
  }
  return address_map_read(&symbolizer->blocks, file, error);
}

void symbolizer_close(struct symbolizer *symbolizer) {
  VECTOR_FREE(&symbolizer->blocks.blocks);
  probes_free(&symbolizer->probes);
  dwarf_frames_close(&symbolizer->frames);
  if (symbolizer->named == &symbolizer->debug)
    elf_file_close(&symbolizer->debug);
  elf_file_close(&symbolizer->program);
  map_free(&symbolizer->by_perf_name);
  arena_free(&symbolizer->arena);
}

// ---- Addresses

// Whether perf's `name` could mean this symbol. perf demangles without parameters and return types,
// and spells templates in its own way, so only the start of the name is compared.
static bool is_called(const struct elf_symbol *symbol, const char *name) {
  if (strcmp(symbol->name, name) == 0 || symbol->name[0] != '_')
    return strcmp(symbol->name, name) == 0;
  SCOPED(buffer) ours = {0}, theirs = {0};
  names_source(&ours, symbol->name);
  buffer_append(&theirs, name, strcspn(name + 1, "<([{@") + 1);
  return strstr(buffer_string(&ours), buffer_string(&theirs)) != NULL;
}

// Finds the symbol that perf has named. Files are loaded at page boundaries, so the low 12 bits of
// a function's address do not change. They tell it from overloads, and from static functions of the
// same name in other files.
static const struct elf_symbol *find_named_symbol(struct symbolizer *symbolizer,
                                                  const struct sample_hit *hit) {
  static const struct elf_symbol none;
  enum { PAGE_BYTES = 4096 };
  uint64_t in_page = (hit->pointer - hit->symbol_offset) % PAGE_BYTES;
  uint64_t key = map_hash_string(hit->symbol, in_page);
  if (!map_get(&symbolizer->by_perf_name, key)) {
    const struct elf_symbol *found = &none;
    VECTOR_FOR_EACH(symbol, &symbolizer->named->symbols)
      if (symbol->address % PAGE_BYTES == in_page && found == &none &&
          is_called(symbol, hit->symbol))
        found = symbol;
    map_put(&symbolizer->by_perf_name, key, (uintptr_t)found);
  }
  const struct elf_symbol *symbol = map_pointer(&symbolizer->by_perf_name, key);
  return symbol && hit->symbol_offset < symbol->size ? symbol : NULL;
}

struct placed_hit symbolizer_place(struct symbolizer *symbolizer, const struct sample_hit *hit) {
  struct placed_hit placed = {SAMPLE_UNKNOWN, .count = hit->count};
  bool is_named = hit->symbol && hit->symbol_offset != SAMPLE_UNKNOWN;
  const struct elf_symbol *named = is_named ? find_named_symbol(symbolizer, hit) : NULL;
  if (named)
    placed.address = named->address + hit->symbol_offset;
  else if (!is_named && hit->offset != SAMPLE_UNKNOWN)
    elf_file_address_of_offset(&symbolizer->program, hit->offset, &placed.address);
  else if (!is_named && symbolizer->program.header.e_type == ET_EXEC)
    placed.address = hit->pointer;
  if (placed.address != SAMPLE_UNKNOWN)
    placed.symbol = elf_file_symbol_at(symbolizer->named, placed.address);
  if (is_named && !named && !symbolizer->named->is_stripped && !strchr(hit->symbol, '@'))
    placed.unattributed = UNATTRIBUTED_CHANGED;
  else if (placed.symbol || hit->symbol)
    placed.name = placed.symbol ? placed.symbol->name : hit->symbol;
  else
    placed.unattributed = placed.address == SAMPLE_UNKNOWN && hit->offset == SAMPLE_UNKNOWN
                              ? UNATTRIBUTED_UNPLACED
                              : UNATTRIBUTED_NO_SYMBOL;
  return placed;
}

// ---- Blocks

static bool starts_block(const struct probe *probe) {
  return probe->type == PROBE_BLOCK && !probe->is_doubtful;
}

static struct probed_block between_probes(const struct probe_set *set,
                                          const struct elf_symbol *symbol, uint64_t address) {
  struct probed_block block = {symbol->address, .end = symbol->address + symbol->size};
  const struct probe *probes = set->probes.items;
  size_t above = probes_first_from(set, address + 1), below = above;
  while (below && probes[below - 1].address > block.start && !starts_block(&probes[below - 1]))
    below--;
  if (below && probes[below - 1].address > block.start)
    block.start = probes[below - 1].address;
  // The entry block's probe comes after the prologue, which is a part of that block.
  size_t first = probes_first_from(set, symbol->address);
  while (first < set->probes.count && !starts_block(&probes[first]))
    first++;
  uint64_t entry = first < set->probes.count ? probes[first].address : block.end;
  block.start = block.start <= entry ? symbol->address : block.start;
  while (above < set->probes.count && probes[above].address < block.end &&
         (!starts_block(&probes[above]) || probes[above].address <= entry))
    above++;
  if (above < set->probes.count && probes[above].address < block.end)
    block.end = probes[above].address;
  return block;
}

struct probed_block symbolizer_block(const struct symbolizer *symbolizer,
                                     const struct elf_symbol *symbol, uint64_t address) {
  const struct address_map *map = &symbolizer->blocks;
  size_t index = address_map_first_from(map, address);
  const struct machine_block *next = index < map->blocks.count ? &map->blocks.items[index] : NULL;
  struct probed_block block;
  if (next && next->start <= address)
    block = (struct probed_block){next->start, next->end, .is_exact = true};
  else if (next && next->start < symbol->address + symbol->size) // padding
    block = (struct probed_block){address, next->start, .is_exact = true};
  else
    block = between_probes(&symbolizer->probes, symbol, address);
  block.end = block.end > address ? block.end : address + 1;
  block.first_probe = probes_first_from(&symbolizer->probes, block.start);
  block.end_probe = probes_first_from(&symbolizer->probes, block.end);
  return block;
}
