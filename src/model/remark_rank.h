// How much a remark, and a file, is likely to matter to the person who wrote the code.
#pragma once

#include "model/catalogue.h"
#include "store/remark_reader.h"

// Higher matters more. REMARK_ROUTINE is for what LLVM says of nearly everything.
unsigned remark_weight(enum remark_type type, const char *pass, const char *name);

// Whether it belongs to the system, the compiler or a dependency.
bool remark_file_is_foreign(const struct stored_file *file);

// The vectorizer and loop-distribute leave the pass name empty on a loop with a pragma, to have the
// remark printed without -Rpass. This finds the pass from the message.
const char *remark_pass_of(const char *pass, const char *message);

// Whether two spellings name one pass, as "prologepilog" and "prolog-epilog" do.
bool remark_pass_is(const char *pass, const char *other);
