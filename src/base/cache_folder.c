#include "base/cache_folder.h"

#include "base/file.h"

const char *cache_folder(struct arena *arena) {
  char folder[PATH_MAX];
  return cache_folder_path(folder, "") && file_make_folders(folder, 0700, IGNORE_ERROR)
             ? arena_string(arena, folder)
             : NULL;
}
