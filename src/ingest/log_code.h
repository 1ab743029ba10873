// Stores what one stage of a log says of the size of its object, and of the origin of its code's
// bytes.
#pragma once

#include "ingest/log_files.h"

// `function_ids` has one for each unit of the stage.
void log_code_store(struct store *store, const struct logged_stage *stage,
                    const struct stage_files *files, const int64_t *function_ids);

void log_code_store_object_size(struct store *store, const struct logged_stage *stage);
