// Interposes the calls around which the portable tier records: see enum bracket.
//
// This file is C++ because several of these functions return an object that must not be copied.
// Only C++ promises to hand the caller's address for it on to the real function.
extern "C" {
#include "capture/attach/preload.h"
}

// Stands for any class that is returned in memory. We never look inside.
struct Object {
  Object(const Object &) = delete;
  ~Object() {} // NOLINT(modernize-use-equals-default): it must not be trivial
};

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

} // namespace

// Each of these functions has at most three parameters, all of one word. `second` is the module.
// NOLINTBEGIN(bugprone-macro-parentheses): `Result` is a type
#define INTERPOSE(Result, name, call, has_module, symbol)                                          \
  EXPORTED Result name(void *first, void *second, void *third) __asm__(symbol);                    \
  Result name(void *first, void *second, void *third) {                                            \
    static callee_cache cache;                                                                     \
    callee real = interpose_callee(&cache, symbol, __builtin_return_address(0));                   \
    Scope scope(real.adapter, call, (has_module) ? second : nullptr);                              \
    return reinterpret_cast<decltype(&name)>(real.function)(first, second, third);                 \
  }
// NOLINTEND(bugprone-macro-parentheses)

#define REGISTER_CALLBACKS                                                                         \
  "_ZN4llvm24StandardInstrumentations17registerCallbacksERNS_28PassInstrumentationCallbacksEPNS_"  \
  "15AnalysisManagerINS_"

INTERPOSE(void, register_callbacks, BRACKET_INSTRUMENTATION, false,
          REGISTER_CALLBACKS "6ModuleEJEEE")
INTERPOSE(void, register_callbacks_before_17, BRACKET_INSTRUMENTATION, false,
          REGISTER_CALLBACKS "8FunctionEJEEE")
INTERPOSE(Object, build_thin_lto, BRACKET_THIN_LTO, false,
          "_ZN4llvm11PassBuilder27buildThinLTODefaultPipelineENS_17OptimizationLevelEPKNS_"
          "18ModuleSummaryIndexE")
INTERPOSE(Object, build_full_lto, BRACKET_FULL_LTO, false,
          "_ZN4llvm11PassBuilder23buildLTODefaultPipelineENS_17OptimizationLevelEPNS_"
          "18ModuleSummaryIndexE")
INTERPOSE(Object, run_passes, BRACKET_PASSES, true,
          "_ZN4llvm11PassManagerINS_6ModuleENS_15AnalysisManagerIS1_JEEEJEE3runERS1_RS3_")
INTERPOSE(bool, run_legacy_passes, BRACKET_LEGACY_PASSES, true,
          "_ZN4llvm6legacy11PassManager3runERNS_6ModuleE")
INTERPOSE(Object, compile_for_jit, BRACKET_JIT_CODEGEN, true,
          "_ZN4llvm3orc14SimpleCompilerclERNS_6ModuleE")

// A tier is in charge by now if clang is to generate code: see clang.c.
#define EXECUTE "_ZN5clang25ExecuteCompilerInvocationEPNS_16CompilerInstanceE"

EXPORTED bool execute_clang(void *instance) __asm__(EXECUTE);

bool execute_clang(void *instance) {
  void *real = interpose_resolve(EXECUTE, __builtin_return_address(0)).function;
  Scope scope(preloaded_adapter(), BRACKET_CLANG, nullptr);
  return reinterpret_cast<decltype(&execute_clang)>(real)(instance);
}
