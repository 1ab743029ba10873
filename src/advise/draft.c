#include "advise/draft.h"

#include "base/text.h"
#include "formats/ir_diff.h"

// A text, and the splices that made it from the one before.
struct draft_version {
  struct source source;
  const struct source *before;
  splice_list splices; // in order, and without THE_LOOP
  bool is_last;        // of its file
};

struct draft draft_of(struct verdict *verdict) {
  struct draft draft = {verdict, verdict->source, .site_at = 0};
  if (verdict->source)
    draft.site_at = source_offset(verdict->source, verdict->shown.line, verdict->shown.column);
  if (verdict->loop.whole.end)
    VECTOR_PUSH(&draft.loops, verdict->loop.whole.start);
  return draft;
}

void draft_free(struct draft *draft) {
  VECTOR_FOR_EACH(version, &draft->versions) {
    source_free(&(*version)->source);
    VECTOR_FREE(&(*version)->splices);
    free(*version);
  }
  VECTOR_FREE(&draft->versions);
  VECTOR_FREE(&draft->loops);
  map_free(&draft->names);
  VECTOR_FREE(&draft->splices);
}

// ---- Making changes

// Moves an offset past the splices before it. Gives 0 if one replaces a span around it.
static size_t offset_after(const struct draft_version *version, size_t at) {
  size_t moved = at;
  VECTOR_FOR_EACH(splice, &version->splices)
    if (splice->span.end <= at)
      moved += strlen(splice->text) - (splice->span.end - splice->span.start);
    else if (splice->span.start <= at)
      return 0;
  return moved;
}

static void apply_to_file(struct draft *draft, const struct splice *splices, size_t count) {
  const struct source *before = splices[0].source;
  struct draft_version *version = memory_allocate(1, sizeof *version);
  *version = (struct draft_version){
      {before->file, before->language, .code = NULL}, before, .is_last = true};
  struct buffer *text = &version->source.text;
  SCOPED_VECTOR(size_t) marks = {0};
  size_t copied = 0;
  for (const struct splice *splice = splices; splice < splices + count; splice++) {
    if (splice->span.start < copied)
      continue;
    buffer_append(text, before->text.bytes + copied, splice->span.start - copied);
    size_t start = text->length;
    for (const char *at = splice->text; *at; at++)
      if (*at == THE_LOOP[0])
        VECTOR_PUSH(&marks, text->length);
      else
        buffer_append_byte(text, *at);
    VECTOR_PUSH(&version->splices,
                (struct splice){before, splice->span,
                                arena_string(&draft->verdict->arena, buffer_string(text) + start)});
    copied = splice->span.end;
  }
  buffer_append(text, before->text.bytes + copied, before->text.length - copied);
  source_index(&version->source);
  tree_reparse(&version->source, before, (struct span){splices[0].span.start, copied});
  VECTOR_FOR_EACH(earlier, &draft->versions)
    (*earlier)->is_last &= &(*earlier)->source != before;
  VECTOR_PUSH(&draft->versions, version);
  if (before != draft->source)
    return;
  VECTOR_FOR_EACH(loop, &draft->loops)
    if (offset_after(version, *loop))
      VECTOR_PUSH(&marks, offset_after(version, *loop));
  draft->loops.count = 0;
  VECTOR_APPEND(&draft->loops, &marks);
  draft->site_at = offset_after(version, draft->site_at);
  draft->source = &version->source;
}

static void apply_splices(struct draft *draft) {
  VECTOR_SORT(&draft->splices, splice_compare);
  const struct splice *splices = draft->splices.items;
  for (size_t first = 0, end = 0; first < draft->splices.count; first = end) {
    while (end < draft->splices.count && splices[end].source == splices[first].source)
      end++;
    apply_to_file(draft, splices + first, end - first);
  }
  draft->splices.count = 0;
}

void draft_splice(struct draft *draft, const struct splice *splices, size_t count) {
  for (size_t i = 0; i < count; i++)
    VECTOR_PUSH(&draft->splices, splices[i]);
  apply_splices(draft);
}

