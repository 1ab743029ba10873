// Joins linked files with the recording: which recorded function and module each symbol is, and
// what became of each function that a compiler emitted. `size` and `diff` take their figures from
// here.
#pragma once

#include "base/id_table.h"
#include "store/linked_file.h"

// What became of a function's code. If the links differ, the first of these that applies counts.
enum code_fate {
  FATE_KEPT,
  FATE_FOLDED,    // it shares the bytes of an identical function
  FATE_UNKNOWN,   // it went into a file that is stripped
  FATE_DUPLICATE, // the linker kept another module's copy
  FATE_UNUSED,
  FATE_IN_TOOL,  // it went only into a tool of the build
  FATE_UNLINKED, // no link was given its object
};

struct emitted_function {
  int64_t id, bytes, template;
  uint64_t name;    // the hash of its symbol
  uint32_t module;  // the one that emitted it; an index into `modules`, from 1
  uint32_t home;    // the same, unless full LTO brought it there from another
  uint32_t earlier; // the previous function of this name, from 1
  bool is_local;
  enum code_fate fate;
};

struct emitting_module {
  int64_t id, run_start_ns;
  const char *name, *source, *product; // `source` is a file name, as a symbol table has it
  bool is_in_linker, is_full_lto, is_pre_link;
  uint32_t earlier; // the previous module of this source, from 1
  int64_t functions;
  enum code_fate fate_of_rest; // of its functions that are in no link
};

// Each is from 1, or 0 if the symbol is not from a recorded compile.
struct symbol_owner {
  uint32_t function, module;
  bool is_folded; // see `same_as`. If not, a symbol with that is only another name
};

// For a file that no recorded link made, `record.output` is empty.
struct link {
  struct link_record record;
  struct linked_file file;
  struct symbol_owner *owners; // by symbol
  const char *outdated_by;     // one of its modules that was compiled again after it, or NULL
};

// All zeros is empty.
struct link_set {
  VECTOR(struct link) links;
  VECTOR(struct emitted_function) functions; // those with code
  VECTOR(struct emitting_module) modules;
  struct id_table by_id; // numbers of functions
  struct map by_name;
  struct map module_by_id, by_source;
  struct map homes; // by the hash of a symbol: the module that has it before LTO
  struct arena arena;
};

// Appends the stored links, or if `id` is not 0, the one with that rowid.
void links_read(struct link_set *set, struct database *database, int64_t id);

// Reads the recording's functions, and matches the links with them. `database` may be NULL. Tools
// of the build are then taken out of `links`.
void links_match(struct link_set *set, struct database *database);

void link_set_free(struct link_set *set);

// NULL if the function has no code.
static inline const struct emitted_function *links_function(const struct link_set *set,
                                                            int64_t id) {
  uint32_t number = id_table_get(&set->by_id, id);
  return number ? &set->functions.items[number - 1] : NULL;
}

// ---- For links.c and links_variables.c

// Whether one command both compiled the module and made the link.
bool links_is_made_for(const struct emitting_module *module, const struct link *link);

// Gives a module to each variable that the linker's inputs gave none.
void links_match_variables(struct link_set *set, struct database *database);
