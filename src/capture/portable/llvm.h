// The functions of LLVM that the portable tier calls, found by name in the host's library.
//
// Most are of the C API. The others are C++ functions that have kept their signatures for many
// releases. A mangled name spells out the parameters, so if those change, the function is not found
// and what needs it is left out. No member of an LLVM class is read, except where profiler.c and
// diagnostics.c have checked its place.
#pragma once

#include "base/slice.h"

#include <stdint.h>

// Every LLVM object is a `void *` here, and llvm::StringRef is passed like a struct slice.

// An llvm::Optional or std::optional of uint64_t.
struct llvm_optional {
  uint64_t value;
  bool has_value;
};

// An llvm::Error. C++ returns it in memory, as C does only with a struct of over 16 bytes.
struct llvm_error {
  void *failure;
  void *unused[2];
};

// Room for an object whose size is unknown. The real ones have under 500 bytes.
struct llvm_object {
  _Alignas(16) char bytes[4096];
};

// clang-format off

// Nothing is recorded without these. Each row is a result, a name and the parameters.
#define LLVM_C_FUNCTIONS(X)                                                                        \
  X(void *, ContextCreate, (void))                                                                 \
  X(void, ContextDispose, (void *context))                                                         \
  X(void, ContextSetDiagnosticHandler, (void *context, void (*)(void *, void *), void *data))      \
  X(int, GetDiagInfoSeverity, (void *diagnostic))                                                  \
  X(void *, CreateMemoryBufferWithMemoryRange, (const char *, size_t, const char *name, int))      \
  X(void, DisposeMemoryBuffer, (void *buffer))                                                     \
  X(int, ParseBitcodeInContext2, (void *context, void *buffer, void **module))                     \
  X(void *, GetModuleContext, (void *module))                                                      \
  X(const char *, GetModuleIdentifier, (void *module, size_t *length))                             \
  X(const char *, GetSourceFileName, (void *module, size_t *length))                               \
  X(const char *, GetTarget, (void *module))                                                       \
  X(void *, GetNamedGlobal, (void *module, const char *name))                                      \
  X(unsigned, GetNamedMetadataNumOperands, (void *module, const char *name))                       \
  X(void *, GetFirstFunction, (void *module))                                                      \
  X(void *, GetNextFunction, (void *function))                                                     \
  X(void *, GetGlobalParent, (void *function))                                                     \
  X(int, IsDeclaration, (void *function))                                                          \
  X(int, GetLinkage, (void *function))                                                             \
  X(const char *, GetValueName2, (void *value, size_t *length))                                    \
  X(void *, GetFirstBasicBlock, (void *function))                                                  \
  X(void *, GetNextBasicBlock, (void *block))                                                      \
  X(void *, GetFirstInstruction, (void *block))                                                    \
  X(void *, GetLastInstruction, (void *block))                                                     \
  X(void *, GetNextInstruction, (void *instruction))                                               \
  X(int, GetInstructionOpcode, (void *instruction))                                                \
  X(int, GetNumOperands, (void *value))                                                            \
  X(void *, GetOperand, (void *value, unsigned index))                                             \
  X(void *, IsAConstantInt, (void *value))                                                         \
  X(void *, IsAMDNode, (void *value))                                                              \
  X(void *, TypeOf, (void *value))                                                                 \
  X(unsigned, GetIntTypeWidth, (void *type))                                                       \
  X(unsigned long long, ConstIntGetZExtValue, (void *value))                                       \
  X(unsigned, GetMDKindIDInContext, (void *context, const char *name, unsigned length))            \
  X(void *, GetMetadata, (void *instruction, unsigned kind))                                       \
  X(void, SetMetadata, (void *instruction, unsigned kind, void *node))                             \
  X(const char *, GetMDString, (void *value, unsigned *length))                                    \
  X(void *, MetadataAsValue, (void *context, void *metadata))                                      \
  X(void *, InstructionGetDebugLoc, (void *instruction))                                           \
  X(void *, DILocationGetScope, (void *location))                                                  \
  X(void *, DILocationGetInlinedAt, (void *location))                                              \
  X(unsigned, DILocationGetLine, (void *location))                                                 \
  X(unsigned, DILocationGetColumn, (void *location))                                               \
  X(void *, DIScopeGetFile, (void *scope))                                                         \
  X(const char *, DIFileGetDirectory, (void *file, unsigned *length))                              \
  X(const char *, DIFileGetFilename, (void *file, unsigned *length))

#define SETUP_REMARKS                                                                              \
  "_ZN4llvm28setupLLVMOptimizationRemarksERNS_11LLVMContextERNS_11raw_ostreamENS_9StringRefES4_b"

