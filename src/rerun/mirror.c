#include "rerun/mirror.h"

#include "base/file.h"
#include "base/path.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

const char *mirror_path(struct replay *replay, const char *path) {
  struct rerun *job = &replay->job;
  return replay->recompile.overlays.count && path[0] == '/'
             ? arena_format(&job->arena, "%s/mirror%s", job->folder, path[1] ? path : "")
             : path;
}

// Afterwards no part of the mirrored path is a link, so nothing can be written through one.
static bool make_folder(struct replay *replay, const char *folder, struct error *error) {
  struct arena *arena = &replay->job.arena;
  if (folder[1] && !make_folder(replay, path_folder(arena, folder), error))
    return false;
  const char *copy = mirror_path(replay, folder);
  struct stat status;
  if (lstat(copy, &status) == 0 && S_ISDIR(status.st_mode))
    return true;
  unlink(copy);
  if (mkdir(copy, 0700) != 0)
    return error_from_errno(error, "%s", copy);
  SCOPED_LIST(string_list) entries = {0};
  file_list(arena, folder, "", &entries, IGNORE_ERROR);
  VECTOR_FOR_EACH(entry, &entries) {
    const char *link = arena_format(arena, "%s/%s", copy, path_basename(*entry));
    if (symlink(*entry, link) != 0 && errno != EEXIST)
      return error_from_errno(error, "%s", link);
  }
  return true;
}

const char *mirror_add_folder(struct replay *replay, const char *folder, struct error *error) {
  return !replay->recompile.overlays.count || make_folder(replay, folder, error)
             ? mirror_path(replay, folder)
             : NULL;
}

bool mirror_make(struct replay *replay, struct error *error) {
  struct recompile *own = &replay->recompile;
  VECTOR_FOR_EACH(overlay, &own->overlays) {
    if (!make_folder(replay, path_folder(&replay->job.arena, overlay->path), error))
      return false;
    unlink(mirror_path(replay, overlay->path));
    if (!file_write(mirror_path(replay, overlay->path), overlay->text, 0600, error))
      return false;
  }
  own->folder = mirror_add_folder(replay, own->directory, error);
  return own->folder != NULL;
}
