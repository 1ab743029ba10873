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

// NULL for a value of any other type.
static inline const char *value_as_text(struct value value) {
  return value.type == VALUE_TEXT ? value.text : NULL;
}

// Sums of figures from a file wrap around if the file is damaged, and must not be undefined then.
static inline void add_wrapping(int64_t *sum, int64_t amount) {
  *sum = (int64_t)((uint64_t)*sum + (uint64_t)amount);
}
