// Patience diff: lines that are unique on both sides anchor the rest. Nearly every line of IR is
// unique, so this is close to the shortest diff, in n log n time.
#include "formats/ir_diff.h"

#include "base/sorted.h"

#define NONE IR_NO_PARTNER
#define REPEATED UINT64_MAX

enum { MAX_DEPTH = 24 };

struct range {
  const uint64_t *lines; // their identities
  size_t start, end;
};

struct anchor {
  size_t old, new, previous; // `previous` is the anchor before it in the longest chain
};

static struct map index_lines(struct range range) {
  struct map places = {0}; // from 1
  for (size_t i = range.start; i < range.end; i++) {
    uint64_t identity = range.lines[i];
    map_put(&places, identity, map_get(&places, identity) ? REPEATED : i + 1);
  }
  return places;
}

// Fills `anchors`, and returns the last of the longest chain that is in order on both sides.
static size_t chain_anchors(struct range old, struct range new, struct anchor *anchors) {
  SCOPED(map) old_places = index_lines(old), new_places = index_lines(new);
  size_t *tails = memory_resize(NULL, old.end - old.start, sizeof *tails), count = 0, longest = 0;
  for (size_t i = old.start; i < old.end; i++) {
    uint64_t identity = old.lines[i], place = map_get(&new_places, identity);
    if (!place || place == REPEATED || map_get(&old_places, identity) == REPEATED)
      continue;
    size_t low = COUNT_LEADING(k, longest, anchors[tails[k]].new < place - 1);
    anchors[count] = (struct anchor){i, place - 1, low ? tails[low - 1] : NONE};
    tails[low] = count++;
    longest += low == longest;
  }
  size_t last = longest ? tails[longest - 1] : NONE;
  free(tails);
  return last;
}

// Sets `partners[i]` to the new line that the old line i is.
static void match(struct range old, struct range new, size_t *partners, int depth) {
  while (old.start < old.end && new.start < new.end && old.lines[old.start] == new.lines[new.start])
    partners[old.start++] = new.start++;
  while (old.start < old.end && new.start < new.end &&
         old.lines[old.end - 1] == new.lines[new.end - 1])
    partners[--old.end] = --new.end;
  if (old.start == old.end || new.start == new.end || depth == MAX_DEPTH)
    return;
  SCOPED_MEMORY struct anchor *anchors = memory_resize(NULL, old.end - old.start, sizeof *anchors);
  size_t last = chain_anchors(old, new, anchors);
  for (size_t i = last; i != NONE; i = anchors[i].previous) {
    struct anchor anchor = anchors[i];
    partners[anchor.old] = anchor.new;
    match((struct range){old.lines, anchor.old + 1, old.end},
          (struct range){new.lines, anchor.new + 1, new.end}, partners, depth + 1);
    old.end = anchor.old;
    new.end = anchor.new;
  }
  if (last != NONE)
    match(old, new, partners, depth + 1);
}

size_t *ir_match_lines(const uint64_t *old, size_t old_count, const uint64_t *new,
                       size_t new_count) {
  size_t *partners = memory_resize(NULL, old_count + 1, sizeof *partners);
  memset(partners, 0xff, (old_count + 1) * sizeof *partners);
  match((struct range){old, 0, old_count}, (struct range){new, 0, new_count}, partners, 0);
  return partners;
}

static uint64_t *identities_of(const struct ir_text *text) {
  uint64_t *identities = memory_resize(NULL, text->lines.count + 1, sizeof *identities);
  for (size_t i = 0; i < text->lines.count; i++)
    identities[i] = text->lines.items[i].identity;
  return identities;
}

size_t *ir_match_texts(const struct ir_text *before, const struct ir_text *after) {
  SCOPED_MEMORY uint64_t *old = identities_of(before), *new = identities_of(after);
  return ir_match_lines(old, before->lines.count, new, after->lines.count);
}

static size_t *match_with(struct ir_text *before, struct ir_text *after, enum ir_numbers numbers,
                          size_t *matched) {
  ir_text_identify(before, numbers);
  ir_text_identify(after, numbers);
  size_t *partners = ir_match_texts(before, after);
  *matched = 0;
  for (size_t i = 0; i < before->lines.count; i++)
    *matched += partners[i] != NONE;
  return partners;
}

