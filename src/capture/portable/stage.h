// Records one run of a pass manager on a module, as a stage of the log.
#pragma once

#include "capture/recorder/adapter.h"
#include "capture/recorder/recorder.h"

// What clang's arguments tell. All zeros is right for other hosts.
struct clang_job {
  struct adapter_clang facts;
  bool writes_ir, uses_profile, prints_remarks;
  bool traces_every_event; // a profiler that is running already was started with granularity 0
  bool traces_frontend;    // and its events from before the first stage are wanted
};

extern struct clang_job clang_job;

struct stage;

// `call` is one that runs passes, and `facts` are enum log_fact. NULL if nothing can be recorded.
struct stage *stage_begin(enum bracket call, void *module, uint32_t facts);

// The stage may stay open after this, until the host closes the files that it wrote.
void stage_leave(struct stage *stage);

// Two kinds of stage outlast the call that began them, and the host may free the module meanwhile.
// So they do not touch it again.

// A stage of BRACKET_FUNCTION_PASSES has one call for each function. These go around each.
void stage_enter_function(struct stage *stage, void *module);
void stage_leave_function(struct stage *stage);

// Takes the sizes from the object that a stage of BRACKET_ORC_CODEGEN has made.
void stage_see_object(struct stage *stage, struct slice object);

// Ends the stages that wait for files.
void stage_end_all(void);

// The only pass that the portable tier logs, which stands for a whole run of a pass manager.
uint32_t stage_whole_run_pass(struct recorder *log);
