// What changed between two recordings.
//
// Modules are paired into units, and the functions of those by their keys. Remarks are then read a
// few units at a time, so that memory grows with the functions and not with the remarks.
#pragma once

#include "base/id_table.h"
#include "model/outcome.h"
#include "model/rows.h"
#include "store/linked_file.h"
#include "store/remark_reader.h"

enum side { OLD, NEW, SIDES };

static inline const char *side_name(enum side side) {
  return side == OLD ? "OLD" : "NEW";
}

// ---- Units. A unit is a source file in all its phases, a crate, a linked program, or all
// that a JIT made.

enum phase { PHASE_COMPILE, PHASE_PRE_LINK, PHASE_THIN_LTO, PHASE_FULL_LTO, PHASE_JIT };

static inline bool phase_is_linked(enum phase phase) {
  return phase == PHASE_THIN_LTO || phase == PHASE_FULL_LTO;
}

// The parts of an object file that take up memory in the program.
enum section { SECTION_CODE, SECTION_READ_ONLY, SECTION_DATA, SECTION_BSS, SECTIONS };

struct build_settings {
  const char *llvm_version, *opt_level, *target;
  // The flags that may change the code, each after a space. `flags` is NULL if the process was
  // `clang -cc1`, run without the driver.
  const char *flags, *frontend_flags;
};

struct unit_side {
  struct build_settings settings;
  unsigned phases; // a bit for each
  bool is_sized, is_located, is_incomplete, is_partly_cached;
  bool has_code_bytes, has_object, has_functions, has_remarks; // in any of its modules
  int64_t section_bytes[SECTIONS], function_bytes;             // of its objects
};

struct unit {
  const char *name;
  struct unit_side on[SIDES];
  const char *difference; // of the settings, in words; NULL if there is none
  uint32_t group;         // see unit_group()
  bool is_pooled;         // a crate or a JIT, whose module names change with each build
  bool is_compared, has_changed_work;
  bool is_missing; // some of its modules are left out because of a gap
  bool is_linked;  // a link on either side took its object
  bool lacks_size; // a side compiled it, and did not measure its object
};

struct paired_module {
  int64_t id;
  enum side side;
  enum phase phase;
  uint32_t unit;
  const char *name, *product;
  const char *left_out; // why it is not compared, or NULL
  bool is_read;         // its functions and remarks are read
  bool is_counted;      // in the totals of the build: it is compared, new or deleted
  int64_t function_bytes;
};

// A part of a build that the comparison could not see: see gaps.h.
struct missing_part {
  int kind;
  unsigned gates;     // a bit for each enum gate_kind whose findings it may hide
  bool needs_warning; // no other warning reports this gap
  const char *cause;
};

// ---- Functions. The copies of an inline function are one, and so are the phases of LTO.

struct function_side {
  int64_t id; // of its largest copy; 0 if this side lacks the function
  int64_t ns;
  uint64_t work; // a hash of counts that are the same in every run: see times.c
  uint32_t bytes, machine_instructions, stack_bytes;
  uint32_t ir_before, ir_after;
  uint32_t spills, pinned_loads; // a pinned load is one that LICM could not hoist
  uint32_t file, line;           // `file` is a file id in this side's recording, or 0
  uint32_t copies;               // that count in `bytes`
  bool has_stack;
  bool is_folded, is_discarded; // by the linker, in some of its copies
};

enum clue_kind {
  CLUE_NONE,
  CLUE_NOW_INLINED,
  CLUE_NO_LONGER_INLINED,
  CLUE_CALLS,        // it makes more or fewer calls, which are inlined
  CLUE_CALLEE_EDITED // the input of a function that it inlines changed
};

// The inlining that best explains a change of size. Texts are numbers for comparison_text().
struct clue {
  enum clue_kind kind;
  int32_t calls;
  uint32_t callee, through; // symbols; `through` is set if the callee is not called directly
  uint32_t notes[SIDES];    // what the inliner said
  int64_t weight;           // an estimate in IR instructions, with its sign
};

