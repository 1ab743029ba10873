#include "model/line_fate.h"

static const struct ir_line *find(const struct line_state *state, uint32_t number) {
  return map_pointer(&state->by_number, number);
}

void line_state_mark(struct line_state *state, const struct line_state *before,
                     const struct map *files, uint32_t line) {
  state->own.count = 0;
  map_free(&state->by_number);
  map_free(&state->blocks);
  uint32_t last_block = 0;
  VECTOR_FOR_EACH(each, &state->text.lines) {
    const struct log_mark *mark = &each->mark;
    if (mark->instruction && mark->block != last_block)
      map_add(&state->blocks, last_block = mark->block);
    if (ir_line_is_from(&state->text, each, files, line) ||
        (!mark->line && mark->instruction && find(before, mark->instruction))) {
      VECTOR_PUSH(&state->own, each);
      map_put(&state->by_number, mark->instruction, (uintptr_t)each);
    }
  }
}

void line_state_free(struct line_state *state) {
  ir_text_free(&state->text);
  VECTOR_FREE(&state->own);
  map_free(&state->by_number);
  map_free(&state->blocks);
}

static void show(struct line_fate *fate, enum line_event event, char sign,
                 const struct ir_line *line) {
  buffer_format(&fate->diffs[event], "%c%.*s\n", sign, (int)line->text.length, line->text.bytes);
}

static bool is_call(const struct ir_line *line) {
  return memmem(line->text.bytes, line->text.length, " call ", strlen(" call ")) ||
         memmem(line->text.bytes, line->text.length, " invoke ", strlen(" invoke "));
}

// An instruction whose block was only split or merged is in another block, but has not moved.
static bool has_moved(const struct line_state *before, const struct line_state *after,
                      const struct ir_line *old, const struct ir_line *new) {
  return old->mark.block != new->mark.block && map_get(&after->blocks, old->mark.block) &&
         map_get(&before->blocks, new->mark.block);
}

static void count_in(struct map *counts, uint64_t key) {
  map_put(counts, key, (map_get(counts, key) ? map_get(counts, key) : 1) + 1);
}

// The map holds each count plus one, since 0 means that a key is absent.
static bool take_from(struct map *counts, uint64_t key) {
  uint64_t count = map_get(counts, key);
  if (count > 1)
    map_put(counts, key, count - 1);
  return count > 1;
}

typedef VECTOR(const struct ir_line *) line_list;

// Passes often replace an instruction by an equal one, which is no change. Only the instructions
// that have no equal on the other side count as added or removed.
static void leave_unpaired(const struct line_state *from, const struct line_state *other,
                           line_list *unpaired) {
  SCOPED(map) shapes = {0};
  VECTOR_FOR_EACH(line, &other->own)
    if (!find(from, (*line)->mark.instruction))
      count_in(&shapes, ir_line_shape(*line));
  VECTOR_FOR_EACH(line, &from->own)
    if (!find(other, (*line)->mark.instruction) && !take_from(&shapes, ir_line_shape(*line)))
      VECTOR_PUSH(unpaired, *line);
}

static void find_comings_and_goings(struct line_fate *fate, const struct line_state *before,
                                    const struct line_state *after, bool inlines) {
  SCOPED_LIST(line_list) gone = {0}, come = {0};
  SCOPED(map) old_shapes = {0};
  leave_unpaired(before, after, &gone);
  leave_unpaired(after, before, &come);
  VECTOR_FOR_EACH(line, &before->own)
    map_add(&old_shapes, ir_line_shape(*line));
  bool same_form = before->form == after->form || after->form == LOG_FORM_GONE;
  size_t others = 0;
  VECTOR_FOR_EACH(line, &come)
    others += !inlines && !map_get(&old_shapes, ir_line_shape(*line));
  // If the pass also added instructions, the lost ones count as changed, unless they are more.
  enum line_event loss = others || !same_form ? LINE_CHANGED : LINE_REMOVED;
  VECTOR_FOR_EACH(line, &gone) {
    enum line_event event = inlines && is_call(*line) ? LINE_INLINED : loss;
    if (event == LINE_CHANGED && same_form && gone.count > others)
      event = LINE_REMOVED;
    // What took an inlined call's place is counted below, and then the call itself is not.
    fate->counts[event] += event != LINE_INLINED || !come.count;
    show(fate, event, '-', *line);
  }
  VECTOR_FOR_EACH(line, &come) {
    enum line_event event = inlines                                      ? LINE_INLINED
                            : map_get(&old_shapes, ir_line_shape(*line)) ? LINE_COPIED
                            : fate->counts[LINE_REMOVED]                 ? LINE_REMOVED
                                                                         : LINE_CHANGED;
    fate->counts[event] += event == LINE_REMOVED ? -1 : event != LINE_CHANGED || !gone.count;
    show(fate, event, '+', *line);
  }
}

void line_fate_find(struct line_fate *fate, const struct line_state *before,
                    const struct line_state *after, bool inlines) {
  for (int event = 0; event < LINE_EVENTS; event++)
    fate->counts[event] = fate->diffs[event].length = 0;
  find_comings_and_goings(fate, before, after, inlines);
  VECTOR_FOR_EACH(old, &before->own) {
    const struct ir_line *new = find(after, (*old)->mark.instruction);
    bool moved = new && has_moved(before, after, *old, new);
    // In MIR, the registers and flags of an instruction change all the time.
    if (!new ||
        (!moved && (after->form == LOG_FORM_MIR || ir_line_shape(*old) == ir_line_shape(new))))
      continue;
    enum line_event event = moved ? LINE_MOVED : LINE_CHANGED;
    fate->counts[event]++;
    show(fate, event, '-', *old);
    show(fate, event, '+', new);
  }
}

void line_fate_free(struct line_fate *fate) {
  for (int event = 0; event < LINE_EVENTS; event++)
    buffer_free(&fate->diffs[event]);
}
