#include "advise/slow/front_end.h"

#include "base/text.h"
#include "model/syntax.h"

// A shorter front end is not compiled again: it is mostly the compiler's start and a few headers.
enum { LEAST_TRACED_NS = 250000000 };

// The trace of one process, in the recording or in the result of compiling it again.
struct trace {
  struct database *database;
  int64_t module, process; // the second is always the recording's
  double scale;            // from its wall times to the recording's CPU times
};

static int64_t scaled(const struct trace *trace, int64_t wall_ns) {
  double ns = (double)wall_ns * trace->scale;
  return ns > 0 && ns < 1e18 ? (int64_t)ns : 0;
}

static struct front_end_parts read_parts(struct study *study, const struct trace *trace) {
  struct front_end_parts parts = {0};
  SQL_FOR_EACH(row, trace->database,
               "SELECT header_ns, instantiation_ns FROM frontend WHERE module_id = ?",
               trace->module) {
    parts.header_ns = scaled(trace, column_integer(row, 0));
    parts.instantiation_ns = scaled(trace, column_integer(row, 1));
  }
  SQL_FOR_EACH(row, trace->database,
               "SELECT text, total_ns FROM header_block CROSS JOIN frontend_name n"
               " ON n.id = name_id WHERE module_id = ? AND NOT parent_id ORDER BY 2 DESC LIMIT 1",
               trace->module) {
    parts.header = study_path(study, trace->database, column_text(row, 0));
    parts.top_header_ns = scaled(trace, column_integer(row, 1));
  }
  SQL_FOR_EACH(row, trace->database,
               "SELECT text, total(total_ns) FROM template_set_block CROSS JOIN frontend_name n"
               " ON n.id = name_id WHERE module_id = ? GROUP BY 1 ORDER BY 2 DESC LIMIT 1",
               trace->module) {
    parts.template = column_copy(row, 0, &study->notes->arena);
    parts.top_template_ns = scaled(trace, column_integer(row, 1));
  }
  return parts;
}

bool front_ends_parts_of(const struct traced_front_ends *front_ends, struct study *study,
                         int64_t process, struct front_end_parts *parts) {
  const struct front_end_parts *again = map_pointer(&front_ends->parts_again, (uint64_t)process);
  const struct compile_cost *cost = cost_of_process(&study->cost, process);
  int64_t module =
      SQL_RUN(study->recording, "SELECT min(id) FROM module WHERE process_id = ?", process);
  if (again)
    *parts = *again;
  else if (cost->is_traced)
    *parts =
        read_parts(study, &(struct trace){study->recording, module, process, cost->trace_scale});
  return again || cost->is_traced;
}

// ---- Constants

// A row of FRONTEND_DECLARATIONS, over all compiles.
struct declaration {
  struct slow_constant constant;
  uint32_t column;
};

struct declarations {
  VECTOR(struct declaration) all;
  struct map numbers;
};

// Cuts ":NUMBER" off the end of `place`, and returns the number.
static uint32_t take_number(char *place) {
  char *colon = strrchr(place, ':');
  if (!colon)
    return 0;
  *colon = '\0';
  return (uint32_t)strtoul(colon + 1, NULL, 10);
}

static void read_declarations(struct study *study, const struct trace *trace,
                              struct declarations *declarations) {
  struct arena *arena = &study->notes->arena;
  SQL_FOR_EACH(row, trace->database,
               "SELECT text, total(total_ns) FROM declaration_block CROSS JOIN frontend_name n"
               " ON n.id = name_id WHERE module_id = ? GROUP BY 1",
               trace->module) {
    char *variable = column_copy(row, 0, arena), *place = strsep(&variable, "\n");
    uint32_t column = take_number(place), line = take_number(place);
    // Before clang 18, a trace does not have the place of a declaration.
    const char *path =
        line ? study_path(study, trace->database, place)
             : SQL_TEXT(arena, study->recording,
                        "SELECT printf('%s', subject) FROM process WHERE id = ?", trace->process);
    if (!path)
      continue;
    uint64_t key = map_hash_string(path, (uint64_t)line << 32 | column);
    struct declaration *found = VECTOR_FIND_OR_PUSH(
        &declarations->all, &declarations->numbers, variable ? map_hash_string(variable, key) : key,
        (struct declaration){{path, line, variable && variable[0] ? variable : NULL,
                              .is_evaluated = variable != NULL},
                             column});
    int64_t ns = scaled(trace, column_integer(row, 1));
    add_wrapping(&found->constant.ns, ns);
    VECTOR_PUSH(&found->constant.compiles, (struct process_time){trace->process, ns});
  }
}

