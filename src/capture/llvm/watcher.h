// The interface for code that looks at the IR around each pass, in the optimizer and in codegen.
#pragma once

#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringRef.h>

#include <memory>

namespace llvm {
class Function;
class Loop;
class MachineModuleInfo;
} // namespace llvm

namespace optscope {

class Stage;

// A pass that is about to run. recorder_enter() has already been called for it.
struct PassRun {
  llvm::StringRef name, pipeline_name;
  bool is_manager;
  const llvm::Function *function; // null for a module pass; for an SCC, its first function
  const llvm::Loop *loop;
  bool is_analysis; // set only in codegen, where some analyses change the MIR's flags
  llvm::SmallVector<const llvm::Function *, 2> call_graph; // the SCC, for a CGSCC pass
};

// What the pass reports about its changes, which may be wrong.
enum class Outcome { SAYS_UNCHANGED, SAYS_CHANGED, INVALIDATED };

class Watcher {
public:
  virtual ~Watcher() = default;
  virtual void before(const PassRun &run) = 0;
  virtual void after(Outcome outcome) = 0;
  virtual void note_inlined(const llvm::Function &, llvm::StringRef) {}

  llvm::MachineModuleInfo *machine = nullptr; // in the code generator
};

// tracer.cpp: logs each wanted function whenever it has changed.
std::unique_ptr<Watcher> make_tracer(Stage &stage);

// dumper.cpp: logs the IR before and after chosen passes. Only replays use it.
std::unique_ptr<Watcher> make_dumper(Stage &stage);

} // namespace optscope
