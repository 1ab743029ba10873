#include "store/carry_over.h"

#include "base/path.h"
#include "base/text.h"
#include "store/outputs.h"

// A row of the table `process`.
struct compile {
  int64_t id, identity, start_ns;
  const char *host, *subject, *product, *command;
  bool is_whole, has_modules;
  bool is_from_build; // not from a JIT session or an imported file, which leave no output
  int64_t run_end_ns;
  bool has_output_state; // a recording of format 3 has none
  struct output_state output;
};

typedef VECTOR(struct compile) compile_list;

static compile_list list_compiles(struct arena *arena, struct database *database) {
  compile_list compiles = {0};
  SQL_FOR_EACH(
      row, database,
      "SELECT p.id, identity, p.start_ns, host, subject, product, iif(host = 'rustc', p.command, "
      "''),"
      " whole, p.id IN (SELECT process_id FROM module),"
      " (run.start_ns NOT NULL OR o.process_id NOT NULL)"
      "  AND p.id NOT IN (SELECT process_id FROM module WHERE phase = 'jit'),"
      " run.start_ns + run.wall_ns, o.process_id, path, bytes, modified_ns, hash, had_source"
      " FROM process p JOIN run ON run.id = run_id LEFT JOIN output o ON o.process_id = p.id")
    VECTOR_PUSH(&compiles,
                (struct compile){
                    .id = column_integer(row, 0),
                    .identity = column_integer(row, 1),
                    .start_ns = column_integer(row, 2),
                    .host = column_copy(row, 3, arena),
                    .subject = column_copy(row, 4, arena),
                    .product = column_copy(row, 5, arena),
                    .command = column_copy(row, 6, arena),
                    .is_whole = column_integer(row, 7),
                    .has_modules = column_integer(row, 8),
                    .is_from_build = column_integer(row, 9),
                    .run_end_ns = column_integer(row, 10),
                    .has_output_state = column_integer(row, 11),
                    .output = {column_text(row, 12)[0] ? column_copy(row, 12, arena) : NULL,
                               column_integer(row, 13), column_integer(row, 14),
                               column_integer(row, 15), column_integer(row, 16)},
                });
  return compiles;
}

// Several sets of texts, in one map.
enum set {
  EARLIER_PRODUCT,
  KEPT_SUBJECT,
  NEW_IDENTITY,
  NEW_SUBJECT,
  NEW_CRATE,           // by crate_key(); only crates whose output file name is new
  NEW_PRODUCT,         // of any compile, even one that failed
  NEW_PRODUCT_BUILT,   // of one that has modules
  NEW_PRODUCT_IN_FULL, // of one that used no cache
};

struct planner {
  struct arena *arena;
  const struct store_options *options;
  struct map sets;
  int64_t start_ns; // of the new run's first compile
  size_t new_subjects, kept_subjects, subjects_in_both;
  bool names_a_source; // true for `clang -c a.c`, false for `make`
  bool is_same_build;  // the new run rebuilt an earlier output, or ran at the same time
};

static bool has(const struct planner *planner, enum set set, const char *text) {
  return map_get(&planner->sets, map_hash_string(text, set));
}

// Returns whether the text is new to the set.
static bool add(struct planner *planner, enum set set, const char *text) {
  return map_add(&planner->sets, map_hash_string(text, set));
}

static const char *identity_of(struct planner *planner, const struct compile *compile) {
  return arena_format(planner->arena, "%lld", (long long)compile->identity);
}

// When a crate's version or features change, cargo gives its output a new hash and never deletes
// the old file. So identify a crate by output folder, name and type. "" for other compilers.
static const char *crate_key(struct planner *planner, const struct compile *compile) {
  const char *type = strstr(compile->command, "--crate-type ");
  if (!type)
    return "";
  type += strlen("--crate-type ");
  return arena_format(planner->arena, "%s %s %.*s", path_folder(planner->arena, compile->product),
                      compile->subject, (int)strcspn(type, " "), type);
}

static void note_new_compile(struct planner *planner, const struct compile *compile,
                             const char *command) {
  add(planner, NEW_IDENTITY, identity_of(planner, compile));
  add(planner, NEW_PRODUCT, compile->product);
  planner->start_ns = MIN(planner->start_ns, compile->start_ns);
  if (!compile->has_modules)
    return;
  add(planner, NEW_PRODUCT_BUILT, compile->product);
  if (compile->is_whole)
    add(planner, NEW_PRODUCT_IN_FULL, compile->product);
  const char *crate = crate_key(planner, compile);
  if (crate[0] && !has(planner, EARLIER_PRODUCT, compile->product))
    add(planner, NEW_CRATE, crate);
  planner->new_subjects += add(planner, NEW_SUBJECT, compile->subject);
  const char *name = path_basename(compile->subject);
  planner->names_a_source |=
      !compile->is_from_build || (command && strchr(name, '.') && strstr(command, name));
}

