// Logs through which calls the code of a module was inlined.
//
// LLVM's remarks file gives only the innermost location, which for Rust, Julia and C++ is often in
// a library. Ingest looks that location up here, to reach the user's line.
#pragma once

#include "capture/recorder/recorder.h"

// Call after the optimizer.
void locations_log(void *module, struct recorder *log);
