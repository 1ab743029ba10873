#include "ingest/job.h"

#include "base/path.h"
#include "base/text.h"
#include "base/words.h"
#include "wire/clang_locations.h"
#include "wire/compiler_names.h"
#include "wire/library_files.h"

#include <limits.h>

void job_split_command(struct arena *arena, const char *command, string_list *words) {
  char *rest = arena_copy(arena, command, strlen(command));
  for (const char *word; (word = words_next(&rest, WORDS_GNU));)
    VECTOR_PUSH(words, word);
}

// The value of the last "OPTION VALUE" or "OPTION=VALUE", or `otherwise`.
static const char *option(const string_list *words, const char *name, const char *otherwise) {
  for (size_t i = 0; i < words->count; i++) {
    const char *rest = text_after(words->items[i], name);
    if (rest && *rest == '=')
      otherwise = rest + 1;
    else if (rest && !*rest && i + 1 < words->count)
      otherwise = words->items[++i];
  }
  return otherwise;
}

// What follows `prefix` in the last word that starts with it, or NULL.
static const char *word_after(const string_list *words, const char *prefix) {
  const char *found = NULL;
  VECTOR_FOR_EACH(word, words)
    if (text_after(*word, prefix))
      found = text_after(*word, prefix);
  return found;
}

// Build tools write paths with $PWD in them, which may reach the root through a symlink.
const char *job_shown_path(struct arena *arena, const struct job *job, const char *path) {
  const char *absolute = path_resolve(arena, job->directory, path);
  const char *shown = path_from_root(arena, job->root, absolute);
  char folder[PATH_MAX];
  if ((shown[0] != '/' && !text_after(shown, "../")) ||
      !realpath(path_folder(arena, absolute), folder))
    return shown;
  const char *real =
      path_from_root(arena, job->root, path_resolve(arena, folder, path_basename(absolute)));
  return real[0] == '/' ? shown : real;
}

// When clang compiles and links in one command, it names the object "/tmp/NAME-1a2b3c.o".
static bool is_temporary(const char *output, const char *source) {
  const char *name = path_basename(output), *dot = strrchr(name, '.');
  const char *source_name = path_basename(source);
  return output[0] == '/' && dot && dot - name > 7 && dot[-7] == '-' &&
         strspn(dot - 6, "0123456789abcdef") == 6 &&
         strncmp(name, source_name, strcspn(source_name, ".")) == 0;
}

static void describe_clang(struct arena *arena, struct job *job, const string_list *words) {
  // In -cc1 arguments, the input follows "-x LANGUAGE". A clang recorded through the plugin alone
  // logs only the driver's arguments, which may name several inputs.
  const char *source = "", *output = option(words, "-o", "-");
  bool frontend = option(words, "-triple", NULL) != NULL;
  for (size_t i = 0; frontend && i + 2 < words->count; i++)
    if (strcmp(words->items[i], "-x") == 0)
      source = words->items[i + 2];
  job->subject = job_shown_path(arena, job, source[0] ? source : output);
  job->is_probe = strcmp(source, "/dev/null") == 0; // as the Linux kernel's build tries flags
  // A temporary object's name changes with each build. Use -dumpdir instead, which is "PROGRAM-":
  // the next such command compiles all of that program's sources again.
  bool temporary = frontend && is_temporary(output, source);
  if (temporary)
    output = option(words, "-dumpdir", "-");
  job->whole = frontend && strcmp(output, "-") != 0 && !text_after(output, "/dev/null");
  job->product = job_shown_path(arena, job, output);
  // A CUDA or HIP file is compiled once for the host, and once for each GPU.
  if (word_after(words, "-fcuda-is-device"))
    job->device = option(words, "-target-cpu", "GPU");
  job->may_get_locations = frontend && !clang_needs_no_locations(words->items, words->count);
  job->location_advice =
      job->may_get_locations ? job->location_advice : "Compile with -gline-tables-only";
  job->prepares_lto =
      frontend && word_after(words, "-flto=") && !word_after(words, "-fthinlto-index");
}

// flang's driver runs `flang -fc1`, whose arguments end as clang's do.
static void describe_flang(struct arena *arena, struct job *job, const string_list *words) {
  describe_clang(arena, job, words);
  job->may_get_locations = false;
  job->location_advice = "Compile with -gline-tables-only";
}

