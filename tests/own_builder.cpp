// A library that owns a PassBuilder, for samples/programs/open_locally.c to load. It optimizes
// loops.bc three times, and returns its number of functions. With ATTACH set, it has liboptscope
// record the first and the last time.
#include <llvm/IR/Module.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/SourceMgr.h>
#include <optscope/optscope.h>

using namespace llvm;

static void run(PassBuilder &builder, Module &module, StringRef passes) {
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
  manager.run(module, modules);
}

extern "C" int optimize() {
  LLVMContext context;
  SMDiagnostic problem;
  std::unique_ptr<Module> module = parseIRFile("loops.bc", problem, context);
  PassInstrumentationCallbacks callbacks;
  PassBuilder builder(nullptr, PipelineTuningOptions(), std::nullopt, &callbacks), bare;
  optscope_session *session = nullptr;
  optscope_options options = {};
  options.output = "optscope.db";
  options.llvm_library = getenv("ATTACH");
  if (options.llvm_library &&
      (optscope_open(&options, &session) || optscope_attach(session, &builder) ||
       optscope_attach(session, &bare) != OPTSCOPE_MISUSE))
    return 0;
  for (StringRef passes : {"function(sroa)", "function(gvn)", "function(adce)"}) {
    optscope_set_recording(session, !passes.contains("gvn"));
    run(builder, *module, passes);
  }
  if (session && optscope_close(session))
    return 0;
  return int(count_if(*module, [](const Function &function) { return !function.isDeclaration(); }));
}
