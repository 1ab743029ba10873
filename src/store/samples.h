// Samples of a running program, which `optscope profile` adds to a recording.
#pragma once

#include "store/database.h"

// For schema.c: each follows CREATE or CREATE TEMP, and the list ends with NULL.
extern const char *const sample_tables[];

void samples_add_views(struct database *database);
