// A linked file's symbol table names the source file only of its static symbols. So the linker's
// inputs are read too, to learn which object defines each of the others.
#include "ingest/links.h"

#include "base/cursor.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "binary/layout.h"
#include "binary/symbolize.h"
#include "ingest/job.h"
#include "wire/compiler_names.h"
#include "wire/link_note.h"

#include <sys/stat.h>

// An object file or an archive. It is read once, however many links take it.
struct input {
  VECTOR(struct linked_source) objects;
  VECTOR(struct export {
    uint64_t name; // its hash
    uint32_t object;
    bool is_weak;
  })
  exports;
  const char *path; // as it is shown
  struct arena *arena;
};

struct link_ingest {
  struct store *store;
  VECTOR(struct input) inputs;
  struct map input_numbers, outputs; // by the hash of the path
  struct arena arena;
};

struct link_command {
  struct job job; // only its folders, to resolve paths
  const char *output;
  string_list inputs; // absolute
  bool is_tool;
  bool only_answers; // it prints its version or its options, and writes no file
};

// ---- The command line

// The value of "-o FILE", "-oFILE", "--output FILE" or "--output=FILE", or NULL. Moves `*at` to the
// last word that it used.
static const char *option_value(const string_list *words, size_t *at, const char *letter,
                                const char *name) {
  const char *word = words->items[*at], *rest = text_after(word, name);
  if (strcmp(word, letter) == 0 || (rest && !*rest))
    return *at + 1 < words->count ? words->items[++*at] : NULL;
  return rest && *rest == '=' ? rest + 1 : text_after(word, letter);
}

// The archive that -lNAME stands for. NULL if it is a shared library, or is not found.
static const char *find_library(struct arena *arena, const string_list *folders, const char *name,
                                bool is_static) {
  VECTOR_FOR_EACH(folder, folders) {
    if (!is_static && file_is_regular(arena_format(arena, "%s/lib%s.so", *folder, name)))
      return NULL;
    const char *path = name[0] == ':' ? arena_format(arena, "%s/%s", *folder, name + 1)
                                      : arena_format(arena, "%s/lib%s.a", *folder, name);
    if (file_is_regular(path))
      return path;
  }
  return NULL;
}

static void read_command(struct arena *arena, const string_list *words, struct link_command *link) {
  const char *directory = link->job.directory, *value;
  SCOPED_LIST(string_list) folders = {0};
  for (size_t i = 1; i < words->count; i++)
    if ((value = option_value(words, &i, "-L", "--library-path")))
      VECTOR_PUSH(&folders, path_resolve(arena, directory, value));
  bool is_static = false;
  link->output = "a.out";
  for (size_t i = 1; i < words->count; i++) {
    const char *word = words->items[i], *input = NULL;
    if (text_is_listed(" -static -Bstatic -Bdynamic ", word, strlen(word)))
      is_static = strcmp(word, "-Bdynamic") != 0;
    else if ((value = option_value(words, &i, "-o", "--output")))
      link->output = value;
    else if ((value = option_value(words, &i, "-l", "--library")))
      input = find_library(arena, &folders, value, is_static);
    else if (word[0] != '-') // perhaps the value of an option, which is then no object file
      input = path_resolve(arena, directory, word);
    if (input)
      VECTOR_PUSH(&link->inputs, input);
    link->only_answers |= text_is_listed(" --version --help ", word, strlen(word));
    link->is_tool |= text_after(path_basename(word), "libproc_macro-") != NULL;
  }
  link->output = path_resolve(arena, directory, link->output);
  link->is_tool |= text_after(path_basename(link->output), "build_script_") != NULL;
}

// cargo links "deps/my_app-1a2b…", and then gives that file the name "my-app" in the folder above.
static const char *known_path(struct arena *arena, const char *output) {
  const char *folder = path_folder(arena, output);
  SCOPED_LIST(string_list) paths = {0};
  if (strcmp(path_basename(folder), "deps") == 0)
    file_list(arena, path_folder(arena, folder), "", &paths, IGNORE_ERROR);
  VECTOR_FOR_EACH(path, &paths)
    if (file_is_same(*path, output))
      return *path;
  return output;
}

// ---- The inputs

static void read_object(void *context, const struct elf_file *object, const char *member) {
  struct input *input = context;
  SCOPED_LIST(definition_list) definitions = {0};
  elf_file_definitions(object, &definitions, IGNORE_ERROR);
  const char *name = NULL;
  VECTOR_FOR_EACH(symbol, &definitions) {
    if (symbol->type == STT_FILE && !name)
      name = symbol->name;
    if (symbol->binding != STB_LOCAL)
      VECTOR_PUSH(&input->exports,
                  (struct export){map_hash_string(symbol->name, 0), (uint32_t)input->objects.count,
                                  symbol->binding != STB_GLOBAL || !symbol->section});
  }
  const char *path = member ? arena_string(input->arena, member) : input->path;
  VECTOR_PUSH(&input->objects,
              (struct linked_source){name ? arena_string(input->arena, name) : path_basename(path),
                                     path, member ? path_basename(input->path) : ""});
}

static struct input read_input(struct link_ingest *ingest, const struct job *job,
                               const char *path) {
  struct input input = {.path =
                            job_shown_path(&ingest->arena, job, arena_string(&ingest->arena, path)),
                        .arena = &ingest->arena};
  elf_file_each_object(path, read_object, &input);
  return input;
}

