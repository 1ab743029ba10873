// The names that a JIT has given to the functions of one stage of a log.
#pragma once

#include "ingest/job.h"
#include "names/names.h"

// Returns an array in the arena with one item for each unit, all NULL if the JIT gave it no name.
struct given_name *log_names_of(struct arena *arena, const struct logged_stage *stage,
                                const struct job *job);
