// The names of a function, all derived from its symbol. Each function appends its result to `out`.
#pragma once

#include "base/buffer.h"

#include <stdbool.h>
#include <stdint.h>

// The name that a JIT gives to a function whose symbol does not show it. All but `name` may be
// NULL.
struct given_name {
  const char *name;      // with its argument types: "Main.work(Int64)"
  const char *template;  // what it shares with its other instances: "Main.work"
  const char *signature; // as the host writes it: "Tuple{typeof(Main.work), Int64}"
  const char *wrapper;   // its kind, if it only adapts calls to the function that is named
};

// Whether a text starts as a symbol of C++, Rust, Fortran or D does.
static inline bool names_is_mangled(const char *text) {
  return text[0] == '_' && (text[1] == 'Z' || text[1] == 'R' || text[1] == 'Q' || text[1] == 'D');
}

// The name as in the source: demangled C++, Rust, Fortran or D; Zig's without its numbers; or the
// symbol itself.
void names_source(struct buffer *out, const char *symbol);

// The template or generic that the function is an instance of, such as "std::vector<>::push_back".
// False if there is none. Rust's legacy symbols do not show whether a function is generic, so each
// gets a result. One without "<>" is really a generic only if two symbols share it.
bool names_template(struct buffer *out, const char *symbol);

// A key that stays the same for a function across modules, LTO, checkouts and compiler versions.
// `file` is the source file of a static function, relative to the root, or NULL.
void names_stable_key(struct buffer *out, const char *symbol, const char *file);

// LLVM's GUID. `source` is the module's source file as the compiler was given it if the function is
// local, or NULL.
uint64_t names_guid(const char *symbol, const char *source);

// The length of the symbol without the ".llvm.N" that ThinLTO adds to a local function that it
// exports.
size_t names_length_before_promotion(const char *symbol);

// The length of the symbol without the ".N" that linking adds when two local functions collide.
size_t names_length_before_renaming(const char *symbol);

// The length of a source name without its list of parameters and all that follows.
size_t names_length_before_parameters(const char *name);
