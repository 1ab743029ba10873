// A saved answer is a small SQLite file. Its cells are stored by key, so that a version of optscope
// with other columns can still read it.
#include "ask/saved.h"

#include "ask/question.h"
#include "base/cache_folder.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "store/reader.h"

#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { MOST_SOURCE_BYTES = 64 << 20, KEPT_SECONDS = 365 * 24 * 3600 };

const char *const saved_command_names[] = {"why --build", "tune", "bisect"};
const struct column saved_columns[] = {SAVED_COLUMN_LIST(COLUMN_ITEM)};

// `result` is 0 for the whole answer, and counts the others from 1.
static const char tables[] =
    "CREATE TABLE answer(command_line, time, patch_folder, only_estimates);"
    "CREATE TABLE warning(text);"
    "CREATE TABLE cell(result, key, value);"
    "CREATE TABLE edit(result, path, start, end, text);"
    "CREATE TABLE file(result, path, hash, edited_hash);";

static void result_free(struct saved_result *result) {
  VECTOR_FREE(&result->edits);
  VECTOR_FREE(&result->files);
}

void saved_answer_free(struct saved_answer *answer) {
  VECTOR_FOR_EACH(result, &answer->results)
    result_free(result);
  result_free(&answer->whole);
  VECTOR_FREE(&answer->results);
  VECTOR_FREE(&answer->warnings);
  *answer = (struct saved_answer){0};
}

// NULL if there is no such column.
static const struct column *column_with_key(const char *key) {
  for (size_t i = 0; i < SAVED_COLUMNS; i++)
    if (strcmp(saved_columns[i].key, key) == 0)
      return &saved_columns[i];
  return NULL;
}

// 0 if it cannot be read.
static uint64_t hash_on_disk(const char *path) {
  SCOPED(buffer) text = {0};
  return file_read(path, MOST_SOURCE_BYTES, &text, IGNORE_ERROR)
             ? map_hash(buffer_string(&text), text.length, 0)
             : 0;
}

const char *saved_path(struct database *recording, enum saved_command command,
                       struct arena *arena) {
  static const char *const names[] = {"build", "tune", "bisect"};
  SCOPED_MEMORY char *here = recording ? NULL : getcwd(NULL, 0);
  uint64_t key =
      map_hash_string(recording ? store_read_root(recording, arena) : here ?: "", !recording);
  if (recording)
    SQL_FOR_EACH(row, recording, "SELECT identity FROM process ORDER BY identity")
      key = map_mix(key, (uint64_t)column_integer(row, 0));
  char path[PATH_MAX];
  return cache_folder_path(path, arena_format(arena, "results/%016llx-%s.db",
                                              (unsigned long long)key, names[command]))
             ? arena_string(arena, path)
             : NULL;
}

// ---- Reading

static enum saved_state state_of(const struct saved_result *result) {
  bool is_current = true, is_applied = true;
  VECTOR_FOR_EACH(file, &result->files) {
    uint64_t hash = hash_on_disk(file->path);
    is_current &= hash == file->hash;
    is_applied &= hash == file->edited_hash;
  }
  return is_current ? SAVED_CURRENT : is_applied ? SAVED_APPLIED : SAVED_OUTDATED;
}

// False if the result is not there.
static bool read_result(struct database *file, size_t number, struct saved_result *result,
                        struct arena *arena) {
  SQL_FOR_EACH(row, file, "SELECT key, value FROM cell WHERE result = ?", number) {
    const struct column *column = column_with_key(column_text(row, 0));
    if (!column)
      continue;
    result->values[column - saved_columns] =
        column->type == COLUMN_BOOLEAN ? value_boolean(column_integer(row, 1))
        : column->type == COLUMN_JSON  ? value_json(column_copy(row, 1, arena))
        : column_is_number(column)     ? column_value(row, 1, arena)
                                       : value_text(column_copy(row, 1, arena));
  }
  SQL_FOR_EACH(row, file, "SELECT path, start, end, text FROM edit WHERE result = ?", number)
    VECTOR_PUSH(&result->edits,
                (struct saved_edit){column_copy(row, 0, arena), (size_t)column_integer(row, 1),
                                    (size_t)column_integer(row, 2), column_copy(row, 3, arena)});
  SQL_FOR_EACH(row, file, "SELECT path, hash, edited_hash FROM file WHERE result = ?", number)
    VECTOR_PUSH(&result->files,
                (struct saved_file){column_copy(row, 0, arena), (uint64_t)column_integer(row, 1),
                                    (uint64_t)column_integer(row, 2)});
  result->state = state_of(result);
  return result->values[SAVED_COMMAND].type && result->values[SAVED_LOCATION].type;
}

