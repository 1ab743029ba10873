// The pseudo probes of an ELF file, decoded without LLVM. docs/profiling.md describes the format.
//
// A probe marks a block or a call of a source function. It belongs to a frame, which is one copy of
// that function: either the root of a record, or inlined into the frame above it. So a probe's
// inline stack is the chain of its frame's parents:
//
//   for (frame = probes_frame(set, probe); (caller = probes_caller(set, frame)); frame = caller)
//     ... `frame` is inlined at call probe `frame->call_site` of `caller->guid` ...
#pragma once

#include "binary/elf.h"

enum { PROBES_DEEPEST_INLINING = 2000 };

// Only a garbled probe can be of unknown type.
enum probe_type { PROBE_BLOCK, PROBE_INDIRECT_CALL, PROBE_DIRECT_CALL, PROBE_UNKNOWN_TYPE };

struct probe {
  uint64_t address;
  const struct elf_symbol *symbol; // the function that it is in or relative to, or NULL
  uint32_t index;                  // among the probes of its source function, from 1
  uint32_t discriminator;          // flow-sensitive; 0 for none
  uint32_t frame;                  // in the set's `frames`
  uint8_t type;                    // enum probe_type
  bool is_reserved;                // a flag of the format that nothing reads
  bool is_outside;                 // its address is outside its function's symbol
  bool is_garbled;                 // by LLVM 14's flow-sensitive passes: its index or type is wrong
  bool is_doubtful;                // garbled, or maybe misplaced: attribute no samples to it
};

#define PROBE_NO_FRAME UINT32_MAX

struct probe_frame {
  uint64_t guid;
  uint32_t parent;    // or PROBE_NO_FRAME; always lower than the frame's own index
  uint32_t call_site; // the index of the parent's call probe; 0 if unknown
  uint32_t record;    // in the set's `records`
};

enum probe_encoding {
  PROBES_RELATIVE, // to a function's symbol, as LLVM writes them since 16
  PROBES_ABSOLUTE,
};

enum probe_record_state {
  RECORD_PLACED,
  RECORD_GUESSED,   // several symbols have its name; the best fit was taken
  RECORD_SPLIT,     // its addresses ignore that the function was split
  RECORD_STALE,     // of a body that the linker replaced; its probes are left out
  RECORD_NO_SYMBOL, // relative to a symbol that is not there; its probes are left out
};

// A top-level node of the section.
struct probe_record {
  uint64_t anchor;                 // the hash of the symbol's name that a relative one starts at
  const struct elf_symbol *symbol; // that a relative one starts at, or NULL
  uint64_t offset;                 // in its section
  uint32_t frame;                  // its root
  uint32_t probe_count;            // with those of its inlined frames
  enum probe_encoding encoding;
  enum probe_record_state state;
  bool has_sentinel;
};

struct probe_descriptor {
  uint64_t guid, checksum;
  const char *name;
};

// A function's checksum holds its numbers of calls and of control flow edges, and a CRC of the
// edges' targets.
struct probe_shape {
  uint32_t calls, edges;
};

static inline struct probe_shape probes_shape(uint64_t checksum) {
  return (struct probe_shape){checksum >> 48 & 0xfff, (checksum >> 32 & 0xffff) / 4};
}

// It points into its file, which must stay open. All zeros is an empty set.
struct probe_set {
  struct elf_file *file;
  VECTOR(struct probe) probes; // by address, then in the section's order
  VECTOR(struct probe_frame) frames;
  VECTOR(struct probe_record) records;
  VECTOR(struct probe_descriptor) descriptors; // in the file's order; a GUID may repeat
  bool is_from_old_llvm;                       // all of it is from before LLVM 16

  struct map descriptor_by_guid, names;
  struct arena arena;
};

// Whether the file has a section of probes, even one that cannot be decoded.
bool probes_present(const struct elf_file *file);

// Fails, saying how to build it, for a file without probes or without the symbols that they need.
// On failure there is nothing to free.
bool probes_read(struct probe_set *set, struct elf_file *file, struct error *error);

// Reads only `descriptors`, which needs no symbols. A file without any gives none.
bool probes_read_descriptors(struct probe_set *set, struct elf_file *file, struct error *error);

void probes_free(struct probe_set *set);

// The index of the first probe at or above the address; the number of probes if there is none.
size_t probes_first_from(const struct probe_set *set, uint64_t address);

// The first descriptor with this GUID, or NULL.
const struct probe_descriptor *probes_descriptor(const struct probe_set *set, uint64_t guid);

// The linkage name for the GUID of a frame: from its descriptor, or else from the symbols or from
// DWARF. NULL if none of them has it.
const char *probes_name(const struct probe_set *set, uint64_t guid);

static inline const struct probe_frame *probes_frame(const struct probe_set *set,
                                                     const struct probe *probe) {
  return &set->frames.items[probe->frame];
}

// The frame that this one is inlined into, or NULL.
static inline const struct probe_frame *probes_caller(const struct probe_set *set,
                                                      const struct probe_frame *frame) {
  return frame->parent == PROBE_NO_FRAME ? NULL : &set->frames.items[frame->parent];
}
