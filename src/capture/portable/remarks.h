// Has LLVM write a module's remarks as YAML, to memory, and copies the wanted ones into the log.
#pragma once

#include "capture/portable/memory_file.h"
#include "capture/recorder/recorder.h"

// Whether the host has LLVM write this context's remarks to a file of its own.
bool remarks_go_to_host(void *context);

// NULL if they cannot be had. `with_hotness` stays on in the context afterwards.
struct memory_file *remarks_start(void *context, bool with_hotness);
void remarks_finish(void *context, struct memory_file *file, struct recorder *log);

// Logs the text of a remarks file. `log` is a struct recorder.
void remarks_log(void *log, struct slice yaml);
