// The settings of a cargo profile that cost compile time. What the build used is read from rustc's
// commands, so nothing is offered that is set already.
#include "advise/build/crates.h"

#include "advise/build/manifest.h"
#include "base/text.h"

// The shares of a crate's whole compile that go, as measured with rustc 1.95.
static const double FULL_DEBUG_TO_LINES = 0.13, FULL_DEBUG_TO_NONE = 0.24, LINES_TO_NONE = 0.12;
static const double NO_INCREMENTAL = 0.15;
// The shares of its time in LLVM.
static const double OPTIMIZED_TO_LEVEL_0 = 0.8, OPTIMIZED_TO_LEVEL_1 = 0.15;

struct cargo_build {
  struct build_survey *survey;
  crate_list crates;
  const char *profile;
  const char *inherited; // "dev" for "test", "release" for "bench", and else `profile` itself
  struct manifest manifest;
};

// A change that is being put together.
struct proposal {
  struct build_change change;
  const char *lines; // for the advice
  int64_t crates, ns;
  bool lacks_edit;
};

#define TEXT(...) arena_format(build->survey->arena, __VA_ARGS__)

static const struct manifest_line *line_of(const struct cargo_build *build, const char *key) {
  return manifest_find(&build->manifest, TEXT("profile.%s.%s", build->profile, key))
             ?: manifest_find(&build->manifest, TEXT("profile.%s.%s", build->inherited, key));
}

static void claim(struct proposal *proposal, const struct crate *crate, double of_front_end,
                  double of_llvm) {
  const struct compile_cost *cost = crate->cost;
  VECTOR_PUSH(&proposal->change.claims,
              (struct claim){cost->id, COST_FRONT_END,
                             (int64_t)(of_front_end * (double)cost->frontend_ns)});
  VECTOR_PUSH(&proposal->change.claims,
              (struct claim){cost->id, COST_LLVM, (int64_t)(of_llvm * (double)cost->llvm_ns)});
  proposal->crates++;
  proposal->ns += cost->cpu_ns;
}

static void set(struct cargo_build *build, struct proposal *proposal, const char *key,
                const char *value) {
  const char *rest = text_after(key, "package.*");
  proposal->lines = TEXT("%s%s`%s%s = %s`", proposal->lines ?: "", proposal->lines ? " and " : "",
                         rest ? "package.\"*\"" : "", rest ?: key, value);
  proposal->lacks_edit |=
      !manifest_set(&build->manifest, build->profile, key, value, &proposal->change.splices);
}

// `what` is what the crates are compiled with.
static void add(struct cargo_build *build, struct proposal *proposal, const char *what,
                const char *promise) {
  struct build_change *change = &proposal->change;
  const struct source *manifest = build->manifest.source;
  change->kind = "setting";
  change->file = manifest ? manifest->file->shown : NULL;
  change->line =
      change->splices.count ? source_line_at(manifest, change->splices.items[0].span.start) : 0;
  change->cause = TEXT("%lld crate%s, which take%s %s, %s compiled %s", COUNTED(proposal->crates),
                       proposal->crates == 1 ? "s" : "", text_duration(proposal->ns).text,
                       proposal->crates == 1 ? "is" : "are", what);
  change->advice =
      change->advice ?: TEXT("set %s in [profile.%s]", proposal->lines, build->profile);
  change->promise = promise;
  if (proposal->lacks_edit)
    VECTOR_FREE(&change->splices);
  VECTOR_FOR_EACH(crate, &build->crates) // cargo may compile any of them again
    VECTOR_PUSH(&change->claims, (struct claim){crate->cost->id, COST_FRONT_END, 0});
  survey_add(build->survey, *change);
}

static bool allows_cargo_before(const struct manifest *manifest, long minor) {
  const struct manifest_line *line = manifest_find(manifest, "package.rust-version");
  const char *dot = line ? strstr(line->value, "1.") : NULL;
  if (!dot && (line = manifest_find(manifest, "workspace.package.rust-version")))
    dot = strstr(line->value, "1.");
  return dot && strtol(dot + strlen("1."), NULL, 10) < minor;
}

