#include "advise/build_files.h"

#include "advise/build_flags.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "base/words.h"

#include <regex.h>

const struct source *editable_files_get(struct editable_files *files, const char *path) {
  VECTOR_FOR_EACH(source, &files->all)
    if (strcmp((*source)->file->path, path) == 0)
      return *source;
  path = arena_string(&files->arena, path);
  struct stored_file *file =
      ARENA_NEW(&files->arena, (struct stored_file){.path = path, .shown = path});
  struct source *source =
      ARENA_NEW(&files->arena, (struct source){file, .language = language_of_path(path)});
  file_read(path, 64 << 20, &source->text, IGNORE_ERROR);
  source_index(source);
  VECTOR_PUSH(&files->all, source);
  return source;
}

const char *editable_files_name(struct editable_files *files, const char *folder,
                                const splice_list *splices) {
  folder = patch_find_folder(&files->arena, folder, splices);
  VECTOR_FOR_EACH(source, &files->all) {
    struct stored_file *file = (struct stored_file *)(*source)->file;
    file->shown = path_inside(folder, file->path) ?: file->path;
  }
  return folder;
}

void editable_files_free(struct editable_files *files) {
  VECTOR_FOR_EACH(source, &files->all)
    source_free(*source);
  VECTOR_FREE(&files->all);
  arena_free(&files->arena);
}

// The first match of an extended regular expression from offset `at` on, or of its first group if
// it has one. ^ and $ match at each line.
static struct span search(const char *text, size_t at, const char *pattern) {
  regex_t compiled;
  regmatch_t match[2];
  if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NEWLINE | REG_ICASE) != 0)
    return (struct span){0};
  bool found = regexec(&compiled, text + at, 2, match, 0) == 0;
  regmatch_t chosen = match[compiled.re_nsub > 0];
  regfree(&compiled);
  return found ? (struct span){at + (size_t)chosen.rm_so, at + (size_t)chosen.rm_eo}
               : (struct span){0};
}

// ---- Finding them

static const char *if_present(struct arena *arena, const char *folder, const char *name) {
  const char *path = folder ? path_resolve(arena, folder, name) : NULL;
  return path && file_is_regular(path) ? path : NULL;
}

// What `pattern` finds in a file that a build system has left in the folder, or in one above it.
static const char *search_upward(const struct scratch_tree *tree, struct arena *arena,
                                 const char *folder, const char *name, const char *pattern) {
  SCOPED(buffer) text = {0};
  for (; folder && folder[1]; folder = path_folder(arena, folder))
    if (file_read(tree ? scratch_locate(tree, arena, path_resolve(arena, folder, name))
                       : path_resolve(arena, folder, name),
                  16 << 20, &text, IGNORE_ERROR)) {
      struct span found = search(buffer_string(&text), 0, pattern);
      return found.end ? arena_copy(arena, text.bytes + found.start, found.end - found.start)
                       : NULL;
    }
  return NULL;
}

// The makefile that the command's last call of make reads, or NULL if there is no such call.
static const char *find_makefile(const struct build *build, struct arena *arena) {
  static const char *const names[] = {"GNUmakefile", "makefile", "Makefile"};
  const char *folder = build->folder, *make_folder = NULL, *chosen = NULL, *previous = "";
  char *rest = arena_string(arena, build->command);
  for (char *at = rest; (at = strpbrk(at, ";&|()")); at++)
    *at = ' ';
  for (const char *word; (word = words_next(&rest, WORDS_GNU)); previous = word) {
    if (strcmp(previous, "cd") == 0)
      folder = path_resolve(arena, folder, word);
    else if (text_ends_with(word, "make") && strlen(path_basename(word)) <= strlen("gmake"))
      make_folder = folder, chosen = NULL;
    else if (make_folder && (strcmp(previous, "-C") == 0 || (text_after(word, "-C") && word[2])))
      make_folder = path_resolve(arena, make_folder, text_after(word, "-C") ?: word);
    else if (make_folder && strcmp(previous, "-f") == 0)
      chosen = word;
  }
  const char *path = chosen ? if_present(arena, make_folder, chosen) : NULL;
  for (size_t i = 0; !path && i < COUNT_OF(names); i++)
    path = if_present(arena, make_folder ?: folder, names[i]); // a script may call make
  return path;
}

