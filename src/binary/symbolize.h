// Looks up the function, source lines and pseudo probes at an address of a sampled program or
// library.
#pragma once

#include "binary/address_map.h"
#include "binary/dwarf_frames.h"
#include "binary/probes.h"
#include "binary/sample_set.h"

// It must not move while it is open.
struct symbolizer {
  struct elf_file program, debug;
  struct elf_file *named;       // whichever of those has the symbols and the DWARF
  const char *wrong_debug_file; // one that was found, and is of another build; or NULL
  struct dwarf_frames frames;
  struct probe_set probes;
  struct address_map blocks;
  struct map by_perf_name; // symbol pointers, by perf's name and page offset
  struct arena arena;
};

// The debug file of a stripped one is looked for by its build id and by its debug link. On failure
// there is nothing to close.
bool symbolizer_open(struct symbolizer *symbolizer, const char *path, struct error *error);

// Takes the place of symbolizer_open() for a caller that has opened `program` itself.
void symbolizer_find_debug_file(struct symbolizer *symbolizer);

void symbolizer_read_dwarf(struct symbolizer *symbolizer);

// Reads the DWARF, the pseudo probes and the basic block address map. If one of the last two cannot
// be read, this fails, but the rest is still usable.
bool symbolizer_read_details(struct symbolizer *symbolizer, struct error *error);

void symbolizer_close(struct symbolizer *symbolizer);

struct placed_hit {
  uint64_t address;                // the file's own, or SAMPLE_UNKNOWN
  const struct elf_symbol *symbol; // or NULL
  const char *name;                // that symbol's, or else perf's; NULL if it is unattributed
  const char *unattributed;
  int64_t count;
  const struct jit_place *in_jit; // as in struct sample_hit
};

struct placed_hit symbolizer_place(struct symbolizer *symbolizer, const struct sample_hit *hit);

// Code whose instructions run equally often, and the probes in it, as indexes into the set.
struct probed_block {
  uint64_t start, end;
  size_t first_probe, end_probe;
  bool is_exact; // from the address map; or else it runs from one block probe to the next
};

// The block that holds an address of this function. It ends above the address.
struct probed_block symbolizer_block(const struct symbolizer *symbolizer,
                                     const struct elf_symbol *symbol, uint64_t address);
