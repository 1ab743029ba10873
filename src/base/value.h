// One cell: of a query's result, or a parameter of an SQL statement. It owns nothing.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum value_type {
  VALUE_NULL,
  VALUE_BOOLEAN,
  VALUE_INTEGER,
  VALUE_REAL,
  VALUE_TEXT,
  VALUE_BLOB,
  VALUE_JSON, // text that is a JSON array or object
};

struct value {
  enum value_type type;
  union {
    int64_t integer;
    double real;
    const char *text; // or a blob's bytes
  };
  size_t length; // of a blob
};

// Stands for null in a count or a size.
#define UNKNOWN INT64_C(-1)

static inline struct value value_integer(int64_t integer) {
  return (struct value){.type = VALUE_INTEGER, .integer = integer};
}

static inline struct value value_boolean(bool truth) {
  return (struct value){.type = VALUE_BOOLEAN, .integer = truth};
}

static inline struct value value_unsigned(uint64_t integer) {
  return value_integer((int64_t)integer);
}

static inline struct value value_count(int64_t count) {
  return count == UNKNOWN ? (struct value){0} : value_integer(count);
}

// Row ids start at 1, and 0 stands for none.
static inline struct value value_id(int64_t id) {
  return id ? value_integer(id) : (struct value){0};
}

static inline struct value value_real(double real) {
  return (struct value){.type = VALUE_REAL, .real = real};
}

static inline struct value value_text(const char *text) {
  return (struct value){.type = text ? VALUE_TEXT : VALUE_NULL, .text = text};
}

static inline struct value value_json(const char *text) {
  return (struct value){.type = VALUE_JSON, .text = text};
}

static inline struct value value_blob(const void *bytes, size_t length) {
  return (struct value){.type = VALUE_BLOB, .text = bytes, .length = length};
}

static inline struct value value_itself(struct value value) {
  return value;
}

// The value of a text or a number, by its C type. A `struct value` stays as it is.
#define VALUE_OF(x)                                                                                \
  _Generic((x),                                                                                    \
      struct value: value_itself,                                                                  \
      const char *: value_text,                                                                    \
      char *: value_text,                                                                          \
      double: value_real,                                                                          \
      uint64_t: value_unsigned,                                                                    \
      default: value_integer)(x)

// VALUE_OF() each of up to 20 arguments, followed by commas. A macro cannot call itself, so each
// step only names the next, which a further scan of the text then expands.
#define VALUES_OF(...) __VA_OPT__(SCAN_16_(NEXT_VALUE_(__VA_ARGS__)))
#define NEXT_VALUE_(x, ...) VALUE_OF(x), __VA_OPT__(NEXT_STEP_ NOTHING_()()(__VA_ARGS__))
#define NEXT_STEP_() NEXT_VALUE_
#define NOTHING_()
#define SCAN_16_(...) SCAN_4_(SCAN_4_(SCAN_4_(SCAN_4_(__VA_ARGS__))))
#define SCAN_4_(...) SCAN_(SCAN_(SCAN_(SCAN_(__VA_ARGS__))))
#define SCAN_(...) __VA_ARGS__

// NULL for a value of any other type.
static inline const char *value_as_text(struct value value) {
  return value.type == VALUE_TEXT ? value.text : NULL;
}

// Sums of figures from a file wrap around if the file is damaged, and must not be undefined then.
static inline void add_wrapping(int64_t *sum, int64_t amount) {
  *sum = (int64_t)((uint64_t)*sum + (uint64_t)amount);
}
