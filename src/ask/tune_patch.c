// Turns a set of candidates into edited files, flags and a patch.
#include "advise/build_flags.h"
#include "ask/tune.h"
#include "base/path.h"
#include "base/text.h"

static bool are_same(const struct splice *a, const struct splice *b) {
  return a->source == b->source && a->span.start == b->span.start && a->span.end == b->span.end &&
         strcmp(a->text, b->text) == 0;
}

// Two insertions at one place do not overlap, but one at the start of a replaced span does.
static bool overlap(struct span a, struct span b) {
  return (a.start < b.end && b.start < a.end) || (a.start == b.start && a.end != b.end);
}

bool tune_conflict(const struct candidate *a, const struct candidate *b) {
  VECTOR_FOR_EACH(first, &a->splices)
    VECTOR_FOR_EACH(second, &b->splices)
      if (first->source == second->source && overlap(first->span, second->span) &&
          !are_same(first, second))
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
      VECTOR_FOR_EACH(splice, &member->splices) {
        bool is_known = false;
        VECTOR_FOR_EACH(earlier, splices)
          is_known |= are_same(earlier, splice);
        if (!is_known)
          VECTOR_PUSH(splices, *splice);
      }
    }
  VECTOR_SORT(splices, splice_compare);
}

void tune_apply(const struct source *source, const splice_list *splices, struct buffer *text) {
  size_t copied = text->length = 0;
  VECTOR_FOR_EACH(splice, splices)
    if (splice->source == source && splice->span.start >= copied) {
      buffer_append(text, source->text.bytes + copied, splice->span.start - copied);
      buffer_append_string(text, splice->text);
      copied = splice->span.end;
    }
  buffer_append(text, source->text.bytes + copied, source->text.length - copied);
}

// ---- The patch

static void add_wrapped(struct tuning *tuning, const char *text, string_list *lines) {
  enum { WIDTH = 94 };
  text = ARENA_TEXT(tuning->arena, text_append_printable, text);
  for (const char *indent = ""; *text; indent = "  ") {
    const char *space = strlen(text) > WIDTH ? memrchr(text, ' ', WIDTH) : NULL;
    size_t length = space && space > text ? (size_t)(space - text) : strlen(text);
    VECTOR_PUSH(lines, TUNE_TEXT("%s%.*s", indent, (int)length, text));
    text += length + (text[length] == ' ');
  }
}

void tune_describe(struct tuning *tuning, const struct candidate *candidate, string_list *lines) {
  add_wrapped(tuning,
              TUNE_TEXT("For %s%s: %s.", candidate->file ? "" : "the ",
                        tune_location(tuning, candidate), candidate->advice),
              lines);
  if (candidate->promise)
    add_wrapped(tuning, TUNE_TEXT("Promise: %s.", candidate->promise), lines);
}

const char *tune_name_files(struct tuning *tuning, const splice_list *splices) {
  const char *folder = tuning->root;
  VECTOR_FOR_EACH(splice, splices)
    while (folder[1] && !path_inside(folder, splice->source->file->path))
      folder = path_folder(tuning->arena, folder);
  VECTOR_FOR_EACH(source, &tuning->files.all) {
    struct stored_file *file = (struct stored_file *)(*source)->file;
    file->shown = path_inside(folder, file->path) ?: file->path;
  }
  return folder;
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

// patch and git skip any text before a file's header. An edit of a build file has its own comment.
const char *tune_make_patch(struct tuning *tuning, const char **folder) {
  SCOPED_LIST(splice_list) splices = {0};
  SCOPED_LIST(string_list) lines = {0};
  SCOPED(build_flags) flags = {0};
  SCOPED(buffer) patch = {0};
  VECTOR_APPEND(&splices, &tuning->build_file_splices);
  tune_gather(tuning, tuning->kept, &splices, &flags);
  *folder = tune_name_files(tuning, &splices);
  if (!splices.count) // patch refuses a file that has only comments
    return "";
  const char *benchmark =
      ARENA_TEXT(tuning->arena, text_append_command, tuning->benchmark.words, SIZE_MAX);
  add_wrapped(tuning,
              TUNE_TEXT("optscope tune timed `%s` at %s with these changes.", benchmark,
                        tune_speedup(tuning, &tuning->joint)),
              &lines);
  FOR_EACH_MEMBER(member, tuning, tuning->kept)
    if (member->flags.count && !tuning->build_file_splices.count) {
      add_wrapped(tuning,
                  TUNE_TEXT("You must add to the build yourself: %s",
                            ARENA_TEXT(tuning->arena, text_append_command, member->flags.items,
                                       member->flags.count)),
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
