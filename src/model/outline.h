// What a C or C++ file includes, declares and mentions, from one quick pass over its tokens.
//
// A compile reads megabytes of headers, which is too much for model/tree.h. This expands no macro,
// and reads all branches of an #if. So it only tells what is worth trying with a compiler.
#pragma once

#include "model/source.h"

struct include_line {
  const char *name; // without its quotes or angle brackets
  struct span span; // the whole line, with its line break
  uint32_t line;
  bool is_angled, is_next;
  bool is_conditional; // it is in an #if other than the include guard
};

// A macro, or a name at the level of a namespace. `class A;` does not count.
struct declared_name {
  uint64_t name; // its map_hash(), with the seed 0
  bool is_macro;
  bool is_local; // another source may give the name another meaning: it is static, or a type
  // For a class that is no template: a line such as "namespace a { class B; }". Else NULL.
  const char *forward_declaration;
};

// Bits for the ways in which a file uses a name. A member's name after . or -> does not count.
enum mention {
  MENTION_PLAIN = 1 << 0,
  MENTION_QUALIFIED = 1 << 1, // after ::
  MENTION_BY_VALUE = 1 << 2,  // not before * or &
  MENTION_TESTED = 1 << 3,    // in the condition of an #if or #ifdef
};

struct outline {
  VECTOR(struct include_line) includes;
  VECTOR(struct declared_name) declared;
  struct map mentions; // by name
  bool has_guard;      // or #pragma once
  bool uses_namespace;
  bool may_define_objects; // outside functions, or it calls a macro there
  bool has_lasting_pragma; // one that changes the code after it, such as `pack`
};

// `text` ends with a NUL. With `wants_all_mentions` false, only MENTION_TESTED is noted.
void outline_read(struct outline *outline, const char *text, bool wants_all_mentions,
                  struct arena *arena);
void outline_free(struct outline *outline);
