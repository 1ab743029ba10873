// What `optscope bisect` and the compilers of a trial's build tell each other, through the files of
// one folder. The *plan* says which passes to skip, and the compilers append to the *report*.
//
// Everything is named by keys that are the same in every trial, whatever has been skipped:
//
//   a module     the compiler's working folder, and the source file as it was given
//   a function   its module, and the symbol that the front end gave it
//   a pass run   its function and its *step*: the phase, and how many optional passes have been
//                offered that function in that phase
//
// The passes that run on a whole module count as those of a function whose key is the module's.
#pragma once

#include <stdint.h>
#include <string.h>

#define BISECT_FOLDER_VARIABLE "OPTSCOPE_BISECT"

#define BISECT_PLAN_FILE "plan"     // each `struct bisect_plan_entry`, sorted by key
#define BISECT_REPORT_FILE "report" // a `struct bisect_record` after another

// These are for clang on any tier. Each name starts with a key, in 16 hexadecimal digits.
#define BISECT_ARGUMENTS_SUFFIX ".arguments" // to add for a module, each with its NUL
#define BISECT_LOG_SUFFIX ".log"             // standard error, if arguments were added
#define BISECT_REPLACEMENT_SUFFIX ".o"       // replaces the object of a BISECT_JOB
#define BISECT_OBJECTS_FOLDER "objects"      // if it exists, it gets a copy of each object

// The name of the metadata that holds the keys, on each function and on the module.
#define BISECT_STAMP "optscope.bisect"

static inline uint64_t bisect_mix(uint64_t key, uint64_t number) {
  key = (key * 0xff51afd7ed558ccdU + number) * 0x9e3779b97f4a7c15U;
  return key ^ key >> 29;
}

static inline uint64_t bisect_key(uint64_t parent, const char *text, size_t length) {
  for (size_t i = 0; i < length; i++)
    parent = bisect_mix(parent, (unsigned char)text[i]);
  return bisect_mix(parent, length);
}

static inline uint64_t bisect_module_key(const char *folder, const char *source) {
  return bisect_key(bisect_key(1, folder, strlen(folder)), source, strlen(source));
}

// In the order in which they act on a function. A step is `phase << BISECT_PHASE_SHIFT | count`.
enum bisect_phase {
  BISECT_COMPILE,
  BISECT_IMPORTED, // the copy that ThinLTO has imported into another module, to inline it there
  BISECT_LINK,
  BISECT_CODEGEN,
};

enum { BISECT_PHASE_SHIFT = 24, BISECT_ALL_STEPS = (BISECT_CODEGEN + 1) << BISECT_PHASE_SHIFT };

// What the optimizer may take for granted. Each can be taken out of the IR, one *site* at a time.
enum assumption {
  ASSUMES_INITIALIZED,   // that a local variable is set before it is read. Dropped by zeroing it
  ASSUMES_NOT_NULL,      // that a pointer which was used is not null
  ASSUMES_LOOP_ENDS,     // that a loop without a side effect ends
  ASSUMES_NO_OVERFLOW,   // of signed integers
  ASSUMES_STRICT_TYPES,  // that accesses through different types do not overlap
  ASSUMES_RESTRICT,      // that nothing else reaches what a `restrict` or `&mut` parameter does
  ASSUMES_IN_BOUNDS,     // that arithmetic on a pointer stays inside its object
  ASSUMES_FAST_MATH,     // what -ffast-math allows
  ASSUMES_NO_OTHER_USER, // that memory does not change while a loop only waits for it
  ASSUMES_ANY_VALUE,     // like ASSUMES_INITIALIZED, but dropped by filling with another byte
  ASSUMPTIONS
};

// What the plan can say of a subject. Without an order, all passes run.
enum bisect_order {
  ORDER_STATE,     // a module: a hash of all the orders for it, to make its bitcode differ by them
  ORDER_SKIP,      // a module: skip the passes of those of its functions that have no ORDER_LIMIT
  ORDER_LIMIT,     // a function: its last step to run. Its runs are reported
  ORDER_DUMP,      // a function: report the IR around this step
  ORDER_SKIP_PASS, // bisect_key() of a function and the name of a pass: skip all those runs
  ORDER_KEEP,      // a site: leave it alone in spite of ORDER_DROP
  ORDER_DROP,      // plus an assumption, for a function: take it out, and report its sites
};

static inline uint64_t bisect_order_key(uint64_t subject, unsigned order) {
  return bisect_mix(subject, order + 1);
}

struct bisect_plan_entry {
  uint64_t key, value; // from bisect_order_key(); not 0
};

enum bisect_record_type {
  // clang has started. `key` is its object's. Texts: the folder, the source, the output.
  BISECT_JOB,
  // An adapter has begun a module. `number` is 0 at -O0. Texts: the folder, the source (empty for
  // full LTO), the module's identifier.
  BISECT_MODULE,
  // Only for a module without ORDER_STATE. `key` is the module's, and `number` has a bit for each
  // assumption that has a site. Texts: the file, the symbol.
  BISECT_FUNCTION,
  // A pass has changed a function. `number` is the step, `key` the module that was being compiled,
  // and `hash` counts that module's runs. `line` is the number of instructions gained or lost, and
  // `other_line` says which run of this pass on the function it was. Texts: the pass, the symbol.
  BISECT_RUN,
  // Another function has been inlined into this one. It starts on `line`. Texts: its file, its
  // name.
  BISECT_INLINED,
  // `key` is the site's, and `number` the assumption. For a variable, `line` is that of its read
  // and `other_line` that of its declaration. Texts: the file, the symbol of the line's function.
  BISECT_SITE,
  // For ORDER_DUMP. The texts are the IR before the pass, the symbol, and the IR after it.
  BISECT_CHANGE,
  // For ORDER_DUMP: a line that the pass has changed. `number` is higher if it has lost more. The
  // texts are as for a site.
  BISECT_LINE,
};

enum { BISECT_TEXTS = 3 };

// It is followed by BISECT_TEXTS strings, each with its NUL.
struct bisect_record {
  uint64_t subject; // the key of the module or the function
  uint64_t key, hash;
  uint32_t type, number;
  uint32_t line, other_line; // of a function: its first and its last
};
