// Gives each probe its address. The section leaves two things open, which the symbol table has to
// settle. A record that starts with a delta may be relative to its function (LLVM 16 and later) or
// to the previous record (earlier versions). And a relative record names its function only by a
// hash of the name, which several static functions, or several definitions of a weak one, may
// share.
#include "base/text.h"
#include "binary/probe_format.h"
#include "names/names.h"

enum { MOST_CANDIDATES = 64 };

// The consecutive relative records that one compiled body of a function gave.
struct body {
  uint64_t anchor;
  uint32_t first, end; // its records
  uint64_t reach;      // its largest offset; a negative one counts as huge
};

typedef VECTOR(struct body) body_list;

// The end counts as inside, since that is where the probe of an empty last block is.
static bool holds(const struct elf_symbol *symbol, uint64_t address) {
  return address - symbol->address <= symbol->size;
}

static uint64_t largest_offset(const struct probe *probes, size_t count) {
  uint64_t reach = 0;
  for (size_t i = 0; i < count; i++)
    reach = MAX(reach, probes[i].address);
  return reach;
}

// The function at the address, under the name with this hash if it has that among its aliases.
static const struct elf_symbol *symbol_for(struct elf_file *file, uint64_t hash, uint64_t address) {
  const struct elf_symbol *symbol = elf_file_symbol_by_hash(file, hash);
  for (int i = 0; symbol && i < MOST_CANDIDATES;
       i++, symbol = elf_file_next_same_name(file, symbol))
    if (holds(symbol, address))
      return symbol;
  symbol = elf_file_symbol_at(file, address);
  return symbol ? symbol : elf_file_symbol_at(file, address - 1);
}

// Whether a record that starts with a delta goes on from the absolute record before it, whose last
// probe is at `last`. If not, it is relative to its own function.
static bool continues_absolute(struct elf_file *file, const struct probe_record *record,
                               const struct probe *probes, uint64_t last) {
  const struct elf_symbol *own = elf_file_symbol_by_hash(file, record->anchor);
  if (!own)
    return true;
  bool starts_in_own = false, looks_old = true;
  for (size_t i = 0; i < record->probe_count; i++) {
    const struct elf_symbol *symbol = symbol_for(file, record->anchor, last + probes[i].address);
    starts_in_own |= !i && symbol && symbol->hash == record->anchor;
    looks_old &= symbol && !probes[i].discriminator;
  }
  uint64_t reach = largest_offset(probes, record->probe_count);
  bool fits_own = false;
  for (int i = 0; own && i < MOST_CANDIDATES; i++, own = elf_file_next_same_name(file, own))
    fits_own |= reach <= own->size;
  return !fits_own || (starts_in_own && looks_old);
}

// Makes the addresses of all absolute records final, and lists the bodies of the others.
static void settle_encodings(struct probe_set *set, body_list *bodies) {
  bool follows_absolute = false;
  uint64_t last = 0, last_guid = 0;
  struct probe *probes = set->probes.items;
  for (uint32_t i = 0; i < set->records.count; i++) {
    struct probe_record *record = &set->records.items[i];
    if (record->encoding == PROBES_RELATIVE && follows_absolute && record->offset &&
        !record->has_sentinel &&
        (set->is_from_old_llvm || continues_absolute(set->file, record, probes, last))) {
      record->encoding = PROBES_ABSOLUTE;
      for (size_t k = 0; k < record->probe_count; k++)
        probes[k].address += last;
    }
    follows_absolute = record->encoding == PROBES_ABSOLUTE;
    uint64_t guid = set->frames.items[record->frame].guid;
    if (!follows_absolute) {
      // LLVM writes the records of one body together, by rising GUID.
      struct body *body = bodies->count ? &bodies->items[bodies->count - 1] : NULL;
      if (!body || body->end != i || body->anchor != record->anchor || guid <= last_guid) {
        VECTOR_PUSH(bodies, (struct body){.anchor = record->anchor, .first = i});
        body = &bodies->items[bodies->count - 1];
      }
      uint64_t reach = largest_offset(probes, record->probe_count);
      body->reach = MAX(body->reach, reach);
      body->end = i + 1;
    }
    last_guid = guid;
    if (record->probe_count) {
      probes += record->probe_count;
      last = probes[-1].address;
    }
  }
}

static void assign(struct probe_set *set, const struct body *body, const struct elf_symbol *symbol,
                   enum probe_record_state state) {
  for (uint32_t i = body->first; i < body->end; i++) {
    set->records.items[i].symbol = symbol;
    set->records.items[i].state = state;
  }
}

// How many bytes of the symbol lie after the body's last probe; UINT64_MAX if the body does not
// fit. Probes are spread over a whole function, so the right body leaves the fewest.
static uint64_t bytes_left_over(const struct body *body, const struct elf_symbol *symbol) {
  return body->reach <= symbol->size ? symbol->size - body->reach : UINT64_MAX;
}

// For a name with `spare` more symbols than bodies: picks a symbol for each body.
static void choose_symbols(struct probe_set *set, const struct body *bodies, size_t count,
                           const struct elf_symbol *next, size_t spare) {
  for (const struct body *body = bodies; body < bodies + count; body++) {
    const struct elf_symbol *best = next;
    size_t skipped = 0, fitting = 0;
    for (size_t i = 0; i <= spare && i < MOST_CANDIDATES; i++) {
      fitting += bytes_left_over(body, next) != UINT64_MAX;
      if (bytes_left_over(body, next) < bytes_left_over(body, best))
        best = next, skipped = i;
      next = elf_file_next_same_name(set->file, next);
    }
    assign(set, body, best, fitting > 1 ? RECORD_GUESSED : RECORD_PLACED);
    next = elf_file_next_same_name(set->file, best);
    spare -= skipped;
  }
}

