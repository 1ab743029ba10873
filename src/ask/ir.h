// A function's text at one point of its history, or the difference between two.
#pragma once

// The answer is one row, which starts with these.
enum { IR_TITLE_COLUMN, IR_TEXT_COLUMN };
