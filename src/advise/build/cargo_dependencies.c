// A dependency in a Cargo.toml that no source of its package mentions. Removing it saves the crates
// that nothing else needs.
#include "advise/build/crates.h"

#include "advise/build/manifest.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

enum { DEEPEST_FOLDER = 16 };

// Appends all of a package's Rust, also the tests and the modules that this build left out, and
// its Markdown, which may have tests too.
static void read_sources(struct buffer *out, const char *folder, int depth) {
  SCOPED(arena) arena = {0};
  SCOPED_LIST(string_list) paths = {0};
  SCOPED(buffer) text = {0};
  if (depth > DEEPEST_FOLDER || file_is_regular(arena_format(&arena, "%s/CACHEDIR.TAG", folder)) ||
      (depth && file_is_regular(arena_format(&arena, "%s/Cargo.toml", folder))))
    return;
  file_list(&arena, folder, "", &paths, IGNORE_ERROR);
  VECTOR_FOR_EACH(path, &paths) {
    if (!text_ends_with(*path, ".rs") && !text_ends_with(*path, ".md")) {
      if (path_basename(*path)[0] != '.')
        read_sources(out, *path, depth + 1);
    } else if (file_read(*path, 64 << 20, &text, IGNORE_ERROR)) {
      buffer_append_string(out, buffer_string(&text));
    }
  }
}

// Whether a dependency's name, which has "_" for each "-", is somewhere in `text`.
static bool mentions(const char *text, const char *name) {
  SCOPED(arena) arena = {0};
  char *plain = arena_string(&arena, text);
  for (char *dash = plain; (dash = strchr(dash, '-'));)
    *dash = '_';
  return strstr(plain, name);
}

// The line that declares the dependency, if it is the only one that mentions it, and has all of it.
// One that asks for features may be there to switch them on for another crate, and one with an
// upper limit to hold a version down.
static const struct manifest_line *only_line(const struct manifest *manifest, const char *table,
                                             const char *name) {
  const struct manifest_line *found = NULL;
  VECTOR_FOR_EACH(line, &manifest->lines) {
    const char *text = source_quote(manifest->arena, manifest->source, line->span);
    if (!mentions(text, name))
      continue;
    const char *key = line->key ? line->key + strlen(line->table) + (line->table[0] != 0) : "";
    if (found || strcmp(line->table, table) != 0 || strlen(key) != strlen(name) ||
        !mentions(key, name) || strstr(text, "features") || strstr(text, "workspace") ||
        strpbrk(line->value, "<~") || strstr(line->value, "\"=") || strstr(line->value, "'=") ||
        (line->value[0] == '{' && !strchr(line->value, '}')))
      return NULL;
    found = line;
  }
  return found;
}

// cargo gives a crate all the features that any of its users ask for. So a crate that stays may
// lose some with a package that goes. The commands do not say who asked for which.
static bool may_change_features(const crate_list *crates, const bool *is_needed) {
  SCOPED(map) gone = {0}; // by folder, which a package's build script shares
  for (size_t i = 0; i < crates->count; i++)
    if (!is_needed[i])
      map_add(&gone, map_hash_string(crates->items[i].directory, 0));
  VECTOR_FOR_EACH(crate, crates)
    if (map_get(&gone, map_hash_string(crate->directory, 0)))
      VECTOR_FOR_EACH(used, &crate->dependencies)
        if (is_needed[used->crate] && crates->items[used->crate].has_features)
          return true;
  return false;
}