enum function_role {
  ROLE_OWN,
  ROLE_SHARED, // the linker keeps one of its copies
  ROLE_COPY,   // a body that was imported only to be inlined
  ROLE_MODULE, // all the time of a unit that belongs to no single function
  ROLE_MERGED, // it moved to another unit, and was merged into that entry
};

struct paired_function {
  struct function_side on[SIDES];
  struct clue clue;
  uint32_t clue_count, clue_weight; // of all clues that agree with its change of size
  uint64_t key;
  uint32_t unit;
  uint32_t loop_clue;    // a loop change that explains the growth; for comparison_text()
  uint32_t inlined_into; // 1 + the index of a caller that inlines it on one side only
  enum function_role role;
  bool is_external, is_generic, has_moved;
};

// ---- Changes

enum change_kind {
  CHANGE_TIME,
  CHANGE_SIZE,
  CHANGE_STACK,
  CHANGE_OPTIMIZATION,
  CHANGE_ADDED,
  CHANGE_REMOVED,
  CHANGE_DATA,
  CHANGE_FRONT_END,
  CHANGE_CODE,   // other code of the same size
  CHANGE_LINKED, // in a linked file, and in no recorded function or variable
  CHANGE_INPUT,  // another compiler's front end made other IR, and nothing else was seen to change
  CHANGE_RUN_TIME, // of the program, by the profiles
};

enum optimization {
  OPTIMIZATION_VECTORIZATION,
  OPTIMIZATION_INLINING,
  OPTIMIZATION_UNROLLING,
  OPTIMIZATION_IDIOM,
  OPTIMIZATION_SLP,
  OPTIMIZATION_TAIL_RECURSION,
  OPTIMIZATIONS
};

struct optimization_words {
  const char *name, *pass, *done, *not_done;
};
extern const struct optimization_words optimization_words[OPTIMIZATIONS];

#define WHOLE_BUILD UINT32_MAX
#define NO_FUNCTION (UINT32_MAX - 1)

// What the profiles say of the code that a change is in.
struct run_cost {
  const char *of;        // "loop" or "function"; NULL if they say nothing
  int64_t values[SIDES]; // in the comparison's `run_unit`
};

struct change {
  enum change_kind kind;
  enum optimization optimization;
  uint32_t function;     // or WHOLE_BUILD, or NO_FUNCTION
  uint32_t callee;       // the symbol, as a number for comparison_text(); or 0
  int64_t values[SIDES]; // for CHANGE_OPTIMIZATION, 1 if it was done and 0 if not
  struct change_place {
    uint32_t file, line;
  } places[SIDES];
  enum outcome outcomes[SIDES]; // of a loop or call whose vectorization or inlining changed
  const char *pass, *cause;     // see comparison_explain()
  const char *module;           // with NO_FUNCTION, the name of its unit
  // With NO_FUNCTION, the variable or other part of a linked file; its symbol may be NULL. For an
  // added or removed instance, `name` is the template. For a run time, it names code outside the
  // compared modules.
  const char *name, *symbol;
  struct run_cost run;
  double run_rank, rank; // the second decides where the first is the same
};

static inline const char *optimization_direction(const struct change *change) {
  return change->values[OLD] == change->values[NEW] ? "changed"
         : change->values[NEW]                      ? "gained"
                                                    : "lost";
}

struct time_verdict {
  int64_t change_ns; // of the functions whose work changed, at the speed of the old machine
  int64_t noise_ns;  // how large change_ns may be from noise alone
  double slowness;   // NEW's time over OLD's for the same work; 0 if unknown
  double band;       // the factor within which a function's time varies
};

// A part of the build's time that belongs to no compared function.
struct time_part {
  int64_t ns[SIDES];
  int64_t change_ns, noise_ns; // as in struct time_verdict
};

enum size_measure { SIZE_UNKNOWN, SIZE_BYTES, SIZE_INSTRUCTIONS };

