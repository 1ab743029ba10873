#include "import/remark_paths.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#include <sys/stat.h>

static void load_commands(struct remark_paths *paths, const char *file) {
  struct error error;
  uint64_t key = map_hash_string(file, 0);
  if (!map_add(&paths->searched, key))
    return;
  if (file_is_regular(file) && !compile_commands_load(&paths->commands, file, &error))
    store_warn(paths->store, "%s", error.message);
}

static void find_commands(struct remark_paths *paths) {
  const struct path_options *options = paths->options;
  struct arena *arena = &paths->arena;
  if (options->commands) {
    load_commands(paths, path_resolve(arena, options->directory, options->commands));
    return;
  }
  for (const char *folder = paths->folder; folder[1]; folder = path_folder(arena, folder))
    load_commands(paths, path_resolve(arena, folder, "compile_commands.json"));
  const char *tops[] = {options->directory, options->source_root};
  for (size_t i = 0; i < COUNT_OF(tops) && tops[i]; i++) {
    load_commands(paths, path_resolve(arena, tops[i], "compile_commands.json"));
    load_commands(paths, path_resolve(arena, tops[i], "build/compile_commands.json"));
  }
}

static void cut_suffix(char *name, const char *suffix) {
  if (text_ends_with(name, suffix) && strlen(path_basename(name)) > strlen(suffix))
    name[strlen(name) - strlen(suffix)] = '\0';
}

// clang writes "a.opt.yaml" beside "a.o"; lld "prog.opt.ld.yaml", and for ThinLTO that and
// ".thin.1.yaml"; rustc "UNIT.opt.opt.yaml", "UNIT.codegen.opt.yaml" and "UNIT.lto.opt.yaml".
static const char *phase_by_name(const char *name) {
  if (strstr(name, ".thin.") || strstr(name, ".lto.opt.") || strstr(name, ".thin-lto.opt."))
    return "thin-lto";
  return strstr(name, ".opt.ld.") ? "full-lto" : "compile";
}

struct remark_origin remark_paths_enter(struct remark_paths *paths, const char *file) {
  static const char *const suffixes[] = {".gz", ".zst", ".yaml", ".yml", ".bitstream", ".opt"};
  struct arena *arena = &paths->arena;
  const char *root = store_root(paths->store);
  arena_free(arena);
  map_free(&paths->ids);
  paths->sources.skip_text = paths->options->skip_text;
  bool piped = strcmp(file, "-") == 0;
  const char *absolute = path_resolve(arena, paths->options->directory, file);
  paths->folder = path_folder(arena, absolute);
  struct stat status;
  paths->written =
      !piped && stat(file, &status) == 0 && S_ISREG(status.st_mode) ? status.st_mtime : 0;
  find_commands(paths);
  char *stem = arena_string(arena, absolute);
  for (size_t i = 0; i < COUNT_OF(suffixes); i++)
    cut_suffix(stem, suffixes[i]);
  const struct compile_command *command = compile_commands_for_output(&paths->commands, stem);
  paths->compiled_in = command ? command->directory : NULL;
  if (piped)
    return (struct remark_origin){"<stdin>", "<stdin>", "compile"};
  return (struct remark_origin){path_from_root(arena, root, absolute),
                                path_from_root(arena, root, command ? command->source : stem),
                                phase_by_name(path_basename(absolute))};
}

// clang may write a path relative to any folder above its own, and a build may put its remarks in
// any folder below.
static const char *find_from(struct arena *arena, const char *folder, const char *path) {
  for (; folder; folder = folder[1] ? path_folder(arena, folder) : NULL) {
    const char *candidate = sources_locate(arena, folder, path);
    if (file_is_regular(candidate))
      return candidate;
  }
  return NULL;
}

static const char *find_relative(struct remark_paths *paths, const char *path) {
  struct arena *arena = &paths->arena;
  const struct path_options *options = paths->options;
  const char *found = options->source_root ? sources_locate(arena, options->source_root, path) : "";
  if (file_is_regular(found) || (found = find_from(arena, paths->compiled_in, path)))
    return found;
  if (file_is_regular(found = sources_locate(arena, paths->folder, path)))
    return found;
  const struct compile_command *command = compile_commands_for_source(&paths->commands, path);
  if (command) {
    paths->compiled_in = paths->compiled_in ? paths->compiled_in : command->directory;
    return command->source;
  }
  if ((found = find_from(arena, paths->folder, path)) ||
      file_is_regular(found = sources_locate(arena, options->directory, path)))
    return found;
  // It is not here, but someone has said where it would be.
  const char *folder = paths->compiled_in ? paths->compiled_in : options->source_root;
  return folder ? path_resolve(arena, folder, path) : NULL;
}

