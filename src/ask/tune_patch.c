// Turns a set of candidates into edited files, flags and a patch.
#include "advise/build_flags.h"
#include "ask/tune.h"
#include "base/text.h"

bool tune_conflict(const struct candidate *a, const struct candidate *b) {
  if (splices_conflict(&a->splices, &b->splices))
    return true;
  // A loop's flag and its rewrite can go together.
  return a->group == b->group && !a->splices.count == !b->splices.count;
}

// A later flag takes the place of an earlier one of its name, such as -march=.
static void add_flag(string_list *flags, const char *flag) {
  size_t length = strcspn(flag, "=") + 1;
  bool is_repeatable = text_after(flag, "-Ctarget-feature=") || text_after(flag, "-Cllvm-args=") ||
                       strcmp(flag, "-mllvm") == 0;
  VECTOR_FOR_EACH(earlier, flags)
    if (!is_repeatable && strncmp(*earlier, flag, length) == 0) {
      *earlier = flag;
      return;
    }
  VECTOR_PUSH(flags, flag);
}

void tune_gather(struct tuning *tuning, candidate_set set, splice_list *splices,
                 struct build_flags *flags) {
  for (int is_whole_build = 0; is_whole_build < 2; is_whole_build++)
    FOR_EACH_MEMBER(member, tuning, set) {
      if (is_whole_build != !member->file)
        continue;
      VECTOR_FOR_EACH(flag, &member->flags)
        add_flag(&flags->of[member->compiler], *flag);
      splices_merge(splices, &member->splices);
    }
  VECTOR_SORT(splices, splice_compare);
}

// ---- The patch

void tune_describe(struct tuning *tuning, const struct candidate *candidate, string_list *lines) {
  patch_wrap_comment(tuning->arena,
                     TUNE_TEXT("For %s%s: %s.", candidate->file ? "" : "the ",
                               tune_location(tuning, candidate), candidate->advice),
                     lines);
  if (candidate->promise)
    patch_wrap_comment(tuning->arena, TUNE_TEXT("Promise: %s.", candidate->promise), lines);
}

static bool edits(const struct candidate *candidate, const struct source *source) {
  VECTOR_FOR_EACH(splice, &candidate->splices)
    if (splice->source == source)
      return true;
  return false;
}

static void append_comment(struct buffer *patch, string_list *lines) {
  VECTOR_FOR_EACH(line, lines)
    buffer_format(patch, "# %s\n", *line);
  lines->count = 0;
}

// The patches of the rows that were not kept are applied in the same folder as the whole one.
static const char *name_files(struct tuning *tuning) {
  SCOPED_LIST(splice_list) all = {0};
  VECTOR_APPEND(&all, &tuning->build_file_splices);
  VECTOR_FOR_EACH(candidate, &tuning->candidates)
    VECTOR_APPEND(&all, &candidate->splices);
  return editable_files_name(&tuning->files, tuning->root, &all);
}

// patch and git skip any text before a file's header. An edit of a build file has its own comment.
const char *tune_make_patch(struct tuning *tuning, const char **folder) {
  SCOPED_LIST(splice_list) splices = {0};
  SCOPED_LIST(string_list) lines = {0};
  SCOPED(build_flags) flags = {0};
  SCOPED(buffer) patch = {0};
  VECTOR_APPEND(&splices, &tuning->build_file_splices);
  tune_gather(tuning, tuning->kept, &splices, &flags);
  *folder = name_files(tuning);
  if (!splices.count) // patch refuses a file that has only comments
    return "";
  const char *benchmark =
      ARENA_TEXT(tuning->arena, text_append_command, tuning->benchmark.words, SIZE_MAX);
  patch_wrap_comment(tuning->arena,
                     TUNE_TEXT("optscope tune timed `%s` at %s with these changes.", benchmark,
                               tune_speedup(tuning, &tuning->joint)),
                     &lines);
  FOR_EACH_MEMBER(member, tuning, tuning->kept)
    if (member->flags.count && !tuning->build_file_splices.count) {
      patch_wrap_comment(tuning->arena,
                         TUNE_TEXT("You must add to the build yourself: %s",
                                   ARENA_TEXT(tuning->arena, text_append_command,
                                              member->flags.items, member->flags.count)),
                         &lines);
      tune_describe(tuning, member, &lines);
    }
  append_comment(&patch, &lines);
  for (size_t first = 0, end = 0; first < splices.count; first = end) {
    const struct source *source = splices.items[first].source;
    while (end < splices.count && splices.items[end].source == source)
      end++;
    FOR_EACH_MEMBER(member, tuning, tuning->kept)
      if (edits(member, source))
        tune_describe(tuning, member, &lines);
    append_comment(&patch, &lines);
    patch_append(&patch, splices.items + first, end - first);
  }
  return arena_string(tuning->arena, buffer_string(&patch));
}
