// The syntax tree of a source, from tree-sitter. It needs no headers and runs no compiler, so it
// works on any recording. It knows no types, and reads a macro as a name or a call.
//
// Types and fields have the names that each language's grammar gives them. Every function accepts a
// node that does not exist, and then gives none, false or "". So lookups can be chained.
#pragma once

#include "model/source.h"

#include <tree_sitter/api.h>

// Valid as long as its source. All zeros does not exist.
struct node {
  const struct source *source;
  TSNode raw;
};

// Parses the source at the first call. There is no root if `source` is NULL or in another language,
// or if optscope was built without its grammars.
struct node tree_root(const struct source *source);

// Why no source can be parsed, or NULL.
const char *tree_obstacle(void);

// Parses `source` quickly, given that it is `earlier` with other text in place of `changed`.
void tree_reparse(struct source *source, const struct source *earlier, struct span changed);

// The smallest named node that holds the byte at `at`. In a C file of over a megabyte, its tree has
// only the functions near it, and is not that of tree_root().
struct node tree_node_at(const struct source *source, size_t at);

// ---- One node

static inline bool node_exists(struct node node) {
  return node.raw.id != NULL;
}

static inline bool node_is_same(struct node a, struct node b) {
  return a.raw.id == b.raw.id;
}

const char *node_type(struct node node);
struct span node_span(struct node node);
bool node_has_error(struct node node); // whether the parser did not understand a part of it

// Here and below, `types` and `texts` are alternatives between spaces: "for_statement
// do_statement".
bool node_is(struct node node, const char *types);
bool node_text_is(struct node node, const char *texts);

// Its text on one line.
const char *node_text(struct arena *arena, struct node node);

// Whether both exist and have the same tokens.
bool node_equals(struct node a, struct node b);

// Whether `inner` is `outer` or lies in it.
bool node_holds(struct node outer, struct node inner);

// ---- Moving about. Only node_field() and node_token() give punctuation and keywords, and only
// node_previous() gives comments.

struct node node_field(struct node node, const char *name);
struct node node_child(struct node node, unsigned index);
unsigned node_count(struct node node);
struct node node_next(struct node node); // its sibling
struct node node_previous(struct node node);
struct node node_parent(struct node node);

// The first child of any kind whose text is one of `texts`.
struct node node_token(struct node node, const char *texts);

// The node itself or its nearest ancestor of one of these types.
struct node node_around(struct node node, const char *types);

// The node after `node` in a walk of `root` that takes parents first.
struct node node_walk(struct node root, struct node node);

// The first node of that walk with one of these types, and the first identifier of any kind with
// one of these texts.
struct node node_find(struct node root, const char *types);
struct node node_find_name(struct node root, const char *texts);

#define NODE_FOR_EACH_CHILD(child, parent)                                                         \
  for (struct node child = node_child(parent, 0); node_exists(child); (child) = node_next(child))

// Starts with `root` itself, which is evaluated in each step.
#define NODE_FOR_EACH(each, root)                                                                  \
  for (struct node each = (root); node_exists(each); (each) = node_walk(root, each))

// ---- What all languages have

// The types of loops, and of functions and closures, for node_is().
#define LOOP_TYPES                                                                                 \
  "for_statement while_statement do_statement for_range_loop for_expression while_expression "     \
  "loop_expression"
#define FUNCTION_TYPES                                                                             \
  "function_definition lambda_expression function_item closure_expression function_declaration"

// The innermost loop that holds the byte at `at`.
struct node tree_loop_at(const struct source *source, size_t at);
