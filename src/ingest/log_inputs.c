#include "ingest/log_inputs.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

#include <sys/stat.h>

static void add_word(struct buffer *recipe, const char *key, const char *value, size_t length) {
  buffer_format(recipe, "%s=%.*s", key, (int)length, value);
  buffer_append_byte(recipe, '\0');
}

static void add(struct buffer *recipe, const char *key, const char *value) {
  if (value)
    add_word(recipe, key, value, strlen(value));
}

static const char *after_any(const char *word, const char *const *prefixes) {
  const char *rest = NULL;
  for (; *prefixes && !rest; prefixes++)
    rest = text_after(word, *prefixes);
  return rest;
}

#define AFTER_ANY(word, ...) after_any(word, (const char *const[]){__VA_ARGS__, NULL})

// LLVM's own options are global, and leave no trace in the objects that the adapter looks at.
static void add_llvm_options(struct buffer *recipe, const struct job *job, unsigned major) {
  bool is_tool = strcmp(job->host, "opt") == 0 || strcmp(job->host, "llc") == 0;
  for (size_t i = 1; i < job->word_count; i++) {
    const char *word = job->words[i], *previous = job->words[i - 1], *rest;
    if (text_ends_with(previous, "-mllvm") && previous[0] == '-') {
      add(recipe, "option", word);
      continue;
    }
    if ((rest = AFTER_ANY(word, "-mllvm=", "--mllvm=", "-mllvm:", "/mllvm:")) ||
        ((rest = AFTER_ANY(word, "-plugin-opt=", "--plugin-opt=")) && rest[0] == '-'))
      add(recipe, "option", rest);
    else if ((rest = AFTER_ANY(word, "-Cllvm-args=", "llvm-args=")))
      for (; *(rest += strspn(rest, " ")); rest += strcspn(rest, " "))
        add_word(recipe, "option", rest, strcspn(rest, " "));
    else if ((rest = AFTER_ANY(word, "-passes=", "--passes=", "passes=")))
      add(recipe, strcmp(job->host, "rustc") == 0 ? "added_passes" : "passes", rest);
    else if (is_tool && (strcmp(previous, "-passes") == 0 || strcmp(previous, "-p") == 0))
      add(recipe, "passes", word);
    else if (AFTER_ANY(word, "-fpass-plugin=", "--load-pass-plugin", "-load-pass-plugin") &&
             !strstr(word, "/optscope-llvm-"))
      add(recipe, "plugin", path_basename(word));
    else if (text_after(word, "--lto-partitions="))
      add(recipe, "unsupported", word);
    else if ((rest = text_after(word, "-fveclib=")))
      add(recipe, "option",
          strcmp(rest, "libmvec") == 0
              ? (major < 21 ? "-vector-library=LIBMVEC-X86" : "-vector-library=LIBMVEC")
          : strcmp(rest, "SVML") == 0 ? "-vector-library=SVML"
                                      : word);
    else if (is_tool && word[0] == '-' && strlen(word) > strlen("-O2"))
      add(recipe, "option", word);
  }
}

// Words that are guessed from the command line come first, so that the adapter's override them.
static void add_pipeline(struct buffer *recipe, const struct job *job,
                         const struct job_module *module) {
  const char *pipeline = text_ends_with(module->phase, "-lto") ? module->phase : "default";
  for (size_t i = 0; job->prepares_lto && i < job->word_count; i++)
    if (text_after(job->words[i], "-flto="))
      pipeline = strcmp(job->words[i], "-flto=thin") == 0 ? "thin-pre-link" : "full-pre-link";
  add(recipe, "pipeline", module->opt_level ? pipeline : "none"); // as with -disable-llvm-passes
  // rustc prepares for LTO after a pipeline that does not.
  add(recipe, "names_anonymous", strcmp(module->phase, "pre-link") == 0 ? "1" : NULL);
  add(recipe, "level", module->opt_level);
}

// Returns 0 if the file cannot be read.
static int64_t store_file(struct log_inputs *inputs, struct store *store, const char *path) {
  struct stat status;
  if (stat(path, &status) != 0)
    return 0;
  uint64_t key = map_hash_string(path, map_hash(&status.st_mtim, sizeof status.st_mtim, 0));
  SCOPED(buffer) bytes = {0};
  if (!map_get(&inputs->assets, key) && file_read(path, INPUT_MAX_BYTES, &bytes, IGNORE_ERROR))
    map_put(&inputs->assets, key, (uint64_t)store_add_asset(store, buffer_slice(&bytes)));
  return (int64_t)map_get(&inputs->assets, key);
}

// A profile is stored once, and its word holds its hash in place of its path.
static void add_logged_word(struct log_inputs *inputs, struct store *store, const struct job *job,
                            const char *word, struct buffer *recipe) {
  const char *path = text_after(word, "file.") ? strchr(word, '=') : NULL;
  if (!path) {
    buffer_append(recipe, word, strlen(word) + 1);
    return;
  }
  SCOPED(arena) arena = {0};
  int64_t hash = store_file(inputs, store, path_resolve(&arena, job->directory, path + 1));
  store_use_asset(store, hash);
  add(recipe, arena_copy(&arena, word, (size_t)(path - word)),
      arena_format(&arena, "%lld", (long long)hash));
}

void log_inputs_store(struct log_inputs *inputs, struct store *store,
                      const struct log_reader *reader, const struct job *job,
                      const struct job_module *module, const struct slice *symbols) {
  const struct logged_stage *stage = &reader->stage;
  if (!stage->recipe.count && !stage->digests.count && !stage->bitcode.length)
    return;
  SCOPED(buffer) recipe = {0}, digests = {0};
  if (stage->bitcode.bytes) {
    add_pipeline(&recipe, job, module);
    add_llvm_options(&recipe, job, reader->process.llvm.llvm_major);
  }
  VECTOR_FOR_EACH(word, &stage->recipe)
    add_logged_word(inputs, store, job, *word, &recipe);
  VECTOR_FOR_EACH(logged, &stage->digests) {
    struct slice symbol = symbols[logged->unit - 1];
    struct stored_digest digest = {map_hash(symbol.bytes, symbol.length, 0), logged->value};
    buffer_append(&digests, &digest, sizeof digest);
  }
  struct input_record input = {{buffer_string(&recipe), recipe.length},
                               {buffer_string(&digests), digests.length},
                               stage->bitcode,
                               reader->pages};
  if (input.bitcode.length > INPUT_MAX_BYTES) {
    store_warn(store, "%s cannot be replayed: its bitcode is over %d MB", module->name,
               INPUT_MAX_BYTES >> 20);
    input.bitcode = (struct slice){0};
  }
  store_add_input(store, &input);
}
