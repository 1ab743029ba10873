#include "front/http/recordings.h"

#include "base/workspace.h"
#include "store/reader.h"

enum { TABLE_ROWS = 2000 };

static bool is_same_file(const struct stat *a, const struct stat *b) {
  return a->st_ino == b->st_ino && a->st_dev == b->st_dev &&
         a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

// Starts an empty scratch folder, since the old one holds results from another recording. If none
// can be made, the viewer works without.
static void renew_scratch(struct recordings *recordings) {
  if (recordings->viewer.scratch)
    workspace_remove(recordings->viewer.scratch);
  recordings->viewer.scratch = workspace_create(&recordings->arena, IGNORE_ERROR);
}

bool recordings_open(struct recordings *recordings, struct error *error) {
  for (enum side side = OLD; side < SIDES; side++) {
    if (!recordings->paths[side])
      continue;
    stat(recordings->paths[side], &recordings->statuses[side]);
    if (!store_read(&recordings->databases[side], recordings->paths[side], error))
      return false;
    recordings->viewer.databases[side] = &recordings->databases[side];
  }
  recordings->viewer.table_rows = TABLE_ROWS;
  renew_scratch(recordings);
  return true;
}

void recordings_refresh(struct recordings *recordings) {
  for (enum side side = OLD; side < SIDES; side++) {
    const char *path = recordings->paths[side];
    struct stat status;
    struct database trial;
    struct error ignored;
    if (!path || stat(path, &status) != 0 || is_same_file(&status, &recordings->statuses[side]) ||
        !store_read(&trial, path, &ignored))
      continue;
    database_close(&trial); // an open struct database cannot be moved, so open it again in place
    database_close(&recordings->databases[side]);
    if (!store_read(&recordings->databases[side], path, &ignored))
      recordings->databases[side] =
          (struct database){.name = path, .failed = true, .failure = ignored};
    recordings->statuses[side] = status;
    renew_scratch(recordings);
  }
}

void recordings_close(struct recordings *recordings) {
  for (enum side side = OLD; side < SIDES; side++)
    if (recordings->viewer.databases[side])
      database_close(recordings->viewer.databases[side]);
  if (recordings->viewer.scratch)
    workspace_remove(recordings->viewer.scratch);
  arena_free(&recordings->arena);
}
