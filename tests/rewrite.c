// Prints what each rewrite makes of the loop on the line marked HERE, in each file that it is
// given. No compiler judges them, so it shows also those that only `tune` would try. Each text
// follows a line with the file's name and the remedy's. For a JIT, the rest of the marked line is
// the function's name with the types of its arguments.
#include "advise/c/expansion.h"
#include "advise/c/rewrites.h"
#include "advise/remedy.h"
#include "base/file.h"
#include "base/subprocess.h"

static const struct remedy *remedies_of(enum language language) {
  return language == LANGUAGE_RUST     ? remedies_rust
         : language == LANGUAGE_JULIA  ? remedies_julia
         : language == LANGUAGE_PYTHON ? remedies_numba
                                       : remedies_clang;
}

// Only a text that includes a header is worth a process.
static bool preprocess(struct verdict *verdict, struct slice text, struct buffer *output) {
  (void)verdict;
  buffer_append(output, text.bytes, text.length);
  struct subprocess clang = {"clang",
                             (const char *[]){"clang-22", "-E", "listed.c", "-o", "listed.i", NULL},
                             .seconds = 60};
  return !strstr(buffer_string(output), "#include") ||
         (file_write("listed.c", text, 0600, IGNORE_ERROR) &&
          subprocess_run(&clang, IGNORE_ERROR) == 0 &&
          file_read("listed.i", SIZE_MAX, output, IGNORE_ERROR));
}

static void print_rewrites(struct verdict *verdict) {
  for (const struct remedy *remedy = remedies_of(verdict->language); remedy->assumption; remedy++) {
    SCOPED(draft) draft = draft_of(verdict);
    if (!remedy->rewrite || !draft_rewrite(&draft, remedy->rewrite))
      continue;
    const char *path = verdict->source->file->path;
    printf("\f%s %s\n%s", path, remedy->assumption, draft.source->text.bytes);
    if (verdict->language == LANGUAGE_C && remedy->step >= STEP_RESHAPES &&
        draft_rewrite(&draft, c_hoist))
      printf("\f%s %s+hoist\n%s", path, remedy->assumption, draft.source->text.bytes);
  }
}

int main(int count, char **paths) {
  for (int i = 1; i < count; i++) {
    SCOPED(source) source = {&(struct stored_file){.path = paths[i]}, language_of_path(paths[i]),
                             .code = NULL};
    if (!file_read(paths[i], SIZE_MAX, &source.text, IGNORE_ERROR))
      return 1;
    source_index(&source);
    const char *text = source.text.bytes, *mark = strstr(text, "HERE");
    uint32_t line = source_line_at(&source, (size_t)(mark - text));
    SCOPED(verdict) verdict = {&(struct evidence){0},
                               &(struct note){.outcome = OUTCOME_NOT_VECTORIZED},
                               .shown = {source.file, line, 0},
                               .language = source.language,
                               .source = &source,
                               .loop = syntax_loop_on_line(&source, line),
                               .kind = "float-order",
                               .checks.counts = {[CHECK_BOUNDS] = 1, [CHECK_OVERFLOW] = 1}};
    mark += strlen("HERE");
    mark += strspn(mark, " ");
    verdict.function = &(struct stored_function){
        .symbol = "f", .name = arena_copy(&verdict.arena, mark, strcspn(mark, "\n"))};
    VECTOR_PUSH(&verdict.command, "compiler");
    if (source.language & LANGUAGES_OF_CLANG)
      verdict.expansion = c_expansion_make(&verdict, preprocess);
    print_rewrites(&verdict);
  }
  return 0;
}
