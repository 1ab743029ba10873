// Importing LLVM's text reports of time per pass: -time-passes, -ftime-report and llvmlite's.
#pragma once

#include "ingest/text_file.h"

#define TIME_REPORT_TITLE "Pass execution timing report"

// This line follows a report that optscope wrote. It says that the tables hold self times.
#define TIME_REPORT_SELF_NOTE "These are self times: no pass is charged for the analyses it runs."

// Whether `head` has the start of a report. A file may also have one further on.
bool time_reports_recognize(struct slice head);

// Adds a module for each report in the file, which the recording calls `subject`. False if there is
// none.
bool time_reports_import(struct store *store, struct text_file *file, const char *subject);
