// A line on the terminal that tells how far long work has come. It appears after half a second.
#pragma once

#include <stdint.h>

// Until this is called on a thread, and if standard error is no terminal, the others do nothing.
void progress_enable(void);

// Shows a percentage or, if `total` is 0, the count. It is cheap enough to call for each block.
void progress_show(const char *what, int64_t done, int64_t total);

// Erases the line. Call it before anything else is printed.
void progress_clear(void);
