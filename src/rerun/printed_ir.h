// IR without an adapter: what LLVM prints on standard error for -print-after-all and the like.
//
//   *** IR Dump After SROAPass on f ***                            from the optimizer
//   define i32 @f(i32 %0) {
//   }
//   *** IR Dump After Machine code sinking (machine-sink) ***:     from the code generator
//   # Machine code for function f: IsSSA
//   # End machine code for function f.
//
// That does not tell which instruction is which from one pass to the next, what was inlined, which
// pass deleted a function, or how passes nest. So the histories and dumps made of it lack that.
#pragma once

#include "rerun/dumps.h"
#include "store/writer.h"
#include "wire/settings.h"

struct printed_heading {
  const char *pass, *pipeline_name, *unit; // the last two may be ""
  bool is_before, is_invalidated, is_codegen;
};

struct printed_step {
  struct printed_heading heading;
  struct history_entry entry; // all but its pass and its marks
};

// The caller sets the first four members, and zeroes the rest.
struct printed_ir {
  const struct settings *settings; // NULL if nothing is printed
  string_list symbols;             // those of settings->ir; for a history, just one
  struct dump_visitor *visitor;    // NULL for a history
  bool is_only_vectorizer; // the history has only the vectorizer, and the first machine code

  struct printed_heading heading; // the latest
  struct buffer text;             // what has been kept of the lines below it
  struct arena arena;

  // For a history.
  VECTOR(struct printed_step) steps;
  const char *end_line; // how the line starts that ends the function; NULL outside of it
  uint64_t hash;        // of the last text that was kept

  // For dumps.
  uint64_t runs;
  struct buffer before; // the text before the pass that is running
  const char *running;  // that pass, or NULL
  struct error failure; // the visitor's
};

// Appends the options that make LLVM print it. False if they cannot hold one of the symbols.
bool printed_ir_options(struct printed_ir *printed, unsigned llvm_major, string_list *options);

// Takes the next line of the compiler's standard error. False if it may be something else than IR.
bool printed_ir_read(struct printed_ir *printed, const char *line);

void printed_ir_free(struct printed_ir *printed);

// After the last line: gives the visitor the last dump, and fails if the visitor ever has.
bool printed_dumps_finish(struct printed_ir *printed, struct error *error);

// printed_history.c. The first two are for printed_ir_read(), and the last adds the history to
// `store`, in a module of its own.
void printed_history_begin_step(struct printed_ir *printed);
void printed_history_read(struct printed_ir *printed, const char *line);
void printed_history_store(struct printed_ir *printed, struct store *store);
