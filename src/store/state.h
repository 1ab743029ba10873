// The state of a store that is being written, shared by the files of this folder.
#pragma once

#include "store/block.h"
#include "store/publish.h"
#include "wire/settings.h"

#include <sys/stat.h>

struct pass_change {
  uint64_t self_ns, runs;
};

struct gap {
  enum gap_kind kind;
  const char *text;
};

struct store {
  struct database database;
  struct store_options options;
  struct arena arena;
  const char *scratch_path;
  int64_t run;
  int64_t first_run;     // the first run being added; differs from `run` only in a merge
  const char *last_logs; // of a killed run, each between slashes
  string_list warnings;
  VECTOR(struct gap) gaps; // some of the warnings

  // The recording that is already at the path: see earlier.c.
  struct publish_lock lock;
  struct map earlier_processes; // by identity
  bool made_placeholder, has_tried_to_join, is_another_build;
  struct store *alone; // after a join, the store that had only this run
  struct error join_error;
  int64_t replaced_modules;

  struct map symbols, templates, files, passes, frontend_names; // ids, by the hash of the text
  struct buffer text;
  struct packer packer;
  VECTOR(struct pass_change) pass_changes; // what is still to be added to each pass, by its id

  // The stage being added.
  struct stage_record stage;
  int64_t module, stage_ns, file;
  struct map named; // ids of the symbols that were given a name, by the hash of their text
  struct block_writer pairs, spans;

  // The functions of the module `rows_module`: see functions.c.
  VECTOR(struct function_row) rows;
  struct map functions; // the number of each row, by symbol and cycle size
  int64_t rows_module, last_function;
};

// origins.c: gives the modules and functions of this run's links the names that they had before
// LTO. Call them in this order.
void store_name_linked_modules(struct store *store);
void store_resolve_origins(struct store *store);

// writer.c: opens a copy of the recording at the path, with a new and empty run.
struct store *store_open_copy(const struct store_options *options, struct error *error);

// earlier.c
void earlier_look(struct store *store);
void earlier_join(struct store *store, const struct run_record *run);
bool earlier_is_empty(const char *path);
void earlier_remove_placeholder(struct store *store);

// update.c: the first deletes whole processes, and the second the modules that this run has
// compiled again. Both add to `replaced_modules`.
void store_drop_processes(struct store *store, const int64_t *ids, size_t count);
void store_drop_replaced(struct store *store);
void store_drop_unused_names(struct store *store);

// warnings.c: adds the warnings about the run as a whole, and stores all.
void store_save_warnings(struct store *store);

// frontend.c
void store_drop_unused_frontend_names(struct store *store);

// totals.c: adds the pairs of some blocks to `pass_changes`, or subtracts them if `sign` is -1.
// `query` selects the blocks' ids, and its one parameter is this run's id.
void store_count_blocks(struct store *store, const char *query, int64_t sign);
void store_save_pass_changes(struct store *store);

// records.c
uint64_t store_pass_key(const char *name, const char *stage);

// The id of `text` in one of the tables of unique texts, which `insert` adds a row to.
int64_t store_intern(struct store *store, struct map *ids, const char *insert, const char *text);
int64_t store_intern_file(struct store *store, const char *path);

// functions.c: the first makes the current module's functions those in memory, and the second
// writes them. Both do nothing if that is so already.
void store_open_functions(struct store *store, bool is_new_module);
void store_close_functions(struct store *store);

// Adds what the current stage knows of a function to its row, and returns its id.
int64_t store_put_function(struct store *store, const struct function_record *function,
                           int64_t self_ns);

// The id of a function of the current module. One that is new is added, with nothing but its name.
int64_t store_find_function(struct store *store, const char *symbol);