// For a name with `spare` more bodies than symbols, because the linker discarded duplicates: picks
// a body for each symbol.
static void choose_bodies(struct probe_set *set, const struct body *next,
                          const struct elf_symbol *symbol, size_t spare) {
  for (; symbol; symbol = elf_file_next_same_name(set->file, symbol)) {
    size_t best = 0, fitting = 0;
    for (size_t i = 0; i <= spare && i < MOST_CANDIDATES; i++) {
      fitting += bytes_left_over(&next[i], symbol) != UINT64_MAX;
      best = bytes_left_over(&next[i], symbol) < bytes_left_over(&next[best], symbol) ? i : best;
    }
    assign(set, &next[best], symbol, fitting > 1 ? RECORD_GUESSED : RECORD_PLACED);
    next += best + 1;
    spare -= best;
  }
}

DEFINE_ORDER(compare_bodies, struct body, UP(anchor), UP(first))

// Linkers keep records in the order of their code, so the n-th body of a name is its n-th symbol's.
static void match_bodies(struct probe_set *set, body_list *bodies) {
  VECTOR_SORT(bodies, compare_bodies);
  for (size_t first = 0, count; first < bodies->count; first += count) {
    const struct body *group = &bodies->items[first];
    const struct elf_symbol *symbol = elf_file_symbol_by_hash(set->file, group->anchor);
    for (count = 0; first + count < bodies->count && group[count].anchor == group->anchor; count++)
      assign(set, &group[count], NULL, symbol ? RECORD_STALE : RECORD_NO_SYMBOL);
    size_t symbols = 0;
    for (const struct elf_symbol *at = symbol; at; at = elf_file_next_same_name(set->file, at))
      symbols++;
    if (symbols > count)
      choose_symbols(set, group, count, symbol, symbols - count);
    else
      choose_bodies(set, group, symbol, count - symbols);
  }
}

// A part of a split function should have records of its own. Where it has none, its probes are in
// those of the first part, with deltas that take no account of the split.
static void mark_split_functions(struct probe_set *set) {
  SCOPED(map) anchors = {0}, split = {0};
  SCOPED(buffer) name = {0};
  VECTOR_FOR_EACH(record, &set->records)
    if (record->has_sentinel)
      map_put(&anchors, record->anchor, 1);
  VECTOR_FOR_EACH(symbol, &set->file->symbols) {
    const char *suffix = strstr(symbol->name, ".__part.");
    if (!suffix && (text_ends_with(symbol->name, ".cold") || text_ends_with(symbol->name, ".eh")))
      suffix = strrchr(symbol->name, '.');
    if (!suffix || map_get(&anchors, symbol->hash))
      continue;
    name.length = 0;
    buffer_append(&name, symbol->name, (size_t)(suffix - symbol->name));
    map_put(&split, names_guid(buffer_string(&name), NULL), 1);
  }
  VECTOR_FOR_EACH(record, &set->records)
    if (record->symbol && map_get(&split, record->anchor))
      record->state = RECORD_SPLIT;
}

// An absolute record may cover many functions: without -g, all copies of an inlined one share it.
static void place_absolute(struct elf_file *file, struct probe_record *record,
                           struct probe *probes) {
  const struct elf_symbol *symbol = NULL;
  size_t outside = 0;
  for (struct probe *probe = probes; probe < probes + record->probe_count; probe++) {
    if (!symbol || probe->address - symbol->address >= symbol->size)
      symbol = symbol_for(file, record->anchor, probe->address);
    probe->symbol = symbol;
    probe->is_outside = !symbol && !file->is_stripped;
    outside += probe->is_outside;
  }
  // The body of an overridden weak function stays in the file, without a symbol.
  const struct elf_symbol *own = elf_file_symbol_by_hash(file, record->anchor);
  if (outside && outside == record->probe_count && own && own->binding != STB_LOCAL)
    record->state = RECORD_STALE;
}

static void place_relative(const struct probe_record *record, struct probe *probes) {
  for (struct probe *probe = probes; probe < probes + record->probe_count; probe++) {
    probe->symbol = record->symbol;
    probe->address += record->symbol->address;
    probe->is_outside = !holds(record->symbol, probe->address);
    probe->is_doubtful |= probe->is_outside || record->state == RECORD_SPLIT;
  }
}

bool probe_records_place(struct probe_set *set, struct error *error) {
  SCOPED_LIST(body_list) bodies = {0};
  settle_encodings(set, &bodies);
  match_bodies(set, &bodies);
  if (bodies.count && set->file->is_stripped)
    return error_set(error,
                     "%s: it is stripped, and its probes are relative to function symbols. Give "
                     "the file as it was linked, without -s; or strip the copy that `optscope "
                     "probes FILE --rewrite absolute -o COPY` makes of that",
                     set->file->path);
  if (bodies.count)
    mark_split_functions(set);
  size_t read = 0, kept = 0;
  VECTOR_FOR_EACH(record, &set->records) {
    if (!record->probe_count)
      continue;
    struct probe *probes = &set->probes.items[read];
    read += record->probe_count;
    if (record->encoding == PROBES_ABSOLUTE)
      place_absolute(set->file, record, probes);
    else if (record->symbol)
      place_relative(record, probes);
    if (record->state == RECORD_STALE || record->state == RECORD_NO_SYMBOL)
      continue;
    memmove(&set->probes.items[kept], probes, record->probe_count * sizeof *probes);
    kept += record->probe_count;
  }
  set->probes.count = kept;
  return true;
}
