#include "compare/alignment.h"

#include "base/text.h"
#include "compare/steps.h"
#include "formats/ir_diff.h"

#include <ctype.h>

enum { CONTEXT = 2, MOST_CELLS = 32 << 20 };

// ---- Texts

// Skips the names of constants: they hold a counter, or a hash of bytes such as a line number.
static uint64_t hash_global(struct buffer *scratch, struct slice name, uint64_t hash) {
  SCOPED(buffer) symbol = {0};
  buffer_append(&symbol, name.bytes, name.length);
  const char *text = buffer_string(&symbol);
  if (!text_after(text, "alloc_") && !text_after(text, "anon.") && !text_after(text, ".str") &&
      !text_after(text, "vtable.") && !text_after(text, "__anon_") &&
      !isdigit((unsigned char)text[0]))
    hash = hash_pair(function_key(scratch, text), hash);
  return hash;
}

static bool is_in_name(char byte) {
  return isalnum((unsigned char)byte) || byte == '_' || byte == '.' || byte == '$';
}

// Hashes a line of IR. Symbols count by their stable keys, and %names only if `with_values`.
static uint64_t hash_line(struct buffer *scratch, struct slice line, bool with_values) {
  const char *at = line.bytes, *end = at + line.length;
  if (at < end && (*at == '#' || *at == ';')) // skip attribute and comment lines
    return 0;
  if (!with_values && at < end && isdigit((unsigned char)*at))
    return 1;
  uint64_t hash = 0;
  while (at < end) {
    const char *start = at;
    while (at < end && *at != '@' && (with_values || *at != '%'))
      at++;
    hash = map_hash(start, (size_t)(at - start), hash);
    if (at == end)
      break;
    bool is_global = *at++ == '@', is_quoted = at < end && *at == '"';
    for (start = at += is_quoted; at < end && (is_quoted ? *at != '"' : is_in_name(*at));)
      at++;
    if (is_global)
      hash = hash_global(scratch, (struct slice){start, (size_t)(at - start)}, hash);
  }
  return hash;
}

static uint64_t hash_operation(struct slice line) {
  const char *equals = memmem(line.bytes, line.length, " = ", 3);
  const char *at = equals ? equals + 3 : line.bytes + strspn(line.bytes, " ");
  at = text_after(at, "tail ") ? at + strlen("tail ") : at;
  return map_hash(at, strcspn(at, " \n"), 0);
}

struct step_digest {
  uint64_t text, operations;
};

static struct step_digest *digest_moments(struct timeline *timeline) {
  struct step_digest *digests = memory_allocate(timeline->moments.count + 1, sizeof *digests);
  SCOPED(ir_text) text = {0};
  SCOPED(buffer) scratch = {0};
  for (size_t i = 0; i < timeline->moments.count; i++) {
    if (i && !timeline->moments.items[i].is_change) {
      digests[i] = digests[i - 1];
      continue;
    }
    timeline_read(timeline, i, IR_LITERAL, &text);
    VECTOR_FOR_EACH(line, &text.lines) {
      digests[i].text = hash_pair(hash_line(&scratch, line->text, true), digests[i].text);
      if (ir_starts_instruction(line->text.bytes))
        digests[i].operations = hash_pair(hash_operation(line->text), digests[i].operations);
    }
  }
  return digests;
}

void alignment_identify_lines(struct ir_text *text, bool with_values) {
  SCOPED(buffer) scratch = {0};
  VECTOR_FOR_EACH(line, &text->lines)
    line->identity = hash_line(&scratch, line->text, with_values);
}

// One added value renumbers all later ones, so the names of values are compared only when nothing
// else differs.
void alignment_append_diff(struct buffer *out, struct timeline *const timelines[SIDES],
                           const struct joint_step *step) {
  struct ir_text texts[SIDES] = {0};
  for (enum side side = OLD; side < SIDES; side++)
    timeline_read(timelines[side], step->moments[side], IR_LITERAL, &texts[side]);
  size_t start = out->length;
  for (int with_values = 0; with_values < 2 && out->length == start; with_values++) {
    for (enum side side = OLD; side < SIDES; side++)
      alignment_identify_lines(&texts[side], with_values);
    ir_append_diff(out, &texts[OLD], &texts[NEW], CONTEXT);
  }
  ir_text_free(&texts[OLD]);
  ir_text_free(&texts[NEW]);
}