static void add_inputs(struct link_ingest *ingest, const struct link_command *link,
                       struct linked_file *layout) {
  size_t of_statics = layout->sources.count;
  SCOPED(map) seen = {0}, strong = {0}, weak = {0}, by_name = {0}, static_names = {0};
  VECTOR_FOR_EACH(path, &link->inputs) {
    uint64_t key = map_hash_string(*path, 0), first = layout->sources.count + 1;
    if (!map_add(&seen, key))
      continue;
    const struct input *input = VECTOR_FIND_OR_PUSH(&ingest->inputs, &ingest->input_numbers, key,
                                                    read_input(ingest, &link->job, *path));
    VECTOR_APPEND(&layout->sources, &input->objects);
    VECTOR_FOR_EACH(export, &input->exports) {
      struct map *definers = export->is_weak ? &weak : &strong;
      if (!map_get(definers, export->name))
        map_put(definers, export->name, first + export->object);
    }
  }
  for (size_t i = 0; i < layout->sources.count; i++)
    map_offer(i < of_statics ? &static_names : &by_name,
              map_hash_string(layout->sources.items[i].name, 0), i + 1);
  VECTOR_FOR_EACH(symbol, &layout->symbols) {
    uint64_t name = map_hash_string(
        symbol->source ? layout->sources.items[symbol->source - 1].name : symbol->name, 0);
    uint64_t source = !symbol->source ? map_get(map_get(&strong, name) ? &strong : &weak, name)
                      : map_get_unique(&static_names, name) ? map_get_unique(&by_name, name)
                                                            : 0;
    symbol->source = source ? (uint32_t)source : symbol->source;
  }
}

// Most members of a system's archive are not linked, and need not be stored.
static void drop_unused_members(const struct link_command *link, struct linked_file *layout,
                                struct arena *arena) {
  SCOPED(map) of_system = {0};
  VECTOR_FOR_EACH(path, &link->inputs)
    if (text_after(job_shown_path(arena, &link->job, *path), "/usr/lib") ||
        text_after(*path, "/lib") || strstr(*path, "/lib/rustlib/"))
      map_add(&of_system, map_hash_string(path_basename(*path), 0));
  SCOPED_MEMORY uint32_t *numbers = memory_allocate(layout->sources.count + 1, sizeof *numbers);
  VECTOR_FOR_EACH(symbol, &layout->symbols)
    numbers[symbol->source] = symbol->source;
  uint32_t kept = 0;
  for (size_t i = 0; i < layout->sources.count; i++)
    if (numbers[i + 1] ||
        !map_get(&of_system, map_hash_string(layout->sources.items[i].archive, 0))) {
      layout->sources.items[kept] = layout->sources.items[i];
      numbers[i + 1] = ++kept;
    }
  layout->sources.count = kept;
  VECTOR_FOR_EACH(symbol, &layout->symbols)
    symbol->source = numbers[symbol->source];
}

// ---- The output

static void store_link(struct link_ingest *ingest, const struct link_command *link,
                       struct arena *arena) {
  struct symbolizer files = {0};
  struct stat status;
  if (stat(link->output, &status) != 0 ||
      !elf_file_open_sections(&files.program, link->output, IGNORE_ERROR))
    return;
  symbolizer_find_debug_file(&files);
  SCOPED(linked_file) layout = {0};
  struct error error;
  bool is_read = !files.program.is_object &&
                 layout_read_sections(&layout, &files.program, &error) &&
                 layout_read_symbols(&layout, &files.program, files.named, &error);
  if (is_read) {
    add_inputs(ingest, link, &layout);
    drop_unused_members(link, &layout, arena);
    struct link_record record = {job_shown_path(arena, &link->job, known_path(arena, link->output)),
                                 job_shown_path(arena, &link->job, link->output), link->is_tool,
                                 status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec,
                                 layout_hash(&files.program)};
    store_add_link(ingest->store, &record, &layout);
  } else if (!files.program.is_object) {
    store_warn(ingest->store, "a linked file is left out of `size`: %s", error.message);
  }
  symbolizer_close(&files);
}

static void ingest_note(struct link_ingest *ingest, const char *path, bool keep_probes) {
  SCOPED_MAPPING note = {0};
  if (!file_map(path, &note, IGNORE_ERROR) || !text_starts_with(note, "/"))
    return;
  struct cursor in = cursor_over(note.bytes, note.length);
  struct link_command link = {
      .job = {.root = store_root(ingest->store), .directory = cursor_string(&in)}};
  SCOPED(arena) arena = {0};
  SCOPED_LIST(string_list) words = {0};
  while (cursor_left(&in) && !in.failed)
    VECTOR_PUSH(&words, cursor_string(&in));
  if (!in.failed)
    read_command(&arena, &words, &link);
  if (link.inputs.count && !link.only_answers &&
      (keep_probes || !compilers_is_probe(link.job.directory, link.output, link.output)) &&
      map_add(&ingest->outputs, map_hash_string(link.output, 0)))
    store_link(ingest, &link, &arena);
  VECTOR_FREE(&link.inputs);
}

void links_ingest(struct store *store, const char *folder, const char *outer_folder,
                  bool keep_probes) {
  struct link_ingest ingest = {.store = store};
  SCOPED_LIST(string_list) notes = {0};
  file_list(&ingest.arena, folder, LINK_NOTE_SUFFIX, &notes, IGNORE_ERROR);
  for (size_t i = notes.count; i > 0; i--) { // the last link of a file is the one that made it
    const char *const *note = &notes.items[i - 1];
    ingest_note(&ingest, *note, keep_probes);
    if (outer_folder)
      file_copy(*note, arena_format(&ingest.arena, "%s/%s", outer_folder, path_basename(*note)),
                IGNORE_ERROR);
  }
  VECTOR_FOR_EACH(input, &ingest.inputs) {
    VECTOR_FREE(&input->objects);
    VECTOR_FREE(&input->exports);
  }
  VECTOR_FREE(&ingest.inputs);
  map_free(&ingest.input_numbers);
  map_free(&ingest.outputs);
  arena_free(&ingest.arena);
}
