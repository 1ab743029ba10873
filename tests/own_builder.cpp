// A program that owns its PassBuilder, keeps it, and has liboptscope attach to it.
#include <llvm/IR/Module.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/SourceMgr.h>
#include <optscope/optscope.h>

using namespace llvm;

// The argument is a bitcode file. It is optimized three times, the second with recording off.
int main(int, char **argv) {
  optscope_options options = {};
  options.output = "optscope.db";
  optscope_session *session;
  PassInstrumentationCallbacks callbacks;
  PassBuilder builder(nullptr, PipelineTuningOptions(), std::nullopt, &callbacks), bare;
  if (optscope_open(&options, &session) || optscope_attach(session, &builder) ||
      optscope_attach(session, &bare) != OPTSCOPE_MISUSE)
    return 1;
  LLVMContext context;
  SMDiagnostic problem;
  std::unique_ptr<Module> module = parseIRFile(argv[1], problem, context);
  for (StringRef passes : {"function(sroa)", "function(gvn)", "function(adce)"}) {
    LoopAnalysisManager loops;
    FunctionAnalysisManager functions;
    CGSCCAnalysisManager cycles;
    ModuleAnalysisManager modules;
    builder.registerLoopAnalyses(loops);
    builder.registerFunctionAnalyses(functions);
    builder.registerCGSCCAnalyses(cycles);
    builder.registerModuleAnalyses(modules);
    builder.crossRegisterProxies(loops, functions, cycles, modules);
    ModulePassManager manager;
    cantFail(builder.parsePassPipeline(manager, passes));
    optscope_set_recording(session, !passes.contains("gvn"));
    manager.run(*module, modules);
  }
  return optscope_close(session);
}
