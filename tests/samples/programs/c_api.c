// Compiles a function through LLVM's C API, in the ways that its arguments name, and prints what
// the function returns.
#include <llvm-c/Core.h>
#include <llvm-c/ExecutionEngine.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <stdio.h>
#include <string.h>

static LLVMModuleRef make_module(void) {
  LLVMContextRef context = LLVMContextCreate();
  LLVMModuleRef module = LLVMModuleCreateWithNameInContext("made", context);
  LLVMValueRef function = LLVMAddFunction(
      module, "answer", LLVMFunctionType(LLVMInt32TypeInContext(context), NULL, 0, 0));
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
  LLVMPositionBuilderAtEnd(builder, LLVMAppendBasicBlockInContext(context, function, "entry"));
  LLVMBuildRet(builder, LLVMConstInt(LLVMInt32TypeInContext(context), 42, 0));
  return module;
}

static LLVMErrorRef see_module(void *text, LLVMOrcThreadSafeModuleRef *module,
                               LLVMOrcMaterializationResponsibilityRef responsibility) {
  (void)module, (void)responsibility;
  puts(text);
  return NULL;
}

static LLVMErrorRef see_object(void *text, LLVMMemoryBufferRef *object) {
  (void)object;
  puts(text);
  return NULL;
}

static uint64_t compile_with_lljit(LLVMModuleRef module) {
  LLVMOrcLLJITRef jit;
  LLVMOrcCreateLLJIT(&jit, NULL);
  LLVMOrcIRTransformLayerSetTransform(LLVMOrcLLJITGetIRTransformLayer(jit), see_module, "module");
  LLVMOrcObjectTransformLayerSetTransform(LLVMOrcLLJITGetObjTransformLayer(jit), see_object,
                                          "object");
  LLVMOrcLLJITAddLLVMIRModule(
      jit, LLVMOrcLLJITGetMainJITDylib(jit),
      LLVMOrcCreateNewThreadSafeModule(module, LLVMOrcCreateNewThreadSafeContext()));
  uint64_t address = 0;
  LLVMOrcLLJITLookup(jit, &address, "answer");
  return address;
}

int main(int argc, char **argv) {
  LLVMInitializeNativeTarget();
  LLVMInitializeNativeAsmPrinter();
  LLVMModuleRef module = make_module();
  LLVMExecutionEngineRef engine = NULL;
  uint64_t address = 0;
  char *message;
  for (int i = 1; i < argc; i++) {
    if (strcmp(argv[i], "passes") == 0)
      LLVMRunPasses(module, "default<O2>", NULL, LLVMCreatePassBuilderOptions());
    else if (strcmp(argv[i], "lljit") == 0)
      address = compile_with_lljit(module);
    else if (strcmp(argv[i], "mcjit") == 0)
      LLVMCreateMCJITCompilerForModule(&engine, module, NULL, 0, &message);
  }
  if (engine)
    address = LLVMGetFunctionAddress(engine, "answer");
  if (address)
    printf("%d\n", ((int (*)(void))address)());
  return 0;
}