bool draft_rewrite(struct draft *draft, bool (*rewrite)(struct draft *draft)) {
  enum { LONGEST_LOOP_BYTES = 20000 };
  for (size_t i = 0; draft->source && i < MAX(draft->loops.count, 1); i++) {
    size_t count = draft->splices.count;
    if (!count)
      map_free(&draft->names);
    draft->loop =
        draft->loops.count ? tree_loop_at(draft->source, draft->loops.items[i]) : (struct node){0};
    draft->site = draft->site_at ? tree_node_at(draft->source, draft->site_at) : draft->loop;
    bool is_library_loop =
        draft->loops.count && !syntax_loop(draft->source, draft->loops.items[i]).whole.end;
    if (is_library_loop) {
      draft->loop = (struct node){0};
      draft->site = tree_node_at(draft->source, draft->loops.items[i]);
    }
    struct span span = node_span(draft->loop);
    // If the parser has not found the loop, tree_loop_at() gives one around it.
    if (draft->loops.count && !is_library_loop &&
        source_line_at(draft->source, span.start) !=
            source_line_at(draft->source, draft->loops.items[i]))
      continue;
    if (!node_exists(draft->site) || span.end - span.start > LONGEST_LOOP_BYTES || !rewrite(draft))
      draft->splices.count = count;
  }
  bool has_changed = draft->splices.count > 0;
  draft->is_rewritten |= has_changed;
  apply_splices(draft);
  return has_changed;
}

// ---- New text

static struct slice indentation_at(const struct source *source, size_t at) {
  const char *line = source->text.bytes + source_line(source, source_line_at(source, at)).start;
  return (struct slice){line, strspn(line, " \t")};
}

// Puts `ending` in place of each "\n", and then `margin` unless the next line is empty.
static const char *shift(struct draft *draft, const char *text, const char *ending,
                         struct slice margin) {
  SCOPED(buffer) out = {0};
  for (; *text; text++) {
    if (*text != '\n') {
      buffer_append_byte(&out, *text);
      continue;
    }
    buffer_append_string(&out, ending);
    buffer_append(&out, margin.bytes, text[1] == '\n' ? 0 : margin.length);
  }
  return arena_string(&draft->verdict->arena, buffer_string(&out));
}

void draft_replace(struct draft *draft, struct span span, const char *text) {
  const struct source *source = draft->source;
  bool is_crlf =
      source->text.bytes[source_line(source, source_line_at(source, span.start)).end] == '\r';
  VECTOR_PUSH(&draft->splices, (struct splice){source, span,
                                               shift(draft, text, is_crlf ? "\r\n" : "\n",
                                                     indentation_at(source, span.start))});
}

void draft_insert(struct draft *draft, size_t at, const char *text) {
  draft_replace(draft, (struct span){at, at}, text);
}

void draft_insert_line(struct draft *draft, size_t at, const char *line) {
  struct slice margin = indentation_at(draft->source, at);
  bool starts_line = margin.bytes + margin.length == draft->source->text.bytes + at;
  draft_insert(draft, at, DRAFT_TEXT(draft, "%s%s\n", starts_line ? "" : "\n", line));
}

const char *draft_quote(struct draft *draft, struct span span, const splice_list *substitutes) {
  const char *text = draft->source->text.bytes;
  struct slice margin = indentation_at(draft->source, span.start);
  SCOPED(buffer) out = {0};
  for (size_t at = span.start; at < span.end;) {
    const struct splice *longest = NULL;
    for (size_t i = 0; substitutes && i < substitutes->count; i++) {
      const struct splice *substitute = &substitutes->items[i];
      if (substitute->span.start == at && substitute->span.end <= span.end &&
          substitute->span.end > (longest ? longest->span.end : at))
        longest = substitute;
    }
    if (longest) {
      struct slice own = indentation_at(draft->source, at);
      size_t shared = MIN(own.length, margin.length);
      buffer_append_string(&out, shift(draft, longest->text, "\n",
                                       (struct slice){own.bytes + shared, own.length - shared}));
      at = longest->span.end;
      continue;
    }
    char byte = text[at++];
    if (byte != '\r' || text[at] != '\n')
      buffer_append_byte(&out, byte);
    for (size_t i = 0; byte == '\n' && i < margin.length && text[at] == margin.bytes[i]; i++)
      at++;
  }
  return arena_string(&draft->verdict->arena, buffer_string(&out));
}

// By how much the first line near the site that is indented further than the one above it is.
static struct slice one_level(const struct draft *draft) {
  enum { NEAR_LINES = 50 };
  const struct source *source = draft->source;
  uint32_t first = source_line_at(source, node_span(draft->site).start);
  for (uint32_t step = 0; step < 2 * NEAR_LINES; step++) {
    uint32_t line = step < NEAR_LINES ? first + step : first + NEAR_LINES - 1 - step;
    struct span above = source_line(source, line), below = source_line(source, line + 1);
    struct slice outer = indentation_at(source, above.start),
                 inner = indentation_at(source, below.start);
    if (outer.length < inner.length && inner.length < below.end - below.start &&
        source->code[above.start + outer.length] > ' ')
      return (struct slice){inner.bytes + outer.length, inner.length - outer.length};
  }
  return slice_of("    ");
}

