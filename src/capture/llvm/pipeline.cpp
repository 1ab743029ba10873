// Implements optscope_run_passes() and optscope_emit(). LLVMRunPasses() does not expose its
// PassBuilder, so we build an equivalent one that the adapter can attach to.
#include "capture/llvm/compat.h"
#include "capture/recorder/adapter.h"

#include <llvm-c/TargetMachine.h>

using namespace llvm;

namespace {

bool run(const adapter *recorder, LLVMModuleRef handle, const char *passes,
         LLVMTargetMachineRef machine, char **message) {
  Module &module = *unwrap(handle);
  PassInstrumentationCallbacks callbacks;
  PassBuilder builder(reinterpret_cast<TargetMachine *>(machine), PipelineTuningOptions(), {},
                      &callbacks);
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager cycles;
  ModuleAnalysisManager modules;
  optscope::StandardCallbacks standard(module.getContext(), callbacks);
  recorder->attach_pass_builder(&builder);
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(cycles);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, cycles, modules);
  ModulePassManager manager;
  if (Error problem = builder.parsePassPipeline(manager, passes)) {
    *message = strdup(toString(std::move(problem)).c_str());
    return false;
  }
  manager.run(module, modules);
  recorder->end_pipeline();
  return true;
}

bool emit(LLVMTargetMachineRef machine, LLVMModuleRef module, bool as_assembly,
          LLVMMemoryBufferRef *code, char **message) {
  return !LLVMTargetMachineEmitToMemoryBuffer(
      machine, module, as_assembly ? LLVMAssemblyFile : LLVMObjectFile, message, code);
}

} // namespace

extern "C" __attribute__((visibility("default"))) const pipeline optscope_pipeline = {run, emit};
