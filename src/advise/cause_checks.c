// The causes that Rust and Zig have: run-time checks, and code that the source does not show, such
// as the test of a Vec's capacity.
#include "advise/cause.h"
#include "advise/experiments.h"
#include "advise/rust/rewrites.h"
#include "base/clock.h"
#include "base/text.h"

#define CHEAP_REPLAY_NS (5 * (int64_t)SECOND)

// Ask this before searching the callee's name, which takes far longer.
static bool is_call_in_loop(const struct verdict *verdict, const struct note *note) {
  return note->outcome == OUTCOME_NOT_INLINED && note->callee &&
         cause_is_in_loop(verdict, cause_place(verdict, note));
}

static enum check_kind check_at(const struct verdict *verdict, const struct note *note) {
  return is_call_in_loop(verdict, note) ? checks_kind_of(slice_of(note->callee)) : CHECK_KINDS;
}

// ---- From the remarks

// The inliner's remarks name each check that the front end made, also those that are removed later.
// They are in the function that the loop was written in, which may since have been inlined.
static void find_checks_of_front_end(struct verdict *verdict) {
  VECTOR_FOR_EACH(function, &verdict->evidence->all)
    VECTOR_FOR_EACH(note, &(*function)->notes)
      if (check_at(verdict, *note) < CHECK_KINDS)
        verdict->checks.counts[check_at(verdict, *note)] = 1;
}

// Of several checks, one whose index is not linear is the likeliest to be in the way.
static bool is_irregular(struct node loop, struct spot place) {
  struct node at = tree_node_at(loop.source, source_offset(loop.source, place.line, place.column));
  struct node access = node_around(at, "index_expression");
  return !rust_linear_of(loop, node_child(access, 1)).is_linear;
}

const char *cause_in_check(struct verdict *verdict) {
  struct node loop = verdict->language == LANGUAGE_RUST && verdict->loop.whole.end
                         ? tree_loop_at(verdict->source, verdict->loop.whole.start)
                         : (struct node){0};
  const struct note *found = NULL;
  VECTOR_FOR_EACH(function, &verdict->evidence->all)
    VECTOR_FOR_EACH(note, &(*function)->notes) {
      const char *callee = is_call_in_loop(verdict, *note) ? (*note)->callee : NULL;
      bool is_check = callee && (strcasestr(callee, "panic") || strstr(callee, "bounds_error") ||
                                 checks_kind_of(slice_of(callee)) < CHECK_KINDS);
      if (is_check &&
          (!found || (node_exists(loop) && !is_irregular(loop, cause_place(verdict, found)) &&
                      is_irregular(loop, cause_place(verdict, *note)))))
        found = *note;
    }
  if (!found)
    return NULL;
  verdict->kind = "check";
  enum check_kind kind = checks_kind_of(slice_of(found->callee));
  return SAY(
      "the %scheck of %s may leave the loop in any iteration",
      kind == CHECK_OVERFLOW                                    ? "overflow "
      : kind == CHECK_BOUNDS || strstr(found->callee, "bounds") ? "bounds "
                                                                : "",
      cause_mention(verdict, cause_place(verdict, found), "an operation", "checked at run time"));
}

static struct spot spot_of(const struct verdict *verdict, struct node node) {
  size_t at = node_span(node).start;
  return (struct spot){verdict->place.file, source_line_at(node.source, at),
                       source_column_at(node.source, at)};
}

static const char *in_push(struct verdict *verdict, struct node loop) {
  NODE_FOR_EACH(call, node_field(loop, "body"))
    if (node_exists(rust_receiver(call, "push extend_from_slice"))) {
      struct node name = rust_method_name(call);
      verdict->kind = "capacity";
      return SAY("`%s`%s checks the capacity of `%s` in each iteration, and may call the allocator",
                 node_text(&verdict->arena, name),
                 cause_point_at(verdict, spot_of(verdict, name), "may grow it"),
                 node_text(&verdict->arena, rust_receiver(call, NULL)));
    }
  return NULL;
}

static const char *in_inclusive_range(struct verdict *verdict, struct node loop) {
  struct node range = node_find(node_field(loop, "value"), "range_expression");
  if (!node_exists(node_token(range, "..=")) || rust_jumps(loop))
    return NULL;
  NODE_FOR_EACH(access, node_field(loop, "body")) // whose check would be in the way all the same
    if (node_is(access, "index_expression") && verdict->checks.counts[CHECK_BOUNDS] &&
        !rust_linear_of(loop, node_child(access, 1)).is_linear)
      return NULL;
  verdict->kind = "inclusive-range";
  cause_point_at(verdict, spot_of(verdict, node_token(range, "..=")), "has two exits");
  return SAY("`%s` tests in each iteration whether that is its last, so LLVM cannot count them",
             node_text(&verdict->arena, range));
}