const char *draft_indent(struct draft *draft, const char *text) {
  struct slice level = one_level(draft);
  return DRAFT_TEXT(draft, "%.*s%s", (int)level.length, level.bytes,
                    shift(draft, text, "\n", level));
}

const char *draft_new_name(struct draft *draft, const char *wish) {
  struct span all = {0, draft->source->text.length};
  const char *name = wish;
  for (unsigned number = 2; syntax_find(draft->source, all, name).end ||
                            !map_add(&draft->names, map_hash_string(name, 0));
       number++)
    name = DRAFT_TEXT(draft, "%s_%u", wish, number);
  return name;
}

// ---- Reading the result

const struct source *draft_changed_source(const struct draft *draft, size_t number) {
  VECTOR_FOR_EACH(version, &draft->versions)
    if ((*version)->is_last && !number--)
      return &(*version)->source;
  return NULL;
}

size_t draft_offset_before(const struct draft *draft, const struct source *changed, size_t at) {
  for (size_t i = draft->versions.count; i--;) {
    const struct draft_version *version = draft->versions.items[i];
    if (version->source.file != changed->file)
      continue;
    size_t growth = 0; // may wrap around, and back
    VECTOR_FOR_EACH(splice, &version->splices) {
      size_t start = splice->span.start + growth, length = strlen(splice->text);
      if (at < start)
        break;
      at = MAX(at, start + length);
      growth += length - (splice->span.end - splice->span.start);
    }
    at -= growth;
  }
  return at;
}

// What starts at a THE_LOOP: a loop, or else a statement that calls a library's loop.
static size_t end_of_loop(const struct draft *draft, size_t start) {
  size_t end = syntax_loop(draft->source, start).whole.end;
  return end ? end
             : node_span(node_around(tree_node_at(draft->source, start), "expression_statement"))
                   .end;
}

bool draft_is_in_loop(const struct draft *draft, size_t at) {
  VECTOR_FOR_EACH(start, &draft->loops)
    if (at >= *start && at < end_of_loop(draft, *start))
      return true;
  return false;
}

struct line_range draft_lines(const struct draft *draft) {
  size_t first = draft->loops.count ? SIZE_MAX : draft->site_at, last = 0;
  VECTOR_FOR_EACH(start, &draft->loops) {
    first = MIN(first, *start);
    last = MAX(last, end_of_loop(draft, *start));
  }
  return (struct line_range){source_line_at(draft->source, first),
                             source_line_at(draft->source, MAX(first, last))};
}

static size_t start_of_line(const struct source *source, size_t index) {
  return source_line(source, (uint32_t)index + 1).start;
}

static uint64_t *hash_lines(const struct source *source) {
  uint64_t *hashes = memory_allocate(source->lines.count + 1, sizeof *hashes);
  for (size_t i = 0; i < source->lines.count; i++)
    hashes[i] = map_hash(source->text.bytes + start_of_line(source, i),
                         start_of_line(source, i + 1) - start_of_line(source, i), 0);
  return hashes;
}

void draft_list_splices(const struct draft *draft, splice_list *splices) {
  const struct source *new;
  for (size_t number = 0; (new = draft_changed_source(draft, number)); number++) {
    const struct source *old = source_cache_get(draft->verdict->sources, new->file);
    SCOPED_MEMORY uint64_t *old_hashes = hash_lines(old), *new_hashes = hash_lines(new);
    SCOPED_MEMORY size_t *partners =
        ir_match_lines(old_hashes, old->lines.count, new_hashes, new->lines.count);
    partners[old->lines.count] = new->lines.count;
    for (size_t line = 0, old_first = 0, new_first = 0; line <= old->lines.count; line++) {
      if (partners[line] == IR_NO_PARTNER)
        continue;
      size_t start = start_of_line(new, new_first), end = start_of_line(new, partners[line]);
      if (line > old_first || end > start)
        VECTOR_PUSH(splices,
                    (struct splice){
                        old,
                        {start_of_line(old, old_first), start_of_line(old, line)},
                        arena_copy(&draft->verdict->arena, new->text.bytes + start, end - start)});
      old_first = line + 1;
      new_first = partners[line] + 1;
    }
  }
}
