#include "ingest/sample_match.h"

#include "base/path.h"
#include "store/reader.h"

#include <limits.h>
#include <unistd.h>

struct recorded_function {
  int64_t id, code_bytes; // `code_bytes` is 0 if it has no code, or that is unknown
  const char *source;     // the last component of its module's name
  size_t earlier;         // index plus 1 of the previous function with this symbol, or 0
};

void sample_matcher_start(struct sample_matcher *matcher, struct database *database) {
  *matcher = (struct sample_matcher){.database = database};
  struct arena *arena = &matcher->arena;
  SCOPED(map) with_code = {0};
  matcher->root = store_read_root(database, arena);
  SQL_FOR_EACH(row, database, "SELECT text FROM file")
    VECTOR_PUSH(&matcher->files, column_copy(row, 0, arena));
  SQL_FOR_EACH(row, database,
               "SELECT f.id, code_bytes, text, m.name FROM function f"
               " JOIN symbol s ON s.id = symbol_id JOIN module m ON m.id = module_id"
               " WHERE cycle_size = 0 ORDER BY f.id") {
    uint64_t key = column_hash(row, 2);
    VECTOR_PUSH(&matcher->functions,
                (struct recorded_function){column_integer(row, 0), column_integer(row, 1),
                                           arena_string(arena, path_basename(column_text(row, 3))),
                                           map_get(&matcher->by_symbol, key)});
    map_put(&matcher->by_symbol, key, matcher->functions.count);
    if (column_integer(row, 1))
      map_add(&with_code, key);
  }
  matcher->names_with_code = with_code.count;
}

void sample_matcher_free(struct sample_matcher *matcher) {
  VECTOR_FREE(&matcher->functions);
  VECTOR_FREE(&matcher->files);
  map_free(&matcher->by_symbol);
  map_free(&matcher->paths);
  arena_free(&matcher->arena);
}

// Picks among the functions with this name: statics of several modules, or copies of an inline.
static const struct recorded_function *best_of(const struct sample_matcher *matcher,
                                               const char *name, const struct elf_symbol *symbol) {
  const struct recorded_function *best = NULL;
  int best_score = -1;
  for (size_t number =
           map_get(&matcher->by_symbol, map_hash(name, elf_length_of_whole_function(name), 0));
       number; number = matcher->functions.items[number - 1].earlier) {
    const struct recorded_function *function = &matcher->functions.items[number - 1];
    bool same_size =
        symbol && function->code_bytes && (uint64_t)function->code_bytes == symbol->size;
    bool same_file =
        symbol && symbol->file && !strcmp(path_basename(symbol->file), function->source);
    int score = 4 * (function->code_bytes != 0) + 2 * same_size + same_file;
    if (score > best_score) {
      best = function;
      best_score = score;
    }
  }
  return best;
}

int64_t sample_matcher_function(const struct sample_matcher *matcher, const char *name,
                                const struct elf_symbol *symbol) {
  const struct recorded_function *function = best_of(matcher, name, symbol);
  return function ? function->id : 0;
}

// Whether a local symbol is from a codegen unit of rustc that does not have the recorded function.
// Rust's precompiled library has its own copies of generic functions, under the same symbols.
static bool is_of_other_unit(const struct elf_symbol *symbol,
                             const struct recorded_function *function) {
  return symbol->file && strstr(symbol->file, "-cgu.") &&
         strcmp(symbol->file, function->source) != 0;
}

struct build_match sample_matcher_compare(const struct sample_matcher *matcher,
                                          const struct elf_file *file) {
  struct build_match match = {0};
  // By name: functions that were split into parts, and those that the file has at their recorded
  // size. Another local symbol with such a name is from an object that the build did not compile.
  SCOPED(map) split = {0}, found = {0};
  size_t shared = 0, sized = 0;
  VECTOR_FOR_EACH(symbol, &file->symbols) {
    const struct recorded_function *function = best_of(matcher, symbol->name, symbol);
    uint64_t key = map_hash(symbol->name, elf_length_of_whole_function(symbol->name), 0);
    if (symbol->name[elf_length_of_whole_function(symbol->name)])
      map_add(&split, key);
    else if (function && (uint64_t)function->code_bytes == symbol->size)
      map_add(&found, key);
  }
  VECTOR_FOR_EACH(symbol, &file->symbols) {
    const struct recorded_function *function = best_of(matcher, symbol->name, symbol);
    uint64_t key = map_hash(symbol->name, elf_length_of_whole_function(symbol->name), 0);
    sized += symbol->size != 0;
    shared += function != NULL;
    if (!function || !function->code_bytes || !symbol->size || map_get(&split, key))
      continue;
    bool differs = (uint64_t)function->code_bytes != symbol->size;
    if (differs && (map_get(&found, key) || is_of_other_unit(symbol, function)))
      continue;
    match.compared++;
    if (differs && !match.differing++) {
      match.example = symbol;
      match.example_bytes = function->code_bytes;
    }
  }
  // A name or two in common, such as `main`, say nothing unless their sizes agree.
  size_t fewest = MIN(sized, matcher->names_with_code);
  match.in_build = match.compared > match.differing || 2 * shared > fewest;
  return match;
}

static size_t common_components(const char *first, const char *second) {
  const char *a = first + strlen(first), *b = second + strlen(second);
  size_t count = 0;
  while (a > first && b > second && a[-1] == b[-1]) {
    a--;
    b--;
    count += *a == '/';
  }
  return count + (*a && *a != '/' && (a == first || a[-1] == '/') && (b == second || b[-1] == '/'));
}

// After -ffile-prefix-map, or a move of the tree, only the ends of the two paths agree.
static const char *closest_file(const struct sample_matcher *matcher, const char *path) {
  const char *best = NULL;
  size_t most = 0;
  VECTOR_FOR_EACH(file, &matcher->files) {
    size_t common = common_components(*file, path);
    if (common && common >= most)
      best = common > most ? *file : NULL;
    most = MAX(most, common);
  }
  return best;
}

static const char *exact_file(struct sample_matcher *matcher, const char *path) {
  const char *shown = path[0] == '/' ? path_from_root(&matcher->arena, matcher->root, path) : path;
  VECTOR_FOR_EACH(file, &matcher->files)
    if (strcmp(*file, shown) == 0)
      return *file;
  return NULL;
}

const char *sample_matcher_path(struct sample_matcher *matcher, const char *path, bool in_build) {
  uint64_t key = map_hash_string(path, in_build);
  const char *found = map_pointer(&matcher->paths, key);
  if (found)
    return found;
  char real[PATH_MAX];
  bool exists = path[0] == '/' && realpath(path, real);
  if (in_build && !(found = exact_file(matcher, path)) && exists)
    found = exact_file(matcher, real);
  // Match by suffix, unless the path exists under the root or /usr: then it is a different file.
  if (in_build && !found &&
      !(exists && (path_inside(matcher->root, real) || path_inside("/usr", real))))
    found = closest_file(matcher, path);
  if (!found)
    found =
        arena_string(&matcher->arena,
                     path[0] == '/' ? path_from_root(&matcher->arena, matcher->root, path) : path);
  map_put(&matcher->paths, key, (uintptr_t)found);
  return found;
}
