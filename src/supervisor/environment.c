#include "supervisor/environment.h"

#include "base/path.h"
#include "base/text.h"
#include "base/workspace.h"
#include "wire/library_files.h"
#include "wire/log_format.h"
#include "wire/user_cache.h"

#include <unistd.h>

// LD_PRELOAD splits at spaces and colons, expands "$", and has no quoting.
static bool fits_in_preload(const char *path) {
  return !strpbrk(path, " :$");
}

// The folder of the libraries, by a path that LD_PRELOAD can hold.
static const char *reachable_libraries(struct environment *environment, struct arena *arena,
                                       const char *folder, const struct install *install,
                                       struct error *error) {
  if (fits_in_preload(install->folder))
    return install->folder;
  if (!fits_in_preload(folder) &&
      !(folder = environment->own_folder = workspace_create_under(arena, "/tmp", error)))
    return NULL;
  const char *link = arena_format(arena, "%s/lib", folder);
  return symlink(install->folder, link) == 0 || error_from_errno(error, "%s", link) ? link : NULL;
}

// Our library goes last, since the user's may have to be first. An outer `record`'s is dropped.
static char *preload_variable(struct arena *arena, const char *libraries) {
  SCOPED(buffer) text = {0};
  buffer_append_string(&text, "LD_PRELOAD=");
  const char *existing = getenv("LD_PRELOAD");
  for (const char *entry = existing ? existing : ""; *(entry += strspn(entry, " :"));) {
    const char *path = arena_copy(arena, entry, strcspn(entry, " :"));
    if (strcmp(path_basename(path), PRELOAD_FILE) != 0)
      buffer_format(&text, "%s:", path);
    entry += strlen(path);
  }
  return arena_format(arena, "%s%s/" PRELOAD_FILE, buffer_string(&text), libraries);
}

bool environment_make(struct environment *environment, struct arena *arena, const char *folder,
                      const struct install *install, struct error *error) {
  const char *libraries = reachable_libraries(environment, arena, folder, install, error);
  if (!libraries)
    return false;
  char cache[PATH_MAX]; // without one, each build tries the adapters anew
  if (user_cache_make(cache, NULL, ""))
    (void)!symlink(cache, arena_format(arena, "%s/" USER_CACHE_LINK, folder));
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
  environment->variables = copy;
  return true;
}

void environment_remove(const struct environment *environment) {
  if (environment->own_folder)
    workspace_remove(environment->own_folder);
}