// The place in the trace is that of the outermost declaration, which may be a class or a function.
static void find_variable(struct study *study, const struct source *source, size_t start,
                          struct slow_constant *constant) {
  const char *name = study_bare_name(&study->notes->arena, constant->variable);
  struct span rest = {start, source->text.length};
  for (struct span word; name[0] && (word = syntax_find(source, rest, name)).end;
       rest.start = word.end) {
    const char *next = source->code + syntax_skip(source, word.end);
    if (*next && strchr("={[(", *next) && !text_after(next, "==")) {
      constant->line = source_line_at(source, word.start);
      return;
    }
  }
}

// Whether a declaration is a variable with a list in braces, as in `int a[] = {` or `T a{`. If so,
// this names the variable.
static bool find_initializer(struct study *study, const struct source *source, size_t start,
                             struct slow_constant *constant) {
  const char *code = source->code;
  size_t end = start + strcspn(code + start, "[=;({");
  struct span name = syntax_word_before(source, syntax_skip_back(source, end));
  size_t sign = end + strcspn(code + end, "=;({");
  size_t brace = code[sign] == '=' ? syntax_skip(source, sign + 1) : sign;
  if (code[brace] != '{' || name.start == name.end)
    return false;
  // The braces of a class, or of `extern "C"`, hold semicolons. Those of an enum have no `=`.
  size_t close = syntax_close(source, brace);
  struct span head = {start, end};
  if (!close || memchr(code + brace, ';', close - brace) ||
      (brace == end &&
       (syntax_find(source, head, "enum").end || syntax_find(source, head, "struct").end ||
        syntax_find(source, head, "class").end)))
    return false;
  constant->variable = source_quote(&study->notes->arena, source, name);
  constant->line = source_line_at(source, name.start);
  return true;
}

static void describe(struct arena *arena, struct slow_constant *constant) {
  const char *times =
      constant->compiles.count > 1
          ? arena_format(arena, ", in each of %zu compiles", constant->compiles.count)
          : "";
  const char *what = constant->variable ? arena_format(arena, "`%s`", constant->variable)
                                        : "a constant expression";
  const char *where = constant->line ? arena_format(arena, "%s:%u", constant->path, constant->line)
                                     : constant->path;
  constant->cause = arena_format(
      arena,
      constant->is_evaluated
          ? "the compiler evaluates %s at %s%s, with an interpreter that is thousands of times "
            "slower than compiled code"
          : "the compiler parses the giant initializer of %s at %s%s, one element at a time",
      what, where, times);
  constant->advice = constant->compiles.count > 1
                         ? "declare it `extern` in the header, and define it in one source file"
                     : !constant->is_evaluated
                         ? "write the data as a string literal, or take it from a file with "
                           "`#embed`, or load it when the program runs"
                     : constant->variable ? "compute it when the program starts, or generate its "
                                            "values once and keep them in a file"
                                          : "check it in a test that runs, or write its value out";
}

static bool is_evaluated_too(const struct declarations *declarations,
                             const struct declaration *parsed) {
  VECTOR_FOR_EACH(other, &declarations->all)
    if (other->constant.is_evaluated && other->constant.ns > parsed->constant.ns / 2 &&
        other->column == parsed->column && other->constant.line == parsed->constant.line &&
        strcmp(other->constant.path, parsed->constant.path) == 0)
      return true;
  return false;
}

