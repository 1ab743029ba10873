// Knowing by its name and arguments a program whose compiles cannot be recorded. Nothing here
// allocates, so all of it is safe after vfork().
#pragma once

#include "wire/notices.h"

#include <stdbool.h>

// Whether the file at `path` is called `name`, with or without a version, as in "clang-22".
bool compilers_is_named(const char *path, const char *name);

// Whether compilers_notice() knows this program.
bool compilers_is_known(const char *path);

// The notice that this run of the program deserves, or 0. A compiler on LLVM deserves one only if
// `llvm_is_static`.
enum notice_kind compilers_notice(const char *path, char *const arguments[], bool llvm_is_static);

// The same for a statically linked program. The preload is not loaded into it and does not see what
// it starts, so a compiler's driver has to answer for the compiler.
enum notice_kind compilers_notice_if_static(const char *path, char *const arguments[]);

// Whether some argument after the program's name is `text`, or has `text` in it.
bool compilers_have_argument(char *const arguments[], const char *text);
bool compilers_have_text(char *const arguments[], const char *text);

// Whether these are the arguments of a C compiler that writes an object or assembly.
bool compilers_write_code(char *const arguments[]);

// Whether these are the arguments of a linker that a compiler's driver has asked for LTO.
bool compilers_link_with_lto(char *const arguments[]);

// Whether they have the output of `optscope flags`, with which a compiler records itself.
bool compilers_load_adapter(char *const arguments[]);

// Whether a compile or a link in `directory` is a test that CMake, Meson, Autoconf or the autocfg
// crate makes while it configures a build.
bool compilers_is_probe(const char *directory, const char *source, const char *output);
