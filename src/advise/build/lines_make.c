// Precompiled headers and unity groups for GNU make. The new rules name the objects, so they need
// to know none of the makefile's lists. They repeat the compiler and flags of its own rule.
#include "advise/build/compiles.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#define TEXT(...) arena_format(survey->arena, __VA_ARGS__)

static const char *name_of(struct build_survey *survey, const struct compile *compile,
                           const char *path) {
  return lines_relative(survey->arena, compile->unit->directory, path);
}

// NULL if `configure` writes it.
static const char *makefile_of(struct build_survey *survey, const struct compile *compile) {
  const char *top = survey->build_files.makefile, *folder = compile->unit->directory;
  const char *own = TEXT("%s/Makefile", folder);
  const char *path =
      strcmp(path_folder(survey->arena, top), folder) != 0 && file_is_regular(own) ? own : top;
  return file_is_regular(TEXT("%s.in", path)) || file_is_regular(TEXT("%s/config.status", folder))
             ? NULL
             : path;
}

static const char *folder_for(struct build_survey *survey, const struct compile *compile) {
  return text_ends_with(compile->unit->object, "o") && makefile_of(survey, compile) &&
                 lines_can_name(name_of(survey, compile, compile->unit->object)) &&
                 lines_can_name(name_of(survey, compile, compile->source->path))
             ? compile->unit->directory
             : NULL;
}

// ---- The makefile's own rule

// Whether a rule such as `obj/%.o: %.cc` or `.cc.o:` could make the object.
static bool could_make(const char *rule, const char *object, const char *extension) {
  const char *percent = memchr(rule, '%', strcspn(rule, ":"));
  size_t start = percent ? (size_t)(percent - rule) : 0;
  const char *found = strstr(rule, extension);
  return found && strchr(" .:|", found[strlen(extension)]) &&
         (memchr(rule, '$', start) || strncmp(rule, object, start) == 0);
}

// The part of a line of the shell that has a -c, as in `mkdir -p $(@D) && $(CXX) -c $<`.
static char *compiling_part(char *line) {
  for (char *part; (part = strsep(&line, ";&|"));)
    if (strstr(part, " -c") || strstr(part, "$(COMPILE."))
      return part + strspn(part, " \t@");
  return NULL;
}

// The recipe without its input, its output and its -c. NULL if it is no plain compile.
static const char *without_files(struct build_survey *survey, char *recipe) {
  const char *kept = "";
  bool compiles = false, is_value = false;
  if (!recipe || strpbrk(recipe, "\\`"))
    return NULL;
  for (const char *word; (word = strsep(&recipe, " \t\r"));) {
    if (!word[0])
      continue;
    bool takes_value = text_is_listed(" -o -MF -MT -MQ ", word, strlen(word));
    compiles |= strcmp(word, "-c") == 0 || text_after(word, "$(COMPILE.");
    if (!is_value && !takes_value && strcmp(word, "-c") != 0 && !strpbrk(word, "<*^") &&
        !strstr(word, "$@") && !strstr(word, "OUTPUT_OPTION"))
      kept = TEXT("%s%s%s", kept, kept[0] ? " " : "", word);
    is_value = takes_value;
  }
  return compiles && kept[0] ? kept : NULL;
}

// Of the rules that could make the object, make takes the one that matches most of its name.
static const char *command_of(struct build_survey *survey, const struct compile *compile) {
  const struct source *makefile = editable_files_get(&survey->files, makefile_of(survey, compile));
  const char *object = name_of(survey, compile, compile->unit->object);
  const char *extension = strrchr(compile->source->path, '.') ?: ".c";
  const char *rule = "", *best = NULL;
  size_t best_length = 0;
  for (struct slice rest = buffer_slice(&makefile->text); rest.length;) {
    struct slice slice = text_next_line(&rest);
    char *line = arena_copy(survey->arena, slice.bytes, slice.length);
    for (size_t length;
         (length = text_trim_end(line)) && line[length - 1] == '\\' && rest.length;) {
      slice = text_next_line(&rest);
      line = TEXT("%.*s %.*s", (int)length - 1, line, (int)slice.length, slice.bytes);
    }
    if (line[0] != '\t') {
      rule = strchr(line, ':') ? line : rule;
    } else if (could_make(rule, object, extension) && (!best || strcspn(rule, "%") > best_length)) {
      const char *command = without_files(survey, compiling_part(line));
      best_length = command ? strcspn(rule, "%") : best_length;
      best = command ?: best;
    }
  }
  return best              ? best
         : compile->is_cxx ? "$(CXX) $(CXXFLAGS) $(CPPFLAGS)"
                           : "$(CC) $(CFLAGS) $(CPPFLAGS)";
}

