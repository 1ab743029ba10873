// The names that a JIT has given to the functions of one stage of a log.
#pragma once

#include "ingest/job.h"
#include "names/names.h"

// One for each unit, in the arena; all NULL for a unit whose symbol tells its name.
struct given_name *log_names_of(struct arena *arena, const struct logged_stage *stage,
                                const struct job *job);
