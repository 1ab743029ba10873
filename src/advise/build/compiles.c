#include "advise/build/compiles.h"

#include "base/path.h"
#include "base/text.h"

static bool names_own_file(const char *previous, const char *word) {
  return text_is_listed(" -o -main-file-name -dependency-file -MT -split-dwarf-file "
                        "-split-dwarf-output -dwarf-debug-flags -record-command-line "
                        "-opt-record-file -serialize-diagnostic-file -stack-usage-file ",
                        previous, strlen(previous)) ||
         text_after(word, "-ftime-trace=") || text_after(word, "-coverage-") ||
         text_after(word, "-object-file-name=") || strstr(word, "-compilation-dir=");
}

// False unless it compiles C or C++.
static bool read_arguments(struct compile *compile) {
  const string_list *words = &compile->unit->arguments;
  const char *language = "";
  for (size_t i = 1; i < words->count; i++) {
    const char *word = words->items[i], *previous = words->items[i - 1];
    language = strcmp(previous, "-x") == 0 ? word : language;
    compile->is_fixed |= strcmp(word, "-include-pch") == 0 || text_after(word, "-fmodule-");
    if (!names_own_file(previous, word) && (i < 2 || strcmp(words->items[i - 2], "-x") != 0))
      compile->flags = map_hash_string(word, compile->flags);
  }
  compile->is_cxx = strcmp(language, "c++") == 0;
  return compile->is_cxx || strcmp(language, "c") == 0;
}

DEFINE_ORDER(by_flags, struct compile *, ASCENDING((*a)->flags, (*b)->flags),
             strcmp((*a)->target, (*b)->target), strcmp((*a)->source->path, (*b)->source->path))

void compiles_list(struct build_survey *survey, compile_list *compiles) {
  const struct build_files *files = &survey->build_files;
  const struct build_system *system = files->cmake_lists   ? &lines_for_cmake
                                      : files->meson_build ? &lines_for_meson
                                      : files->makefile    ? &lines_for_make
                                                           : NULL;
  survey->system = NULL;
  VECTOR_FOR_EACH(unit, &survey->graph.units) {
    struct compile compile = {
        unit, graph_file_of(&survey->graph, unit, 0),
        .target = package_of_process(survey->arena, survey->recording, unit->process)};
    if (!read_arguments(&compile))
      continue;
    // Each folder of a recursive make has a makefile of its own.
    if (system == &lines_for_make)
      compile.flags = map_hash_string(unit->directory, compile.flags);
    compile.is_fixed |= compile.source->is_foreign || compile.source->outline.has_lasting_pragma ||
                        (survey->is_local && !survey_owns(survey, compile.source->path));
    if (system && !survey->system && system->folder_for(survey, &compile))
      survey->system = system;
    VECTOR_PUSH(compiles, ARENA_NEW(survey->arena, compile));
  }
  VECTOR_FOR_EACH(compile, compiles)
    (*compile)->is_fixed |= survey->system && !system->folder_for(survey, *compile);
  VECTOR_SORT(compiles, by_flags);
}

const char *compiles_name_targets(struct build_survey *survey, const compile_list *compiles) {
  enum { MOST_NAMED = 3 };
  SCOPED(map) seen = {0};
  const char *names = "";
  VECTOR_FOR_EACH(compile, compiles)
    if (map_add(&seen, map_hash_string((*compile)->target, 0)) && seen.count <= MOST_NAMED)
      names =
          arena_format(survey->arena, "%s%s%s", names, names[0] ? ", " : "",
                       strcmp((*compile)->target, "./") ? (*compile)->target : "the top folder");
  return seen.count > MOST_NAMED
             ? arena_format(survey->arena, "%s and %zu more", names, seen.count - MOST_NAMED)
             : names;
}
