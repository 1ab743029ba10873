// The rules of docs/sharing.md, applied to the saved answers and estimates in an HTML report.
#pragma once

#include "ask/sharing.h"
#include "front/export/export.h"
#include "front/export/hidden_values.h"

struct report_sharing {
  struct sharing sharing;
  struct export_parts parts;
  struct database whole;
  struct hidden_values hidden; // loaded when the first answer is redacted
};

// Opens the job's recording again. Free it even if this fails.
bool report_sharing_start(struct report_sharing *sharing, const struct export_job *job,
                          struct error *error);
void report_sharing_free(struct report_sharing *sharing);
