// How a unit was built, as far as that changes its code, and how two builds differ in it.
#include "compare/steps.h"

#include "base/text.h"

enum { MOST_NAMED = 3 };

// False for flags that do not affect the code, hold a path, or are compared elsewhere (opt-level).
static bool changes_code(const char *flag) {
  static const char *const idle[] = {"-frandom-seed",    "-fdiagnostics", "-fcolor",
                                     "-fno-color",       "-fsave-opt",    "-foptimization-record",
                                     "-fmessage",        "-main-file",    "-Cmetadata",
                                     "-Cextra-filename", "-Cincremental", "-Copt-level"};
  for (size_t i = 0; i < COUNT_OF(idle); i++)
    if (text_after(flag, idle[i]))
      return false;
  return !strchr(flag, '/');
}

const char *settings_flags(struct arena *arena, const char *command) {
  SCOPED(buffer) flags = {0};
  for (size_t length; *command; command += length + (command[length] != '\0')) {
    length = strcspn(command, " ");
    struct slice word = {command, length};
    bool has_value = slice_is(word, "-C") || slice_is(word, "-mllvm") ||
                     slice_is(word, "-target-cpu") || slice_is(word, "-target-feature");
    if (!has_value && !text_after(command, "-vectorize-") &&
        (length < 2 || command[0] != '-' || !strchr("fmC", command[1])))
      continue;
    size_t start = flags.length;
    buffer_format(&flags, " %.*s", (int)length, command);
    if (has_value && command[length]) {
      command += length + 1;
      length = strcspn(command, " ");
      buffer_format(&flags, "%s%.*s", word.length > 2 ? "=" : "", (int)length, command);
    }
    if (!changes_code(buffer_string(&flags) + start + 1))
      flags.length = start;
  }
  return arena_string(arena, buffer_string(&flags));
}

static void append_missing(struct buffer *out, const char *label, const char *flags,
                           const char *others) {
  SCOPED(map) present = {0};
  for (size_t length; *others; others += length) {
    length = 1 + strcspn(others + 1, " ");
    map_add(&present, map_hash(others, length, 0));
  }
  for (size_t length, named = 0; *flags && named <= MOST_NAMED; flags += length) {
    length = 1 + strcspn(flags + 1, " ");
    if (map_get(&present, map_hash(flags, length, 0)))
      continue;
    if (!named)
      buffer_format(out, "%s%s", out->length ? ", " : "", label);
    if (named++ < MOST_NAMED)
      buffer_append(out, flags, length);
    else
      buffer_append_string(out, " and more");
  }
}

static void append_change(struct buffer *out, const char *label, const char *old, const char *new) {
  if (old[0] && new[0] && strcmp(old, new) != 0)
    buffer_format(out, "%s%s%s -> %s", out->length ? ", " : "", label, old, new);
}

const char *settings_difference(struct arena *arena, const struct build_settings *old,
                                const struct build_settings *new) {
  SCOPED(buffer) text = {0};
  append_change(&text, "LLVM ", old->llvm_version, new->llvm_version);
  append_change(&text, "", old->opt_level, new->opt_level);
  append_change(&text, "", old->target, new->target);
  // An imported module has no command, and -cc1 flags are comparable only within one LLVM version.
  bool by_driver = old->flags && new->flags;
  const char *old_flags = by_driver ? old->flags : old->frontend_flags;
  const char *new_flags = by_driver ? new->flags : new->frontend_flags;
  if (old->llvm_version[0] && new->llvm_version[0] &&
      (by_driver || strcmp(old->llvm_version, new->llvm_version) == 0)) {
    append_missing(&text, "now with", new_flags, old_flags);
    append_missing(&text, "now without", old_flags, new_flags);
  }
  return text.length ? arena_string(arena, buffer_string(&text)) : NULL;
}
