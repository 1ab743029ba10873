// Proposes `precompile` statements for the methods of the user's Julia packages that a run
// compiled. Since Julia 1.9, a package's cache then holds their machine code, and that of all that
// they call.
#include "advise/build/inclusive_claims.h"
#include "advise/jit/syntax.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#include <ctype.h>

struct package {
  const char *name;
  struct node module; // its definition, in src/NAME.jl
  struct build_change change;
  struct buffer statements;
  int64_t count;
  const char *costliest;
};

typedef VECTOR(struct package) package_list;

// A package is a folder with a Project.toml, whose src/NAME.jl defines the module NAME. `path` is
// that of any of its sources.
static struct node find_module(struct build_survey *survey, const char *name, const char *path) {
  struct arena *arena = survey->arena;
  path = survey_owns(survey, path);
  for (; path && path[1]; path = path_folder(arena, path)) {
    if (!file_is_regular(arena_format(arena, "%s/Project.toml", path)) &&
        !file_is_regular(arena_format(arena, "%s/JuliaProject.toml", path)))
      continue;
    struct node root =
        tree_root(survey_source(survey, arena_format(arena, "%s/src/%s.jl", path, name)));
    struct node module = node_find(root, "module_definition");
    return node_text_is(node_find(module, "identifier"), name) ? module : (struct node){0};
  }
  return (struct node){0};
}

static struct package *package_of(struct build_survey *survey, package_list *packages,
                                  const char *function, const char *path) {
  size_t length = strcspn(function, ".");
  if (!function[length] || !isalpha((unsigned char)function[0]) || text_after(function, "Main."))
    return NULL;
  const char *name = arena_copy(survey->arena, function, length);
  VECTOR_FOR_EACH(package, packages)
    if (strcmp(package->name, name) == 0)
      return package;
  VECTOR_PUSH(packages, (struct package){name, .module = find_module(survey, name, path)});
  return VECTOR_LAST(packages);
}

// Whether the package can spell the signature. Its types must be of the package itself, of Base or
// Core, or of a module that its main file names. A closure's name changes with each edit.
static bool can_spell(const struct package *package, const char *signature) {
  if (!signature || strpbrk(signature, "#\"\n"))
    return false;
  for (const char *at = signature; *at;) {
    size_t length = strcspn(at, "{}(), <:"), first = strcspn(at, ".");
    SCOPED(arena) arena = {0};
    const char *module = first < length ? arena_copy(&arena, at, first) : "";
    if (isalpha((unsigned char)module[0]) && !text_is_listed(" Base Core ", module, first) &&
        (strcmp(module, "Main") == 0 || !node_exists(node_find_name(package->module, module))))
      return false;
    at += length ? length : 1;
  }
  return true;
}

// Returns the share of the function's instances that it has added. A name in a signature may not
// exist on another system or in another version of Julia. The `try` lets the package load there.
static double add_statements(struct build_survey *survey, struct package *package,
                             const struct source_function *function) {
  int64_t before = package->count;
  VECTOR_FOR_EACH(symbol, &function->symbols) {
    const char *signature =
        SQL_TEXT(survey->arena, survey->recording,
                 "SELECT signature FROM given_name WHERE symbol_id = ?", *symbol);
    const char *line =
        can_spell(package, signature)
            ? arena_format(survey->arena, "try precompile(%s) catch end\n", signature)
            : NULL;
    // Another process may have compiled the same instance, under another symbol.
    if (line && !strstr(buffer_string(&package->statements), line) &&
        !strstr(package->module.source->text.bytes, signature)) {
      buffer_append_string(&package->statements, line);
      package->count++;
    }
  }
  return (double)(package->count - before) / (double)function->instances;
}

static void add_change(struct build_survey *survey, struct package *package) {
  const struct source *source = package->module.source;
  struct build_change *change = &package->change;
  size_t end = node_span(package->module).end - strlen("end");
  change->kind = "cache";
  change->file = path_from_root(survey->arena, survey->root, source->file->path);
  change->line = source_line_at(source, end);
  change->cause =
      arena_format(survey->arena, "each run compiles `%s` again, though it is in the package %s",
                   package->costliest, package->name);
  change->advice = arena_format(survey->arena, "add %lld precompile statement%s to the package",
                                COUNTED(package->count));
  change->promise = "the package takes about as much longer to precompile, after each edit of it";
  change->subject = jit_cache_subject("julia", package->name);
  change->needs_cache = true;
  VECTOR_PUSH(&change->splices,
              splice_insertion(source, end,
                               arena_format(survey->arena, "%s%s\n",
                                            source->text.bytes[end - 1] == '\n' ? "" : "\n",
                                            buffer_string(&package->statements))));
  survey_add(survey, *change);
}

void propose_precompile_statements(struct build_survey *survey) {
  SCOPED(inclusive_costs) costs = survey_inclusive_costs(survey, "julia", WITH_REMOVAL_COSTS);
  SCOPED_LIST(package_list) packages = {0};
  SCOPED_MEMORY double *shares = memory_allocate(costs.functions.count + 1, sizeof *shares);
  SCOPED(map) seen = {0};
  VECTOR_FOR_EACH(origin, &costs.origins) {
    const struct source_function *function = &costs.functions.items[origin->function];
    // Many small methods add up, so each needs only a part of what a change must save.
    if (!function->node.is_users || !survey_is_worth(survey, 10 * function->inclusive_ns))
      continue;
    const char *name = call_node_name(&costs.reader, &function->node);
    struct package *package = package_of(survey, &packages, name, function->node.file);
    if (!package || !node_exists(package->module))
      continue;
    if (map_add(&seen, origin->function))
      shares[origin->function] = add_statements(survey, package, function);
    if (!package->costliest && package->count)
      package->costliest = name;
    VECTOR_FOR_EACH(part, &origin->parts) {
      change_claim_stages(&package->change, part->process, part->own, shares[origin->function]);
      change_claim_stages(&package->change, part->process, part->pulled_in,
                          shares[origin->function]);
    }
  }
  VECTOR_FOR_EACH(package, &packages) {
    if (package->count)
      add_change(survey, package);
    else
      VECTOR_FREE(&package->change.claims);
    buffer_free(&package->statements);
  }
}
