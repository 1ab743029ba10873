// A small JIT on LLVM's ORC that records itself. It compiles x^n for a few n, calls each, and
// prints what LLVM did. Afterwards, try `optscope top` and `optscope remarks` in this folder.
#include <llvm-c/Core.h>
#include <llvm-c/LLJIT.h>
#include <llvm-c/Target.h>
#include <optscope/optscope.h>
#include <stdio.h>
#include <stdlib.h>

static void check(optscope_status status) {
  if (status) {
    fprintf(stderr, "optscope: %s\n", optscope_error());
    exit(1);
  }
}

static void check_llvm(LLVMErrorRef error) {
  if (error) {
    fprintf(stderr, "LLVM: %s\n", LLVMGetErrorMessage(error));
    exit(1);
  }
}

// long SYMBOL(long x) { long product = 1; for (n times) product *= x; return product; }
static LLVMModuleRef build_power(LLVMContextRef context, const char *symbol, unsigned n) {
  LLVMModuleRef module = LLVMModuleCreateWithNameInContext(symbol, context);
  LLVMTypeRef number = LLVMInt64TypeInContext(context);
  LLVMValueRef function = LLVMAddFunction(module, symbol, LLVMFunctionType(number, &number, 1, 0));
  LLVMBasicBlockRef blocks[] = {LLVMAppendBasicBlockInContext(context, function, "entry"),
                                LLVMAppendBasicBlockInContext(context, function, "loop")};
  LLVMBasicBlockRef done = LLVMAppendBasicBlockInContext(context, function, "done");
  LLVMValueRef one = LLVMConstInt(number, 1, 0), last = LLVMConstInt(number, n, 0);
  LLVMBuilderRef builder = LLVMCreateBuilderInContext(context);
  LLVMPositionBuilderAtEnd(builder, blocks[0]);
  LLVMBuildBr(builder, blocks[1]);
  LLVMPositionBuilderAtEnd(builder, blocks[1]);
  LLVMValueRef i = LLVMBuildPhi(builder, number, "i"), product = LLVMBuildPhi(builder, number, "");
  LLVMValueRef next = LLVMBuildMul(builder, product, LLVMGetParam(function, 0), "");
  LLVMAddIncoming(product, (LLVMValueRef[]){one, next}, blocks, 2);
  LLVMAddIncoming(i, (LLVMValueRef[]){one, LLVMBuildAdd(builder, i, one, "")}, blocks, 2);
  LLVMBuildCondBr(builder, LLVMBuildICmp(builder, LLVMIntULT, i, last, ""), blocks[1], done);
  LLVMPositionBuilderAtEnd(builder, done);
  LLVMBuildRet(builder, next);
  LLVMDisposeBuilder(builder);
  return module;
}

// Runs on the thread that compiles.
static void on_event(const struct optscope_event *event, void *data) {
  (void)data;
  if (event->kind == OPTSCOPE_EVENT_FUNCTION)
    printf("  %s: %llu bytes of code\n", event->name, (unsigned long long)event->code_bytes);
  else if (!event->in_codegen)
    printf("  %s: %s\n", event->name, event->message);
}

static long compile_and_call(optscope_session *session, LLVMOrcLLJITRef jit, unsigned n, long x) {
  char symbol[32], name[32];
  snprintf(symbol, sizeof symbol, "f%u", n);
  snprintf(name, sizeof name, "power(x, %u)", n);
  check(optscope_name(session, symbol, name, NULL));

  LLVMContextRef context = LLVMContextCreate();
  LLVMModuleRef module = build_power(context, symbol, n);
  LLVMSetDataLayout(module, LLVMOrcLLJITGetDataLayoutStr(jit));
  check(optscope_run_passes(session, module, "default<O2>", NULL));

  // ORC generates the code when the symbol is looked up. The session sees that by itself.
  LLVMOrcThreadSafeContextRef shared = LLVMOrcCreateNewThreadSafeContextFromLLVMContext(context);
  check_llvm(LLVMOrcLLJITAddLLVMIRModule(jit, LLVMOrcLLJITGetMainJITDylib(jit),
                                         LLVMOrcCreateNewThreadSafeModule(module, shared)));
  LLVMOrcDisposeThreadSafeContext(shared);
  LLVMOrcExecutorAddress address;
  check_llvm(LLVMOrcLLJITLookup(jit, &address, symbol));
  return ((long (*)(long))address)(x);
}

int main(void) {
  LLVMInitializeNativeTarget();
  LLVMInitializeNativeAsmPrinter();
  LLVMOrcLLJITRef jit;
  check_llvm(LLVMOrcCreateLLJIT(&jit, NULL));

  optscope_session *session;
  struct optscope_options options = {.output = "optscope.db", .collect = OPTSCOPE_COLLECT_REMARKS};
  check(optscope_open(&options, &session));
  check(
      optscope_subscribe(session, OPTSCOPE_EVENT_REMARK | OPTSCOPE_EVENT_FUNCTION, on_event, NULL));
  check(optscope_start_pass_timing(session));

  for (unsigned n = 2; n <= 32; n *= 4)
    printf("3^%u = %ld\n", n, compile_and_call(session, jit, n, 3));

  char *report;
  check(optscope_finish_pass_timing(session, &report));
  fputs(report, stdout);
  free(report);
  check(optscope_close(session));
  check_llvm(LLVMOrcDisposeLLJIT(jit));
  return 0;
}