// Any of these may be NULL. Each row ends with the symbol, and one that older releases have.
#define LLVM_OPTIONAL_FUNCTIONS(X)                                                                 \
  X(void *, IsADbgInfoIntrinsic, (void *value), "LLVMIsADbgInfoIntrinsic", NULL)                   \
  X(void, start_profiler, (unsigned granularity_us, struct slice process, bool verbose),           \
    "_ZN4llvm27timeTraceProfilerInitializeEjNS_9StringRefEb",                                      \
    "_ZN4llvm27timeTraceProfilerInitializeEjNS_9StringRefE")                                       \
  X(void, stop_profiler, (void), "_ZN4llvm24timeTraceProfilerCleanupEv", NULL)                     \
  X(void *, profiler, (void), "_ZN4llvm28getTimeTraceProfilerInstanceEv", NULL)                    \
  X(void, begin_event, (struct slice name, struct slice detail),                                   \
    "_ZN4llvm22timeTraceProfilerBeginENS_9StringRefES0_", NULL)                                    \
  X(void, end_event, (void), "_ZN4llvm20timeTraceProfilerEndEv", NULL)                             \
  X(void, write_trace, (void *stream),                                                             \
    "_ZN4llvm22timeTraceProfilerWriteERNS_17raw_pwrite_streamE", NULL)                             \
  X(void, make_stream, (void *stream, int file, bool closes, bool unbuffered, int kind),           \
    "_ZN4llvm14raw_fd_ostreamC1EibbNS_11raw_ostream11OStreamKindE", NULL)                          \
  X(uint64_t, seek_stream, (void *stream, uint64_t offset), "_ZN4llvm14raw_fd_ostream4seekEm",     \
    NULL)                                                                                          \
  X(struct llvm_error, start_remarks,                                                              \
    (void *context, void *stream, struct slice passes, struct slice format, bool with_hotness,     \
     struct llvm_optional threshold),                                                              \
    SETUP_REMARKS "St8optionalImE", SETUP_REMARKS "NS_8OptionalImEE")                              \
  X(void, finish_remarks, (void *context),                                                         \
    "_ZN4llvm31finalizeLLVMOptimizationRemarksERNS_11LLVMContextE", NULL)                          \
  X(void *, remark_streamer, (void *context), "_ZN4llvm11LLVMContext21getMainRemarkStreamerEv",    \
    NULL)                                                                                          \
  X(void, set_main_streamer, (void *context, void **streamer),                                     \
    "_ZN4llvm11LLVMContext21setMainRemarkStreamerESt10unique_ptrINS_7remarks14RemarkStreamerE"     \
    "St14default_deleteIS3_EE", NULL)                                                              \
  X(void, set_ir_streamer, (void *context, void **streamer),                                       \
    "_ZN4llvm11LLVMContext21setLLVMRemarkStreamerESt10unique_ptrINS_18LLVMRemarkStreamerE"         \
    "St14default_deleteIS2_EE", NULL)                                                              \
  X(void ***, diagnostic_handler, (void *context),                                                 \
    "_ZNK4llvm11LLVMContext17getDiagHandlerPtrEv", NULL)                                           \
  X(uint64_t, hotness_threshold, (void *context),                                                  \
    "_ZNK4llvm11LLVMContext30getDiagnosticsHotnessThresholdEv", NULL)                              \
  X(void, make_bitcode_writer, (void *writer, void *vector, void *file),                           \
    "_ZN4llvm13BitcodeWriterC1ERNS_15SmallVectorImplIcEE",                                         \
    "_ZN4llvm13BitcodeWriterC1ERNS_15SmallVectorImplIcEEPNS_13raw_fd_streamE")                     \
  X(void, write_module,                                                                            \
    (void *writer, void *module, bool keeps_use_order, void *index, bool hashes, void *hash),      \
    "_ZN4llvm13BitcodeWriter11writeModuleERKNS_6ModuleEbPKNS_18ModuleSummaryIndexEbPSt5arrayIjLm5EE", \
    NULL)                                                                                          \
  X(void, write_names, (void *writer), "_ZN4llvm13BitcodeWriter11writeStrtabEv", NULL)             \
  X(void, destroy_bitcode_writer, (void *writer), "_ZN4llvm13BitcodeWriterD1Ev", NULL)

// clang-format on

struct llvm_functions {
// NOLINTNEXTLINE(bugprone-macro-parentheses): these are declarators
#define MEMBER(result, name, parameters, ...) result(*name) parameters;
  LLVM_C_FUNCTIONS(MEMBER)
  LLVM_OPTIONAL_FUNCTIONS(MEMBER)
#undef MEMBER
};

extern struct llvm_functions llvm;

// Fills in `llvm` from a loaded library, or from the program if `library` is empty. False if it
// lacks one of LLVM_C_FUNCTIONS.
bool llvm_bind(const char *library);
