#include "advise/slow/wide_operations.h"

#include "base/text.h"

#include <ctype.h>
#include <math.h>

enum { WORD_BITS = 64, VECTOR_BITS = 128, DEEPEST_TYPE = 32 };

struct type {
  enum { SCALAR, VECTOR_TYPE, AGGREGATE } kind;
  double bits, elements;
  double pieces; // the registers that it takes: one at least for each member of an aggregate
};

// Reads a type such as "i4096", "[6000 x i8]", "<512 x float>" or "{ i64, ptr }", and moves past
// it.
static struct type read_type(const char **at, unsigned depth) {
  struct type type = {SCALAR, WORD_BITS, 1, 1};
  const char *text = *at;
  char *end;
  if (depth < DEEPEST_TYPE && (*text == '[' || *text == '<') && isdigit((unsigned char)text[1])) {
    double count = (double)strtoull(text + 1, &end, 10);
    *at = text_after(end, " x ") ? text_after(end, " x ") : end;
    struct type element = read_type(at, depth + 1);
    type = (struct type){*text == '[' ? AGGREGATE : VECTOR_TYPE, count * element.bits, count,
                         count * (*text == '[' ? element.pieces : element.bits / VECTOR_BITS)};
    *at += **at == ']' || **at == '>';
  } else if (depth < DEEPEST_TYPE && *text == '{') {
    type = (struct type){.kind = AGGREGATE};
    while (**at == '{' || **at == ',') {
      *at += 1 + strspn(*at + 1, " ");
      struct type member = read_type(at, depth + 1);
      type.bits += member.bits;
      type.pieces += member.pieces;
    }
    *at += strspn(*at, " ");
    *at += **at == '}';
  } else if (*text == 'i' && isdigit((unsigned char)text[1])) {
    type.bits = (double)strtoull(text + 1, &end, 10);
    type.pieces = ceil(type.bits / WORD_BITS);
    *at = end;
  } else {
    type.bits = text_after(text, "float") ? 32 : text_after(text, "half") ? 16 : WORD_BITS;
    *at += strcspn(text, " ,]>})");
  }
  return type;
}

static struct type widest_type(const char *text) {
  struct type widest = {0};
  for (const char *at = text; *at; at += *at != '\0') {
    struct type type = read_type(&at, 0);
    widest = type.pieces > widest.pieces ? type : widest;
  }
  return widest;
}

static const struct operation {
  const char *opcodes, *name;
  enum { FREE, LINEAR, SQUARE } growth; // with the words of an integer
} operations[] = {
    {" mul ", "multiply", SQUARE},
    {" udiv sdiv urem srem ", "division", SQUARE},
    {" shl lshr ashr ", "shift", SQUARE},
    {" fmul ", "multiply", LINEAR},
    {" fdiv frem ", "division", LINEAR},
    {" add fadd ", "addition", LINEAR},
    {" sub fsub ", "subtraction", LINEAR},
    {" icmp fcmp ", "comparison", LINEAR},
    {" uitofp sitofp fptoui fptosi ", "conversion", SQUARE},
    {" load ", "read", LINEAR},
    {" store ", "write", LINEAR},
    {" getelementptr alloca ", "address", FREE},
};

static struct figure count_of(double number) {
  return text_count((int64_t)fmin(number, 1e18));
}

// llvm.memcpy.inline and llvm.memset.inline never become a call. Their length is the last number.
static struct wide_operation inline_copy(struct arena *arena, const char *text) {
  const char *length = strstr(text, ", i64 ");
  length = length ? length : strstr(text, ", i32 ");
  double bytes = length ? (double)strtoull(length + strlen(", i64 "), NULL, 10) : 0;
  return (struct wide_operation){bytes / 8,
                                 arena_format(arena, "the inline %s of %s bytes",
                                              strstr(text, "memset") ? "fill" : "copy",
                                              count_of(bytes).text),
                                 "call memcpy or memset, or use a loop"};
}

struct wide_operation wide_operation_of(struct arena *arena, struct slice instruction) {
  const char *text = arena_copy(arena, instruction.bytes, instruction.length);
  text += strspn(text, " ");
  text = *text == '%' && strstr(text, " = ") ? strstr(text, " = ") + strlen(" = ") : text;
  text = text_after(text, "tail ") ? text_after(text, "tail ") : text;
  if (strstr(text, "@llvm.memcpy.inline") || strstr(text, "@llvm.memset.inline"))
    return inline_copy(arena, text);
  if (text_after(text, "call ") && strstr(text, " asm "))
    return (struct wide_operation){1, "the inline assembly", "move it to an assembly file"};
  size_t length = strcspn(text, " ");
  struct operation operation = {.name = arena_format(arena, "`%.*s`", (int)length, text), LINEAR};
  for (size_t i = 0; i < COUNT_OF(operations); i++)
    operation = text_is_listed(operations[i].opcodes, text, length) ? operations[i] : operation;
  struct type type = widest_type(text + length);
  if (operation.growth == FREE || type.pieces < 2)
    return (struct wide_operation){0};

  // Of a value's way from memory through an operation and back, the operation is the one to name.
  bool is_volatile = strstr(text, " volatile ") != NULL;
  bool is_access = text_after(text, "load ") || text_after(text, "store ");
  double pieces = type.pieces * (is_access && !is_volatile ? 1 : 2);
  if (is_volatile || type.kind == AGGREGATE)
    return (struct wide_operation){
        pieces,
        arena_format(arena, "the %s%s of %s bytes", is_volatile ? "volatile " : "", operation.name,
                     count_of(type.bits / 8).text),
        is_volatile ? "access one element at a time, in a loop"
                    : "pass the value by pointer, or copy it with memcpy"};
  if (type.kind == VECTOR_TYPE)
    return (struct wide_operation){pieces,
                                   arena_format(arena, "the %s of a vector of %s elements",
                                                operation.name, count_of(type.elements).text),
                                   "use a loop over vectors that fit in a register"};
  return (struct wide_operation){
      operation.growth == SQUARE ? pieces * type.pieces : pieces,
      arena_format(arena, "the %s-bit %s", count_of(type.bits).text, operation.name),
      "write it as a loop over 64-bit words, or call a library for big numbers"};
}
