// The main() of a clang that is linked from the static libraries, which come without one. Like the
// real one, it runs the driver, and a -cc1 job either inside the driver or as a program of its own.
#include <clang/Basic/DiagnosticOptions.h>
#include <clang/Driver/Compilation.h>
#include <clang/Driver/Driver.h>
#include <clang/Driver/ToolChain.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/FrontendTool/Utils.h>
#include <llvm/Support/CrashRecoveryContext.h>
#include <llvm/Support/InitLLVM.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Support/TimeProfiler.h>
#include <llvm/TargetParser/Host.h>

using namespace clang;

using Arguments = llvm::SmallVectorImpl<const char *>;

namespace {

// Prints the diagnostics about a command line.
struct Diagnostics {
  DiagnosticOptions options;
  TextDiagnosticPrinter printer{llvm::errs(), options};
  DiagnosticsEngine engine{DiagnosticIDs::create(), options, &printer, false};
};

int run_job(Arguments &arguments) {
  Diagnostics diagnostics;
  auto &compiler = *new CompilerInstance; // never freed, as -disable-free asks
  if (!CompilerInvocation::CreateFromArgs(compiler.getInvocation(),
                                          llvm::ArrayRef(arguments).drop_front(),
                                          diagnostics.engine, arguments[0]))
    // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): clang does not free it either
    return 1;
  compiler.createVirtualFileSystem();
  compiler.createDiagnostics();
  const FrontendOptions &options = compiler.getFrontendOpts();
  bool traces = !options.TimeTracePath.empty(), succeeded;
  if (traces)
    llvm::timeTraceProfilerInitialize(options.TimeTraceGranularity, arguments[0]);
  {
    llvm::TimeTraceScope whole("ExecuteCompiler");
    succeeded = ExecuteCompilerInvocation(&compiler);
  }
  if (traces)
    llvm::cantFail(llvm::timeTraceProfilerWrite(options.TimeTracePath, ""));
  return !succeeded;
}

int run_driver(Arguments &arguments) {
  Diagnostics diagnostics;
  std::string path = llvm::sys::fs::getMainExecutable(arguments[0], nullptr);
  driver::Driver driver(path, llvm::sys::getDefaultTargetTriple(), diagnostics.engine);
  driver.setTargetAndMode(driver::ToolChain::getTargetAndModeFromProgramName(arguments[0]));
  driver.CCPrintProcessStats = getenv("CC_PRINT_PROC_STAT") != nullptr;
  if (const char *file = driver.CCPrintProcessStats ? getenv("CC_PRINT_PROC_STAT_FILE") : nullptr)
    driver.CCPrintStatReportFilename = file;
  if (!llvm::is_contained(arguments, llvm::StringRef("-fno-integrated-cc1"))) {
    driver.CC1Main = run_job;
    llvm::CrashRecoveryContext::Enable();
  }
  std::unique_ptr<driver::Compilation> compilation(driver.BuildCompilation(arguments));
  if (compilation->containsError())
    return 1;
  llvm::SmallVector<std::pair<int, const driver::Command *>> failures;
  int status = driver.ExecuteCompilation(*compilation, failures);
  return failures.empty() ? status : failures[0].first;
}

} // namespace

int main(int count, char **words) {
  llvm::InitLLVM llvm(count, words);
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  llvm::InitializeNativeTargetAsmParser();
  llvm::SmallVector<const char *> arguments(words, words + count);
  llvm::BumpPtrAllocator memory;
  llvm::cantFail(driver::expandResponseFiles(arguments, false, memory));
  bool is_job = arguments.size() > 1 && arguments[1] == llvm::StringRef("-cc1");
  return is_job ? run_job(arguments) : run_driver(arguments);
}
