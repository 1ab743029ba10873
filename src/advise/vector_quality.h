// Whether a vectorized loop is any good. LLVM reports "vectorized loop" even if the vector loop
// loads each element by itself, or calls exp() once for each lane. Such a loop may be no faster
// than the scalar one. The judgement is made on the function's IR as text, so it works for the
// worker, for the user's own compiler on either tier, and for a JIT.
#pragma once

#include "formats/ir_text.h"
#include "model/syntax.h"
#include "rerun/replay.h"

// The most harmful first.
enum vector_flaw {
  VECTOR_CALLS,     // it calls a scalar function for each lane
  VECTOR_LANEWISE,  // the target does an operation one lane at a time
  VECTOR_BRANCHES,  // it branches for each lane, to load or store under a condition
  VECTOR_GATHERS,   // with a gather instruction, or with one scalar load for each lane
  VECTOR_SCATTERS,  // likewise
  VECTOR_REMAINDER, // most of its samples are in its scalar copy; only samples can show this
  VECTOR_NARROW,    // this machine has wider vectors
  VECTOR_FLAWS,
};

// All zeros means that the vector loop was not seen. It owns no memory, and may be copied.
struct vector_quality {
  unsigned lanes, bits; // of one vector; `bits` is 0 if it depends on the CPU, as with SVE
  unsigned flaws;       // 1 << each enum vector_flaw
  struct vector_detail {
    char what[48]; // the callee or the operation, in words for the user; or ""
    uint32_t line; // in the loop's file, or 0
  } details[VECTOR_FLAWS];
};

// Which loop to judge. If several vector loops come from `lines`, as after a loop was split, the
// flaws of all count. If the IR does not tell which of the function's vector loops it is, only
// those flaws count that all of them have.
struct vector_subject {
  const char *symbol;      // of the function that LLVM vectorized it in
  const char *target;      // the module's triple
  const char *path;        // of the loop's file; only its last component is compared
  struct line_range lines; // of the loop, in the text that was compiled
};

// Whether the loop must be timed before it is called a gain. Being narrow does not make it poor.
static inline bool vector_quality_is_poor(const struct vector_quality *quality) {
  return quality->flaws & ~(1U << VECTOR_NARROW);
}

// The flaw as one word: "scalar-call", "lane-by-lane", "lane-branch", "gather", "scatter",
// "remainder" or "narrow".
const char *vector_flaw_name(enum vector_flaw flaw);

// One flaw, or all, as a clause such as "it calls `exp` once for each lane". NULL if there is none.
const char *vector_flaw_describe(struct arena *arena, const struct vector_quality *quality,
                                 enum vector_flaw flaw);
const char *vector_quality_describe(struct arena *arena, const struct vector_quality *quality);

// Judges the loop in a recording that has the function's history (--collect +ir), such as that of a
// JIT's script.
struct vector_quality vector_quality_in(struct database *recording,
                                        const struct vector_subject *subject);

// Runs `replay`, which must not have run yet, and judges the loop in the function's IR. The
// replay may be a recompile_of() with edits and flags. The caller frees it.
struct vector_quality vector_quality_by_replay(struct replay *replay,
                                               const struct vector_subject *subject);

// vector_loops.c: judges the loop in the text of its function. `files` names the files of the
// marks, and `machine_code` is the function's last MIR. Each may be NULL.
struct vector_quality vector_quality_of_text(const struct ir_text *text, const string_list *files,
                                             const char *machine_code,
                                             const struct vector_subject *subject);