struct build_files build_files_find(const struct build *build, const struct scratch_tree *tree,
                                    struct database *recording, struct arena *arena) {
  // The last compile is the user's own, and not that of a dependency.
  static const char last_folder[] =
      "SELECT directory FROM process WHERE host = ? ORDER BY start_ns DESC LIMIT 1";
  const char *folder = SQL_TEXT(arena, recording, last_folder, "clang");
  const char *cmake =
      search_upward(tree, arena, folder, "CMakeCache.txt", "^CMAKE_HOME_DIRECTORY:INTERNAL=(.*)$");
  const char *meson =
      search_upward(tree, arena, folder, "meson-info/meson-info.json", "\"source\": *\"([^\"]*)\"");
  const char *workspace =
      build->cargo_profile ? SQL_TEXT(arena, recording, last_folder, "rustc") : NULL;
  const char *program =
      path_basename(arena_copy(arena, build->command, strcspn(build->command, " ")));
  bool is_one_compile = strstr(program, "clang") || text_after(program, "rustc");
  struct build_files files = {
      cmake || meson || is_one_compile ? NULL : find_makefile(build, arena),
      if_present(arena, cmake, "CMakeLists.txt"), if_present(arena, meson, "meson.build"),
      if_present(arena, workspace, "Cargo.toml"), .cargo_profile = build->cargo_profile};
  SQL_FOR_EACH(row, recording, "SELECT subject FROM process WHERE host = 'clang'") {
    files.has_c |= language_of_path(column_text(row, 0)) == LANGUAGE_C;
    files.has_cxx |= language_of_path(column_text(row, 0)) == LANGUAGE_CXX;
  }
  return files;
}

// ---- Editing them

struct editor {
  const struct build_files *files;
  const char *comment; // whole lines, each after a #
  struct editable_files *sources;
  splice_list *splices;
};

#define TEXT(...) arena_format(&editor->sources->arena, __VA_ARGS__)

// Joins the flags that `is_wanted` accepts, each between `before` and `after`.
static const char *join(struct editor *editor, const string_list *flags,
                        bool (*is_wanted)(const char *flag), const char *before, const char *after,
                        const char *separator) {
  const char *text = "";
  VECTOR_FOR_EACH(flag, flags)
    if (!is_wanted || is_wanted(*flag))
      text = TEXT("%s%s%s%s%s", text, text[0] ? separator : "", before, *flag, after);
  return text;
}

// Adds whole lines below the line that holds offset `at`.
static void add_below(struct editor *editor, const struct source *source, size_t at,
                      const char *lines) {
  size_t end = source_line(source, source_line_at(source, at) + 1).start;
  bool lacks_break = end && source->text.bytes[end - 1] != '\n';
  VECTOR_PUSH(editor->splices,
              (struct splice){source, {end, end}, lacks_break ? TEXT("\n%s", lines) : lines});
}

static void add_at_end(struct editor *editor, const struct source *source, const char *lines) {
  add_below(editor, source, source->text.length,
            TEXT("%s%s", source->text.length ? "\n" : "", lines));
}

// CMake and Meson both start with a call of project(), and have # comments.
static bool add_after_project(struct editor *editor, const char *path, const char *lines) {
  const struct source *source = editable_files_get(editor->sources, path);
  const char *text = source->text.bytes;
  size_t at = search(text, 0, "^[ \t]*project[ \t]*\\(").end, depth = at > 0;
  for (char quote = 0; depth && text[at]; at++) {
    if (quote && text[at] == '\\' && text[at + 1])
      at++;
    else if (quote ? text[at] == quote : text[at] == '"' || text[at] == '\'')
      quote = (char)(quote ? 0 : text[at]);
    else if (!quote && text[at] == '#')
      at += strcspn(text + at, "\n") - 1;
    else if (!quote)
      depth += (size_t)(text[at] == '(') - (size_t)(text[at] == ')');
  }
  if (at && !depth)
    add_below(editor, source, at - 1, TEXT("%s%s", editor->comment, lines));
  return at && !depth;
}

static bool edit_cmake(struct editor *editor, const string_list *flags) {
  const char *link = join(editor, flags, build_flag_is_for_link, "", "", " ");
  return add_after_project(editor, editor->files->cmake_lists,
                           TEXT("add_compile_options(%s)\n%s",
                                join(editor, flags, build_flag_is_for_compile, "\"", "\"", " "),
                                link[0] ? TEXT("add_link_options(%s)\n", link) : ""));
}

static bool edit_meson(struct editor *editor, const string_list *flags) {
  const char *link = join(editor, flags, build_flag_is_for_link, "'", "'", ", ");
  const char *languages = "language: ['c', 'cpp']";
  return add_after_project(
      editor, editor->files->meson_build,
      TEXT("add_project_arguments(%s, %s)\n%s",
           join(editor, flags, build_flag_is_for_compile, "'", "'", ", "), languages,
           link[0] ? TEXT("add_project_link_arguments(%s, %s)\n", link, languages) : ""));
}

