// What the files of `size` share. It lists the *parts* that are to be counted (size_parts.c), adds
// them up in groups (size_groups.c, size_origins.c), and shows those as rows (size_rows.c).
#pragma once

#include "ask/question.h"
#include "binary/dwarf_frames.h"
#include "model/links.h"

#define SIZE_CHOICES "function template file line inlinee symbol section module package"

// In the order of SIZE_CHOICES.
enum size_grouping {
  SIZE_BY_FUNCTION,
  SIZE_BY_TEMPLATE,
  SIZE_BY_FILE,
  SIZE_BY_LINE,
  SIZE_BY_INLINEE,
  SIZE_BY_SYMBOL,
  SIZE_BY_SECTION,
  SIZE_BY_MODULE,
  SIZE_BY_PACKAGE
};

static inline bool size_is_by_origin(enum size_grouping grouping) {
  return grouping >= SIZE_BY_FILE && grouping <= SIZE_BY_INLINEE;
}

// Whether a symbol's unwind entries and relocations count in its group, and not in rows of their
// own.
static inline bool size_counts_entries(enum size_grouping grouping) {
  return grouping == SIZE_BY_TEMPLATE || grouping >= SIZE_BY_MODULE;
}

// A symbol of a linked file, the rest of one of its sections, or a function that is in no file.
struct size_part {
  const struct link *link;                 // NULL for the last
  const struct linked_symbol *symbol;      // for the first only
  const struct emitted_function *function; // each of these three is NULL if it is unknown
  const struct emitting_module *module;
  const struct linked_source *source;
  const char *section;
  enum byte_kind kind;
  int64_t bytes, memory_bytes;
  size_t group; // its index in `groups`, after size_group_parts(); but not by template
};

static inline bool size_part_is_rest(const struct size_part *part) {
  return !part->symbol && !part->function;
}

struct size_group {
  int64_t bytes, memory_bytes;
  int64_t code_bytes, data_bytes, unwind_bytes;
  const struct size_part *part; // the first
  const char *label;            // its key, or why its bytes have none
  bool is_remainder;            // the latter
  const char *file;             // as it is stored
  uint32_t line;
  int64_t count; // copies of a template, or places where a callee was inlined
  // Of an inlinee, with all that was inlined into it: all its copies, the largest of them, and what
  // one copy with calls to it would save.
  int64_t total_bytes, largest_bytes, excess_bytes;
  size_t sequence;
};

struct size_query {
  // ---- Set by the question
  struct request *request;
  struct database *database; // NULL for a binary without a recording
  const char *root;
  enum size_grouping grouping;
  bool is_whole_file; // `bytes` are those on disk; if not, those that the program takes in memory
  struct link_set set;
  struct dwarf_frames *frames; // of the one link, or NULL
  size_t first_unit;           // with `frames`, the index of its first source that is from DWARF

  // ---- Set by the steps
  VECTOR(struct size_part) parts;
  int64_t folded_bytes, discarded_bytes;
  VECTOR(struct size_group) groups;
  struct map group_numbers; // from 1
};

enum size_grouping size_grouping_of(const struct request *request);

// Takes all the steps, and frees what they and `set` hold.
void size_answer(struct size_query *query);

void size_query_free(struct size_query *query);

void size_list_parts(struct size_query *query);
void size_group_parts(struct size_query *query);
void size_group_by_origin(struct size_query *query);

// The group for `key`. If there is none, it adds `wanted`, with copies of its texts.
struct size_group *size_group_for(struct size_query *query, uint64_t key, struct size_group wanted);
struct size_group *size_remainder_for(struct size_query *query, const char *label);
void size_group_add(struct size_group *group, const struct size_part *part);

size_t size_columns(enum size_grouping grouping, bool is_whole_file,
                    struct column columns[MOST_QUESTION_COLUMNS]);

// ---- What `size` and `size --binary` declare alike

// clang-format off
#define SIZE_PARAMETERS                                                                            \
  {"file", "PATH[:LINE]", "only the code from this place", .is_operand = true},                    \
  {"by", "KEY", "function (the default), symbol, section (with --binary, the default), template, " \
   "module, package, file, line or inlinee", .choices = SIZE_CHOICES},                             \
  {"function", "NAME", .help = "only this function or variable"},                                  \
  {"module", "PATH", .help = "only what came from this module"},                                   \
  {"discarded", .help = "count the code that the linker discarded or folded, instead"}
// clang-format on

// Whether an option asks about single symbols, whatever the grouping.
static inline bool size_needs_symbols(const struct request *request) {
  return request_text(request, "function") || request_text(request, "module") ||
         request_text(request, "discarded");
}

bool size_check(struct request *request);
