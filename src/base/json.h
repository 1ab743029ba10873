// Values as JSON. Text that is not UTF-8 is read as base/text.h says, so the output is always
// valid.
#pragma once

#include "base/buffer.h"
#include "base/value.h"
#include "base/vector.h"

void json_append_string(struct buffer *out, const char *text);

// A blob becomes a string of hexadecimal digits.
void json_append_value(struct buffer *out, const struct value *value);

// `"key": value`, after a comma unless it is the first member of its object.
void json_append_member(struct buffer *out, const char *key, struct value value);

void json_append_strings(struct buffer *out, const string_list *strings);

// A value that is not text, without quotes: a blob in hexadecimal, and null as nothing.
void json_append_bare(struct buffer *out, const struct value *value);
