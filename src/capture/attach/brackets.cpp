// Interposes the calls around which the portable tier records: see enum bracket.
#include "capture/attach/object.h"

extern "C" {
#include "capture/attach/preload.h"
}

namespace {

// Calls the portable tier, if it is in charge, at the start and the end of a scope.
class Scope {
public:
  Scope(const adapter *tier, bracket made, void *module)
      : hooks(tier ? tier->brackets : nullptr), call(made),
        entered(hooks ? hooks->enter(call, module) : nullptr) {}
  Scope(const Scope &) = delete;
  Scope &operator=(const Scope &) = delete;
  ~Scope() {
    if (entered)
      hooks->leave(call, entered);
  }

private:
  const brackets *hooks;
  bracket call;
  void *entered;
};

// An adapter has no hook in these calls of the optimizer.
constexpr bool needs_portable_tier(bracket call) {
  return call == BRACKET_NAMED_PASSES || call == BRACKET_LEGACY_OPTIMIZER ||
         call == BRACKET_FUNCTION_PASSES;
}

callee prepare(bracket call, callee_cache *cache, const char *symbol, const void *site) {
  // If a host starts by running a legacy pass manager, it is too late for an adapter to hook that.
  if (needs_portable_tier(call) || call == BRACKET_LEGACY_PASSES || call == BRACKET_FUNCTIONS_DONE)
    interpose_prefer_portable();
  callee real = interpose_callee(cache, symbol, site);
  if (!real.adapter)
    return real;
  if (call == BRACKET_JIT_CODEGEN || call == BRACKET_CLOSED_JIT)
    real.adapter->attach_codegen();
  if (real.adapter->brackets ? call == BRACKET_CLOSED_JIT : needs_portable_tier(call))
    interpose_note_unseen();
  // Some hosts of LLJIT, such as lli, do reach its code generator through a call that we see.
  else if (real.adapter->brackets && call == BRACKET_JIT_CODEGEN)
    interpose_withdraw_unseen();
  return real;
}

} // namespace

// Each of these functions has at most five parameters, all of one word. `module` names one of them.
// NOLINTBEGIN(bugprone-macro-parentheses): `Result` is a type
#define INTERPOSE(Result, name, call, module, symbol)                                              \
  EXPORTED Result name(void *, void *, void *, void *, void *) __asm__(symbol);                    \
  Result name(void *first, void *second, void *third, void *fourth, void *fifth) {                 \
    static callee_cache cache;                                                                     \
    callee real = prepare(call, &cache, symbol, __builtin_return_address(0));                      \
    Scope scope(real.adapter, call, module);                                                       \
    return reinterpret_cast<decltype(&name)>(real.function)(first, second, third, fourth, fifth);  \
  }
// NOLINTEND(bugprone-macro-parentheses)

#define REGISTER_CALLBACKS                                                                         \
  "_ZN4llvm24StandardInstrumentations17registerCallbacksERNS_28PassInstrumentationCallbacksEPNS_"  \
  "15AnalysisManagerINS_"

INTERPOSE(void, register_callbacks, BRACKET_INSTRUMENTATION, nullptr,
          REGISTER_CALLBACKS "6ModuleEJEEE")
INTERPOSE(void, register_callbacks_before_17, BRACKET_INSTRUMENTATION, nullptr,
          REGISTER_CALLBACKS "8FunctionEJEEE")
INTERPOSE(Object, build_thin_lto, BRACKET_THIN_LTO, nullptr,
          "_ZN4llvm11PassBuilder27buildThinLTODefaultPipelineENS_17OptimizationLevelEPKNS_"
          "18ModuleSummaryIndexE")
INTERPOSE(Object, build_full_lto, BRACKET_FULL_LTO, nullptr,
          "_ZN4llvm11PassBuilder23buildLTODefaultPipelineENS_17OptimizationLevelEPNS_"
          "18ModuleSummaryIndexE")
INTERPOSE(Object, run_passes, BRACKET_PASSES, second,
          "_ZN4llvm11PassManagerINS_6ModuleENS_15AnalysisManagerIS1_JEEEJEE3runERS1_RS3_")
INTERPOSE(bool, run_legacy_passes, BRACKET_LEGACY_PASSES, second,
          "_ZN4llvm6legacy11PassManager3runERNS_6ModuleE")
INTERPOSE(Object, compile_for_jit, BRACKET_JIT_CODEGEN, second,
          "_ZN4llvm3orc14SimpleCompilerclERNS_6ModuleE")
INTERPOSE(bool, run_function_passes, BRACKET_FUNCTION_PASSES, second,
          "_ZN4llvm6legacy19FunctionPassManager3runERNS_8FunctionE")
INTERPOSE(bool, finish_function_passes, BRACKET_FUNCTIONS_DONE, nullptr,
          "_ZN4llvm6legacy19FunctionPassManager14doFinalizationEv")
INTERPOSE(void *, make_engine, BRACKET_CLOSED_JIT, nullptr,
          "_ZN4llvm13EngineBuilder6createEPNS_13TargetMachineE")
INTERPOSE(Object, prepare_lljit, BRACKET_CLOSED_JIT, nullptr,
          "_ZN4llvm3orc17LLJITBuilderState22prepareForConstructionEv")
INTERPOSE(Object, prepare_lazy_jit, BRACKET_CLOSED_JIT, nullptr,
          "_ZN4llvm3orc21LLLazyJITBuilderState22prepareForConstructionEv")
INTERPOSE(void, make_concurrent_compiler, BRACKET_CLOSED_JIT, nullptr,
          "_ZN4llvm3orc20ConcurrentIRCompilerC1ENS0_23JITTargetMachineBuilderEPNS_11ObjectCacheE")

// The C API calls those functions from inside libLLVM, where they cannot be interposed. For its
// LLJIT, see orc.c.
#define INTERPOSE_C(Result, name, call, module) INTERPOSE(Result, name, call, module, #name)

INTERPOSE_C(void *, LLVMRunPasses, BRACKET_NAMED_PASSES, first)
INTERPOSE_C(int, LLVMRunPassManager, BRACKET_LEGACY_OPTIMIZER, second)
INTERPOSE_C(int, LLVMRunFunctionPassManager, BRACKET_FUNCTION_PASSES, second)
INTERPOSE_C(int, LLVMFinalizeFunctionPassManager, BRACKET_FUNCTIONS_DONE, nullptr)
INTERPOSE_C(int, LLVMTargetMachineEmitToFile, BRACKET_JIT_CODEGEN, second)
INTERPOSE_C(int, LLVMTargetMachineEmitToMemoryBuffer, BRACKET_JIT_CODEGEN, second)
INTERPOSE_C(int, LLVMCreateExecutionEngineForModule, BRACKET_CLOSED_JIT, nullptr)
INTERPOSE_C(int, LLVMCreateJITCompilerForModule, BRACKET_CLOSED_JIT, nullptr)
INTERPOSE_C(int, LLVMCreateMCJITCompilerForModule, BRACKET_CLOSED_JIT, nullptr)

// A tier is in charge by now if clang is to generate code: see clang.c.
#define EXECUTE "_ZN5clang25ExecuteCompilerInvocationEPNS_16CompilerInstanceE"

EXPORTED bool execute_clang(void *instance) __asm__(EXECUTE);

bool execute_clang(void *instance) {
  void *real = interpose_resolve(EXECUTE, __builtin_return_address(0)).function;
  Scope scope(preloaded_adapter(), BRACKET_CLANG, nullptr);
  return reinterpret_cast<decltype(&execute_clang)>(real)(instance);
}