// cargo before 1.71 rejects a manifest that has "line-tables-only".
static bool needs_numeric_debug_level(struct cargo_build *build) {
  bool is_needed = allows_cargo_before(&build->manifest, 71);
  VECTOR_FOR_EACH(crate, &build->crates) {
    const char *folder =
        crate->is_member ? crate_package_folder(build->survey->arena, crate) : NULL;
    SCOPED(manifest) manifest =
        manifest_read(folder ? survey_source(build->survey, TEXT("%s/Cargo.toml", folder)) : NULL,
                      build->survey->arena);
    is_needed |= allows_cargo_before(&manifest, 71);
  }
  return is_needed;
}

static void propose_less_debug_information(struct cargo_build *build) {
  // If the manifest does not ask for it, the environment does, and would override an edit.
  struct proposal proposal = {
      .lacks_edit = strcmp(build->inherited, "dev") != 0 && !line_of(build, "debug") &&
                    !line_of(build, "inherits") && !line_of(build, "package.*.debug")};
  bool in_members = false, in_dependencies = false;
  VECTOR_FOR_EACH(crate, &build->crates) {
    if (crate->debug <= (crate->is_member ? DEBUG_LINES : DEBUG_NONE))
      continue;
    double share = crate->is_member             ? FULL_DEBUG_TO_LINES
                   : crate->debug == DEBUG_FULL ? FULL_DEBUG_TO_NONE
                                                : LINES_TO_NONE;
    claim(&proposal, crate, share, share);
    *(crate->is_member ? &in_members : &in_dependencies) = true;
  }
  bool is_numeric = needs_numeric_debug_level(build);
  if (in_members)
    set(build, &proposal, "debug", is_numeric ? "1" : "\"line-tables-only\"");
  if (in_dependencies)
    set(build, &proposal, "package.*.debug", "false");
  const char *promise =
      !in_dependencies ? "a debugger shows no variables; backtraces and profiles keep their lines"
      : in_members     ? "a debugger shows no variables, and backtraces and profiles have lines "
                         "only for the workspace's own code"
                       : "backtraces, profiles and debuggers have no lines for the dependencies";
  if (in_members && !is_numeric)
    promise = TEXT("%s. The manifest then needs cargo 1.71 or later", promise);
  if (proposal.crates)
    add(build, &proposal, "with debug information", promise);
}

// cargo optimizes build scripts, procedural macros and (in dev) dependencies only if the manifest
// says so.
static void propose_less_optimization(struct cargo_build *build) {
  struct proposal tools = {0}, dependencies = {0};
  // For a dependency, this setting overrides that of the tools.
  const struct manifest_line *of_dependencies = line_of(build, "package.*.opt-level");
  VECTOR_FOR_EACH(crate, &build->crates) {
    if (of_dependencies && !crate->is_member) {
      if (crate->opt_level == '2' || crate->opt_level == '3')
        claim(&dependencies, crate, 0, OPTIMIZED_TO_LEVEL_1);
    } else if (crate->is_for_tools && crate->opt_level != '0' &&
               line_of(build, "build-override.opt-level")) {
      claim(&tools, crate, 0, OPTIMIZED_TO_LEVEL_0);
    }
  }
  if (tools.crates) {
    set(build, &tools, "build-override.opt-level", "0");
    add(build, &tools, "with optimization, though run only during the build",
        "build scripts and procedural macros run more slowly, in each later build too");
  }
  if (dependencies.crates) {
    set(build, &dependencies, "package.*.opt-level", "1");
    add(build, &dependencies, "as fully optimized dependencies",
        "the program runs more slowly in the code of its dependencies");
  }
}

