// A recipe is the list of "key=value" options that LLVM needs to compile a module again. The
// adapter reads them from the host's TargetMachine and PassBuilder, and the worker sets them on its
// own. These lists name the options that both copy field by field. None is a file to read or write.
#pragma once

// C code (rerun/recipe.c) reads the recipes of every LLVM version, so it gets all the names.
#ifdef __cplusplus
#include <llvm/Config/llvm-config.h>
#endif

#ifndef __cplusplus
#define BEFORE_22(...) __VA_ARGS__
#define SINCE_22(...) __VA_ARGS__
#elif LLVM_VERSION_MAJOR >= 22
#define BEFORE_22(...)
#define SINCE_22(...) __VA_ARGS__
#else
#define BEFORE_22(...) __VA_ARGS__
#define SINCE_22(...)
#endif

#if !defined(__cplusplus) || LLVM_VERSION_MAJOR >= 19
#define SINCE_19(...) __VA_ARGS__
#else
#define SINCE_19(...)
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
  X(ValueTrackingVariableLocations) X(ForceDwarfFrameSection) X(XRayFunctionIndex)                 \
  X(DebugStrictDwarf) X(Hotpatch) X(PPCGenScalarMASSEntries) X(JMCInstrument) X(EnableCFIFixup)    \
  X(MisExpect) X(XCOFFReadOnlyPointers) X(LoopAlignment) X(FloatABIType) X(AllowFPOpFusion)        \
  X(ThreadModel) X(EABIVersion) X(DebuggerTuning) X(ExceptionModel) X(MCOptions.MCRelaxAll)        \
  X(MCOptions.MCNoExecStack) X(MCOptions.MCNoTypeCheck) X(MCOptions.MCSaveTempLabels)              \
  X(MCOptions.MCIncrementalLinkerCompatible) X(MCOptions.AsmVerbose)                               \
  X(MCOptions.PreserveAsmComments) X(MCOptions.Dwarf64) X(MCOptions.EmitDwarfUnwind)               \
  X(MCOptions.DwarfVersion) X(MCOptions.MCUseDwarfDirectory)                                       \
  X(MCOptions.EmitCompactUnwindNonCanonical) X(MCOptions.PPCUseFullRegisterNames)                  \
  SINCE_19(X(SeparateNamedSections) X(EnableTLSDESC) X(BBAddrMap) X(MCOptions.FDPIC)               \
           X(MCOptions.Crel) X(MCOptions.X86RelaxRelocations) X(MCOptions.X86Sse2Avx)              \
           X(MCOptions.CompressDebugSections))                                                     \
  BEFORE_22(X(UnsafeFPMath) X(ApproxFuncFPMath))                                                   \
  SINCE_22(X(EnableStaticDataPartitioning) X(EmitCallGraphSection) X(VecLib)                       \
           X(MCOptions.ImplicitMapSyms) X(MCOptions.EmitSFrameUnwind))

// The last two only go into debug information.
#define TARGET_TEXTS(X) X(MCOptions.ABIName) X(MCOptions.SplitDwarfFile) X(ObjectFilenameForDebug)

// Of llvm::PipelineTuningOptions, as "tuning.NAME".
#define TUNING_NUMBERS(X)                                                                          \
  X(LoopInterleaving) X(LoopVectorization) X(SLPVectorization) X(LoopUnrolling)                    \
  X(ForgetAllSCEVInLoopUnroll) X(LicmMssaOptCap) X(LicmMssaNoAccForPromotionCap)                   \
  X(CallGraphProfile) X(UnifiedLTO) X(MergeFunctions) X(InlinerThreshold)                          \
  X(EagerlyInvalidateAnalyses)                                                                     \
  SINCE_22(X(LoopInterchange) X(LoopFusion) X(DevirtualizeSpeculatively))

// Of llvm::PGOOptions, as "pgo.NAME".
#define PGO_NUMBERS(X)                                                                             \
  X(Action) X(CSAction) X(DebugInfoForProfiling) X(PseudoProbeForProfiling) X(AtomicCounterUpdate) \
  SINCE_19(X(ColdOptType))

// PassBuilder's extension points, as "hook.NAME". The value lists the passes that the host added.
#define PIPELINE_HOOKS(X)                                                                          \
  X(PipelineStart) X(PipelineEarlySimplification) X(Peephole) X(ScalarOptimizerLate)               \
  X(OptimizerEarly) X(VectorizerStart) X(OptimizerLast)

// clang-format on
