// What a process can learn about itself from the kernel.
#pragma once

#include "recorder/log_writer.h"

// Appends LOG_PROCESS, LOG_ARGUMENTS and a LOG_RESPONSE_FILE for each "@file" argument.
void self_describe(struct log_writer *writer, struct log_process llvm);

// The path of the running program; empty if it is unknown.
void self_program(char path[PATH_MAX]);

// Updates the header's CPU time and peak memory. Safe in a signal handler.
void self_note_usage(struct log_header *header);
