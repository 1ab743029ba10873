// Recognizes, by name and arguments, programs whose compiles cannot be recorded, so that the user
// can be warned. Nothing here allocates, so all of it is safe after vfork().
#pragma once

#include "wire/notices.h"

#include <stdbool.h>

// Whether the file at `path` is called `name`, with or without a version, as in "clang-22".
bool compilers_is_named(const char *path, const char *name);

// Whether compilers_notice() knows this program.
bool compilers_is_known(const char *path);

// The notice to post about this run of the program, or 0. An LLVM-based compiler gets one only if
// `llvm_is_static`.
enum notice_kind compilers_notice(const char *path, char *const arguments[], bool llvm_is_static);

// The same for a statically linked program. The preload library cannot see the programs that it
// starts, so a static gcc or clang driver gets the notice in place of its cc1.
enum notice_kind compilers_notice_if_static(const char *path, char *const arguments[]);

// Whether some argument after the program's name equals `text`, or (have_text) contains it.
bool compilers_have_argument(char *const arguments[], const char *text);
bool compilers_have_text(char *const arguments[], const char *text);

// Whether these are the arguments of a C compiler that writes an object or assembly.
bool compilers_write_code(char *const arguments[]);

// Whether one of the inputs is an assembly file.
bool compilers_name_assembly(char *const arguments[]);

// Whether these are the arguments of a linker that a compiler's driver has asked for LTO.
bool compilers_link_with_lto(char *const arguments[]);

// Whether the arguments load the adapter as a plugin, as the output of `optscope flags` does.
bool compilers_load_adapter(char *const arguments[]);

// Whether a compile or link is a configure probe: a test program that CMake, Meson, Autoconf or the
// autocfg crate builds to check the compiler.
bool compilers_is_probe(const char *directory, const char *source, const char *output);
