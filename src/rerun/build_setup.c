#include "rerun/build_setup.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "base/words.h"
#include "store/trust.h"

#define OF_LATEST_RUN                                                                              \
  " FROM run JOIN process ON run_id = run.id JOIN module ON process_id = process.id"               \
  " GROUP BY run.id ORDER BY run.id DESC LIMIT 1"

bool build_is_script(struct database *recording) {
  return SQL_RUN(recording, "SELECT min(phase IS 'jit')" OF_LATEST_RUN);
}

bool build_from_recording(struct build *build, struct database *recording, struct error *error) {
  enum { START, COMMAND, DIRECTORY, COLUMNS };
  struct value row[COLUMNS] = {0};
  SQL_VALUES(row, &build->arena, recording,
             "SELECT CAST(run.start_ns AS INTEGER), printf('%s', run.command),"
             " printf('%s', run.directory)" OF_LATEST_RUN);
  if (!database_check(recording, error))
    return false;
  if (!row[COMMAND].text)
    return true;
  struct recorded_command command = {row[START].integer, row[COMMAND].text, row[DIRECTORY].text};
  if (!trust_command(command, &build->arena, &build->variables))
    return error_set(
        error,
        "%s: its build command is not run, because you did not record it on this "
        "machine with this optscope, or the recording was edited. Record it again, or " GIVE_BUILD,
        recording->name);
  build->command = command.text;
  build->folder = command.directory;
  return true;
}

void build_add_place(struct build *build, const char *folder, const char *word,
                     string_list *folders) {
  const char *value = strchr(word, '=') ? strchr(word, '=') + 1 : word;
  VECTOR_PUSH(folders, path_resolve(&build->arena, folder, value + strspn(value, "<>")));
}

void build_list_folders(struct build *build, string_list *folders) {
  char *rest = arena_string(&build->arena, build->command ?: "");
  const char *program = path_basename(words_next(&rest, WORDS_GNU) ?: "");
  bool is_compiler =
      strstr(program, "clang") || text_after(program, "rustc") || text_after(program, "zig");
  bool tracks_changes = build->command && (!is_compiler || strpbrk(build->command, ";&|\n"));
  if (tracks_changes)
    build_find_files(build, build->folder);
  const char *previous = "";
  for (const char *word; (word = words_next(&rest, WORDS_GNU)); previous = word) {
    build_add_place(build, build->folder, word, folders);
    if (tracks_changes && text_is_listed(" -C -B --build cd ", previous, strlen(previous)) &&
        !path_inside(build->folder, *VECTOR_LAST(folders)))
      build_find_files(build, *VECTOR_LAST(folders));
  }
  VECTOR_PUSH(folders, build->folder);
}

// The name of the profile is that of the folder above `deps`.
const char *build_find_cargo_profile(struct database *recording, struct arena *arena) {
  const char *command =
      SQL_TEXT(arena, recording,
               "SELECT command FROM process WHERE host = 'rustc' AND command GLOB"
               " '*extra-filename*dependency=*/deps*' ORDER BY start_ns DESC LIMIT 1");
  const char *end = command ? strstr(strstr(command, "dependency="), "/deps") : NULL;
  if (!end)
    return NULL;
  const char *name = path_basename(arena_copy(arena, command, (size_t)(end - command)));
  return strcmp(name, "debug") == 0 ? "dev" : name;
}

uint64_t build_stamp_sources(struct database *recording) {
  SCOPED(arena) arena = {0};
  uint64_t stamp = 0;
  SQL_FOR_EACH(row, recording,
               "SELECT root, text FROM source JOIN file ON id = file_id, recording"
               " UNION SELECT directory, subject FROM process WHERE subject NOT NULL")
    stamp += file_stamp(path_resolve(&arena, column_text(row, 0), column_text(row, 1)), 0);
  return stamp;
}
