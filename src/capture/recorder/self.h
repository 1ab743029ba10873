// Logs the running process's directory, command line, CPU time and peak memory.
#pragma once

#include "capture/recorder/log_writer.h"

// Appends LOG_PROCESS and LOG_ARGUMENTS.
void self_describe(struct log_writer *writer, struct log_process llvm);

// Updates the header's CPU time and peak memory. Safe in a signal handler.
void self_note_usage(struct log_header *header);
