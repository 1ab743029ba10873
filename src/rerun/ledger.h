// The compiles of a build, each with its latest CPU time. After an incremental build has replaced
// some of them, their sum is the time that a clean build would take.
#pragma once

#include "base/vector.h"
#include "store/database.h"

// One run of a compiler.
struct ledger_entry {
  uint64_t key;    // of its output and its source
  uint64_t family; // the same, but for rustc of its crate, whose output's name depends on its flags
  int64_t process;
  const char *host, *directory, *command;
  const char *source, *output; // absolute
  int64_t cpu_ns;
  uint64_t code;  // for clang, a hash of its functions' names and sizes before the optimizer
  uint64_t flags; // for clang, a hash of those that affect the code
  bool has_iostream;
};

// All zeros is empty.
struct ledger {
  VECTOR(struct ledger_entry) entries;
  struct map numbers;     // by key
  struct map function_ns; // for clang, by the name and sizes of each external function
  int64_t outside_ns;     // in other programs, such as the linker
};

// Puts in the compiles of a recording, with their strings in `arena`. `code`, `flags` and
// `has_iostream` are 0 unless it `wants_code`.
void ledger_read(struct ledger *ledger, struct database *recording, bool wants_code,
                 struct arena *arena);
void ledger_free(struct ledger *ledger);

struct ledger_entry *ledger_find(const struct ledger *ledger, uint64_t key); // or NULL
void ledger_put(struct ledger *ledger, struct ledger_entry entry);
int64_t ledger_total(const struct ledger *ledger); // without `outside_ns`

// How many times as long LLVM took in `new` as in `old`, on the functions that both have unchanged.
// That tells how fast the machine was. 1 if those are too few.
double ledger_slowness(const struct ledger *old, const struct ledger *new);

bool ledger_has_same_functions(const struct ledger_entry *old, const struct ledger_entry *new);

// A hash of an object file's code and data. 0 if it is no ELF file, as under LTO.
uint64_t ledger_hash_object(const char *path);
