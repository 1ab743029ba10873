// Makes one object file out of two compiles of the same module, with some functions from each.
//
// Both must have been compiled with -ffunction-sections and -fdata-sections. The result has all of
// the new object, and a private copy of the old one's code. A call of a chosen function leads into
// that copy. There the variables are the new object's, so that the two halves share their state.
//
// The optimizer may have given a static function other parameters on each side, or have split a
// static variable. That cannot be seen here, so check what the mixed program does.
#pragma once

#include "base/error.h"
#include "base/vector.h"

struct object_mix {
  const char *old_path, *new_path, *output_path;
  const string_list *symbols; // the functions to take from the old object, where both have them
  bool takes_static_callees;  // an old function calls the old static ones, even if not chosen
};

// Returns how many functions were taken. If a file is not a 64-bit ELF object, as that of LTO is
// not, it returns -1 with an error.
int mix_objects(const struct object_mix *mix, struct error *error);