// rustc optimizes a crate's codegen units apart, and then again with ThinLTO across them. With one
// unit it sees the whole crate at once, and needs no ThinLTO. LTO across crates also optimizes
// twice.
static void propose_no_lto(struct cargo_build *build) {
  struct proposal proposal = {0};
  bool has_lto = false, is_incremental = false;
  VECTOR_FOR_EACH(crate, &build->crates) {
    has_lto |= crate->has_lto;
    is_incremental |= crate->is_incremental;
  }
  VECTOR_FOR_EACH(crate, &build->crates) {
    if (crate->opt_level == '0' || (is_incremental && crate->is_member && !has_lto))
      continue;
    int64_t ns = SQL_RUN(
        build->survey->recording,
        "SELECT total(optimizer_ns) FROM module WHERE process_id = ? AND phase GLOB '*-lto'",
        crate->cost->id);
    ns = MIN(MAX(ns, 0), crate->cost->llvm_ns);
    if (ns || has_lto)
      claim(&proposal, crate, 0, (double)ns / (double)MAX(crate->cost->llvm_ns, 1));
  }
  if (!proposal.crates)
    return;
  if (has_lto)
    set(build, &proposal, "lto", "false");
  // With one unit, an incremental build would compile a whole crate after each edit.
  const char *key = is_incremental ? "package.*.codegen-units" : "codegen-units";
  const struct manifest_line *units = line_of(build, key);
  if (!has_lto || !units || strtol(units->value, NULL, 10) != 1)
    set(build, &proposal, key, "1");
  proposal.lacks_edit |= has_lto && !line_of(build, "lto") && !line_of(build, "inherits");
  add(build, &proposal,
      has_lto ? "with LTO, which optimizes the code twice"
              : "in several codegen units, and so optimized twice",
      has_lto
          ? "the program may run more slowly and be larger, since less is inlined across crates; "
            "time it, or keep LTO in a profile for releases"
          : "each crate is optimized on one core, so with many idle cores the wait may grow");
}

// It has no edit, because the manifest also governs the builds after an edit, which need it.
static void propose_no_incremental(struct cargo_build *build) {
  struct proposal proposal = {
      .change.advice = "set CARGO_INCREMENTAL=0 where each build is a clean one, as in CI"};
  VECTOR_FOR_EACH(crate, &build->crates)
    if (crate->is_incremental)
      claim(&proposal, crate, NO_INCREMENTAL, NO_INCREMENTAL);
  if (proposal.crates)
    add(build, &proposal, "incrementally", "a build after an edit compiles the whole crate again");
}

// `cargo test` and `cargo bench` write to the folders of dev and release, but their own profiles
// override those.
static const char *overriding_profile(const struct cargo_build *build) {
  const char *table = strcmp(build->inherited, "dev") == 0       ? "profile.test."
                      : strcmp(build->inherited, "release") == 0 ? "profile.bench."
                                                                 : NULL;
  bool has_tests = false;
  VECTOR_FOR_EACH(crate, &build->crates)
    has_tests |= crate->is_test;
  VECTOR_FOR_EACH(line, &build->manifest.lines)
    if (table && has_tests && line->key && text_after(line->key, table))
      return strcmp(build->inherited, "dev") == 0 ? "test" : "bench";
  return NULL;
}

void propose_cargo_settings(struct build_survey *survey) {
  struct cargo_build build = {.survey = survey};
  crate_list_read(&build.crates, survey);
  const struct crate *member = NULL;
  VECTOR_FOR_EACH(crate, &build.crates)
    member = crate->profile && crate->is_member ? crate : member;
  if (member) {
    build.inherited = member->profile;
    const char *path = arena_format(survey->arena, "%s/Cargo.toml", member->directory);
    build.manifest = manifest_read(survey_source(survey, path), survey->arena);
    // The crates of another profile, or those that a build script compiles, are not governed by it.
    VECTOR_FOR_EACH(crate, &build.crates)
      if (!crate->profile || strcmp(crate->profile, member->profile) != 0) {
        VECTOR_FREE(&crate->dependencies);
        *crate = (struct crate){crate->cost, .opt_level = '0'};
      }
    build.profile = overriding_profile(&build) ?: build.inherited;
    propose_less_debug_information(&build);
    propose_less_optimization(&build);
    propose_no_lto(&build);
    propose_no_incremental(&build);
  }
  manifest_free(&build.manifest);
  crate_list_free(&build.crates);
}
