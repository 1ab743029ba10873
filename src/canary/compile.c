// A trial with an LLVM that is in a library. It needs no headers of that LLVM: it calls the C API,
// and runs the optimizer through the adapter's pipeline library, or through llvmlite's own API.
#include "canary/trial.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "capture/api/api.h"

#include <dlfcn.h>

#define QUOTED(number) #number
#define TEXT_OF(number) QUOTED(number)

// clang-format off
const char trial_module[] =
    "define internal i32 @" TRIAL_CALLEE "(i32 %x) !dbg !4 {\n"
    "  %y = mul i32 %x, %x, !dbg !6\n"
    "  ret i32 %y, !dbg !6\n"
    "}\n"
    "define i32 @" TRIAL_CALLER "(ptr %items, i64 %count) !dbg !5 {\n"
    "start:\n"
    "  br label %loop, !dbg !7\n"
    "loop:\n"
    "  %i = phi i64 [0, %start], [%next, %loop]\n"
    "  %sum = phi i32 [0, %start], [%total, %loop]\n"
    "  %at = getelementptr i32, ptr %items, i64 %i, !dbg !7\n"
    "  %item = load volatile i32, ptr %at, !dbg !7\n"
    "  %term = call i32 @" TRIAL_CALLEE "(i32 %item), !dbg !7\n"
    "  %total = add i32 %sum, %term, !dbg !7\n"
    "  %next = add i64 %i, 1, !dbg !7\n"
    "  %more = icmp ult i64 %next, %count, !dbg !7\n"
    "  br i1 %more, label %loop, label %end, !dbg !7\n"
    "end:\n"
    "  ret i32 %total, !dbg !7\n"
    "}\n"
    "!llvm.dbg.cu = !{!0}\n"
    "!llvm.module.flags = !{!2}\n"
    "!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: LineTablesOnly)\n"
    "!1 = !DIFile(filename: \"trial.c\", directory: \"/\")\n"
    "!2 = !{i32 2, !\"Debug Info Version\", i32 3}\n"
    "!3 = !DISubroutineType(types: !{})\n"
    "!4 = distinct !DISubprogram(name: \"" TRIAL_CALLEE "\", file: !1, line: 1, type: !3, "
        "spFlags: DISPFlagDefinition, unit: !0)\n"
    "!5 = distinct !DISubprogram(name: \"" TRIAL_CALLER "\", file: !1, line: 5, type: !3, "
        "spFlags: DISPFlagDefinition, unit: !0)\n"
    "!6 = !DILocation(line: 2, scope: !4)\n"
    "!7 = !DILocation(line: " TEXT_OF(TRIAL_LINE) ", scope: !5)\n";
// clang-format on

// The trial is for the first of these that the LLVM has.
static const struct {
  const char *name, *triple;
} targets[] = {
    {"X86", "x86_64-unknown-linux-gnu"},       {"AArch64", "aarch64-unknown-linux-gnu"},
    {"RISCV", "riscv64-unknown-linux-gnu"},    {"ARM", "armv7-unknown-linux-gnueabi"},
    {"WebAssembly", "wasm32-unknown-unknown"},
};

static struct {
  const char *library, *triple;
  void *handle;
  bool is_hidden; // the library does not export LLVM's functions
  bool is_llvmlite;
  const struct pipeline *pipeline; // NULL for llvmlite
  struct error *error;
} llvm;

// capture/api/bind.c reports its errors through this.
optscope_status api_fail(optscope_status status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(llvm.error->message, sizeof llvm.error->message, format, arguments);
  va_end(arguments);
  return status;
}

static void *find(const char *name) {
  void *address = dlsym(llvm.handle, name);
  return address || !llvm.is_hidden ? address : bind_find(llvm.library, name);
}

static void *require(const char *name) {
  void *address = find(name);
  if (!address) {
    fprintf(stderr, "%s lacks %s\n", path_basename(llvm.library), name);
    _Exit(CANARY_UNTRIED);
  }
  return address;
}

// The function of this name, with these parameters. Any pointer stands for LLVM's opaque types.
#define FUNCTION(result, name, ...) ((result (*)(__VA_ARGS__))require(#name))

static bool start_target(struct arena *arena) {
  static const char *const parts[] = {"TargetInfo", "Target", "TargetMC", "AsmPrinter"};
  for (size_t i = 0; i < COUNT_OF(targets); i++) {
    if (!find(arena_format(arena, "LLVMInitialize%sTarget", targets[i].name)))
      continue;
    for (size_t part = 0; part < COUNT_OF(parts); part++)
      ((void (*)(void))require(
          arena_format(arena, "LLVMInitialize%s%s", targets[i].name, parts[part])))();
    llvm.triple = targets[i].triple;
    return true;
  }
  return error_set(llvm.error, "%s has none of the usual targets", path_basename(llvm.library));
}

static const void *load(const char *path, const char *symbol) {
  void *handle = llvm.is_hidden ? bind_open(path, llvm.library) : dlopen(path, RTLD_NOW);
  const void *table = handle ? dlsym(handle, symbol) : NULL;
  const char *cause = table || (llvm.is_hidden && !handle) ? NULL : dlerror();
  if (cause && strstr(cause, "undefined symbol: "))
    error_set(llvm.error, "it lacks a function that the adapter needs");
  else if (cause)
    error_set(llvm.error, "%s", cause);
  return table;
}

enum { DEFAULT_LEVEL = 2, PIC_RELOCATION = 2, DEFAULT_CODE_MODEL = 0, OBJECT_FILE = 1 };