// With `override`, the flags are added even to a CFLAGS from make's command line.
static const char *make_variables(struct editor *editor, const string_list *flags) {
  const char *compile = join(editor, flags, build_flag_is_for_compile, "", "", " ");
  const char *link = join(editor, flags, build_flag_is_for_link, "", "", " ");
  return TEXT("%s%s%s", editor->files->has_c ? TEXT("override CFLAGS += %s\n", compile) : "",
              editor->files->has_cxx ? TEXT("override CXXFLAGS += %s\n", compile) : "",
              link[0] ? TEXT("override LDFLAGS += %s\n", link) : "");
}

static const char *make_export(struct editor *editor, const string_list *flags) {
  return TEXT("# clang appends each flag after a + to all of its command lines.\n"
              "export CCC_OVERRIDE_OPTIONS := \\# +-Qunused-arguments %s\n",
              join(editor, flags, NULL, "+", "", " "));
}

static bool edit_for_clang(struct editor *editor, unsigned way, const string_list *flags) {
  const struct build_files *files = editor->files;
  if (files->cmake_lists || files->meson_build)
    return !way && (files->cmake_lists ? edit_cmake : edit_meson)(editor, flags);
  if (!files->makefile || way > 1)
    return false;
  add_at_end(editor, editable_files_get(editor->sources, files->makefile),
             TEXT("%s%s", editor->comment, (way ? make_export : make_variables)(editor, flags)));
  return true;
}

// Puts lines of the form `key = value` into a table of a TOML file, in place of those with their
// keys.
static void set_in_table(struct editor *editor, const struct source *source, const char *table,
                         const string_list *lines) {
  const char *text = source->text.bytes, *added = editor->comment;
  struct span header = search(text, 0, TEXT("^[ \t]*\\[%s\\]", table));
  size_t end = search(text, header.end, "^[ \t]*\\[").start ?: source->text.length;
  VECTOR_FOR_EACH(line, lines) {
    const char *pattern = TEXT("^[ \t]*%.*s[ \t]*=.*$", (int)strcspn(*line, " "), *line);
    struct span old = search(text, header.end, pattern);
    if (header.end && old.end && old.start < end)
      VECTOR_PUSH(editor->splices, (struct splice){source, old, *line});
    else
      added = TEXT("%s%s\n", added, *line);
  }
  if (header.end)
    add_below(editor, source, header.start, added);
  else
    add_at_end(editor, source, TEXT("[%s]\n%s", table, added));
}

static bool is_for_rustflags(const char *flag) {
  return !build_is_cargo_setting(flag);
}

static bool edit_for_cargo(struct editor *editor, const string_list *flags) {
  const char *manifest = editor->files->cargo_manifest;
  if (!manifest)
    return false;
  SCOPED_LIST(string_list) settings = {0}, rustflags = {0};
  VECTOR_FOR_EACH(flag, flags)
    if (build_is_cargo_setting(*flag)) {
      const char *name = *flag + strlen("-C"), *value = strchr(name, '=') + 1;
      const char *quote = strstr(name, "lto=") ? "\"" : "";
      VECTOR_PUSH(&settings,
                  TEXT("%.*s = %s%s%s", (int)(value - 1 - name), name, quote, value, quote));
    }
  if (settings.count)
    set_in_table(editor, editable_files_get(editor->sources, manifest),
                 TEXT("profile.%s", editor->files->cargo_profile), &settings);
  const char *items = join(editor, flags, is_for_rustflags, "\"", "\"", ", ");
  if (!items[0])
    return true;
  const char *folder = path_folder(&editor->sources->arena, manifest);
  const struct source *config =
      editable_files_get(editor->sources, TEXT("%s/.cargo/config.toml", folder));
  struct span list = search(config->text.bytes, 0, "^[ \t]*rustflags[ \t]*=[ \t]*(\\[|\")");
  VECTOR_PUSH(&rustflags, TEXT("rustflags = [%s]", items));
  if (!list.end)
    set_in_table(editor, config, "build", &rustflags);
  else
    VECTOR_PUSH(
        editor->splices,
        (struct splice){config, list,
                        config->text.bytes[list.start] == '['
                            ? TEXT("[%s, ", items)
                            : TEXT("\"%s ", join(editor, flags, is_for_rustflags, "", "", " "))});
  return true;
}

bool build_files_edit(const struct build_files *files, unsigned way,
                      const struct build_flags *flags, const string_list *comment,
                      struct editable_files *sources, splice_list *splices) {
  struct editor editor = {files, NULL, sources, splices};
  editor.comment = join(&editor, comment, NULL, "# ", "\n", "");
  const string_list *clang = &flags->of[COMPILER_CLANG], *rustc = &flags->of[COMPILER_RUSTC];
  return !flags->of[COMPILER_ZIG].count &&
         (clang->count ? edit_for_clang(&editor, way, clang) : !way) &&
         (!rustc->count || edit_for_cargo(&editor, rustc));
}
