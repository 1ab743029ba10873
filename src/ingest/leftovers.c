#include "ingest/leftovers.h"

#include "base/path.h"
#include "base/text.h"

#include <fts.h>

// The root may be a home folder. The search must stay short beside the build, so it gives up after
// this many files.
enum { MOST_FILES = 20000, MORE_FOR_EACH_PATH_COMPILED = 100 };

// A name without a dot may be a program. rustc's output is known by its ".d" file, which has the
// name that job.c gives the product.
static bool may_be_source_or_output(const char *name) {
  static const char *const endings[] = {".c",   ".cc", ".cpp", ".cxx", ".c++",   ".C",   ".cppm",
                                        ".ixx", ".m",  ".mm",  ".cu",  ".i",     ".ii",  ".ll",
                                        ".bc",  ".o",  ".obj", ".lo",  ".s",     ".out", ".elf",
                                        ".so",  ".d",  ".exe", ".dll", ".dylib", ".wasm"};
  const char *dot = strrchr(name, '.');
  for (size_t i = 0; dot && i < COUNT_OF(endings); i++)
    if (strcmp(dot, endings[i]) == 0)
      return true;
  return !dot || strstr(name, ".so.");
}

void leftovers_note(struct store *store) {
  SCOPED(arena) arena = {0};
  SCOPED(map) compiled = {0};
  SCOPED_VECTOR(uint64_t) hashes = {0};
  store_list_compiled_paths(store, &compiled);
  const char *root = store_root(store);
  size_t files_left = MOST_FILES + MORE_FOR_EACH_PATH_COMPILED * compiled.count;
  FTS *tree = fts_open((char *[]){(char *)arena_string(&arena, root), NULL},
                       FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);
  for (FTSENT *file; tree && files_left && (file = fts_read(tree)); files_left--) {
    const char *path = path_inside(root, file->fts_path);
    if (file->fts_info == FTS_D && strcmp(file->fts_name, ".git") == 0)
      fts_set(tree, file, FTS_SKIP);
    if (!path || file->fts_info == FTS_D || file->fts_info == FTS_DP ||
        !may_be_source_or_output(file->fts_name))
      continue;
    uint64_t hash = map_hash(path, strlen(path) - (text_ends_with(path, ".d") ? 2 : 0), 0);
    if (!map_get(&compiled, hash))
      VECTOR_PUSH(&hashes, hash);
  }
  if (!tree || !files_left) {
    hashes.count = 0;
    VECTOR_PUSH(&hashes, LEFTOVERS_UNKNOWN);
  }
  store_set_leftovers(store, hashes.items, hashes.count);
  if (tree)
    fts_close(tree);
}
