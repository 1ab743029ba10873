// The recording as tables for a warehouse: a gzipped CSV file for each, and their schema.
#pragma once

#include "front/export/export.h"

// The name of each table in turn, and then NULL. The last is `builds`.
const char *export_table_name(size_t number);

// Has the table's file hold only its header. False if there is no such table, or it is `builds`.
bool export_leave_out_table(struct export_job *job, struct slice name);

// The same for every export of a recording, and for no other recording.
const char *export_build_id(struct arena *arena, struct database *database);

// Writes the table `job->table`.
bool export_table(const struct export_job *job, struct error *error);

bool export_standard_schema(const struct export_job *job, struct error *error);
bool export_clickhouse_schema(const struct export_job *job, struct error *error);
