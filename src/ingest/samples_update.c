// Adds samples to a finished recording. This is not a build, so it bypasses store/writer.h.
#include "ingest/samples.h"

#include "base/file.h"
#include "base/workspace.h"
#include "store/publish.h"
#include "store/samples.h"
#include "store/schema.h"

#include <sys/stat.h>

bool samples_update_recording(const char *path, const char *root, bool adds, struct sample_set *set,
                              const struct profile_record *profile, struct error *error) {
  SCOPED(arena) arena = {0};
  const char *folder = workspace_create(&arena, error);
  const char *copy = folder ? arena_format(&arena, "%s/recording.db", folder) : NULL;
  struct publish_lock lock = {0};
  publish_lock(&lock, path);
  struct stat status;
  bool exists = stat(path, &status) == 0 && status.st_size;
  bool updated = folder && (!exists || file_copy(path, copy, error));
  if (updated) {
    struct database database;
    database_open(&database, copy, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
    database.name = path;
    database_script(&database, "PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; BEGIN");
    if (exists) {
      schema_check(&database);
      schema_upgrade(&database, true);
    } else {
      schema_create(&database, root);
    }
    if (!adds)
      samples_drop(&database, NULL);
    samples_ingest(&database, set, profile);
    database_script(&database, "COMMIT");
    database_close(&database);
    // Make no backup: PATH.old must remain the previous build's recording.
    updated = database_check(&database, error) && publish_file(copy, path, false, error);
  }
  publish_unlock(&lock);
  if (folder)
    workspace_remove(folder);
  return updated;
}
