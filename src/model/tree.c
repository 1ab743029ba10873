#include "model/tree.h"

#include "base/sorted.h"
#include "base/text.h"
#include "wire/install.h"

#include <ctype.h>
#include <dlfcn.h>

// ---- Parsing

static void *load_grammars(void) {
  static _Thread_local void *library; // digests are made by several threads
  SCOPED(arena) arena = {0};
  struct install install;
  if (!library && install_find(&arena, &install, IGNORE_ERROR))
    library = dlopen(arena_format(&arena, "%s/optscope-grammars.so", install.folder), RTLD_LAZY);
  return library;
}

const char *tree_obstacle(void) {
  return load_grammars() ? NULL
                         : "optscope was built without its parsers, which need npm and its "
                           "registry, so it cannot edit sources";
}

// In `class LIB_API Table {`, the parser would take the macro for the class's name and lose the
// whole class. So it gets spaces in the macro's place.
static void hide_export_macros(const struct source *source, char *text) {
  static const char capitals[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
  for (uint32_t line = 1; line <= source->lines.count; line++) {
    const char *start = source->code + source_offset(source, line, 0);
    const char *macro = text_after(start, "class ") ?: text_after(start, "struct ");
    size_t length = macro ? strspn(macro, capitals) : 0;
    // A semicolon on the line would make it a variable: `struct RGB_COLOR red{255};`.
    if (length && memchr(macro, '_', length) && macro[length] == ' ' &&
        isalpha((unsigned char)macro[length + 1]) && !text_after(macro + length, " final") &&
        macro[strcspn(macro, ";=(\n")] == '\n')
      memset(text + (macro - source->code), ' ', length);
  }
}

// `part` may be NULL, for the whole text.
static TSTree *parse(const struct source *source, const TSTree *earlier, const TSRange *part) {
  const char *name = source->language == LANGUAGE_C        ? "tree_sitter_c"
                     : source->language == LANGUAGE_CXX    ? "tree_sitter_cpp"
                     : source->language == LANGUAGE_RUST   ? "tree_sitter_rust"
                     : source->language == LANGUAGE_ZIG    ? "tree_sitter_zig"
                     : source->language == LANGUAGE_JULIA  ? "tree_sitter_julia"
                     : source->language == LANGUAGE_PYTHON ? "tree_sitter_python"
                                                           : NULL;
  const TSLanguage *(*grammar)(void) = NULL;
  if (name && load_grammars())
    *(void **)&grammar = dlsym(load_grammars(), name);
  if (!grammar)
    return NULL;
  TSParser *parser = ts_parser_new();
  ts_parser_set_language(parser, grammar());
  ts_parser_set_included_ranges(parser, part, part != NULL);
  SCOPED(buffer) copy = {0};
  if (source->language == LANGUAGE_CXX) {
    buffer_append(&copy, source->text.bytes, source->text.length);
    hide_export_macros(source, copy.bytes);
  }
  TSTree *tree =
      ts_parser_parse_string(parser, earlier, copy.length ? copy.bytes : source->text.bytes,
                             (uint32_t)source->text.length);
  ts_parser_delete(parser);
  return tree;
}

struct node tree_root(const struct source *source) {
  if (source && !source->tree)
    ((struct source *)source)->tree = parse(source, NULL, NULL);
  return source && source->tree ? (struct node){source, ts_tree_root_node(source->tree)}
                                : (struct node){0};
}

static TSPoint point_at(const struct source *source, size_t at) {
  bool is_past_last_line = at && at == source->text.length && source->text.bytes[at - 1] == '\n';
  return is_past_last_line
             ? (TSPoint){source_line_at(source, at), 0}
             : (TSPoint){source_line_at(source, at) - 1, source_column_at(source, at) - 1};
}

void tree_reparse(struct source *source, const struct source *earlier, struct span changed) {
  if (!earlier->tree)
    return;
  size_t end = changed.end + source->text.length - earlier->text.length;
  TSTree *edited = ts_tree_copy(earlier->tree);
  ts_tree_edit(edited, &(TSInputEdit){(uint32_t)changed.start, (uint32_t)changed.end, (uint32_t)end,
                                      point_at(earlier, changed.start),
                                      point_at(earlier, changed.end), point_at(source, end)});
  source->tree = parse(source, edited, NULL);
  ts_tree_delete(edited);
}

// Parsing a megabyte takes a tenth of a second, and an amalgamated library has ten. C has no
// namespaces, so such a file is cut after functions, and only the pieces that are looked at are
// parsed.
enum { LARGEST_WHOLE_BYTES = 1 << 20, SMALLEST_PIECE_BYTES = 1 << 14 };

static void cut_into_pieces(struct source *source) {
  const char *code = source->code, *start = code;
  int depth = 0;
  for (const char *at = code; *(at += strcspn(at, "{}")); at++) {
    depth = *at == '{' ? depth + 1 : MAX(depth - 1, 0);
    if (*at == '{' || at == code || at[-1] != '\n' || !strchr("\r\n", at[1]))
      continue;
    // The branches of an #if may each open the same block, which leaves `depth` too large.
    if (text_after(at + strspn(at + 1, " \t\r\n"), "\nstatic "))
      depth = 0;
    if (!depth && at - start >= SMALLEST_PIECE_BYTES) {
      start = at + 1;
      VECTOR_PUSH(&source->tree_pieces, (struct tree_piece){.end = (size_t)(start - code)});
    }
  }
  VECTOR_PUSH(&source->tree_pieces, (struct tree_piece){.end = source->text.length});
}

static struct node root_of_piece(struct source *source, size_t at) {
  if (!source->tree_pieces.count)
    cut_into_pieces(source);
  struct tree_piece *pieces = source->tree_pieces.items;
  size_t index = COUNT_LEADING(i, source->tree_pieces.count - 1, pieces[i].end <= at);
  size_t start = index ? pieces[index - 1].end : 0, end = pieces[index].end;
  if (!pieces[index].tree)
    pieces[index].tree = parse(
        source, NULL,
        &(TSRange){point_at(source, start), point_at(source, end), (uint32_t)start, (uint32_t)end});
  return pieces[index].tree ? (struct node){source, ts_tree_root_node(pieces[index].tree)}
                            : (struct node){0};
}

struct node tree_node_at(const struct source *source, size_t at) {
  bool is_large =
      source && source->language == LANGUAGE_C && source->text.length > LARGEST_WHOLE_BYTES;
  struct node node = is_large ? root_of_piece((struct source *)source, at) : tree_root(source);
  if (node_exists(node))
    node.raw = ts_node_named_descendant_for_byte_range(node.raw, (uint32_t)at, (uint32_t)at + 1);
  return node;
}

struct node tree_loop_at(const struct source *source, size_t at) {
  return node_around(tree_node_at(source, at), LOOP_TYPES);
}

// ---- One node

const char *node_type(struct node node) {
  return node_exists(node) ? ts_node_type(node.raw) : "";
}

struct span node_span(struct node node) {
  return node_exists(node) ? (struct span){ts_node_start_byte(node.raw), ts_node_end_byte(node.raw)}
                           : (struct span){0};
}

bool node_has_error(struct node node) {
  return node_exists(node) && ts_node_has_error(node.raw);
}

static struct slice bytes_of(struct node node) {
  struct span span = node_span(node);
  return node_exists(node)
             ? (struct slice){node.source->text.bytes + span.start, span.end - span.start}
             : slice_of("");
}

static bool is_among(struct slice word, const char *words) {
  for (size_t length; word.length && *words; words += length + (words[length] == ' '))
    if ((length = strcspn(words, " ")) == word.length && memcmp(words, word.bytes, length) == 0)
      return true;
  return false;
}

bool node_is(struct node node, const char *types) {
  return is_among(slice_of(node_type(node)), types);
}

bool node_text_is(struct node node, const char *texts) {
  return is_among(bytes_of(node), texts);
}

const char *node_text(struct arena *arena, struct node node) {
  return node_exists(node) ? source_quote(arena, node.source, node_span(node)) : "";
}

static bool have_same_tokens(struct node a, struct node b) {
  uint32_t count = ts_node_child_count(a.raw);
  if (count != ts_node_child_count(b.raw))
    return false;
  if (!count)
    return bytes_of(a).length == bytes_of(b).length &&
           memcmp(bytes_of(a).bytes, bytes_of(b).bytes, bytes_of(a).length) == 0;
  for (uint32_t i = 0; i < count; i++)
    if (!have_same_tokens((struct node){a.source, ts_node_child(a.raw, i)},
                          (struct node){b.source, ts_node_child(b.raw, i)}))
      return false;
  return true;
}

bool node_equals(struct node a, struct node b) {
  return node_exists(a) && node_exists(b) && have_same_tokens(a, b);
}

bool node_holds(struct node outer, struct node inner) {
  return node_exists(outer) && node_exists(inner) &&
         node_span(outer).start <= node_span(inner).start &&
         node_span(inner).end <= node_span(outer).end;
}

// ---- Moving about

struct node node_field(struct node node, const char *name) {
  if (node_exists(node))
    node.raw = ts_node_child_by_field_name(node.raw, name, (uint32_t)strlen(name));
  return node;
}

// tree-sitter finds a parent or a sibling by going down from the root, so the last ones are kept.
struct tree_step {
  const void *from;
  TSNode (*step)(TSNode);
  TSNode to;
};

static struct node take_step(struct node node, TSNode (*step)(TSNode)) {
  enum { KEPT_STEPS = 4093 };
  if (!node_exists(node))
    return node;
  if (!node.source->tree_steps)
    ((struct source *)node.source)->tree_steps =
        memory_allocate(KEPT_STEPS, sizeof(struct tree_step));
  struct tree_step *kept =
      &node.source->tree_steps[((uintptr_t)node.raw.id + (uintptr_t)step) % KEPT_STEPS];
  if (kept->from != node.raw.id || kept->step != step)
    *kept = (struct tree_step){node.raw.id, step, step(node.raw)};
  return (struct node){node.source, kept->to};
}

static bool is_empty(struct node node) {
  return node_exists(node) && node_span(node).start == node_span(node).end;
}

// The parser makes an empty node for what is missing, such as the body of a `for` that a #pragma
// follows. tree-sitter finds the wrong parent and siblings of such a node, so a walk must skip it.
static struct node first_child_from(struct node parent, size_t at) {
  for (uint32_t i = 0; i < ts_node_named_child_count(parent.raw); i++) {
    struct node child = {parent.source, ts_node_named_child(parent.raw, i)};
    if (!is_empty(child) && node_span(child).start >= at)
      return child;
  }
  return (struct node){0};
}

static struct node next_sibling(struct node node) {
  struct node next = take_step(node, ts_node_next_named_sibling);
  return !is_empty(next)  ? next
         : is_empty(node) ? (struct node){0}
                          : first_child_from(node_parent(node), node_span(node).end);
}

static struct node skip_comments(struct node node) {
  while (node_is(node, "comment line_comment block_comment"))
    node = next_sibling(node);
  return node;
}

struct node node_next(struct node node) {
  return skip_comments(next_sibling(node));
}

struct node node_previous(struct node node) {
  return take_step(node, ts_node_prev_named_sibling);
}

struct node node_child(struct node node, unsigned index) {
  if (node_exists(node))
    node = first_child_from(node, 0);
  for (node = skip_comments(node); index && node_exists(node); index--)
    node = node_next(node);
  return node;
}

unsigned node_count(struct node node) {
  unsigned count = 0;
  NODE_FOR_EACH_CHILD(child, node)
    count++;
  return count;
}

struct node node_parent(struct node node) {
  return take_step(node, ts_node_parent);
}

struct node node_token(struct node node, const char *texts) {
  for (uint32_t i = 0; node_exists(node) && i < ts_node_child_count(node.raw); i++) {
    struct node child = {node.source, ts_node_child(node.raw, i)};
    if (node_text_is(child, texts))
      return child;
  }
  return (struct node){0};
}

struct node node_around(struct node node, const char *types) {
  while (node_exists(node) && !node_is(node, types))
    node = node_parent(node);
  return node;
}

struct node node_walk(struct node root, struct node node) {
  struct node next = node_child(node, 0);
  for (; !node_exists(next) && node_exists(node) && !node_is_same(node, root);
       node = node_parent(node))
    if (node_exists(next = node_next(node)))
      break;
  return next;
}

// A cursor is much faster than node_walk(), which matters when `root` is a whole file.
static struct node find(struct node root, bool (*test)(struct node, const char *),
                        const char *words) {
  if (!node_exists(root))
    return root;
  TSTreeCursor cursor = ts_tree_cursor_new(root.raw);
  struct node found = root;
  while (node_exists(found) && !test(found, words)) {
    bool has_moved = ts_tree_cursor_goto_first_child(&cursor);
    while (!has_moved && !(has_moved = ts_tree_cursor_goto_next_sibling(&cursor)))
      if (!ts_tree_cursor_goto_parent(&cursor))
        break;
    found.raw = has_moved ? ts_tree_cursor_current_node(&cursor) : (TSNode){0};
  }
  ts_tree_cursor_delete(&cursor);
  return found;
}

struct node node_find(struct node root, const char *types) {
  return find(root, node_is, types);
}

static bool is_name(struct node node, const char *texts) {
  return text_ends_with(node_type(node), "identifier") && node_text_is(node, texts);
}

struct node node_find_name(struct node root, const char *texts) {
  return find(root, is_name, texts);
}