// ldc takes -of=FILE or -ofFILE, and may compile many sources, each as a module of its own.
static void describe_ldc(struct arena *arena, struct job *job, const string_list *words) {
  const char *source = "-", *joined = word_after(words, "-of");
  VECTOR_FOR_EACH(word, words)
    source = text_ends_with(*word, ".d") && (*word)[0] != '-' ? *word : source;
  job->subject = job_shown_path(arena, job, source);
  const char *output = option(words, "-of", option(words, "--of", joined));
  job->product = output ? job_shown_path(arena, job, output) : job->subject;
  job->prepares_lto = word_after(words, "-flto=") || word_after(words, "--flto=");
  job->location_advice = "Compile with --gline-tables-only";
}

static void describe_lld(struct arena *arena, struct job *job, const string_list *words) {
  const char *windows = word_after(words, "-out:");
  windows = windows ? windows : word_after(words, "/out:");
  const char *output = windows ? windows : option(words, "-o", option(words, "--output", "a.out"));
  job->subject = job_shown_path(arena, job, output);
  job->product = job->subject;
  job->uses_lto_cache = word_after(words, "--thinlto-cache-dir") ||
                        word_after(words, "-thinlto-cache-dir") ||
                        word_after(words, "-cache_path_lto") ||
                        word_after(words, "-lldltocache:") || word_after(words, "/lldltocache:");
  job->whole = !job->uses_lto_cache;
  job->location_advice = "A link takes locations from its inputs: compile them with "
                         "-gline-tables-only, or record the compiles with --force-locations";
}

static const char *rustc_option(const string_list *words, const char *name) {
  const char *found = NULL;
  VECTOR_FOR_EACH(word, words) {
    const char *joined = text_after(*word, "-C");
    const char *value = text_after(joined ? joined : *word, name);
    found = value ? value : found;
  }
  return found;
}

static void describe_rustc(struct arena *arena, struct job *job, const string_list *words) {
  const char *source = "-", *extra = rustc_option(words, "extra-filename=");
  VECTOR_FOR_EACH(word, words)
    source = text_ends_with(*word, ".rs") ? *word : source;
  job->subject = option(words, "--crate-name", NULL);
  if (!job->subject)
    job->subject = job_shown_path(arena, job, source);
  const char *output = arena_format(arena, "%s/%s%s", option(words, "--out-dir", "."), job->subject,
                                    extra ? extra : "");
  job->product = job_shown_path(arena, job, option(words, "-o", output));
  const char *cache = rustc_option(words, "incremental=");
  job->incremental_cache = cache ? path_resolve(arena, job->directory, cache) : NULL;
  job->whole = !cache;
  job->location_advice = "Build with -Cdebuginfo=line-tables-only (for cargo, set "
                         "CARGO_PROFILE_RELEASE_DEBUG=line-tables-only)";
}

// One run of Zig also compiles the libraries that its cache lacks, so it is never `whole`.
static void describe_zig(struct arena *arena, struct job *job, const string_list *words) {
  const char *source = "zig", *mode = word_after(words, "-O");
  VECTOR_FOR_EACH(word, words)
    source = text_ends_with(*word, ".zig") && (*word)[0] != '-' ? *word : source;
  job->subject = option(words, "--name", NULL);
  if (!job->subject)
    job->subject = job_shown_path(arena, job, source);
  job->product =
      arena_format(arena, "%s %s %s %s", words->count > 1 ? words->items[1] : "", job->subject,
                   option(words, "-O", mode ? mode : ""), option(words, "-target", ""));
  job->drops_result = word_after(words, "-fno-emit-bin") && word_after(words, "-femit-llvm-bc") &&
                      !word_after(words, "-femit-llvm-ir") && !word_after(words, "-femit-asm");
  job->location_advice = "Build with -fno-strip (in build.zig, .strip = false)";
}

static void describe_worker(struct arena *arena, struct job *job, const string_list *words) {
  job->subject = job_shown_path(arena, job, option(words, "input", "-"));
  job->product = job_shown_path(arena, job, option(words, "object", option(words, "output", "-")));
  job->whole = true;
}

static void describe_other(struct arena *arena, struct job *job, const string_list *words) {
  job->subject = job->host;
  job->product = job_shown_path(arena, job, option(words, "-o", "-"));
}

