// Importing what Julia's two dump hooks write: jl_dump_emitted_mi_name's table of symbols and
// types, and jl_dump_llvm_opt's YAML with each module's time and sizes.
#pragma once

#include "ingest/text_file.h"

struct julia_function {
  const char *symbol;
  const char *type;              // in a table
  struct function_size sizes[2]; // in YAML: before and after
};

struct julia_module {
  size_t first_function, function_count;
  int64_t time_ns, level; // the second may be UNKNOWN
};

struct julia_file {
  const char *subject;
  bool is_table, is_paired;
  VECTOR(struct julia_function) functions;
  VECTOR(struct julia_module) modules;
  // Of a table: pointers, by the hash of the symbol. JULIA_UNSURE_SIGNATURE if its rows differ.
  struct map types;
};

// The files are kept until all are known, since either may come first. All zeros is empty.
struct julia_dumps {
  VECTOR(struct julia_file) files;
  struct arena arena;
};

// julia_reader.c
bool julia_recognize_table(struct slice head, const char *path);
bool julia_recognize_timings(struct slice head);

// Damage costs the record that it is in, and is a warning in the store.
void julia_read(struct julia_dumps *dumps, struct store *store, struct text_file *text,
                const char *subject, bool is_table);

// julia_dumps.c
void julia_dumps_store(struct julia_dumps *dumps, struct store *store);
void julia_dumps_free(struct julia_dumps *dumps);
