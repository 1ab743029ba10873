// What the rewrites of C and C++ read from a syntax tree: names, their declarations and types.
#pragma once

#include "advise/draft.h"

// Without the parentheses around it.
struct node c_bare(struct node expression);

// Of an `if`, a `?:` or a loop, without parentheses.
struct node c_condition(struct node node);

// The statement after an `if`'s `else`, or the last operand of a `?:`.
struct node c_alternative(struct node node);

// The `i` of `a[i]`.
struct node c_index(struct node subscript);

// What an assignment, `++` or `--` changes. None for any other node.
struct node c_target(struct node expression);

// Whether a node's operator is one of `signs`.
bool c_has_operator(struct node node, const char *signs);

// The statements of a block, or the one statement that is not a block: the first, and the next.
struct node c_first_statement(struct node body);
struct node c_next_statement(struct node body, struct node statement);
#define C_FOR_EACH_STATEMENT(statement, body)                                                      \
  for (struct node statement = c_first_statement(body); node_exists(statement);                    \
       (statement) = c_next_statement(body, statement))

// The expression of a statement, or of a block that has only that statement; or none.
struct node c_only_expression(struct node statement);

// The name in the declaration of a variable, or of the member in `a.b`. None if it is not in this
// file.
struct node c_declaration_of(struct node use);

// The declaration, parameter or member that holds such a name.
struct node c_declaration_around(struct node name);

// Whether it is a parameter or a variable of a function, and not static or a reference.
bool c_is_local(struct node use);

// Whether the value that a variable has at the end of `loop` may be read later.
bool c_is_read_after(struct draft *draft, struct node use, struct node loop);

// The declared type of a variable, member or element, as "float" or "const float *". An array gives
// a pointer. NULL if this file does not tell.
const char *c_known_type(struct draft *draft, struct node expression);

// The same, or else `__typeof__(expression)`.
const char *c_type(struct draft *draft, struct node expression);

// Whether it is a literal such as `12` or `0x10u`, and not `1e3` or `2.5`.
bool c_integer(struct node node, int64_t *value);

// numbers.c: a bit for each kind of value that an expression may have, or 0 if nothing tells. It
// has several if its type is a template's parameter, or if several structs have such a member.
enum { C_INTEGER = 1, C_FLOAT = 2, C_POINTER = 4 };
unsigned c_number_of(struct draft *draft, struct node expression);

static inline bool c_is_fraction(struct draft *draft, struct node expression) {
  return c_number_of(draft, expression) & C_FLOAT;
}

// Whether it names a function of the standard library that only computes a number.
bool c_is_math(const char *name);

bool c_is_cxx(struct draft *draft);

// The #pragma right above a statement, or none.
struct node c_pragma_above(struct node statement);
