#include "front/cli/diff_view.h"

#include "compare/gaps.h"
#include "front/cli/output.h"

enum { GAPS_SHOWN = 10 };

static const struct {
  const char *text, *markdown, *json;
} results[] = {
    [GATE_PASSED] = {"passed", "Passed", "passed"},
    [GATE_FAILED] = {"FAILED", "**Failed**", "failed"},
    [GATE_UNCHECKED] = {"NOT CHECKED", "**Not checked**", "unchecked"},
};

static bool blocks_any(const struct missing_part *gap, const gate_list *gates) {
  VECTOR_FOR_EACH(gate, gates)
    if (gate_is_blocked_by(gate, gap))
      return true;
  return false;
}

// A line for each gap that blocks a gate, and one on what to do. Free the list.
static string_list describe_gaps(struct arena *arena, const gate_list *gates,
                                 const struct comparison *comparison) {
  string_list lines = {0};
  size_t count = 0;
  VECTOR_FOR_EACH(gap, &comparison->gaps)
    if (blocks_any(gap, gates) && ++count <= GAPS_SHOWN)
      VECTOR_PUSH(&lines, arena_format(arena, "Missing (%s): %s", gap_name(gap->kind), gap->cause));
  if (count > GAPS_SHOWN)
    VECTOR_PUSH(&lines, arena_format(arena, "%zu more parts are missing; --json lists all",
                                     count - GAPS_SHOWN));
  if (count)
    VECTOR_PUSH(&lines,
                "To judge only what was seen, name what may be missing: --allow-missing KIND");
  return lines;
}

void diff_gates_print(FILE *stream, const gate_list *gates, const struct comparison *comparison,
                      bool shows_passed) {
  VECTOR_FOR_EACH(gate, gates)
    if (shows_passed || gate->result != GATE_PASSED)
      output_line(stream, "%s %s: %s", results[gate->result].text, gate->rule, gate->finding);
  SCOPED(arena) arena = {0};
  SCOPED_LIST(string_list) lines = describe_gaps(&arena, gates, comparison);
  VECTOR_FOR_EACH(line, &lines)
    output_line(stream, "  %s", *line);
}

void diff_gates_append_markdown(struct buffer *out, const gate_list *gates,
                                const struct comparison *comparison) {
  VECTOR_FOR_EACH(gate, gates) {
    buffer_format(out, "- %s `%s`: ", results[gate->result].markdown, gate->rule);
    markdown_append_text(out, gate->finding);
    buffer_append_byte(out, '\n');
  }
  SCOPED(arena) arena = {0};
  SCOPED_LIST(string_list) lines = describe_gaps(&arena, gates, comparison);
  VECTOR_FOR_EACH(line, &lines) {
    buffer_append_string(out, "- ");
    markdown_append_text(out, *line);
    buffer_append_byte(out, '\n');
  }
  buffer_append_byte(out, '\n');
}

static void append_missing(struct buffer *out, const struct gate *gate,
                           const struct comparison *comparison) {
  const char *separator = "";
  buffer_append_string(out, ", \"missing\": [");
  VECTOR_FOR_EACH(gap, &comparison->gaps) {
    if (!gate_is_blocked_by(gate, gap))
      continue;
    buffer_format(out, "%s{", separator);
    json_append_member(out, "kind", value_text(gap_name(gap->kind)));
    json_append_member(out, "cause", value_text(gap->cause));
    buffer_append_byte(out, '}');
    separator = ", ";
  }
  buffer_append_byte(out, ']');
}

void diff_gates_append_json(struct buffer *out, const gate_list *gates,
                            const struct comparison *comparison) {
  buffer_append_string(out, ", \"gates\": [");
  VECTOR_FOR_EACH(gate, gates) {
    buffer_append_string(out, gate == gates->items ? "\n{" : ",\n{");
    json_append_member(out, "rule", value_text(gate->rule));
    json_append_member(out, "result", value_text(results[gate->result].json));
    json_append_member(out, "finding", value_text(gate->finding));
    append_missing(out, gate, comparison);
    buffer_append_byte(out, '}');
  }
  buffer_append_string(out, "\n]");
}
