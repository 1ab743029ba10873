// Reading all of a recording's functions in the order of their ids, with hashes in place of names.
// A large recording has them as digests, which are ten times as fast to read as its tables.
#pragma once

#include "store/digests.h"
#include "store/writer.h"

// What is null in the table is 0 here, or STORE_UNSEEN.
struct function_row {
  int64_t id, module, template, file, self_ns;
  int64_t ir_before, blocks_before, ir_after, blocks_after, code_bytes;
  uint64_t name; // the hash of its symbol
  // The function_key() of its symbol before LTO, or of the name that a JIT gave it. It is 0 for a
  // row that stands for a whole module or a cycle of the call graph.
  uint64_t key;
  enum store_linkage linkage;
  bool is_generic; // that earlier symbol has a template
};

// Set the first members that you need, and zero the rest.
struct function_rows {
  struct database *database;
  struct map *keys;    // a cache for this database. If it is NULL, a row's `key` may be left 0
  bool only_with_code; // skip the functions that have no bytes
  struct function_row row;

  bool has_begun;
  struct digest digest; // in use if it has a database
  sqlite3_stmt *query;
  struct buffer scratch;
};

// Sets `row`. At the end it releases all that it holds, so do not stop before.
bool function_rows_next(struct function_rows *rows);

// The hash of a symbol's stable key, without a file. It is never 0.
uint64_t function_key(struct buffer *scratch, const char *symbol);

void function_rows_make(struct digest_update *update);
