#pragma once

// Adds a block of 4096 bytes to `used`, and returns the sum, or -1 if that is too large for an int.
int add_block(int used);
