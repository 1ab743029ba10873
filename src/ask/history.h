// The passes that changed a function.
#pragma once

#include "model/timeline.h"

bool query_history(struct database *database, const struct history_request *request, size_t limit,
                   struct row_sink *sink, struct row_notes *notes, struct error *error);

// "ir", "mir" or "deleted".
const char *history_form_name(enum log_ir_form form);