// The plain form of a text has no numbers of metadata, so this reads the text as it was printed.
size_t alignment_count_alias_tags(struct timeline *timeline) {
  SCOPED(ir_text) text = {0};
  SCOPED(map) tags = {0};
  timeline_read(timeline, 0, IR_WITH_DEBUG | IR_LITERAL, &text);
  for (const char *at = buffer_string(&text.bytes); (at = strstr(at, "!tbaa "));) {
    at += strlen("!tbaa ");
    map_add(&tags, map_hash(at, strcspn(at, ",\n"), 0));
  }
  return tags.count;
}

// ---- Pipelines

static uint64_t *name_moments(const struct timeline *timeline, bool with_runs) {
  uint64_t *names = memory_allocate(timeline->moments.count + 1, sizeof *names);
  for (size_t i = 0; i < timeline->moments.count; i++) {
    const struct moment *moment = &timeline->moments.items[i];
    names[i] = map_hash_string(moment->pass, with_runs ? (uint64_t)moment->run : 0);
  }
  return names;
}

// The longest common subsequence. Passes repeat too much for a diff that needs unique lines.
static size_t *match_longest(const uint64_t *old, size_t old_count, const uint64_t *new,
                             size_t new_count) {
  size_t width = new_count + 1;
  SCOPED_MEMORY uint16_t *lengths = memory_allocate((old_count + 1) * width, sizeof *lengths);
  for (size_t i = old_count; i--;) {
    uint16_t *row = lengths + i * width, *below = row + width;
    for (size_t j = new_count; j--;)
      row[j] = old[i] == new[j] ? below[j + 1] + 1 : below[j] > row[j + 1] ? below[j] : row[j + 1];
  }
  size_t *partners = memory_allocate(old_count + 1, sizeof *partners);
  for (size_t i = 0, j = 0; i < old_count;) {
    if (j < new_count && old[i] == new[j])
      partners[i++] = j++;
    else if (j == new_count || lengths[(i + 1) * width + j] >= lengths[i * width + j + 1])
      partners[i++] = IR_NO_PARTNER;
    else
      j++;
  }
  return partners;
}

joint_step_list alignment_make(struct timeline *const timelines[SIDES]) {
  size_t counts[] = {timelines[OLD]->moments.count, timelines[NEW]->moments.count};
  bool is_huge = counts[OLD] > MOST_CELLS / (counts[NEW] + 1);
  uint64_t *old = name_moments(timelines[OLD], is_huge),
           *new = name_moments(timelines[NEW], is_huge);
  size_t *partners = (is_huge ? ir_match_lines : match_longest)(old, counts[OLD], new, counts[NEW]);
  struct step_digest *digests[] = {digest_moments(timelines[OLD]), digest_moments(timelines[NEW])};
  joint_step_list steps = {0};
  for (size_t i = 0, j = 0; i < counts[OLD] || j < counts[NEW];) {
    bool is_old_only = i && i < counts[OLD] && partners[i] == IR_NO_PARTNER;
    bool is_joint = !i || (i < counts[OLD] && partners[i] == j);
    struct joint_step step = {.ran = {is_joint || is_old_only, !is_old_only}};
    step.moments[OLD] = (i += step.ran[OLD]) - 1;
    step.moments[NEW] = (j += step.ran[NEW]) - 1;
    step.has_same_text = digests[OLD][i - 1].text == digests[NEW][j - 1].text;
    step.has_same_operations = digests[OLD][i - 1].operations == digests[NEW][j - 1].operations;
    VECTOR_PUSH(&steps, step);
  }
  free(digests[OLD]);
  free(digests[NEW]);
  free(partners);
  free(old);
  free(new);
  return steps;
}
