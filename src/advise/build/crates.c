#include "advise/build/crates.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "ingest/job.h"

// ---- Commands

// cargo writes to target/PROFILE/deps, target/PROFILE/examples or target/PROFILE/build/NAME-HASH.
static const char *profile_in(struct arena *arena, const char *folder) {
  folder =
      text_ends_with(path_folder(arena, folder), "/build") ? path_folder(arena, folder) : folder;
  const char *kind = path_basename(folder), *name = path_basename(path_folder(arena, folder));
  if (!text_is_listed(" deps examples build ", kind, strlen(kind)))
    return NULL;
  return strcmp(name, "debug") == 0 ? "dev" : name;
}

// What follows -C. `*suffix` is set to the hash that cargo adds to the crate's files.
static void read_setting(struct crate *crate, const char *setting, const char **suffix) {
  const char *value = strchr(setting, '=') ? strchr(setting, '=') + 1 : "";
  if (text_after(setting, "opt-level="))
    crate->opt_level = value[0];
  else if (text_after(setting, "debuginfo="))
    crate->debug = text_is_listed(" 0 none ", value, strlen(value))   ? DEBUG_NONE
                   : text_is_listed(" 2 full ", value, strlen(value)) ? DEBUG_FULL
                                                                      : DEBUG_LINES;
  else if (text_after(setting, "incremental="))
    crate->is_incremental = true;
  else if (text_after(setting, "lto") || text_after(setting, "linker-plugin-lto"))
    crate->has_lto = !text_is_listed(" off no n false ", value, strlen(value));
  else if (text_after(setting, "extra-filename="))
    *suffix = value;
}

// The value of --extern is "NAME=FOLDER/libCRATE-HASH.rmeta". cargo starts a crate after those
// that it depends on, so they are in `by_file` already.
static void read_extern(struct crate *crate, struct arena *arena, const struct map *by_file,
                        const char *value) {
  const char *file = text_after(path_basename(value), "lib") ?: "";
  uint64_t number = map_get(by_file, map_hash(file, strcspn(file, "."), 0));
  if (number)
    VECTOR_PUSH(&crate->dependencies,
                (struct dependency){arena_copy(arena, value, strcspn(value, "=")), number - 1});
}

static void read_command(crate_list *crates, struct arena *arena, struct map *by_file,
                         const char *command) {
  struct crate *crate = VECTOR_LAST(crates);
  SCOPED_LIST(string_list) words = {0};
  job_split_command(arena, command, &words);
  const char *previous = "", *suffix = NULL, *folder = "/";
  VECTOR_FOR_EACH(each, &words) {
    const char *word = *each;
    if (strcmp(previous, "-C") == 0 || text_after(word, "-C")) {
      read_setting(crate, text_after(word, "-C") ?: word, &suffix);
    } else if (strcmp(previous, "--extern") == 0) {
      read_extern(crate, arena, by_file, word);
    } else if (strcmp(previous, "--out-dir") == 0) {
      folder = path_resolve(arena, crate->directory, word);
    } else if (strcmp(previous, "--crate-type") == 0) {
      crate->is_tool |= strcmp(word, "proc-macro") == 0;
    } else if (strcmp(previous, "--cfg") == 0) {
      crate->has_features |= text_after(word, "feature=") != NULL;
      crate->is_test |= strcmp(word, "test") == 0;
    } else if (strcmp(word, "--test") == 0) {
      crate->is_test = true;
    } else if (word[0] != '-' && text_ends_with(word, ".rs")) {
      crate->source = path_resolve(arena, crate->directory, word);
      crate->is_member = word[0] != '/'; // cargo gives a member's path from the workspace's root
    }
    previous = word;
  }
  crate->profile = profile_in(arena, folder);
  crate->is_member |= !crate->profile;
  map_put(by_file, map_hash_string(arena_format(arena, "%s%s", crate->name, suffix ?: ""), 0),
          crates->count);
}

void crate_mark_needed(const crate_list *crates, size_t crate, const struct dependency *without,
                       bool with_tools, bool *is_needed) {
  is_needed[crate] = true;
  VECTOR_FOR_EACH(dependency, &crates->items[crate].dependencies)
    if (dependency != without && !is_needed[dependency->crate] &&
        (with_tools || !crates->items[dependency->crate].is_tool))
      crate_mark_needed(crates, dependency->crate, without, with_tools, is_needed);
}