// It must not move while it is open.
struct comparison {
  struct database *databases[SIDES];
  struct remark_reader readers[SIDES];
  VECTOR(struct unit) units;
  VECTOR(struct paired_module) modules;
  VECTOR(struct paired_function) functions;
  struct map unit_index, function_index; // index + 1, by hash
  struct map module_of[SIDES];           // index + 1, by database id
  struct id_table function_of[SIDES];    // likewise
  string_list texts;                     // a callee of equal groups is NULL here until it is needed
  struct map text_index;
  struct map unread_texts; // where those are that a clue names: see equal_groups_read_text()

  bool has_bare_remarks; // remarks were imported, so linkage is not known
  bool has_remarks, has_stacks;
  bool is_filtered, filters_differ; // by the options of `record` that leave out remarks
  unsigned seen[SIDES];             // a bit for each enum optimization seen in a remark
  const char *clock;                // NULL if the times cannot be compared
  enum size_measure measure;
  int64_t compared_modules, total_ns[SIDES], total_size[SIDES];
  struct time_verdict time;
  struct time_part front_end, unpaired;   // `unpaired` is the time of new and deleted modules
  int64_t unpaired_bytes[SIDES];          // code bytes of new and deleted modules
  bool has_objects;                       // both sides measured at least one object file
  int64_t section_bytes[SIDES][SECTIONS]; // of the objects that no link took
  bool has_links, has_stripped_link;      // without the first, no link counts
  const char *why_no_links;               // NULL if neither side has any
  struct link_set *link_sets;             // one for each side
  int64_t linked_bytes[SIDES][PROGRAM_KINDS];
  int64_t padding_growth; // code growth that is only padding between reordered functions
  const char *run_unit;   // "ns" or "samples"; NULL unless both sides have a profile
  int64_t run_total[SIDES];
  bool is_run_beyond_noise;
  int64_t uncompared_code; // functions of the same size, whose instructions could not be compared
  VECTOR(struct missing_part) gaps;
  VECTOR(struct change) changes; // the most important first
  struct arena arena;
};

// Free the comparison even if this fails.
bool comparison_open(struct comparison *comparison, struct database *old, struct database *new,
                     struct error *error);

// Sets `pass` and `cause` of the first `count` changes.
void comparison_explain(struct comparison *comparison, size_t count);

// False if either recording was found to be damaged.
bool comparison_check(const struct comparison *comparison, struct error *error);
void comparison_free(struct comparison *comparison);

// The text that comparison_intern() gave this number. Number 0 gives NULL.
static inline const char *comparison_text(const struct comparison *comparison, uint32_t number) {
  return number ? comparison->texts.items[number - 1] : NULL;
}

// The source name of a symbol's text, without its parameters.
const char *comparison_short_name(struct comparison *comparison, uint32_t symbol);

static inline const char *size_measure_name(enum size_measure measure) {
  return measure == SIZE_BYTES ? "bytes" : measure == SIZE_INSTRUCTIONS ? "instructions" : NULL;
}

static inline int64_t linked_sum(const int64_t bytes[PROGRAM_KINDS]) {
  int64_t sum = 0;
  for (size_t kind = 0; kind < PROGRAM_KINDS; kind++)
    add_wrapping(&sum, bytes[kind]);
  return sum;
}

// Appends what added the most bytes, as in "; mainly inlining parse (+4,096)", if anything did.
void size_causes_append(struct comparison *comparison, struct buffer *out);

// Both skip the sections before `first`. The text names those that changed: "data 16 -> 4,096".
int64_t sections_sum(const int64_t bytes[SECTIONS], enum section first);
void sections_append_growth(struct buffer *out, const int64_t old[SECTIONS],
                            const int64_t new[SECTIONS], enum section first);

static inline struct time_part comparison_time_of_passes(const struct comparison *comparison) {
  return (struct time_part){{comparison->total_ns[OLD], comparison->total_ns[NEW]},
                            comparison->time.change_ns,
                            comparison->time.noise_ns};
}

static inline int64_t time_change_beyond_noise(const struct time_part *part) {
  return llabs(part->change_ns) > part->noise_ns ? part->change_ns : 0;
}

static inline bool time_is_beyond_noise(const struct time_verdict *time) {
  return llabs(time->change_ns) > time->noise_ns;
}