bool saved_read(const char *path, struct saved_answer *answer, struct arena *arena) {
  SCOPED_DATABASE file = {0};
  if (!path || !database_open(&file, path, SQLITE_OPEN_READONLY))
    return false;
  struct value head[4] = {0};
  SQL_VALUES(head, arena, &file,
             "SELECT command_line, time, patch_folder, only_estimates FROM answer");
  answer->command_line = value_as_text(head[0]);
  answer->time = head[1].integer;
  answer->patch_folder = value_as_text(head[2]);
  answer->only_estimates = head[3].integer;
  SQL_FOR_EACH(row, &file, "SELECT text FROM warning")
    VECTOR_PUSH(&answer->warnings, column_copy(row, 0, arena));
  bool is_whole = answer->command_line && read_result(&file, 0, &answer->whole, arena);
  size_t count = (size_t)SQL_RUN(&file, "SELECT max(result) FROM cell");
  while (is_whole && answer->results.count < count) {
    VECTOR_PUSH(&answer->results, (struct saved_result){0});
    struct saved_result *result = VECTOR_LAST(&answer->results);
    is_whole = read_result(&file, answer->results.count, result, arena);
    if (result->values[SAVED_KEPT].integer && answer->whole.state == SAVED_APPLIED)
      result->state = SAVED_APPLIED;
  }
  if (!is_whole || file.failed)
    saved_answer_free(answer);
  return answer->command_line;
}

// ---- Gathering

// With the options that decide the result, and without those that name files to write.
static const char *command_line_of(struct request *request) {
  static const struct parameter input = {"input", .placeholder = "FILE"};
  const struct question *question = request->question;
  struct arena *arena = &request->notes.arena;
  SCOPED_LIST(string_list) words = {0};
  VECTOR_PUSH(&words, "optscope");
  VECTOR_PUSH(&words, question->command ?: question->name);
  bool has_dashes = false;
  VECTOR_FOR_EACH(argument, &request->arguments) {
    const struct parameter *parameter = parameter_find(question->parameters, argument->name);
    if (strcmp(argument->name, "input") == 0)
      parameter = &input;
    if (!parameter || parameter->is_local || strcmp(argument->name, "quiet") == 0)
      continue;
    if (parameter->repeats && !has_dashes)
      VECTOR_PUSH(&words, "--");
    has_dashes |= parameter->repeats;
    if (!parameter->is_operand)
      VECTOR_PUSH(&words, arena_format(arena, "--%s", argument->name));
    if (parameter->placeholder)
      VECTOR_PUSH(&words, argument->value);
  }
  return ARENA_TEXT(arena, text_append_command, words.items, words.count);
}

void saving_start(struct saving *saving, struct request *request, enum saved_command command) {
  const char *named = request_text(request, "new") ?: request_text(request, "input");
  struct database opened;
  bool is_opened =
      !request->database && store_read(&opened, named ?: DEFAULT_RECORDING, IGNORE_ERROR);
  *saving = (struct saving){
      request, request->question, command,
      saved_path(is_opened ? &opened : request->database, command, &request->notes.arena),
      .answer.command_line = command_line_of(request)};
  if (is_opened)
    database_close(&opened);
}

static struct saved_result new_result(struct saving *saving, const splice_list *splices) {
  struct arena *arena = &saving->request->notes.arena;
  struct saved_result result = {{[SAVED_COMMAND] = value_text(saved_command_names[saving->command]),
                                 [SAVED_MEASURED] = value_boolean(false),
                                 [SAVED_KEPT] = value_boolean(false),
                                 [SAVED_LOCATION] = value_text("whole build")},
                                .state = SAVED_CURRENT};
  SCOPED_LIST(splice_list) sorted = {0};
  if (splices)
    VECTOR_APPEND(&sorted, splices);
  VECTOR_SORT(&sorted, splice_compare);
  VECTOR_FOR_EACH(splice, &sorted) {
    const struct source *source = splice->source;
    if (splice == sorted.items || splice[-1].source != source) {
      SCOPED(buffer) edited = {0};
      splices_apply(source, &sorted, &edited);
      VECTOR_PUSH(&result.files,
                  (struct saved_file){arena_string(arena, source->file->path),
                                      // A source without text is a file that the edit creates.
                                      source->text.length
                                          ? map_hash(source->text.bytes, source->text.length, 0)
                                          : hash_on_disk(source->file->path),
                                      map_hash(buffer_string(&edited), edited.length, 0)});
    }
    VECTOR_PUSH(&result.edits,
                (struct saved_edit){VECTOR_LAST(&result.files)->path, splice->span.start,
                                    splice->span.end, arena_string(arena, splice->text)});
  }
  return result;
}