static void *make_machine(void) {
  void *target = NULL;
  char *message;
  FUNCTION(int, LLVMGetTargetFromTriple, const char *, void **, char **)
  (llvm.triple, &target, &message);
  if (llvm.is_llvmlite)
    return FUNCTION(void *, LLVMPY_CreateTargetMachine, void *, const char *, const char *,
                    const char *, int, const char *, const char *, int, int, const char *)(
        target, llvm.triple, "", "", DEFAULT_LEVEL, "pic", "default", 0, 0, "");
  return FUNCTION(void *, LLVMCreateTargetMachine, void *, const char *, const char *, const char *,
                  int, int, int)(target, llvm.triple, "", "", DEFAULT_LEVEL, PIC_RELOCATION,
                                 DEFAULT_CODE_MODEL);
}

static void *parse(char **message) {
  void *context = FUNCTION(void *, LLVMContextCreate, void)(), *module = NULL;
  if (llvm.is_llvmlite)
    return FUNCTION(void *, LLVMPY_ParseAssembly, void *, const char *,
                    char **)(context, trial_module, message);
  void *text = FUNCTION(void *, LLVMCreateMemoryBufferWithMemoryRange, const char *, size_t,
                        const char *, int)(trial_module, strlen(trial_module), "trial", true);
  FUNCTION(int, LLVMParseIRInContext, void *, void *, void **, char **)
  (context, text, &module, message);
  return module;
}

static bool optimize(const struct adapter *adapter, void *module, void *machine, char **message) {
  if (!llvm.is_llvmlite)
    return llvm.pipeline->run(adapter, module, "default<O2>", machine, message);
  void *options = FUNCTION(void *, LLVMPY_CreatePipelineTuningOptions, void)();
  void *builder = FUNCTION(void *, LLVMPY_CreatePassBuilder, void *, void *)(machine, options);
  void *passes =
      FUNCTION(void *, LLVMPY_buildPerModuleDefaultPipeline, void *, int, int)(builder, 2, 0);
  adapter->attach_pass_builder(builder);
  FUNCTION(void, LLVMPY_RunNewModulePassManager, void *, void *, void *)(passes, module, builder);
  adapter->end_pipeline();
  return true;
}

static bool save(const char *path, void *buffer) {
  struct slice bytes = {FUNCTION(const char *, LLVMGetBufferStart, void *)(buffer),
                        FUNCTION(size_t, LLVMGetBufferSize, void *)(buffer)};
  return file_write(path, bytes, 0600, llvm.error);
}

static enum canary_outcome compile(const struct adapter *adapter, const char *output) {
  char *message = NULL;
  void *machine = make_machine(), *module = parse(&message), *object = NULL;
  if (module) {
    FUNCTION(void, LLVMSetTarget, void *, const char *)(module, llvm.triple);
    if (!llvm.is_llvmlite) {
      void *layout = FUNCTION(void *, LLVMCreateTargetDataLayout, void *)(machine);
      FUNCTION(void, LLVMSetModuleDataLayout, void *, void *)(module, layout);
      if (!save(TRIAL_BITCODE, FUNCTION(void *, LLVMWriteBitcodeToMemoryBuffer, void *)(module)))
        return CANARY_UNTRIED;
    }
  }
  if (!module || !optimize(adapter, module, machine, &message) ||
      FUNCTION(int, LLVMTargetMachineEmitToMemoryBuffer, void *, void *, int, char **,
               void **)(machine, module, OBJECT_FILE, &message, &object)) {
    error_set(llvm.error, "a trial compile failed: %s", message ? message : "");
    return CANARY_UNFIT;
  }
  return save(output, object) ? CANARY_FITS : CANARY_UNTRIED;
}

static bool attach_nothing(void *builder) {
  return builder != NULL;
}

static void end_nothing(void) {}

// The pipeline library is beside the adapter, and has the same number in its name.
static const char *pipeline_of(struct arena *arena, const char *adapter) {
  const char *major = text_after(path_basename(adapter), ADAPTER_FILE_PREFIX);
  return arena_format(arena, "%s/" PIPELINE_FILE_FORMAT, path_folder(arena, adapter),
                      major ? (unsigned)strtoul(major, NULL, 10) : 0);
}

enum canary_outcome trial_compile(struct arena *arena, const char *adapter_path,
                                  const char *library, struct error *error) {
  llvm.library = library;
  llvm.error = error;
  if (!(llvm.handle = dlopen(library, RTLD_LAZY | RTLD_GLOBAL))) {
    error_set(error, "%s", dlerror());
    return CANARY_UNTRIED;
  }
  llvm.is_llvmlite = dlsym(llvm.handle, "LLVMPY_CreatePassBuilder") != NULL;
  llvm.is_hidden = !dlsym(llvm.handle, "_ZN4llvm11LLVMContextC1Ev");
  const struct adapter *adapter = load(adapter_path, ADAPTER_SYMBOL);
  if (!adapter)
    return CANARY_UNFIT;
  if (!start_target(arena))
    return CANARY_UNTRIED;
  // A hidden LLVM has only the functions that its library uses, so a missing one proves nothing.
  const char *pipeline = pipeline_of(arena, adapter_path);
  if (!llvm.is_llvmlite && !(llvm.pipeline = load(pipeline, PIPELINE_SYMBOL)))
    return llvm.is_hidden || !file_is_regular(pipeline) ? CANARY_UNTRIED : CANARY_UNFIT;

  // Until it is started, the adapter has run none of its code.
  const struct adapter none = {.attach_pass_builder = attach_nothing, .end_pipeline = end_nothing};
  enum canary_outcome outcome = compile(&none, PLAIN_OUTPUT);
  if (outcome != CANARY_FITS)
    return outcome;
  if (!adapter->start(".", 0)) {
    error_set(error, "the adapter was built for another major version");
    return CANARY_UNFIT;
  }
  adapter->attach_codegen();
  return compile(adapter, RECORDED_OUTPUT);
}
