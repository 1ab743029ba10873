#include "base/cache_folder.h"

#include "base/file.h"

const char *cache_folder(struct arena *arena) {
  const char *chosen = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
  const char *parent = chosen && chosen[0] == '/' ? chosen
                       : home && home[0] == '/'   ? arena_format(arena, "%s/.cache", home)
                                                  : NULL;
  const char *folder = parent ? arena_format(arena, "%s/optscope", parent) : NULL;
  struct error none;
  return folder && file_make_folders(folder, 0700, &none) ? folder : NULL;
}