struct saved_result *saving_add(struct saving *saving, const struct value *row, const char *root,
                                const splice_list *splices) {
  const struct question *question = saving->question;
  struct arena *arena = &saving->request->notes.arena;
  struct saved_result result = new_result(saving, splices);
  for (size_t i = 0; i < question->column_count; i++) {
    const struct column *column = column_with_key(question->columns[i].key);
    struct value value = row[i];
    if (column && (value.type == VALUE_TEXT || value.type == VALUE_JSON))
      value.text = arena_string(arena, value.text);
    if (column)
      result.values[column - saved_columns] = value;
  }
  const char *file = value_as_text(result.values[SAVED_FILE]);
  if (file)
    result.values[SAVED_FILE].text = path_resolve(arena, root, file);
  VECTOR_PUSH(&saving->answer.results, result);
  return VECTOR_LAST(&saving->answer.results);
}

struct saved_result *saving_summarize(struct saving *saving, const char *summary, const char *patch,
                                      const char *patch_folder, const splice_list *splices) {
  struct saved_result *whole = &saving->answer.whole;
  *whole = new_result(saving, splices);
  whole->values[SAVED_ADVICE] = value_text(summary);
  whole->values[SAVED_PATCH] = value_text(patch && patch[0] ? patch : NULL);
  saving->answer.patch_folder = patch_folder;
  return whole;
}

// ---- Writing

static void write_result(struct database *file, size_t number, const struct saved_result *result) {
  for (size_t i = 0; i < SAVED_COLUMNS; i++)
    if (result->values[i].type)
      SQL_RUN(file, "INSERT INTO cell VALUES(?, ?, ?)", number, saved_columns[i].key,
              result->values[i].type == VALUE_JSON ? value_text(result->values[i].text)
                                                   : result->values[i]);
  VECTOR_FOR_EACH(edit, &result->edits)
    SQL_RUN(file, "INSERT INTO edit VALUES(?, ?, ?, ?, ?)", number, edit->path, edit->start,
            edit->end, edit->text);
  VECTOR_FOR_EACH(each, &result->files)
    SQL_RUN(file, "INSERT INTO file VALUES(?, ?, ?, ?)", number, each->path, each->hash,
            each->edited_hash);
  // A finding of `bisect` edits nothing, but is outdated once its file changes.
  const char *path = value_as_text(result->values[SAVED_FILE]);
  if (path && result->values[SAVED_LINES].type)
    SQL_RUN(file, "INSERT INTO file VALUES(?1, ?2, ?3, ?3)", number, path, hash_on_disk(path));
}

static bool write_answer(const struct saving *saving, const char *path, struct error *error) {
  const struct saved_answer *answer = &saving->answer;
  SCOPED_DATABASE file = {0};
  if (!database_open(&file, path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE))
    return database_check(&file, error);
  database_script(&file, "PRAGMA journal_mode = OFF; BEGIN");
  database_script(&file, tables);
  SQL_RUN(&file, "INSERT INTO answer VALUES(?, ?, ?, ?)", answer->command_line, (int64_t)time(NULL),
          answer->patch_folder, answer->only_estimates);
  VECTOR_FOR_EACH(warning, &saving->request->notes.warnings)
    SQL_RUN(&file, "INSERT INTO warning VALUES(?)", *warning);
  write_result(&file, 0, &answer->whole);
  for (size_t i = 0; i < answer->results.count; i++)
    write_result(&file, i + 1, &answer->results.items[i]);
  database_script(&file, "COMMIT");
  return database_check(&file, error);
}

static void remove_old_files(struct arena *arena, const char *folder) {
  SCOPED_LIST(string_list) paths = {0};
  file_list(arena, folder, "", &paths, IGNORE_ERROR);
  struct stat status;
  VECTOR_FOR_EACH(path, &paths)
    if (stat(*path, &status) == 0 && status.st_mtime < time(NULL) - KEPT_SECONDS)
      unlink(*path);
}

void saving_write(struct saving *saving) {
  struct row_notes *notes = &saving->request->notes;
  struct arena *arena = &notes->arena;
  SCOPED(saved_answer) earlier = {0};
  if (!saving->path || (saving->answer.only_estimates &&
                        saved_read(saving->path, &earlier, arena) && !earlier.only_estimates))
    return;
  const char *folder = path_folder(arena, saving->path);
  const char *draft = arena_format(arena, "%s.%d", saving->path, getpid());
  struct error error = {0};
  remove_old_files(arena, folder);
  unlink(draft);
  if (file_make_folders(folder, 0700, &error) && write_answer(saving, draft, &error) &&
      (rename(draft, saving->path) == 0 || error_from_errno(&error, "%s", saving->path)))
    return;
  unlink(draft);
  row_notes_warn(notes, "this answer was not saved for `optscope results` and the viewer: %s",
                 error.message);
}
