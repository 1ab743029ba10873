// What every command that shows samples says of them: above all, the share that is unattributed.
#pragma once

#include "front/cli/output.h"
#include "store/database.h"

// As the title of a table, and among the warnings of JSON and CSV. Nothing if there are no samples.
void sample_notes_add(struct output *output, struct database *database);

// To standard error, after samples were added to the recording.
void sample_notes_print(struct arena *arena, const char *recording);
