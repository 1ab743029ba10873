// Samples of running programs, counted by the file and the place in it that they fell on.
#pragma once

#include "base/arena.h"
#include "base/vector.h"

// Why samples have no function. These words are stored.
#define UNATTRIBUTED_KERNEL "in the kernel"
#define UNATTRIBUTED_NO_FILE "in no file"
#define UNATTRIBUTED_LOST "lost"
#define UNATTRIBUTED_UNREADABLE "file not readable"
#define UNATTRIBUTED_CHANGED "file changed since"
#define UNATTRIBUTED_NO_SYMBOL "no symbol"
#define UNATTRIBUTED_UNPLACED "load address unknown"
#define UNATTRIBUTED_AMBIGUOUS "in one of several files"

#define SAMPLE_UNKNOWN UINT64_MAX

// The samples at one address. Any field but `count` may be unknown, since `perf script` prints only
// the fields that it was asked for.
struct sample_hit {
  uint64_t offset;  // in the file
  uint64_t pointer; // the instruction pointer
  const char *symbol;
  uint64_t symbol_offset;
  int64_t count;
  const struct jit_place *in_jit; // see ingest/jit_samples.h; or NULL
};

struct sampled_file {
  const char *path;         // or a name such as "[vdso]"
  const char *unattributed; // NULL if it is a file
  int64_t mapped_ns;        // when it was first mapped, since 1970; or 0
  VECTOR(struct sample_hit) hits;
  struct map numbers; // of the hits, from 1
  bool is_jit;        // it stands for the code of a JIT, and all its hits have `in_jit`
};

enum { SAMPLE_MOST_CALLERS = 4 };

// Samples that may be in a JIT's code, or in something that it called. What is at those addresses
// is known only when the process has ended.
struct jit_sample {
  uint32_t process, caller_count;
  uint64_t callers[SAMPLE_MOST_CALLERS]; // return addresses that are in no file, innermost first
  struct sampled_file *file;
  struct sample_hit hit;
};

// Part of a file in a process. A newer one hides what it overlaps.
struct sample_mapping {
  uint64_t start, length, offset;
  struct sampled_file *file;
  const struct sample_mapping *older;
};

// All zeros is empty.
struct sample_set {
  VECTOR(struct sampled_file *) files;
  int64_t count;
  struct map by_identity, processes; // numbers in `files`; pointers to each one's newest mapping

  const char *jit_folder; // where JITs report their code (wire/jit_code.h), or NULL
  VECTOR(struct jit_sample) jit_samples;
  struct map jit_numbers; // in `jit_samples`
  struct map parents;     // of the processes that were forked, and have not called exec

  struct arena arena;
};

// `version` tells apart files that had one path, as an inode does.
struct sampled_file *sample_set_file(struct sample_set *set, const char *path, uint64_t version);

void sample_set_map(struct sample_set *set, uint32_t process, struct sample_mapping mapping);
void sample_set_fork(struct sample_set *set, uint32_t parent, uint32_t child);
void sample_set_exec(struct sample_set *set, uint32_t process);

// The mapping that holds the address, or NULL. If `file` is not NULL, only its mappings count.
const struct sample_mapping *sample_set_find(const struct sample_set *set, uint32_t process,
                                             uint64_t pointer, const struct sampled_file *file);

// Copies the hit's symbol.
void sample_set_add(struct sample_set *set, struct sampled_file *file, struct sample_hit hit);

void sample_set_add_jit(struct sample_set *set, struct jit_sample sample);

// Keeps the files and mappings.
void sample_set_drop_hits(struct sample_set *set);

void sample_set_free(struct sample_set *set);
