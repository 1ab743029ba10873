// The interface between the preload library, which knows nothing of LLVM's types, and the adapter
// for one LLVM major, which it loads on demand.
#pragma once

#include "base/slice.h"
#include "capture/recorder/embedding.h"
#include "wire/library_files.h"
#include "wire/settings.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The symbols of the `struct pipeline` and the `struct adapter` that our libraries export.
#define PIPELINE_SYMBOL "optscope_pipeline"

#define ADAPTER_SYMBOL "optscope_adapter"

// A function of the preload library, which returns the adapter that it has loaded, or NULL.
#define PRELOADED_ADAPTER_SYMBOL "optscope_preloaded_adapter"

enum adapter_end { ADAPTER_EXITED, ADAPTER_CRASHED };

enum adapter_locations {
  LOCATIONS_AS_GIVEN, // clang tracks them only if the user's own flags say so
  LOCATIONS_HIDDEN,   // optscope turned tracking on, and the output must not change
  LOCATIONS_FORCED,   // optscope turned it on, and the output may change: --force-locations
};

// What the adapter must know of clang's front end, so that its diagnostics stay as they were.
struct adapter_clang {
  enum adapter_locations locations;
  bool hides_analyses; // clang prints no analysis remarks, not even AlwaysPrint ones
};

// Calls from a host into LLVM or clang, which capture/attach/brackets.cpp interposes.
enum bracket {
  BRACKET_CLANG,           // all of clang's work on one file
  BRACKET_INSTRUMENTATION, // the host registers the standard callbacks for a new pipeline
  BRACKET_THIN_LTO,        // it builds the pipeline for after a ThinLTO link
  BRACKET_FULL_LTO,
  BRACKET_PASSES,           // it runs the new pass manager on a module
  BRACKET_LEGACY_PASSES,    // it runs the legacy one, to optimize or to generate code
  BRACKET_JIT_CODEGEN,      // it generates code with a pass manager that LLVM makes itself
  BRACKET_NAMED_PASSES,     // LLVMRunPasses(), which makes a new pass manager and runs it
  BRACKET_LEGACY_OPTIMIZER, // LLVMRunPassManager(), which cannot generate code
  BRACKET_FUNCTION_PASSES,  // it runs a legacy pass manager on one function, given as `module`
  BRACKET_FUNCTIONS_DONE,   // it is done with that pass manager
  BRACKET_ORC_CODEGEN,      // LLJIT is about to generate code; see_object() follows, not leave()
  BRACKET_CLOSED_JIT,       // it makes a JIT whose code generator only an adapter can reach
};

// The portable tier has no callbacks inside LLVM. It is called around the host's calls instead.
struct brackets {
  // `module` is the llvm::Module that passes will run on, or NULL.
  void *(*enter)(enum bracket call, void *module);
  void (*leave)(enum bracket call, void *entered); // only if enter() did not return NULL
  void (*see_object)(struct slice object);
};

struct adapter {
  // False if this process is not to be recorded; then nothing else may be called. With an empty
  // folder, nothing is recorded until `embedding` asks for it.
  bool (*start)(const char *log_folder, uint64_t start_wall_ns);
  const struct settings *(*settings)(void);
  void (*note_job)(const char *const *arguments, size_t count, struct adapter_clang facts);
  bool (*attach_pass_builder)(void *pass_builder); // false if it has no callbacks
  // The portable tier lacks these two.
  void (*attach_link)(const void *lto);            // an llvm::lto::LTO that is about to run
  void (*attach_thin_backend)(const void *config); // the llvm::lto::Config of a ThinLTO back end
  void (*attach_codegen)(void);
  void (*end)(enum adapter_end how);
  void (*end_pipeline)(void); // ends the optimizer stage that last ran on this thread
  const struct embedding *embedding;
  const struct brackets *brackets; // NULL except in the portable tier
  // See optscope_begin_legacy_passes(). The portable tier lacks it.
  void (*begin_legacy_passes)(void *pass_manager, const void *module);
};

// If LLVM fails, both return false and set `*message`, which the caller must free().
struct pipeline {
  bool (*run)(const struct adapter *adapter, struct LLVMOpaqueModule *module, const char *passes,
              struct LLVMOpaqueTargetMachine *machine, char **message);
  bool (*emit)(struct LLVMOpaqueTargetMachine *machine, struct LLVMOpaqueModule *module,
               bool as_assembly, struct LLVMOpaqueMemoryBuffer **code, char **message);
};
