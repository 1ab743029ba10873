// LLVM's own writer makes this format, in the worker, from our YAML.
#include "front/export/export.h"

#include "base/workspace.h"
#include "worker/launch.h"

static bool write_yaml(const struct export_job *job, const char *path, struct error *error) {
  struct export_job to_file = *job;
  if (!(to_file.out = fopen(path, "we")))
    return error_from_errno(error, "%s", path);
  bool exported = export_remarks_yaml(&to_file, error), lost = ferror(to_file.out);
  return (fclose(to_file.out) == 0 && !lost) ? exported : error_from_errno(error, "%s", path);
}

bool export_remarks_bitstream(const struct export_job *job, struct error *error) {
  struct arena *arena = &job->notes->arena;
  struct install install;
  if (!install_find(arena, &install, error))
    return false;
  struct worker worker;
  const char *folder = worker_find(arena, &install, job->llvm_major, NULL, &worker, error)
                           ? workspace_create(arena, error)
                           : NULL;
  if (!folder)
    return false;
  const char *yaml = arena_format(arena, "%s/remarks.yaml", folder);
  struct subprocess command =
      worker_command(arena, &worker, (const char *const[]){"yaml-to-bitstream", yaml, NULL});
  command.output = fileno(job->out);
  bool exported = write_yaml(job, yaml, error) && subprocess_run(&command, error) == 0;
  workspace_remove(folder);
  return exported;
}
