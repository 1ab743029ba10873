// Precompiled headers and unity groups for CMake. The lines go to the end of the top
// CMakeLists.txt, where every target is known. Each is under an if(), since another configuration
// may lack the target, and TARGET_DIRECTORY needs CMake 3.18.
#include "advise/build/compiles.h"

#include "base/path.h"
#include "base/text.h"

#define IF_TARGET "if(NOT CMAKE_VERSION VERSION_LESS 3.18 AND TARGET %s)\n"

static const char *top_folder(struct build_survey *survey) {
  return path_folder(survey->arena, survey->build_files.cmake_lists);
}

static const char *name_of(struct build_survey *survey, const char *path) {
  return lines_relative(survey->arena, top_folder(survey), path);
}

// An object of another shape is from a custom command, or from a project that this one builds.
static const char *folder_for(struct build_survey *survey, const struct compile *compile) {
  return strstr(compile->unit->object, "/CMakeFiles/") && lines_can_name(compile->target) &&
                 lines_can_name(name_of(survey, compile->source->path))
             ? top_folder(survey)
             : NULL;
}

static void set_property(struct build_survey *survey, struct buffer *out,
                         struct compile *const *compiles, size_t count, const char *property) {
  enum { WIDTH = 100 };
  buffer_append_string(out, "  set_source_files_properties(");
  for (size_t i = 0, column = WIDTH; i < count; i++) {
    const char *name = name_of(survey, compiles[i]->source->path);
    bool is_full = column + 1 + strlen(name) > WIDTH;
    buffer_format(out, "%s%s", is_full ? "\n    " : " ", name);
    column = (is_full ? 4 : column + 1) + strlen(name);
  }
  buffer_format(out, "\n    TARGET_DIRECTORY %s PROPERTIES %s)\n", compiles[0]->target, property);
}

// A target that reuses a header depends on the one that makes it, which must not depend on it in
// turn. The target that a clean build has started first is the least likely to.
static const char *choose_owner(struct build_survey *survey, const compile_list *users) {
  const char *owner = NULL;
  int64_t first_ns = INT64_MAX;
  VECTOR_FOR_EACH(user, users) {
    int64_t start_ns = SQL_RUN(survey->recording, "SELECT start_ns FROM process WHERE id = ?",
                               (*user)->unit->process);
    owner = !owner || start_ns < first_ns ? (*user)->target : owner;
    first_ns = MIN(first_ns, start_ns);
  }
  return owner;
}

static bool precompile(struct build_survey *survey, const struct precompiled_header *header,
                       splice_list *splices) {
  const compile_list *users = &header->users, *skipped = &header->skipped;
  const char *owner = choose_owner(survey, users), *others = "";
  for (size_t i = 0; i < users->count; i++)
    if (strcmp(users->items[i]->target, owner) != 0 &&
        (!i || !compiles_share_target(users->items[i - 1], users->items[i])))
      others = arena_format(survey->arena, "%s\n      %s", others, users->items[i]->target);
  SCOPED(buffer) text = {0};
  buffer_format(&text,
                "# Parse the common headers once.\n" IF_TARGET
                "  target_precompile_headers(%s PRIVATE\n"
                "    \"$<$<COMPILE_LANGUAGE:%s>:${CMAKE_CURRENT_SOURCE_DIR}/%s>\")\n",
                owner, owner, users->items[0]->is_cxx ? "CXX" : "C", name_of(survey, header->path));
  if (others[0])
    buffer_format(&text,
                  "  foreach(target%s)\n"
                  "    if(TARGET ${target})\n"
                  "      target_precompile_headers(${target} REUSE_FROM %s)\n"
                  "    endif()\n"
                  "  endforeach()\n",
                  others, owner);
  buffer_append_string(&text, "endif()\n");
  for (size_t first = 0, end = 0; first < skipped->count; first = end) {
    for (;
         end < skipped->count && compiles_share_target(skipped->items[first], skipped->items[end]);
         end++)
      if (!folder_for(survey, skipped->items[end]) ||
          !survey_owns(survey, skipped->items[end]->source->path))
        return false;
    buffer_format(&text, IF_TARGET, skipped->items[first]->target);
    set_property(survey, &text, skipped->items + first, end - first, "SKIP_PRECOMPILE_HEADERS ON");
    buffer_append_string(&text, "endif()\n");
  }
  lines_append(survey, survey->build_files.cmake_lists, buffer_string(&text), splices);
  return true;
}

static bool unite(struct build_survey *survey, const compile_list *members, splice_list *splices) {
  const char *target = members->items[0]->target;
  SCOPED(buffer) text = {0};
  buffer_format(&text,
                "# Unity groups: each is compiled as one file. A source in none is compiled "
                "alone.\n" IF_TARGET
                "  set_target_properties(%s PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)\n",
                target, target);
  for (size_t first = 0, end = 0; first < members->count; first = end) {
    unsigned group = members->items[first]->group;
    while (end < members->count && members->items[end]->group == group)
      end++;
    set_property(survey, &text, members->items + first, end - first,
                 arena_format(survey->arena, "UNITY_GROUP group_%u", group));
  }
  buffer_append_string(&text, "endif()\n");
  lines_append(survey, survey->build_files.cmake_lists, buffer_string(&text), splices);
  return true;
}

const struct build_system lines_for_cmake = {false, folder_for, precompile, unite};