// Whether it is worth telling. The parsing of a declaration includes the evaluation of its value.
static bool complete(struct study *study, const struct declarations *declarations,
                     const struct declaration *declaration, struct slow_constant *constant) {
  if (cost_share(&study->cost, constant->ns) < LEAST_CAUSE_SHARE ||
      (!constant->is_evaluated && is_evaluated_too(declarations, declaration)))
    return false;
  const struct source *source =
      study_source(study, constant->compiles.items[0].process, constant->path);
  size_t start =
      source && constant->line ? source_offset(source, constant->line, declaration->column) : 0;
  if (!constant->is_evaluated && !(source && find_initializer(study, source, start, constant)))
    return false;
  if (constant->is_evaluated && constant->variable && source)
    find_variable(study, source, start, constant);
  describe(&study->notes->arena, constant);
  return true;
}

static bool is_known(const struct traced_front_ends *front_ends,
                     const struct slow_constant *constant) {
  VECTOR_FOR_EACH(known, &front_ends->constants)
    if (!known->is_evaluated && known->line == constant->line &&
        strcmp(known->path, constant->path) == 0)
      return true;
  return false;
}

// ---- All front ends

static void trace_again(struct traced_front_ends *front_ends, struct study *study,
                        const struct compile_cost *module, struct declarations *declarations) {
  SCOPED(replay) replay = {0};
  if (!study_compile_again(study, module->id, &(struct settings){.collect = COLLECT_FRONTEND}, true,
                           &replay))
    return;
  SCOPED(build_cost) cost;
  build_cost_read(&cost, &replay.result);
  struct trace trace = {&replay.result,
                        SQL_RUN(&replay.result, "SELECT min(module_id) FROM frontend"),
                        .process = module->process};
  // The parts keep their proportions, and add up to the time that the build had.
  const struct compile_cost *again = cost_of_module(&cost, trace.module);
  if (!again->frontend_ns)
    return;
  trace.scale = again->trace_scale * (double)module->frontend_ns / (double)again->frontend_ns;
  map_put(&front_ends->parts_again, (uint64_t)module->process,
          (uintptr_t)ARENA_NEW(&study->notes->arena, read_parts(study, &trace)));
  read_declarations(study, &trace, declarations);
}

DEFINE_ORDER(slowest_front_end_first, struct compile_cost, DOWN(frontend_ns), UP(id))
DEFINE_ORDER(slowest_first, struct declaration, DOWN(constant.ns), UP(constant.line))

void front_ends_read(struct traced_front_ends *front_ends, struct study *study, size_t tries,
                     const struct id_set *modules) {
  struct declarations declarations = {0};
  SCOPED_VECTOR(struct compile_cost) untraced = {0};
  SQL_FOR_EACH(row, study->recording,
               "SELECT m.id, m.id IN (SELECT module_id FROM frontend) FROM module m JOIN process p"
               " ON p.id = process_id WHERE host IN ('clang', 'import')") {
    const struct compile_cost *module = cost_of_module(&study->cost, column_integer(row, 0));
    if (modules && !id_set_holds(modules, module->id))
      continue;
    if (column_integer(row, 1))
      read_declarations(
          study,
          &(struct trace){study->recording, module->id, module->process, module->trace_scale},
          &declarations);
    else if (module->frontend_ns >= LEAST_TRACED_NS &&
             (cost_share(&study->cost, module->frontend_ns) >= LEAST_CAUSE_SHARE ||
              (modules && modules->restricted)))
      VECTOR_PUSH(&untraced, *module);
  }
  VECTOR_SORT(&untraced, slowest_front_end_first);
  for (size_t i = 0; i < untraced.count && i < tries; i++)
    trace_again(front_ends, study, &untraced.items[i], &declarations);

  VECTOR_SORT(&declarations.all, slowest_first);
  VECTOR_FOR_EACH(declaration, &declarations.all) {
    struct slow_constant constant = declaration->constant;
    if (complete(study, &declarations, declaration, &constant) && !is_known(front_ends, &constant))
      VECTOR_PUSH(&front_ends->constants, constant);
    else
      VECTOR_FREE(&constant.compiles);
  }
  VECTOR_FREE(&declarations.all);
  map_free(&declarations.numbers);
}

void front_ends_free(struct traced_front_ends *front_ends) {
  VECTOR_FOR_EACH(constant, &front_ends->constants)
    VECTOR_FREE(&constant->compiles);
  VECTOR_FREE(&front_ends->constants);
  map_free(&front_ends->parts_again);
}
