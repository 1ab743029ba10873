// What is generated from the columns of the questions: the reference, and the page's types.
#include "ask/question.h"
#include "front/cli/generate.h"
#include "front/html/answers.h"

static const struct {
  const char *reference, *typescript;
} type_names[] = {
    [COLUMN_TEXT] = {"text", "string"},
    [COLUMN_BOOLEAN] = {"boolean", "boolean"},
    [COLUMN_JSON] = {"JSON", "unknown"},
    [COLUMN_ANY] = {"number or text", "number | string"},
    [COLUMN_INTEGER] = {"integer", "number"},
    [COLUMN_REAL] = {"number", "number"},
    [COLUMN_COUNT] = {"integer", "number"},
    [COLUMN_NANOSECONDS] = {"nanoseconds", "number"},
    [COLUMN_SHARE] = {"share, from 0 to 1", "number"},
    [COLUMN_CHANGE] = {"integer", "number"},
    [COLUMN_PROSE] = {"text", "string"},
};

// `by` is the value of --by that gives these columns, or NULL.
typedef void column_printer(const struct question *question, const char *by,
                            const struct column *columns, size_t count);

static void print_each_set_of_columns(const struct question *question, column_printer *print) {
  if (question->columns)
    print(question, NULL, question->columns, question->column_count);
  if (!question->columns_by)
    return;
  SCOPED(arena) arena = {0};
  struct column columns[MOST_QUESTION_COLUMNS];
  char *rest = arena_string(&arena, parameter_find(question->parameters, "by")->choices);
  for (size_t by = 0; rest; by++)
    print(question, strsep(&rest, " "), columns, question->columns_by(by, columns));
}

// ---- The reference

// As a cell of a table. Within backquotes, Markdown takes a backslash only before "|".
static void print_cell(const char *text) {
  for (bool in_code = false; *text; text++) {
    in_code ^= *text == '`';
    if (*text == '|' || (!in_code && strchr("<>*_[]\\", *text)))
      putchar('\\');
    putchar(*text);
  }
}

static void print_columns(const struct question *question, const char *by,
                          const struct column *columns, size_t count) {
  printf("\n### Columns of `%s", question->command ? question->command : question->name);
  if (question->selected_by)
    printf(" --%s", question->selected_by);
  if (by)
    printf(" --by %s", by);
  puts("`\n\n| key | type | heading in a table |\n| --- | --- | --- |");
  for (size_t i = 0; i < count; i++)
    printf("| `%s` | %s%s | %s |\n", columns[i].key, type_names[columns[i].type].reference,
           columns[i].presence == OR_NULL ? ", or null" : "",
           columns[i].heading ? columns[i].heading : "");
}

static void print_command(struct invocation *invocation, const struct option_spec *specs) {
  const struct command *command = invocation->command;
  struct arena *arena = &invocation->arena;
  printf("\n## %s\n\n`optscope %s`: %s.\n\n```\nUsage: optscope %s %s\n\n%s```\n\n", command->name,
         command->name, command->purpose, command->name, command->usage, command->details);
  puts("| option | meaning |\n| --- | --- |");
  for (const struct option_spec *spec = specs; spec->name; spec++) {
    printf(spec->letter ? "| `-%c`, " : "| ", spec->letter);
    print_cell(arena_format(arena, "`--%s%s%s`", spec->name, spec->placeholder ? " " : "",
                            spec->placeholder ? spec->placeholder : ""));
    fputs(" | ", stdout);
    print_cell(spec->help);
    puts(" |");
  }
  for (const struct question *const *question = questions; *question; question++)
    if (question_is_of_command(*question, command->name))
      print_each_set_of_columns(*question, print_columns);
}

void generate_reference(const struct command *const *commands) {
  puts("# Reference\n\n"
       "Every command of optscope " OPTSCOPE_VERSION
       ", as `optscope --generate reference` prints it.\n"
       "The key of a column names it in `--json` and `--csv`, and for `--sort`.");
  for (; *commands; commands++)
    options_describe(*commands, print_command);
}

// ---- TypeScript

static void print_row_type(const struct question *question, const char *by,
                           const struct column *columns, size_t count) {
  SCOPED(short_columns) with_short = {0};
  short_columns_start(&with_short, columns, count, NULL);
  columns = with_short.columns.items;
  count = with_short.columns.count;
  printf("\n    | { // %s\n", by ? by : question->name);
  for (size_t i = 0; i < count; i++)
    if (page_gets_column(question, columns[i].key))
      printf("        %s: %s%s;\n", columns[i].key, type_names[columns[i].type].typescript,
             columns[i].presence == OR_NULL ? " | null" : "");
  fputs("      }", stdout);
}

void generate_typescript(void) {
  puts("// Made by `optscope --generate typescript` from the table of questions in src/ask.\n\n"
       "export interface Notes {\n  " PAGE_NOTES_TYPE "\n}\n\n"
       "export type Row<Name extends keyof RowTypes> = RowTypes[Name];\n\n"
       "interface RowTypes {");
  for (const struct question *const *each = questions; *each; each++) {
    if ((*each)->is_local || (*each)->has_no_rows)
      continue;
    printf("  '%s':%s", (*each)->name,
           (*each)->columns || (*each)->columns_by ? "" : " Record<string, unknown>");
    print_each_set_of_columns(*each, print_row_type);
    puts(";");
  }
  puts("}\n\nexport interface Answers {");
  for (const struct question *const *each = questions; *each; each++) {
    const struct question *question = *each;
    if (question->is_local)
      continue;
    printf("  '%s': %s", question->name, question->is_plain_text ? "Uint8Array" : "Notes");
    if (!question->has_no_rows)
      printf(" & { rows: Row<'%s'>[] }", question->name);
    if (question->members)
      printf(" & { %s }", question->members);
    puts(";");
  }
  puts("}");
}