static const char *with_forward_slashes(struct arena *arena, const char *written) {
  char *path = arena_string(arena, written);
  for (char *slash = path; (slash = strchr(slash, '\\'));)
    *slash = '/';
  return path;
}

// The last map that fits wins, as with compilers.
static const char *apply_maps(struct remark_paths *paths, const char *path) {
  const string_list *maps = &paths->options->maps;
  for (size_t i = maps->count; i-- > 0;) {
    const char *map = maps->items[i], *sign = strchr(map, '=');
    const char *mapped =
        sources_remap(&paths->arena, path, (struct slice){map, (size_t)(sign - map)}, sign + 1);
    if (!mapped)
      continue;
    const char *directory = paths->options->directory;
    const char *literal = path_resolve(&paths->arena, directory, mapped);
    return file_is_regular(literal) ? literal
                                    : path_resolve(&paths->arena, directory,
                                                   with_forward_slashes(&paths->arena, mapped));
  }
  return NULL;
}

static const char *find(struct remark_paths *paths, const char *path) {
  const char *found = apply_maps(paths, path);
  if (found || !path[0])
    return found;
  if (path[0] == '/')
    return sources_locate(&paths->arena, "/", path);
  found = path[1] == ':' ? NULL : find_relative(paths, path); // a drive is only for --path-map
  const char *mapped = found && !file_is_regular(found) ? apply_maps(paths, found) : NULL;
  return mapped ? mapped : found;
}

int64_t remark_paths_resolve(struct remark_paths *paths, const char *written) {
  uint64_t key = map_hash_string(written, 0);
  int64_t id = (int64_t)map_get(&paths->ids, key);
  if (id)
    return id;
  const char *found = find(paths, written);
  if (strchr(written, '\\') && !(found && file_is_regular(found))) // it may be from Windows
    found = find(paths, with_forward_slashes(&paths->arena, written));
  struct source_file file = {.path = written, .standing = SOURCE_UNRESOLVED};
  if (found) {
    // Anyone may have written the remarks, and the recording may be passed on: it must not pick up
    // just any file that they name.
    file = (struct source_file){path_from_root(&paths->arena, store_root(paths->store), found),
                                sources_is_named_like_code(found) ? found : NULL,
                                .standing = SOURCE_ORDINARY};
  } else if (written[0] && written[0] != '<') {
    snprintf(paths->example, sizeof paths->example, "%s", written);
    map_add(&paths->unresolved, key);
  }
  struct stat status;
  if (file.local && paths->written && stat(file.local, &status) == 0 &&
      status.st_mtime > paths->written + 1) {
    snprintf(paths->newer_example, sizeof paths->newer_example, "%s", file.path);
    map_add(&paths->newer, map_hash_string(file.path, 0));
  }
  id = sources_add(&paths->sources, paths->store, &file);
  map_put(&paths->ids, key, (uint64_t)id);
  return id;
}

void remark_paths_finish(struct remark_paths *paths) {
  size_t count = paths->unresolved.count;
  if (count && !paths->options->skip_text)
    store_warn(paths->store,
               "%zu source file%s not found, such as %s; import with --source-root DIR or "
               "--path-map OLD=NEW to annotate %s",
               count, count == 1 ? " was" : "s were", paths->example, count == 1 ? "it" : "them");
  if (paths->newer.count && !paths->options->skip_text)
    store_warn(
        paths->store,
        "%s%s is newer than its remarks; if it was edited, they may point to the wrong lines",
        paths->newer_example, paths->newer.count > 1 ? ", among others," : "");
  map_free(&paths->newer);
  sources_free(&paths->sources);
  compile_commands_free(&paths->commands);
  map_free(&paths->searched);
  map_free(&paths->unresolved);
  map_free(&paths->ids);
  arena_free(&paths->arena);
}