// For a power of 2, LLVM vectorizes the loop, but uses that only if the index never wraps.
static const char *in_wrapping_index(struct verdict *verdict, struct node loop) {
  struct node index = rust_wrapping_index(loop, (struct node){0});
  struct node walked = node_find(node_field(loop, "value"), "identifier");
  bool is_vectorized = verdict->site->outcome == OUTCOME_VECTORIZED;
  bool has_fixed_length =
      !node_exists(walked) ||
      node_exists(node_field(node_find(rust_declaration(walked), "array_type"), "length"));
  if (!node_exists(index) ||
      (is_vectorized ? has_fixed_length || !node_is(node_field(index, "right"), "integer_literal")
                     : verdict->obstacle < OBSTACLE_EXIT))
    return NULL;
  verdict->kind = "wrapping-index";
  const char *text = SAY("`%s`%s", node_text(&verdict->arena, index),
                         cause_point_at(verdict, spot_of(verdict, index), "wraps around"));
  return is_vectorized ? SAY("%s, but the vector loop is used only if the loop ends before %s "
                             "wraps around",
                             verdict->site->message, text)
                       : SAY("the index %s wraps around, so its elements are not adjacent", text);
}

// The vectorizer takes an addition or multiplication that tests for overflow for a call.
static bool is_blocked_by_overflow(const struct verdict *verdict) {
  VECTOR_FOR_EACH(function, &verdict->evidence->all)
    VECTOR_FOR_EACH(note, &(*function)->notes)
      for (size_t i = 0; i < verdict->site->reason_count; i++)
        if (spot_equals(verdict->site->reasons[i]->places[0], (*note)->places[0]) &&
            check_at(verdict, *note) == CHECK_OVERFLOW)
          return true;
  return false;
}

static bool may_grow_vector(const struct verdict *verdict) {
  VECTOR_FOR_EACH(function, &verdict->evidence->all)
    VECTOR_FOR_EACH(note, &(*function)->notes)
      if ((*note)->callee && strstr((*note)->callee, "raw_vec") &&
          cause_is_in_loop(verdict, cause_place(verdict, *note)))
        return true;
  return false;
}

const char *cause_in_rust_or_zig(struct verdict *verdict) {
  enum obstacle obstacle = verdict->obstacle;
  if (outcome_is_of_call(verdict->site->outcome))
    return NULL;
  find_checks_of_front_end(verdict);
  if (obstacle == OBSTACLE_CALL && is_blocked_by_overflow(verdict))
    return cause_in_check(verdict);
  if (verdict->language != LANGUAGE_RUST || !verdict->loop.whole.end)
    return NULL;
  struct node loop = tree_loop_at(verdict->source, verdict->loop.whole.start);
  // The checks in a macro are on the lines of its definition.
  verdict->checks.counts[CHECK_BOUNDS] |= node_exists(loop) && !rust_is_readable(loop);
  const char *cause = NULL;
  if (outcome_is_miss(verdict->site->outcome) && !rust_jumps(loop) && may_grow_vector(verdict))
    cause = in_push(verdict, loop);
  if (!cause && (obstacle == OBSTACLE_EXIT || obstacle == OBSTACLE_COUNT ||
                 obstacle == OBSTACLE_CONTROL || obstacle == OBSTACLE_CARRIED))
    cause = in_inclusive_range(verdict, loop);
  return cause ? cause : in_wrapping_index(verdict, loop);
}

// ---- From the IR

void verdict_count_checks(struct verdict *verdict, const struct experiments *experiments) {
  const struct checks *made = &verdict->checks;
  if (!(made->counts[CHECK_BOUNDS] || made->counts[CHECK_OVERFLOW]) || !verdict->place.file ||
      !verdict->function->symbol ||
      (!experiments->uses_whole_modules &&
       SQL_RUN(experiments->database, "SELECT optimizer_ns + codegen_ns FROM module WHERE id = ?",
               verdict->module->id) > CHEAP_REPLAY_NS))
    return;
  SCOPED(replay) replay =
      replay_of(experiments->database, verdict->module->id, experiments->options);
  struct vector_subject subject = verdict_vector_subject(verdict);
  struct checks left = checks_by_replay(&replay, &subject);
  if (!left.is_counted)
    return;
  verdict->checks = left;
  const char *text = checks_describe(&verdict->arena, left.counts);
  if (!outcome_is_miss(verdict->site->outcome))
    return;
  if (!text && strcmp(verdict->kind, "check") == 0) { // the remarks named one that is gone
    verdict->kind = "early-exit";
    verdict->blamed_places.count = 0;
    verdict->cause = "it can be left early, though its bounds and overflow checks are gone";
  }
  if (!text)
    return;
  verdict->cause = SAY("%s; each iteration makes %s", verdict->cause, text);
  for (size_t i = 0; i < COUNT_OF(left.lines) && left.lines[i]; i++) {
    bool is_shown = false;
    VECTOR_FOR_EACH(blamed, &verdict->blamed_places)
      is_shown |= blamed->place.line == left.lines[i];
    if (!is_shown)
      cause_point_at(verdict, (struct spot){verdict->place.file, left.lines[i], 0},
                     "checked at run time");
  }
}
