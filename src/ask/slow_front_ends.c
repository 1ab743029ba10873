// The rows of `why --slow` for the time outside LLVM: constants, and the rest of each front end.
#include "ask/slow.h"
#include "base/text.h"

// Less than this is mostly the start of the compiler.
enum { LEAST_FRONT_END_NS = 100000000, MOST_FRONT_ENDS = 10 };

#define SAY(...) arena_format(&study->notes->arena, __VA_ARGS__)

static void name_module(struct study *study, int64_t process, struct slow_row *row) {
  SQL_FOR_EACH(found, study->recording,
               "SELECT subject, (SELECT iif(count(*) = 1, min(id), NULL) FROM module"
               " WHERE process_id = ?1) FROM process WHERE id = ?1",
               process) {
    row->values[SLOW_MODULE] = column_value(found, 0, &study->notes->arena);
    row->values[SLOW_MODULE_ID] = column_value(found, 1, NULL);
  }
}

static void explain_constant(void *data, const struct slow_part *part, struct slow_row *row) {
  struct slow_front_ends *front_ends = data;
  const struct slow_constant *constant = &front_ends->traced.constants.items[part->id];
  if (constant->compiles.count == 1)
    name_module(&front_ends->query->study, constant->compiles.items[0].process, row);
  row->values[SLOW_KIND] = value_text("constant");
  row->values[SLOW_FILE] = value_text(constant->path);
  row->values[SLOW_LINE] = value_id(constant->line);
  row->values[SLOW_VARIABLE] = value_text(constant->variable);
  slow_row_find(row, SLOW_BY_CONSTANT, constant->cause, constant->advice);
}

static const char *why_not_divided(struct study *study, int64_t process) {
  const char *host = SQL_TEXT(&study->notes->arena, study->recording,
                              "SELECT printf('%s', host) FROM process WHERE id = ?", process);
  if (host && strcmp(host, "rustc") == 0)
    return "rustc's own work, which is not divided further: macros, types, borrows, constants, "
           "and making IR of each generic";
  if (host && strcmp(host, "clang") == 0)
    return "its front end was not traced; `optscope record --collect +frontend` traces them all";
  return "the program's own work outside LLVM's passes, which is not divided further";
}

// Whether a part of a front end is worth naming.
static bool is_much(const struct study *study, int64_t ns, int64_t front_end_ns) {
  return ns >= front_end_ns / 10 && cost_share(&study->cost, ns) >= LEAST_CAUSE_SHARE;
}

static void explain_front_end(void *data, const struct slow_part *part, struct slow_row *row) {
  struct slow_front_ends *front_ends = data;
  struct study *study = &front_ends->query->study;
  name_module(study, part->id, row);
  row->values[SLOW_KIND] = value_text("front-end");
  row->values[SLOW_FUNCTION] = value_text("(front end)");
  struct front_end_parts parts;
  if (!front_ends_parts_of(&front_ends->traced, study, part->id, &parts)) {
    row->otherwise = why_not_divided(study, part->id);
    return;
  }
  row->otherwise =
      SAY("no header, template or constant stands out: %s is in headers, and %s in "
          "instantiations",
          text_duration(parts.header_ns).text, text_duration(parts.instantiation_ns).text);
  // A header's time includes its constants, which have rows of their own.
  int64_t header_ns = MIN(parts.header_ns, part->ns);
  if (parts.header && is_much(study, header_ns, part->ns))
    slow_row_find(row, SLOW_BY_HEADERS,
                  SAY("parsing headers takes %s, most of all %s with what it includes",
                      text_duration(header_ns).text, parts.header),
                  "include less, or precompile the headers");
  if (!parts.template || !is_much(study, parts.instantiation_ns, part->ns))
    return;
  const char *all =
      SAY("instantiating templates takes %s", text_duration(parts.instantiation_ns).text);
  if (is_much(study, parts.top_template_ns, part->ns))
    slow_row_find(row, SLOW_BY_INSTANTIATION,
                  SAY("%s, most of all `%s` (%s)", all, parts.template,
                      text_duration(parts.top_template_ns).text),
                  "use that template with fewer types, or instantiate it in one file");
  else
    slow_row_find(row, SLOW_BY_INSTANTIATION, SAY("%s, and none stands out", all), NULL);
}

static void explain_the_others(void *data, const struct slow_part *part, struct slow_row *row) {
  struct study *study = &((struct slow_front_ends *)data)->query->study;
  row->values[SLOW_KIND] = value_text("front-end");
  row->values[SLOW_FUNCTION] = value_text("(front end)");
  row->values[SLOW_MODULE] = value_text(SAY("(%s other compiles)", text_count(part->count).text));
  row->otherwise = SAY("they take %s each, on average. `optscope why --build` looks for what they "
                       "have in common, such as headers",
                       text_duration(part->ns / part->count).text);
}

DEFINE_ORDER(slowest_first, struct slow_part, DOWN(ns), UP(id))

// What is left of each front end without the constants that have rows. A JIT has no such part: the
// rest of its process is also the user's program, running.
static slow_part_list list_front_ends(struct slow_front_ends *front_ends) {
  struct slow_query *query = front_ends->query;
  slow_part_list parts = {0};
  SCOPED(map) numbers = {0};
  SQL_FOR_EACH(row, query->study.recording,
               "SELECT p.id, m.id FROM process p LEFT JOIN module m ON process_id = p.id"
               " WHERE phase IS NOT 'jit' AND host NOT IN ('julia', 'numba', 'postgres')") {
    int64_t process = column_integer(row, 0);
    if (id_set_holds(&query->selection.modules, column_integer(row, 1)))
      VECTOR_INTERN(&parts, &numbers, (uint64_t)process,
                    (struct slow_part){cost_of_process(&query->study.cost, process)->frontend_ns,
                                       explain_front_end, front_ends, .id = process});
  }
  VECTOR_FOR_EACH(constant, &front_ends->traced.constants)
    VECTOR_FOR_EACH(compile, &constant->compiles) {
      struct slow_part *part = VECTOR_FIND(&parts, &numbers, (uint64_t)compile->process);
      if (part)
        part->ns -= MIN(part->ns, compile->ns);
    }
  VECTOR_SORT(&parts, slowest_first);
  return parts;
}

void slow_front_ends_add(struct slow_front_ends *front_ends) {
  struct slow_query *query = front_ends->query;
  front_ends_read(&front_ends->traced, &query->study, query->tries, &query->selection.modules);
  for (size_t i = 0; i < front_ends->traced.constants.count; i++)
    VECTOR_PUSH(&query->parts, (struct slow_part){front_ends->traced.constants.items[i].ns,
                                                  explain_constant, front_ends, .id = (int64_t)i});
  SCOPED_LIST(slow_part_list) parts = list_front_ends(front_ends);
  struct slow_part others = {.explain = explain_the_others, .data = front_ends};
  VECTOR_FOR_EACH(part, &parts) {
    if (part->ns >= LEAST_FRONT_END_NS && slow_query_wants(query, part->ns) &&
        part - parts.items < MOST_FRONT_ENDS) {
      VECTOR_PUSH(&query->parts, *part);
    } else {
      add_wrapping(&others.ns, part->ns);
      others.count++;
    }
  }
  if (others.count >= MOST_FRONT_ENDS && slow_query_wants(query, others.ns))
    VECTOR_PUSH(&query->parts, others);
}
