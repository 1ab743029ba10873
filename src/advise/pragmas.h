// Finds the pragmas of C and C++ that apply to a place, also those that macros and _Pragma make.
//
// A pragma is matched without its white space, by a pattern for fnmatch() with FNM_EXTMATCH, such
// as "*clangloop*vectorize?disable*". Every definition of a macro counts, whatever #if it is under.
#pragma once

#include "advise/verdict.h"

// All zeros means that none was found.
struct pragma {
  const char *text; // as the source has it, which may be the name of a macro
  struct spot place;
};

// Finds a matching pragma right before the statement at `at`. The strings live in the verdict's
// arena. If this user made the recording, macros are also looked for in the project's headers on
// the disk.
struct pragma pragma_before(struct verdict *verdict, const struct source *source, size_t at,
                            const char *pattern);

// Searches the top level of the file and the start of each block around `at`. Returns the last
// pragma that matches `on`, unless one that matches `off` follows it.
struct pragma pragma_in_force(struct verdict *verdict, const struct source *source, size_t at,
                              const char *on, const char *off);
