// A copy of the recording without some of what it holds.
#include "export/export.h"

#include "base/file.h"
#include "base/workspace.h"
#include "store/samples.h"
#include "store/schema.h"

#include <unistd.h>

static const struct {
  const char *name, *script;
} parts[] = {
    {"sources", "UPDATE source SET bytes = NULL, data = NULL"},
    // Live IR tells as much of the code as bitcode does.
    {"inputs", "DELETE FROM input; DELETE FROM asset; DELETE FROM asset_use; DELETE FROM history"},
    {"ir", "DELETE FROM history"},
    {"remarks", "DELETE FROM remark_block; DELETE FROM remark_file; DELETE FROM unlocated;"
                "DELETE FROM source"},
    {"samples", "DELETE FROM profile"},
    {"commands", "UPDATE process SET command = NULL, frontend_command = NULL;"
                 "UPDATE run SET command = NULL; UPDATE profile SET command = NULL"},
};

bool export_leave_out(struct export_job *job, struct slice name) {
  for (size_t i = 0; i < COUNT_OF(parts); i++)
    if (slice_is(name, parts[i].name))
      return job->left_out |= 1U << i;
  return false;
}

static bool strip(const char *path, unsigned left_out, struct error *error) {
  struct database copy;
  database_open(&copy, path, SQLITE_OPEN_READWRITE);
  database_script(&copy, "PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF");
  schema_upgrade(&copy, true);
  for (size_t i = 0; i < COUNT_OF(parts); i++)
    if (left_out >> i & 1)
      database_script(&copy, parts[i].script);
  samples_sweep(&copy);
  database_script(&copy, "VACUUM"); // or what was deleted would still be in the file
  database_close(&copy);
  return database_check(&copy, error);
}

bool export_recording(const struct export_job *job, struct error *error) {
  const char *folder = workspace_create(&job->notes->arena, error);
  if (!folder)
    return false;
  const char *path = arena_format(&job->notes->arena, "%s/copy.db", folder);
  struct slice bytes = {0};
  bool copied = file_copy(job->database->name, path, error) && strip(path, job->left_out, error) &&
                file_map(path, &bytes, error);
  if (copied)
    fwrite(bytes.bytes, 1, bytes.length, job->out);
  if (job->left_out && !(job->left_out >> (COUNT_OF(parts) - 1)))
    VECTOR_PUSH(&job->notes->warnings, "the copy still has names, paths and command lines, with "
                                       "their -D values; --without commands leaves out the last");
  file_unmap(bytes);
  workspace_remove(folder);
  return copied;
}