// The product is the script, so that `record --update` replaces the script's previous run.
static void describe_jit(struct arena *arena, struct job *job, const string_list *words) {
  // Some of a JIT's own modules never have locations, and no flag would change that.
  if (strcmp(job->host, "julia") == 0 || strcmp(job->host, "numba") == 0)
    job->location_advice = word_after(words, "-g0") ? "Run Julia without -g0" : NULL;
  const char *const *script = NULL;
  VECTOR_FOR_EACH(word, words)
    if (!script && (text_ends_with(*word, ".jl") || text_ends_with(*word, ".py")))
      script = word;
  const char *image = option(words, "--output-ji", NULL); // ".../compiled/v1.12/NAME/jl_x"
  job->subject =
      image    ? arena_format(arena, "precompiling %s", path_basename(path_folder(arena, image)))
      : script ? job_shown_path(arena, job, *script)
               : job->host;
  job->product = arena_format(arena, "%s %s", job->host, job->subject);
  job->is_jit = job->whole = true;
}

// PostgreSQL makes its IR from a query plan, so there are no source lines to ask for.
static void describe_postgres(struct arena *arena, struct job *job, const string_list *words) {
  (void)arena, (void)words;
  job->subject = job->product = job->host;
  job->is_jit = job->whole = true;
  job->location_advice = NULL;
}

static const struct host {
  const char *name;
  const char *programs[6]; // how the program's file name starts
  void (*describe)(struct arena *arena, struct job *job, const string_list *words);
} hosts[] = {
    {"clang", {"clang"}, describe_clang},
    {"flang", {"flang"}, describe_flang},
    {"ldc", {"ldc2"}, describe_ldc},
    {"lld", {"lld", "ld.lld", "ld64.lld", "wasm-ld", "rust-lld"}, describe_lld},
    {"rustc", {"rustc"}, describe_rustc},
    {"zig", {"zig"}, describe_zig},
    {"postgres", {"postgres"}, describe_postgres},
    {"optscope", {ADAPTER_FILE_PREFIX}, describe_worker},
    {"opt", {"opt-"}, describe_other},
    {"llc", {"llc-"}, describe_other},
};

static struct host find_host(const struct logged_process *process) {
  if (process->host)
    return (struct host){.name = process->host, .describe = describe_jit};
  if (process->job.count)
    return hosts[0];
  const string_list *words = &process->arguments;
  const char *program = process->program[0] || !words->count ? process->program : words->items[0];
  program = path_basename(program);
  // conda-forge puts a target before the name. Zig links by running itself as `zig ld.lld`.
  if (text_ends_with(program, "-zig") || text_after(program, "zig"))
    program = words->count > 1 && strstr(words->items[1], "lld") ? words->items[1] : "zig";
  // The all-in-one `llvm` acts as the tool whose name it was started under. Only lld is logged as
  // `ld`.
  if (strcmp(program, "llvm") == 0 && words->count)
    program = path_basename(words->items[0]);
  if (strcmp(program, "ld") == 0)
    program = "lld";
  for (size_t i = 0; i < COUNT_OF(hosts); i++)
    for (const char *const *start = hosts[i].programs; *start; start++)
      if (text_after(program, *start))
        return hosts[i];
  return (struct host){.name = program, .describe = describe_other};
}

static const char *quoted(struct arena *arena, const string_list *words) {
  return ARENA_TEXT(arena, text_append_command, words->items, words->count);
}

struct job job_describe(struct arena *arena, const struct logged_process *process,
                        const char *root) {
  struct host host = find_host(process);
  struct job job = {.host = host.name,
                    .root = root,
                    .directory = process->directory,
                    .program = process->program};
  const string_list *words = &process->arguments;
  job.command = quoted(arena, words);
  // If clang -cc1 is a process of its own, `command` already holds its arguments.
  if (process->job.count && !word_after(words, "-cc1"))
    job.frontend_command = quoted(arena, &process->job);
  const string_list *own = process->job.count ? &process->job : words;
  const char **copy = (const char **)arena_allocate(arena, own->count * sizeof *copy);
  for (job.words = copy; job.word_count < own->count; job.word_count++)
    copy[job.word_count] = own->items[job.word_count];
  job.location_advice = "Make the IR with line tables, as -gline-tables-only does";
  host.describe(arena, &job, own);
  job.is_probe |= compilers_is_probe(job.directory, job.subject, job.product);
  return job;
}