void crate_list_read(crate_list *crates, struct build_survey *survey) {
  struct arena *arena = survey->arena;
  SCOPED(map) by_file = {0};
  SQL_FOR_EACH(row, survey->recording,
               "SELECT id, subject, directory, command FROM process WHERE host = 'rustc'"
               " ORDER BY start_ns, id") {
    const char *name = column_copy(row, 1, arena);
    if (text_ends_with(name, ".rs")) // rustc was given no --crate-name
      name = arena_copy(arena, path_basename(name), strlen(path_basename(name)) - strlen(".rs"));
    VECTOR_PUSH(crates, (struct crate){cost_of_process(&survey->cost, column_integer(row, 0)), name,
                                       path_resolve(arena, "/", column_text(row, 2)), .source = "/",
                                       .opt_level = '0',
                                       .is_tool = text_after(name, "build_script_") != NULL});
    read_command(crates, arena, &by_file, column_text(row, 3));
  }
  SCOPED_MEMORY bool *has_user = memory_allocate(crates->count + 1, sizeof *has_user);
  SCOPED_MEMORY bool *is_in_program = memory_allocate(crates->count + 1, sizeof *is_in_program);
  for (size_t i = crates->count; i-- > 0;) {
    struct crate *crate = &crates->items[i];
    VECTOR_FOR_EACH(dependency, &crate->dependencies)
      has_user[dependency->crate] = true;
    if (!has_user[i] && !crate->is_tool)
      crate_mark_needed(crates, i, NULL, false, is_in_program);
    crate->is_for_tools = !is_in_program[i];
  }
}

void crate_list_free(crate_list *crates) {
  VECTOR_FOR_EACH(crate, crates)
    VECTOR_FREE(&crate->dependencies);
  VECTOR_FREE(crates);
}

// ---- Sources

const char *crate_package_folder(struct arena *arena, const struct crate *crate) {
  for (const char *folder = crate->source; folder[1];) {
    folder = path_folder(arena, folder);
    if (file_is_regular(arena_format(arena, "%s/Cargo.toml", folder)))
      return folder;
  }
  return NULL;
}

// Follows `*path`, such as "io::File::open", through the files of modules as far as there are any,
// and leaves the rest in it.
static const struct source *file_of_module(struct build_survey *survey, const struct crate *crate,
                                           const char **path) {
  SCOPED(arena) arena = {0};
  const struct source *source = survey_source(survey, crate->source), *inner;
  const char *folder = path_folder(&arena, crate->source);
  for (const char *end; (end = strstr(*path, "::")); *path = end + 2, source = inner) {
    folder = arena_format(&arena, "%s/%.*s", folder, (int)(end - *path), *path);
    inner = survey_source(survey, arena_format(&arena, "%s.rs", folder))
                ?: survey_source(survey, arena_format(&arena, "%s/mod.rs", folder));
    if (!inner)
      break;
  }
  return source;
}

// Whether what the function is in, a `mod` or the type of an `impl`, is named in `path`.
static bool is_in_place(struct arena *arena, struct node function, const char *path) {
  struct node outer = node_around(function, "impl_item trait_item mod_item");
  struct node name = node_is(outer, "impl_item")
                         ? node_find(node_field(outer, "type"), "type_identifier")
                         : node_field(outer, "name");
  return node_exists(outer) ? node_exists(name) && strstr(path, node_text(arena, name))
                            : !strstr(path, "::");
}

struct node crate_find_function(struct build_survey *survey, const crate_list *crates,
                                const char *name) {
  SCOPED(arena) arena = {0};
  char *plain = arena_string(&arena, name + (name[0] == '<')); // "<app::Type as Trait>::method"
  if (text_ends_with(plain, "<>"))
    plain[strlen(plain) - strlen("<>")] = '\0';
  if (text_ends_with(plain, "::"))
    plain[strlen(plain) - strlen("::")] = '\0';
  struct node found = {0};
  VECTOR_FOR_EACH(crate, crates) {
    const char *path = text_after(plain, arena_format(&arena, "%s::", crate->name));
    const struct source *source =
        path && crate->is_member ? file_of_module(survey, crate, &path) : NULL;
    if (!source)
      continue;
    const char *wanted = arena_format(&arena, "fn %s", strrchr(plain, ':') + 1);
    for (const char *at = source->code; (at = strstr(at, wanted)); at++) {
      struct node function = tree_node_at(source, (size_t)(at - source->code));
      if (!node_is(function, "function_item") || node_is_same(function, found) ||
          !node_text_is(node_field(function, "name"), wanted + strlen("fn ")) ||
          !is_in_place(&arena, function, path))
        continue;
      if (node_exists(found))
        return (struct node){0};
      found = function;
    }
  }
  return found;
}
