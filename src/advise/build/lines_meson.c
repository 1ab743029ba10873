// Precompiled headers and unity builds for Meson. Both are keyword arguments of the call that makes
// a target, and hold for all its sources.
#include "advise/build/compiles.h"

#include "base/path.h"
#include "base/text.h"

#include <ctype.h>

struct call {
  const struct source *source; // NULL if the call was not found
  size_t start, end;           // `end` is after its last argument, before any comma
};

// The build folder mirrors the sources: the object sub/libx.so.p/a.o is of sub/meson.build.
static const char *folder_of_target(struct build_survey *survey, const struct compile *compile) {
  struct arena *arena = survey->arena;
  const char *object = path_inside(compile->unit->directory, compile->unit->object);
  return object ? path_resolve(arena, path_folder(arena, survey->build_files.meson_build),
                               path_folder(arena, path_folder(arena, object)))
                : NULL;
}

// `at` is after the opening parenthesis. 0 if the call does not end.
static size_t end_of_arguments(const char *text, size_t at) {
  size_t end = at;
  for (unsigned depth = 1; text[at]; at++) {
    if (text[at] == '#') {
      at += strcspn(text + at, "\n") - 1;
      continue;
    }
    if (text[at] == '\'')
      for (at++; text[at] && text[at] != '\''; at++)
        at += text[at] == '\\' && text[at + 1];
    depth += (unsigned)(text[at] == '(') - (unsigned)(text[at] == ')');
    if (!depth || !text[at])
      return depth ? 0 : end;
    end = isspace((unsigned char)text[at]) || text[at] == ',' ? end : at + 1;
  }
  return 0;
}

// A library's file is libNAME.a or libNAME.so.1.2.
static bool is_name_of(const char *target, const char *name, size_t length, bool is_library) {
  const char *rest = is_library ? text_after(target, "lib") ?: target : target;
  return strncmp(rest, name, length) == 0 && rest[length] == (is_library ? '.' : 0);
}

static struct call find_call(struct build_survey *survey, const struct compile *compile) {
  const char *folder = folder_of_target(survey, compile);
  const struct source *source =
      folder ? survey_source(survey, arena_format(survey->arena, "%s/meson.build", folder)) : NULL;
  const char *text = source ? source->text.bytes : "";
  struct call unnamed = {0}; // with a variable for its name, which will do if it is the only one
  size_t count = 0;
  for (const char *open = text; (open = strchr(open, '(')); open++) {
    const char *end = open, *name = open + 1 + strspn(open + 1, " \t\r\n");
    while (end > text && end[-1] == ' ')
      end--;
    const char *start = end;
    while (start > text && (isalnum((unsigned char)start[-1]) || strchr("_.", start[-1])))
      start--;
    size_t length = (size_t)(end - start), at = (size_t)(open + 1 - text);
    bool is_library = strstr(compile->target, ".so") || text_ends_with(compile->target, ".a");
    if (!text_is_listed(is_library ? " library shared_library static_library both_libraries "
                                     "shared_module "
                                   : " executable ",
                        start, length))
      continue;
    struct call call = {source, at, end_of_arguments(text, at)};
    if (call.end && *name == '\'' &&
        is_name_of(compile->target, name + 1, strcspn(name + 1, "'"), is_library))
      return call;
    unnamed = call.end && *name != '\'' ? call : unnamed;
    count += *name != '\'';
  }
  return count == 1 ? unnamed : (struct call){0};
}

static bool add_argument(struct build_survey *survey, const struct compile *compile,
                         const char *key, const char *value, splice_list *splices) {
  struct call call = find_call(survey, compile);
  if (!call.source ||
      memmem(call.source->text.bytes + call.start, call.end - call.start, key, strlen(key)))
    return false;
  struct splice splice = splice_insertion(
      call.source, call.end,
      arena_format(survey->arena, ",%s  %s : %s",
                   strstr(call.source->text.bytes, "\r\n") ? "\r\n" : "\n", key, value));
  // both_libraries() makes two targets with one call.
  VECTOR_FOR_EACH(earlier, splices)
    if (earlier->source == splice.source && earlier->span.start == splice.span.start)
      return strcmp(earlier->text, splice.text) == 0;
  VECTOR_PUSH(splices, splice);
  return true;
}

// Meson wants the header in a folder without sources.
static const char *folder_for(struct build_survey *survey, const struct compile *compile) {
  return find_call(survey, compile).source
             ? arena_format(survey->arena, "%s/pch", folder_of_target(survey, compile))
             : NULL;
}

static bool precompile(struct build_survey *survey, const struct precompiled_header *header,
                       splice_list *splices) {
  const struct compile *user = header->users.items[0];
  return add_argument(survey, user, user->is_cxx ? "cpp_pch" : "c_pch",
                      arena_format(survey->arena, "'pch/%s'", path_basename(header->path)),
                      splices);
}

static bool unite(struct build_survey *survey, const compile_list *members, splice_list *splices) {
  size_t size = 0;
  VECTOR_FOR_EACH(member, members)
    size += (*member)->group == members->items[0]->group;
  return add_argument(survey, members->items[0], "override_options",
                      arena_format(survey->arena, "['unity=on', 'unity_size=%zu']", size), splices);
}

const struct build_system lines_for_meson = {true, folder_for, precompile, unite};
