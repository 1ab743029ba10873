// The C++ in the user's headers that several compiles each compile alike: inline functions, and
// instances of templates. The linker keeps one copy, and the time for the others is lost.
#pragma once

#include "advise/build/change.h"
#include "model/tree.h"

// In one process.
struct shared_copy {
  int64_t process;
  int64_t frontend_ns, llvm_ns; // with all that only it uses
  size_t functions; // the definitions in the header that it compiled, which for a class are members
  bool is_only_compile; // of its source
};

enum shared_kind { SHARED_FUNCTION, SHARED_FUNCTION_TEMPLATE, SHARED_CLASS_TEMPLATE };

struct shared_code {
  enum shared_kind kind;
  const char *name;       // as C++ spells it: a function's whole signature, or "ns::Table<int>"
  struct node definition; // of the function, or of one of the class's members
  VECTOR(struct shared_copy) copies;
};

// Adds the claims for all `copies` except the one that stays in the process `home`.
void shared_code_claim(const struct shared_copy *copies, size_t count, int64_t home,
                       struct build_change *change);

// The process's source file. NULL if it may not be changed.
const struct source *shared_code_source(struct build_survey *survey, int64_t process);

bool shared_code_has_main(struct build_survey *survey, int64_t process);

// What the process included. NULL if its front end was not traced.
const struct translation_unit *shared_code_unit(const struct build_survey *survey, int64_t process);

// Inserts lines below a directive.
struct splice shared_code_insert(struct arena *arena, struct node directive, const char *lines);

// static_variables.c. Whether `template class` might initialize a variable that the program does
// not have now, if the process of `copy` had that line. `class` is the template's definition.
bool instance_may_add_variable(struct build_survey *survey, struct node class,
                               const struct shared_copy *copy);

// Each fills in the change, which has its place and cause, and returns false if it cannot.
bool extern_template_write(struct build_survey *survey, const struct shared_code *code,
                           struct build_change *change);
bool header_function_move(struct build_survey *survey, const struct shared_code *code,
                          struct build_change *change);
