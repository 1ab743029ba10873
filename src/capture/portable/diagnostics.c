// LLVM passes each diagnostic to a virtual function of the context's handler, which we override in
// a copy of its vtable. Two things are assumed, and both are checked first: that this function is
// the first after the destructor, and where a diagnostic has its location.
#include "capture/portable/diagnostics.h"

#include "capture/portable/llvm.h"
#include "capture/portable/module.h"

typedef bool handle_function(void *handler, void *diagnostic, void *third, void *fourth);

enum { HANDLE_SLOT = 2 };

struct vtable {
  void *before[2]; // the offset and the type information
  void *slots[16]; // a handler has seven
  handle_function *original;
};

// How an llvm::DiagnosticInfoWithLocationBase starts.
struct located_diagnostic {
  void *vtable;
  int kind, severity;
  void *function;
  void *file; // null if it has no location
  unsigned line, column;
};

static struct vtable trial_table, host_table;

static void override(void *context, struct vtable *copy, handle_function *handle) {
  void ***handler = llvm.diagnostic_handler(context);
  if (!handler || *handler == copy->slots)
    return;
  memcpy((void *)copy, (const void *)(*handler - 2), offsetof(struct vtable, original));
  copy->original = (handle_function *)copy->slots[HANDLE_SLOT];
  copy->slots[HANDLE_SLOT] = (void *)handle;
  *handler = copy->slots;
}

// ---- The trial: an error in a context of our own must pass through the overridden slot.

static void *seen_by_slot;

static bool handle_in_trial(void *handler, void *diagnostic, void *third, void *fourth) {
  seen_by_slot = diagnostic;
  return trial_table.original(handler, diagnostic, third, fourth);
}

static void receive_in_trial(void *diagnostic, void *passed) {
  *(bool *)passed = diagnostic == seen_by_slot;
}

static bool slot_is_right(void) {
  static const char not_bitcode[] = "none";
  bool passed = false;
  void *context = llvm.ContextCreate(), *module = NULL;
  void *buffer =
      llvm.CreateMemoryBufferWithMemoryRange(not_bitcode, strlen(not_bitcode), "", false);
  llvm.ContextSetDiagnosticHandler(context, receive_in_trial, &passed);
  override(context, &trial_table, handle_in_trial);
  llvm.ParseBitcodeInContext2(context, buffer, &module);
  llvm.DisposeMemoryBuffer(buffer);
  llvm.ContextDispose(context);
  return passed;
}

// ---- The host's handler

static void *current_module;

static bool handle(void *handler, void *diagnostic, void *third, void *fourth) {
  enum { WARNING = 1 }; // of the C API's LLVMDiagnosticSeverity; errors are 0
  struct located_diagnostic *located = diagnostic;
  // Other kinds of diagnostics have other members there. Neither pointer is followed.
  if (llvm.GetDiagInfoSeverity(diagnostic) <= WARNING &&
      module_has_code_from(current_module, located->function, located->file)) {
    located->file = NULL;
    located->line = located->column = 0;
  }
  return host_table.original(handler, diagnostic, third, fourth);
}

void diagnostics_hide_locations(void *module) {
  current_module = module;
  if (llvm.diagnostic_handler && slot_is_right())
    override(llvm.GetModuleContext(module), &host_table, handle);
}