// The first variable of flags in the command, or else its first variable.
static const char *flags_variable(struct build_survey *survey, const char *command) {
  const char *first = NULL;
  for (const char *at = command; (at = strchr(at, '$')) && at[1]; at++) {
    const char *name = arena_copy(survey->arena, at + 2, strcspn(at + 2, ")}"));
    if (strstr(name, "FLAGS"))
      return name;
    first = first ?: name;
  }
  return first;
}

// ---- New rules

static const char *list_objects(struct build_survey *survey, struct compile *const *compiles,
                                size_t count) {
  enum { WIDTH = 90 };
  SCOPED(buffer) text = {0};
  for (size_t i = 0, line_start = 0; i < count; i++) {
    const char *name = name_of(survey, compiles[i], compiles[i]->unit->object);
    bool is_full = i && text.length - line_start + strlen(name) > WIDTH;
    line_start = is_full ? text.length : line_start;
    buffer_format(&text, "%s%s", is_full ? " \\\n  " : i ? " " : "", name);
  }
  return arena_string(survey->arena, buffer_string(&text));
}

// For `-include NAME`, clang and gcc both take NAME.gch in its place.
static bool precompile(struct build_survey *survey, const struct precompiled_header *header,
                       splice_list *splices) {
  const struct compile *user = header->users.items[0];
  const char *command = command_of(survey, user), *variable = flags_variable(survey, command);
  const char *name = name_of(survey, user, header->path);
  if (variable)
    lines_append(
        survey, makefile_of(survey, user),
        TEXT("# Parse the common headers once.\n"
             "%1$s.users := %2$s\n"
             "$(%1$s.users): %1$s.gch\n"
             "$(%1$s.users): private override %3$s += -include %1$s\n"
             "%1$s.gch: %1$s %1$s.flags\n"
             "\t%4$s -MMD -MP -MF $@.d -x %5$s-header -c $< -o $@\n"
             "-include %1$s.gch.d\n"
             "# This file changes when the flags do, and the header is then compiled again.\n"
             "%1$s.flags: %1$s.always\n"
             "\t@printf '%%s\\n' %4$s | cmp -s - $@ || printf '%%s\\n' %4$s > $@\n"
             ".PHONY: %1$s.always\n",
             name, list_objects(survey, header->users.items, header->users.count), variable,
             command, user->is_cxx ? "c++" : "c"),
        splices);
  return variable;
}

// The first object of a group gets all its code, and the others are left empty.
static void unite_group(struct build_survey *survey, struct compile *const *members, size_t count,
                        splice_list *splices) {
  const struct compile *first = members[0];
  const char *source = NULL, *command = command_of(survey, first), *includes = "";
  for (const char *mark = ""; !source || file_is_regular(source); mark = TEXT("%s_", mark))
    source = TEXT("%s/unity_%s%u%s", first->unit->directory, mark, first->group,
                  first->is_cxx ? ".cxx" : ".inc");
  for (size_t i = 0; i < count; i++)
    includes =
        TEXT("%s#include \"%s\"\n", includes, name_of(survey, first, members[i]->source->path));
  lines_append(survey, source, includes, splices);
  lines_append(
      survey, makefile_of(survey, first),
      TEXT("# Unity group: the first object holds the code of the others, which are empty.\n"
           "%1$s:\n"
           "\t@mkdir -p $(@D)\n"
           "\t%2$s -MMD -MP -MF $@.d -x %3$s -c %4$s -o $@\n"
           "%1$s: %4$s\n"
           "-include %1$s.d\n"
           "%5$s: %4$s\n"
           "\t@mkdir -p $(@D)\n"
           "\t$(%6$s) -x %3$s -c /dev/null -o $@\n",
           list_objects(survey, members, 1), command, first->is_cxx ? "c++" : "c",
           path_basename(source), list_objects(survey, members + 1, count - 1),
           first->is_cxx ? "CXX" : "CC"),
      splices);
}

static bool unite(struct build_survey *survey, const compile_list *members, splice_list *splices) {
  for (size_t first = 0, end = 0; first < members->count; first = end) {
    while (end < members->count && members->items[end]->group == members->items[first]->group)
      end++;
    unite_group(survey, members->items + first, end - first, splices);
  }
  return true;
}

const struct build_system lines_for_make = {false, folder_for, precompile, unite};
