#include "supervisor/workspace.h"

#include "base/buffer.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "recorder/adapter.h"
#include "recorder/log_format.h"

#include <limits.h>
#include <unistd.h>

// LD_PRELOAD splits at spaces and colons, expands "$", and has no quoting.
static bool fits_in_preload(const char *path) {
  return !strpbrk(path, " :$");
}

static const char *create_under(struct arena *arena, const char *parent, struct error *error) {
  char absolute[PATH_MAX];
  char *folder =
      realpath(parent, absolute) ? arena_format(arena, "%s/optscope-XXXXXX", absolute) : NULL;
  if (folder && mkdtemp(folder))
    return folder;
  error_from_errno(error, "cannot make a temporary folder in %s", parent);
  return NULL;
}

const char *workspace_create(struct arena *arena, struct error *error) {
  const char *chosen = getenv("TMPDIR");
  const char *parents[] = {chosen && chosen[0] ? chosen : "/tmp", "/tmp", "/var/tmp"};
  struct error later;
  const char *folder = NULL;
  for (size_t i = 0; i < COUNT_OF(parents) && !folder; i++)
    folder = create_under(arena, parents[i], i ? &later : error);
  return folder;
}

void workspace_remove(const char *folder) {
  struct arena arena = {0};
  struct error ignored;
  string_list paths = {0};
  // A link to the libraries that had to be made elsewhere is noted here by another link.
  char elsewhere[PATH_MAX] = "";
  if (readlink(arena_format(&arena, "%s/elsewhere", folder), elsewhere, sizeof elsewhere - 1) > 0) {
    unlink(arena_format(&arena, "%s/lib", elsewhere));
    rmdir(elsewhere);
  }
  file_list(&arena, folder, "", &paths, &ignored);
  VECTOR_FOR_EACH(path, &paths)
    unlink(*path);
  rmdir(folder);
  VECTOR_FREE(&paths);
  arena_free(&arena);
}

// The folder of the libraries, by a path that LD_PRELOAD can hold.
static const char *reachable_libraries(struct arena *arena, const char *folder,
                                       const struct install *install, struct error *error) {
  if (fits_in_preload(install->folder))
    return install->folder;
  const char *parent = fits_in_preload(folder) ? folder : create_under(arena, "/tmp", error);
  if (!parent)
    return NULL;
  const char *link = arena_format(arena, "%s/lib", parent);
  if (symlink(install->folder, link) != 0 ||
      (parent != folder && symlink(parent, arena_format(arena, "%s/elsewhere", folder)) != 0)) {
    error_from_errno(error, "%s", link);
    return NULL;
  }
  return link;
}

// Ours goes last, since the user's may have to be first. One from an outer `record` is dropped.
static char *preload_variable(struct arena *arena, const char *libraries) {
  struct buffer text = {0};
  buffer_append_string(&text, "LD_PRELOAD=");
  const char *existing = getenv("LD_PRELOAD");
  for (const char *entry = existing ? existing : ""; *(entry += strspn(entry, " :"));) {
    const char *path = arena_copy(arena, entry, strcspn(entry, " :"));
    if (strcmp(path_basename(path), PRELOAD_FILE) != 0)
      buffer_format(&text, "%s:", path);
    entry += strlen(path);
  }
  char *variable = arena_format(arena, "%s%s/" PRELOAD_FILE, buffer_string(&text), libraries);
  buffer_free(&text);
  return variable;
}

char **workspace_environment(struct arena *arena, const char *folder, const struct install *install,
                             struct error *error) {
  const char *libraries = reachable_libraries(arena, folder, install, error);
  if (!libraries)
    return NULL;
  size_t count = 0;
  while (environ[count])
    count++;
  char **copy = (char **)arena_allocate(arena, (count + 3) * sizeof *copy), **out = copy;
  for (char **entry = environ; *entry; entry++)
    if (!text_after(*entry, "LD_PRELOAD=") && !text_after(*entry, LOG_FOLDER_VARIABLE "="))
      *out++ = *entry;
  *out++ = preload_variable(arena, libraries);
  *out++ = arena_format(arena, LOG_FOLDER_VARIABLE "=%s", folder);
  *out = NULL;
  return copy;
}