// Where as many lines were added as removed between two pairs, takes them for edits of each other.
static void pair_edits(size_t *partners, size_t old_count) {
  for (size_t old = 0, gap = 0, next_new = 0; old < old_count; old++) {
    if (partners[old] == NONE) {
      gap++;
      continue;
    }
    bool is_even = partners[old] - next_new == gap;
    for (size_t i = 0; is_even && i < gap; i++)
      partners[old - gap + i] = next_new + i;
    next_new = partners[old] + 1;
    gap = 0;
  }
}

// Printed numbers tell lines apart best, but only until a value is added or deleted.
void ir_carry_numbers(struct ir_text *before, struct ir_text *after) {
  const uint32_t unpaired = 1U << 31;
  size_t with, without;
  SCOPED_MEMORY size_t *printed = match_with(before, after, IR_NUMBERS_PRINTED, &with);
  SCOPED_MEMORY size_t *ignored = match_with(before, after, IR_NUMBERS_IGNORED, &without);
  size_t *partners = with >= without ? printed : ignored;
  pair_edits(partners, before->lines.count);
  SCOPED(map) instructions = {0}, blocks = {0}, taken = {0};
  for (size_t i = 0; i < before->lines.count; i++) {
    struct log_mark old = before->lines.items[i].mark;
    if (partners[i] == NONE || !old.instruction)
      continue;
    struct log_mark new = after->lines.items[partners[i]].mark;
    map_put(&instructions, new.instruction, old.instruction);
    if (!map_get(&blocks, new.block) && !map_get(&taken, old.block)) {
      map_put(&blocks, new.block, old.block);
      map_add(&taken, old.block);
    }
  }
  VECTOR_FOR_EACH(line, &after->lines) {
    struct log_mark *mark = &line->mark;
    if (!mark->instruction)
      continue;
    mark->block = (uint32_t)map_get(&blocks, mark->block) ?: mark->block | unpaired;
    mark->instruction =
        (uint32_t)map_get(&instructions, mark->instruction) ?: mark->instruction | unpaired;
  }
  ir_text_identify(before, IR_NUMBERS_MARKED);
  ir_text_identify(after, IR_NUMBERS_MARKED);
}

struct edit {
  char sign;
  size_t old, new; // the lines of each side that come before it
};

static void append_hunk(struct buffer *out, const struct edit *first, const struct edit *end,
                        const struct ir_text *before, const struct ir_text *after) {
  size_t old_count = end->old - first->old, new_count = end->new - first->new;
  buffer_format(out, "@@ -%zu,%zu +%zu,%zu @@\n", first->old + (old_count > 0), old_count,
                first->new + (new_count > 0), new_count);
  for (const struct edit *edit = first; edit < end; edit++) {
    struct slice text = edit->sign == '-' ? before->lines.items[edit->old].text
                                          : after->lines.items[edit->new].text;
    buffer_append_byte(out, edit->sign);
    buffer_append(out, text.bytes, text.length);
    buffer_append_byte(out, '\n');
  }
}

void ir_append_diff(struct buffer *out, const struct ir_text *before, const struct ir_text *after,
                    size_t context) {
  size_t old_count = before->lines.count, new_count = after->lines.count, count = 0;
  SCOPED_MEMORY size_t *partners = ir_match_texts(before, after);
  SCOPED_MEMORY struct edit *edits = memory_resize(NULL, old_count + new_count + 1, sizeof *edits);
  for (size_t old = 0, new = 0; old < old_count || new < new_count; count++) {
    char sign = old < old_count && partners[old] == NONE ? '-' : partners[old] == new ? ' ' : '+';
    edits[count] = (struct edit){sign, old, new};
    old += sign != '+';
    new += sign != '-';
  }
  edits[count] = (struct edit){' ', old_count, new_count};
  for (size_t i = 0; i < count; i++) {
    if (edits[i].sign == ' ')
      continue;
    size_t first = i > context ? i - context : 0, last = i;
    for (; i < count && i - last <= 2 * context + 1; i++)
      last = edits[i].sign == ' ' ? last : i;
    i = last;
    append_hunk(out, edits + first, edits + (count - last > context ? last + 1 + context : count),
                before, after);
  }
}
