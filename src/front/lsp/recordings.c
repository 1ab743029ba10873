// A workspace may have several recordings: one for each build folder, or for each of its projects.
// Each is opened when a document first needs it.
#include "front/lsp/session.h"

#include "ask/request.h"
#include "base/file.h"
#include "base/path.h"
#include "model/warnings.h"
#include "store/reader.h"

#include <glob.h>
#include <sys/stat.h>

bool recording_open(struct session *session, struct recording *recording) {
  if (recording->state != RECORDING_CLOSED)
    return recording->state == RECORDING_OPEN;
  struct database *database = &recording->database;
  struct error error = {0};
  recording->state =
      store_read(database, recording->path, &error) ? RECORDING_OPEN : RECORDING_UNREADABLE;
  if (recording->state == RECORDING_UNREADABLE) {
    client_tell(session, MESSAGE_ERROR, "%s", error.message);
    return false;
  }
  recording->root = store_read_root(database, &recording->arena);
  recording->samples = hotness_total(database);
  return true;
}

static uint64_t stamp_of_saved(const struct recording *recording) {
  uint64_t stamp = 0;
  for (size_t i = 0; i < SAVED_COMMANDS; i++)
    stamp = recording->saved_paths[i] ? file_stamp(recording->saved_paths[i], stamp) : stamp;
  return stamp;
}

void recording_prepare(struct session *session, struct recording *recording) {
  struct database *database = &recording->database;
  if (recording->is_prepared)
    return;
  recording->is_prepared = true;
  client_tell(session, MESSAGE_NOTE, "reading %s", recording->path);
  build_cost_read(&recording->cost, database);
  recording->saved_paths[SAVED_TUNE] = saved_path(database, SAVED_TUNE, &recording->arena);
  recording->saved_paths[SAVED_BUILD] = saved_path(database, SAVED_BUILD, &recording->arena);
  recording->saved_stamp = stamp_of_saved(recording);
  SCOPED(row_notes) notes = {0};
  query_warnings(database, &notes);
  query_remark_warnings(database, true, &notes);
  VECTOR_FOR_EACH(warning, &notes.warnings)
    client_tell(session, MESSAGE_WARNING, "%s", *warning);
}

// `tune` and `why --build` leave the recording as it is, but add to what is known of it.
bool recordings_have_new_results(struct session *session) {
  bool has_changed = false;
  VECTOR_FOR_EACH(each, &session->recordings) {
    uint64_t stamp = stamp_of_saved(*each);
    if (stamp == (*each)->saved_stamp)
      continue;
    (*each)->saved_stamp = stamp;
    answers_forget(&session->answers, &(*each)->cost);
    has_changed = true;
  }
  return has_changed;
}

static void drop(struct session *session, struct recording *recording) {
  answers_forget(&session->answers, &recording->database);
  if (recording->state == RECORDING_OPEN)
    database_close(&recording->database);
  build_cost_free(&recording->cost);
  arena_free(&recording->arena);
  free(recording);
}

void recordings_drop_all(struct session *session) {
  VECTOR_FOR_EACH(recording, &session->recordings)
    drop(session, *recording);
  VECTOR_FREE(&session->recordings);
}

// ---- Searching

struct search {
  VECTOR(struct recording) found; // only with `path`, `stamp` and `modified_ns`
  struct map seen;                // files and patterns
  struct arena arena;
};

static void search_free(struct search *search) {
  VECTOR_FREE(&search->found);
  map_free(&search->seen);
  arena_free(&search->arena);
}

static void look_at(struct search *search, const char *path) {
  struct stat status;
  if (stat(path, &status) != 0)
    return;
  int64_t modified_ns = status.st_mtim.tv_nsec;
  add_wrapping(&modified_ns, (int64_t)((uint64_t)status.st_mtim.tv_sec * 1000000000));
  uint64_t parts[] = {status.st_dev, status.st_ino, (uint64_t)status.st_size,
                      (uint64_t)modified_ns};
  uint64_t stamp = map_hash(parts, sizeof parts, 0);
  if (map_add(&search->seen, stamp))
    VECTOR_PUSH(&search->found, (struct recording){arena_string(&search->arena, path), stamp,
                                                   .modified_ns = modified_ns});
}

// `subfolders` is a pattern for glob(), which leaves out hidden folders.
static void look_in(struct search *search, const char *folder, const char *subfolders) {
  SCOPED(buffer) pattern = {0};
  for (const char *at = strcmp(folder, "/") == 0 ? "" : folder; *at; at++)
    buffer_format(&pattern, "%s%c", strchr("\\*?[]{},", *at) ? "\\" : "", *at);
  buffer_format(&pattern, "/%s" DEFAULT_RECORDING, subfolders);
  glob_t matches = {0};
  if (map_add(&search->seen, map_hash_string(buffer_string(&pattern), 0)) &&
      glob(buffer_string(&pattern), GLOB_BRACE, NULL, &matches) == 0)
    for (size_t i = 0; i < matches.gl_pathc; i++)
      look_at(search, matches.gl_pathv[i]);
  globfree(&matches);
}

static void look_everywhere(struct search *search, const struct session *session) {
  VECTOR_FOR_EACH(folder, &session->folders)
    look_in(search, *folder, "{,*/,*/*/}");
  VECTOR_FOR_EACH(document, &session->documents)
    for (const char *folder = (*document)->path; strcmp(folder, "/") != 0;)
      look_in(search, folder = path_folder(&search->arena, folder), "{,build*/}");
}

DEFINE_ORDER(newest_first, struct recording, DOWN(modified_ns), strcmp(a->path, b->path))

// Takes the recording with this stamp out of the session's list, or else makes it.
static struct recording *take_or_make(struct session *session, const struct recording *found) {
  VECTOR_FOR_EACH(known, &session->recordings) {
    struct recording *recording = *known;
    if (recording->stamp == found->stamp) {
      *known = session->recordings.items[--session->recordings.count];
      return recording;
    }
  }
  struct recording *recording = memory_allocate(1, sizeof *recording);
  *recording = *found;
  recording->path = arena_string(&recording->arena, found->path);
  return recording;
}

bool recordings_update(struct session *session, bool searches) {
  enum { MOST_RECORDINGS = 16 };
  SCOPED(search) search = {0};
  if (session->options->input)
    look_at(&search, session->options->input);
  else
    VECTOR_FOR_EACH(known, &session->recordings)
      look_at(&search, (*known)->path);
  if (searches && !session->options->input)
    look_everywhere(&search, session);
  VECTOR_SORT(&search.found, newest_first);
  search.found.count = MIN(search.found.count, MOST_RECORDINGS);

  bool is_same = search.found.count == session->recordings.count;
  for (size_t i = 0; is_same && i < search.found.count; i++)
    is_same = search.found.items[i].stamp == session->recordings.items[i]->stamp;
  if (is_same)
    return false;
  __typeof__(session->recordings) current = {0};
  VECTOR_FOR_EACH(found, &search.found)
    VECTOR_PUSH(&current, take_or_make(session, found));
  recordings_drop_all(session);
  session->recordings = current;
  map_free(&session->told);
  VECTOR_FOR_EACH(document, &session->documents)
    document_join(session, *document);
  return true;
}
