// A recipe is the list of "key=value" options that LLVM needs to compile a module again. The
// adapter reads them from the host's TargetMachine and PassBuilder, and the worker sets them on its
// own. These lists name the options that both copy field by field.
#pragma once

// SINCE and BEFORE mark the options that only some LLVM majors have. C++ gets the two macros from
// capture/llvm/compat.h. C reads the recipes of every major, so it gets all the names.
#ifndef __cplusplus
#define SINCE(major, ...) __VA_ARGS__
#define BEFORE(major, ...) __VA_ARGS__
#endif

// clang-format off

// Of llvm::TargetOptions, as "target.NAME".
#define TARGET_NUMBERS(X)                                                                          \
  X(BinutilsVersion.first) X(BinutilsVersion.second) X(NoInfsFPMath) X(NoNaNsFPMath)               \
  X(NoTrappingFPMath) X(NoSignedZerosFPMath) X(EnableAIXExtendedAltivecABI)                        \
  X(HonorSignDependentRoundingFPMathOption) X(NoZerosInBSS) X(GuaranteedTailCallOpt)               \
  X(StackSymbolOrdering) X(EnableFastISel) X(EnableGlobalISel) X(GlobalISelAbort)                  \
  X(SwiftAsyncFramePointer) X(UseInitArray) X(DisableIntegratedAS) X(FunctionSections)             \
  X(DataSections) X(IgnoreXCOFFVisibility) X(XCOFFTracebackTable) X(UniqueSectionNames)            \
  X(UniqueBasicBlockSectionNames) X(TrapUnreachable) X(NoTrapAfterNoreturn) X(TLSSize)             \
  X(EmulatedTLS) X(EnableIPRA) X(EmitStackSizeSection) X(EnableMachineOutliner)                    \
  X(EnableMachineFunctionSplitter) X(SupportsDefaultOutlining) X(EmitAddrsig) X(BBSections)        \
  X(EmitCallSiteInfo) X(SupportsDebugEntryValues) X(EnableDebugEntryValues)                        \
  X(ValueTrackingVariableLocations) X(ForceDwarfFrameSection)                                      \
  X(DebugStrictDwarf) X(Hotpatch) X(PPCGenScalarMASSEntries) X(JMCInstrument) X(EnableCFIFixup)    \
  X(MisExpect) X(LoopAlignment) X(FloatABIType) X(AllowFPOpFusion)                                 \
  X(ThreadModel) X(EABIVersion) X(DebuggerTuning) X(ExceptionModel) X(MCOptions.MCRelaxAll)        \
  X(MCOptions.MCNoExecStack) X(MCOptions.MCNoTypeCheck) X(MCOptions.MCSaveTempLabels)              \
  X(MCOptions.MCIncrementalLinkerCompatible) X(MCOptions.AsmVerbose)                               \
  X(MCOptions.PreserveAsmComments) X(MCOptions.Dwarf64) X(MCOptions.EmitDwarfUnwind)               \
  X(MCOptions.DwarfVersion) X(MCOptions.MCUseDwarfDirectory)                                       \
  BEFORE(17, X(ExplicitEmulatedTLS) X(LowerGlobalDtorsViaCxaAtExit) X(XRayOmitFunctionIndex))      \
  BEFORE(19, X(CompressDebugSections) X(RelaxELFRelocations))                                      \
  BEFORE(22, X(UnsafeFPMath) X(ApproxFuncFPMath))                                                  \
  SINCE(17, X(XRayFunctionIndex) X(XCOFFReadOnlyPointers)                                          \
            X(MCOptions.EmitCompactUnwindNonCanonical))                                            \
  SINCE(18, X(EnableTLSDESC) X(MCOptions.PPCUseFullRegisterNames))                                 \
  SINCE(19, X(SeparateNamedSections) X(BBAddrMap) X(MCOptions.FDPIC) X(MCOptions.Crel)             \
            X(MCOptions.X86RelaxRelocations) X(MCOptions.X86Sse2Avx)                               \
            X(MCOptions.CompressDebugSections))                                                    \
  SINCE(20, X(MCOptions.ImplicitMapSyms))                                                          \
  SINCE(21, X(EnableStaticDataPartitioning))                                                       \
  SINCE(22, X(EmitCallGraphSection) X(VecLib) X(MCOptions.EmitSFrameUnwind))

// The last two only go into debug information.
#define TARGET_TEXTS(X) X(MCOptions.ABIName) X(MCOptions.SplitDwarfFile) X(ObjectFilenameForDebug)

// Of llvm::TargetMachine, with their keys.
#define MACHINE_NUMBERS(X) SINCE(18, X("large_data_threshold", LargeDataThreshold))

// Of llvm::LLVMContext, with their keys. The names are those of its get and set functions.
#define CONTEXT_TEXTS(X)                                                                           \
  SINCE(19, X("default_cpu", DefaultTargetCPU) X("default_features", DefaultTargetFeatures))

// Of llvm::PipelineTuningOptions, as "tuning.NAME".
#define TUNING_NUMBERS(X)                                                                          \
  X(LoopInterleaving) X(LoopVectorization) X(SLPVectorization) X(LoopUnrolling)                    \
  X(ForgetAllSCEVInLoopUnroll) X(LicmMssaOptCap) X(LicmMssaNoAccForPromotionCap)                   \
  X(CallGraphProfile) X(MergeFunctions) X(EagerlyInvalidateAnalyses)                               \
  SINCE(16, X(InlinerThreshold)) SINCE(17, X(UnifiedLTO)) SINCE(21, X(LoopInterchange))            \
  SINCE(22, X(LoopFusion) X(DevirtualizeSpeculatively))

// Of llvm::PGOOptions, as "pgo.NAME".
#define PGO_NUMBERS(X)                                                                             \
  X(Action) X(CSAction) X(DebugInfoForProfiling) X(PseudoProbeForProfiling)                        \
  SINCE(18, X(AtomicCounterUpdate)) SINCE(19, X(ColdOptType))

// Its file names other than ProfileFile, with their keys. The file of a "file." key is stored.
#define PGO_FILES(X)                                                                               \
  X("pgo.cs_output", CSProfileGenFile) X("file.remapping", ProfileRemappingFile)                   \
  SINCE(17, X("file.memory_profile", MemoryProfile))

// PassBuilder's extension points, as "hook.NAME". The value lists the passes that the host added.
#define PIPELINE_HOOKS(X)                                                                          \
  X(PipelineStart) X(PipelineEarlySimplification) X(Peephole) X(ScalarOptimizerLate)               \
  X(OptimizerEarly) X(VectorizerStart) X(OptimizerLast)

// clang-format on
