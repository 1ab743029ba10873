// A struct log_reference (wire/log_format.h) whose `to` is LOG_DEFINES_VARIABLE says that the
// module defines a variable. Its `from` is the map_hash() of the symbol, and its `line` is the low
// 32 bits of the variable's size.
#pragma once

enum { LOG_DEFINES_VARIABLE = 1 };