static const char *phase_of(const struct job *job, const struct logged_stage *stage,
                            bool saw_lto_pass) {
  uint32_t facts = stage->begin.facts;
  if (job->is_jit)
    return "jit";
  // At -O0, no extension point shows full LTO, but its merged module is always "ld-temp.o".
  if ((facts & LOG_PIPELINE_FULL_LTO) ||
      ((facts & LOG_IN_LINKER) && strcmp(stage->identifier, "ld-temp.o") == 0))
    return "full-lto";
  if ((facts & LOG_IN_LINKER) ||
      (facts & (LOG_PIPELINE_START | LOG_PIPELINE_SIMPLIFY)) == LOG_PIPELINE_SIMPLIFY)
    return "thin-lto";
  return saw_lto_pass || job->prepares_lto ? "pre-link" : "compile";
}

static const char *opt_level_of(const struct log_stage_begin *begin) {
  static const char *const speeds[] = {"O0", "O1", "O2", "O3"};
  if (!(begin->facts & LOG_HAS_LEVEL) || begin->speed_level >= COUNT_OF(speeds))
    return NULL;
  if (begin->size_level)
    return begin->size_level == 1 ? "Os" : "Oz";
  return speeds[begin->speed_level];
}

// rustc's identifier is like "regex.5d1a0c-cgu.03". An incremental one is a hash: add the crate.
const char *job_name_codegen_unit(struct arena *arena, const struct job *job,
                                  const char *identifier) {
  return strstr(identifier, "-cgu.") ? identifier
                                     : arena_format(arena, "%s.%s", job->subject, identifier);
}

// A member of an archive, "lib/a.a(b.o at 80)", was most likely made as "lib/b.o".
static const char *object_of(struct arena *arena, const char *identifier) {
  const char *member = strrchr(identifier, '('), *end = member ? strstr(member, " at ") : NULL;
  if (!end)
    return identifier;
  const char *archive = arena_copy(arena, identifier, (size_t)(member - identifier));
  return arena_format(arena, "%s/%.*s", path_folder(arena, archive), (int)(end - member - 1),
                      member + 1);
}

struct job_module job_describe_module(struct arena *arena, const struct job *job,
                                      const struct logged_stage *stage, bool saw_lto_pass) {
  struct job_module module = {.phase = phase_of(job, stage, saw_lto_pass),
                              .opt_level = opt_level_of(&stage->begin)};
  const char *identifier = stage->identifier;
  if (strcmp(job->host, "rustc") == 0) {
    module.name = job_name_codegen_unit(arena, job, identifier);
  } else if (job->is_jit) {
    module.name = identifier[0] ? identifier : "(unnamed)";
  } else if (strcmp(job->host, "zig") == 0) {
    module.name = stage->source;
  } else if ((strcmp(job->host, "flang") == 0 && strcmp(identifier, "FIRModule") == 0) ||
             (strcmp(module.phase, "full-lto") == 0 && strcmp(job->host, "lld") == 0)) {
    module.name = job->subject;
  } else if (strcmp(module.phase, "thin-lto") == 0) {
    // The source path is relative to the compile's directory, which is unknown during the link.
    module.object = job_shown_path(arena, job, object_of(arena, identifier));
    module.name = job_shown_path(arena, job, stage->source[0] == '/' ? stage->source : identifier);
  } else if (strcmp(identifier, "-") == 0 || identifier[0] == '<') {
    module.name = "<stdin>";
  } else {
    // The second step of -fembed-bitcode compiles a temporary file that the first has made.
    module.name = job_shown_path(
        arena, job, is_temporary(identifier, stage->source) ? stage->source : identifier);
  }
  if (job->device)
    module.name = arena_format(arena, "%s (%s)", module.name, job->device);
  return module;
}

const char *job_location_advice(struct arena *arena, const struct job *job) {
  const char *obstacle =
      job->may_get_locations ? clang_obstacle_to_locations(job->words, job->word_count) : NULL;
  return obstacle
             ? arena_format(arena,
                            "With %s, tracking locations could change the output: compile with "
                            "-gline-tables-only, or record with --force-locations",
                            obstacle)
             : job->location_advice;
}
