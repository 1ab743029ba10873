// The passes that changed a function.
#pragma once

#include "model/timeline.h"

// "ir", "mir" or "deleted".
const char *history_form_name(enum log_ir_form form);