// Whether what an earlier compile made is still a part of the build, as far as the disk shows.
static bool is_still_built(struct planner *planner, const struct compile *compile) {
  const char *root = planner->options->root;
  const struct output_state *output = &compile->output;
  if (!compile->is_from_build || has(planner, NEW_CRATE, crate_key(planner, compile)))
    return false;
  // Zig's outputs stay in its cache, so keep one until the new run builds the same subject.
  if (strcmp(compile->host, "zig") == 0)
    return !has(planner, NEW_SUBJECT, compile->subject);
  if (!compile->has_output_state)
    return outputs_find(planner->arena, root, compile->host, compile->product);
  if (output->had_source && !outputs_exist(planner->arena, root, compile->subject))
    return false;
  if (output->path)
    return outputs_exist(planner->arena, root, output->path);
  // The build renamed the object, or put it in an archive and deleted it.
  return output->had_source && compile->is_whole && !has(planner, NEW_SUBJECT, compile->subject);
}

// A compile that the new run has redone only in part is kept here; update.c drops the modules of it
// that were compiled again.
static bool carries_over(struct planner *planner, const struct compile *compile) {
  bool is_rebuilt = has(planner, NEW_PRODUCT_BUILT, compile->product);
  bool is_concurrent = compile->run_end_ns > planner->start_ns;
  planner->is_same_build |= (is_rebuilt && compile->is_from_build) || is_concurrent;
  if (has(planner, NEW_IDENTITY, identity_of(planner, compile)) ||
      has(planner, compile->has_modules ? NEW_PRODUCT_IN_FULL : NEW_PRODUCT, compile->product))
    return false;
  if (planner->options->mode == STORE_UPDATE || is_concurrent)
    return true;
  return is_still_built(planner, compile);
}

static bool is_outdated(struct planner *planner, const struct compile *compile) {
  const char *root = planner->options->root;
  return compile->output.path && !has(planner, NEW_PRODUCT, compile->product) &&
         outputs_exist(planner->arena, root, compile->output.path) &&
         outputs_changed(planner->arena, root, &compile->output);
}

// A run that rebuilt no earlier output is still a different build, not an incremental one, if it
// compiled most of the kept sources again (another configuration), or if its command names its
// sources and it compiled at least half as many as would be kept.
static bool is_another_build(const struct planner *planner) {
  return planner->options->mode == STORE_CONTINUE && !planner->is_same_build &&
         (2 * planner->subjects_in_both > planner->kept_subjects ||
          (planner->names_a_source && 2 * planner->new_subjects >= planner->kept_subjects));
}

struct carry_over carry_over_plan(struct arena *arena, struct database *earlier,
                                  struct database *run, const struct store_options *options,
                                  const char *command) {
  struct planner planner = {arena, options, .start_ns = INT64_MAX};
  SCOPED_LIST(compile_list) earlier_compiles = list_compiles(arena, earlier);
  SCOPED_LIST(compile_list) new_compiles = list_compiles(arena, run);
  VECTOR_FOR_EACH(compile, &earlier_compiles)
    add(&planner, EARLIER_PRODUCT, compile->product);
  VECTOR_FOR_EACH(compile, &new_compiles)
    note_new_compile(&planner, compile, command);

  struct carry_over plan = {0};
  VECTOR_FOR_EACH(compile, &earlier_compiles) {
    if (!carries_over(&planner, compile)) {
      VECTOR_PUSH(&plan.dropped, compile->id);
      plan.drops_modules |= compile->has_modules;
    } else if (compile->has_modules) {
      if (add(&planner, KEPT_SUBJECT, compile->subject)) {
        planner.kept_subjects++;
        planner.subjects_in_both += has(&planner, NEW_SUBJECT, compile->subject);
      }
      if (is_outdated(&planner, compile))
        VECTOR_PUSH(&plan.outdated, compile->output.path);
    }
  }
  plan.is_another_build = planner.kept_subjects && is_another_build(&planner);
  plan.keeps_any = planner.kept_subjects && !plan.is_another_build;
  map_free(&planner.sets);
  return plan;
}

void carry_over_free(struct carry_over *plan) {
  VECTOR_FREE(&plan->dropped);
  VECTOR_FREE(&plan->outdated);
}
