// Prints what each rewrite of C makes of the loop on the line marked HERE, in each file that it is
// given. No compiler judges them, so it shows also those that only `tune` would try. Each text
// follows a line with the file's name and the remedy's.
#include "advise/c/rewrites.h"
#include "advise/remedy.h"
#include "base/file.h"

static void print_rewrites(struct verdict *verdict) {
  for (const struct remedy *remedy = remedies_clang; remedy->assumption; remedy++) {
    SCOPED(draft) draft = draft_of(verdict);
    if (!remedy->rewrite || !draft_rewrite(&draft, remedy->rewrite))
      continue;
    const char *path = verdict->source->file->path;
    printf("\f%s %s\n%s", path, remedy->assumption, draft.source->text.bytes);
    if (remedy->step >= STEP_RESHAPES && draft_rewrite(&draft, c_hoist))
      printf("\f%s %s+hoist\n%s", path, remedy->assumption, draft.source->text.bytes);
  }
}

int main(int count, char **paths) {
  for (int i = 1; i < count; i++) {
    SCOPED(source) source = {&(struct stored_file){.path = paths[i]}, LANGUAGE_C, .code = NULL};
    if (!file_read(paths[i], SIZE_MAX, &source.text, IGNORE_ERROR))
      return 1;
    source_index(&source);
    const char *text = source.text.bytes, *mark = strstr(text, "HERE");
    uint32_t line = source_line_at(&source, (size_t)(mark - text));
    SCOPED(verdict) verdict = {&(struct evidence){0},
                               &(struct note){.outcome = OUTCOME_NOT_VECTORIZED},
                               .shown = {source.file, line, 0},
                               .language = LANGUAGE_C,
                               .source = &source,
                               .loop = syntax_loop_on_line(&source, line),
                               .kind = "float-order"};
    VECTOR_PUSH(&verdict.command, "clang");
    print_rewrites(&verdict);
  }
  return 0;
}
