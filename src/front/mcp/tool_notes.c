#include "front/mcp/tool_notes.h"

#define EDITS                                                                                      \
  "A row's `edit.patch` applies with `patch -p1`, and `edit.flags` are compiler flags to add. "    \
  "Check that its `promise` is true of the program first."

static const struct tool_note notes[] = {
    {"hot", .details = "It needs the samples of `optscope profile -- PROGRAM`."},
    {"includes", .details = "It needs a recording made with `--collect +frontend`."},
    {"remarks", .left_out = " key message args inline_stack "},
    {"annotate",
     .details = "The text is that which was compiled. Without a line in `file`, it gives only the "
                "lines that have remarks."},
    {"why",
     "It gives one verdict for each loop or call; without a subject, for the misses that matter "
     "most. `status` is `verified` if the project's own compiler did the optimization with the "
     "change, `ir-only` if only a change of the IR did, `no-fix` if nothing that was tried helped, "
     "and `untried` without an experiment. Verified does not mean faster: time it. " EDITS,
     " key patch patch_base64 experiments reasons "},
    {"slow",
     "It names a cause and gives advice for the passes, headers and templates that took longest.",
     " key by_constant by_headers by_instantiation by_library by_expansion by_debug_records"
     " by_size by_inlining by_unrolling by_copies by_pass "},
    {"build",
     "It tries includes to remove, precompiled headers, unity groups and settings, by building in "
     "a scratch copy, which takes two or three clean builds. A saving counts only if `measured` is "
     "true. " EDITS,
     " patch "},
    {"tune",
     .details = "It profiles the benchmark, and then builds and times edits and flags in a scratch "
                "copy until `budget` is used up. It keeps those that are faster and give the same "
                "output. The answer's `patch` has all that were kept. " EDITS},
    {"diff", .details = "`title` has the totals. Functions are matched by name and lines through "
                        "the stored sources, so shifted lines are no changes. Times within noise "
                        "are left out."},
    {"probes", .details = "This tool only lists them."},
};

const struct tool_note *tool_note_of(const struct question *question) {
  static const struct tool_note none;
  for (size_t i = 0; i < COUNT_OF(notes); i++)
    if (strcmp(notes[i].question, question->name) == 0)
      return &notes[i];
  return &none;
}
