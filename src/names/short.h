// Short forms of source names, for tables and labels.
#pragma once

#include "base/buffer.h"

// Appends a source name (see names_source()) without its return type and parameters, and with "<…>"
// for each list of template arguments:
//
//   void std::vector<int>::emplace_back<int>(int&&)       std::vector<…>::emplace_back<…>
//   run(int)::'lambda'(char)::operator()(char) const      run::'lambda'::operator()
//   <alloc::vec::Vec<T> as core::ops::drop::Drop>::drop   <Vec<…> as Drop>::drop
//
// Returns the offset in `out` of its last two named parts, such as "vector<…>::emplace_back<…>",
// for where there is even less room.
size_t names_short(struct buffer *out, const char *name);

// Appends the text of a remark, with only the last two parts of each name that it has in 'quotes'.
void names_shorten_quoted(struct buffer *out, const char *text);