// Claims the crates that only this dependency leads to, and returns their time. It claims none if
// the program might change without them.
static int64_t claim_crates(const crate_list *crates, const struct dependency *dependency,
                            struct build_change *change) {
  SCOPED_MEMORY bool *is_needed = memory_allocate(crates->count, sizeof *is_needed);
  SCOPED_MEMORY bool *is_below = memory_allocate(crates->count, sizeof *is_below);
  crate_mark_needed(crates, dependency->crate, NULL, true, is_below);
  for (size_t i = 0; i < crates->count; i++)
    if (!is_below[i] || crates->items[i].is_member)
      crate_mark_needed(crates, i, dependency, true, is_needed);
  if (may_change_features(crates, is_needed))
    return 0;
  int64_t ns = 0;
  for (size_t i = 0; i < crates->count; i++)
    if (!is_needed[i]) {
      const struct compile_cost *cost = crates->items[i].cost;
      VECTOR_PUSH(&change->claims, (struct claim){cost->id, COST_FRONT_END, cost->frontend_ns});
      VECTOR_PUSH(&change->claims, (struct claim){cost->id, COST_LLVM, cost->llvm_ns});
      ns += cost->cpu_ns;
    }
  return ns;
}

static void propose_removal(struct build_survey *survey, const crate_list *crates,
                            const struct crate *crate, const struct dependency *dependency,
                            const struct manifest *manifest) {
  const char *table =
      text_after(crate->name, "build_script_") ? "build-dependencies" : "dependencies";
  const struct manifest_line *line = only_line(manifest, table, dependency->name);
  if (!line)
    return;
  struct build_change change = {
      "setting", manifest->source->file->shown, source_line_at(manifest->source, line->span.start),
      .advice = arena_format(survey->arena, "remove the dependency `%s`", dependency->name),
      .promise = "the next build takes it out of Cargo.lock, which --locked does not allow. A "
                 "macro may need it in tests or with other features, so run `cargo check "
                 "--all-targets --all-features`"};
  int64_t ns = claim_crates(crates, dependency, &change);
  if (!change.claims.count)
    return;
  change.cause = arena_format(
      survey->arena,
      "no source of this package mentions `%s`, which takes %s to compile in %lld crate%s",
      dependency->name, text_duration(ns).text, COUNTED(change.claims.count / 2));
  VECTOR_FOR_EACH(each, crates) // cargo compiles again all that depends on this package
    if (each->is_member)
      VECTOR_PUSH(&change.claims, (struct claim){each->cost->id, COST_FRONT_END, 0});
  VECTOR_PUSH(&change.splices, (struct splice){manifest->source, line->span, ""});
  survey_add(survey, change);
}

// Generated code, and a module or a target from another folder, may use any dependency.
static bool has_unread_code(const struct manifest *manifest, const char *sources) {
  VECTOR_FOR_EACH(line, &manifest->lines) {
    const char *text = source_quote(manifest->arena, manifest->source, line->span);
    if (strstr(text, ".rs") && (strstr(text, "../") || strstr(text, "\"/") || strstr(text, "'/")))
      return true;
  }
  for (const char *at = sources; (at = strstr(at, "cfg_attr")); at++)
    if (memmem(at, strcspn(at, "]"), "path", strlen("path")))
      return true;
  return strstr(sources, "OUT_DIR") || strstr(sources, "#[path") || strstr(sources, "include!") ||
         strstr(sources, "_mod!");
}

void propose_unused_crates(struct build_survey *survey) {
  SCOPED_CRATES crates = {0};
  if (survey->is_local)
    crate_list_read(&crates, survey);
  VECTOR_FOR_EACH(crate, &crates) {
    const char *folder = crate->profile && crate->is_member && crate->dependencies.count
                             ? crate_package_folder(survey->arena, crate)
                             : NULL;
    if (!folder)
      continue;
    SCOPED(manifest)
    manifest = manifest_read(
        survey_source(survey, arena_format(survey->arena, "%s/Cargo.toml", folder)), survey->arena);
    SCOPED(buffer) sources = {0};
    read_sources(&sources, folder, 0);
    const char *text = buffer_string(&sources);
    if (has_unread_code(&manifest, text))
      continue;
    VECTOR_FOR_EACH(dependency, &crate->dependencies)
      if (!strstr(text, dependency->name) && !text_ends_with(dependency->name, "_sys"))
        propose_removal(survey, &crates, crate, dependency, &manifest);
  }
}
