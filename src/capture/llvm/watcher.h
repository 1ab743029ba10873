// Whoever wants to see the IR around passes, in the optimizer and the code generator alike.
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

// A pass that is about to run. It is the recorder's innermost.
struct Visit {
  llvm::StringRef name, pipeline_name;
  bool is_manager;
  const llvm::Function *function; // null for the module; a loop's function; the first of a cycle
  const llvm::Loop *loop;
  bool is_analysis; // only the code generator shows these, some of which change flags
  llvm::SmallVector<const llvm::Function *, 2> call_graph; // the part that it runs on
};

// What the pass says is not always so.
enum class Outcome { SAYS_UNCHANGED, SAYS_CHANGED, INVALIDATED };

class Watcher {
public:
  virtual ~Watcher() = default;
  virtual void before(const Visit &visit) = 0;
  virtual void after(Outcome outcome) = 0;
  virtual void note_inlined(const llvm::Function &, llvm::StringRef) {}

  llvm::MachineModuleInfo *machine = nullptr; // in the code generator
};

// tracer.cpp: logs each wanted function whenever it has changed.
std::unique_ptr<Watcher> make_tracer(Stage &stage);

// dumper.cpp: logs what chosen passes run on. Only a replay has one.
std::unique_ptr<Watcher> make_dumper(Stage &stage);

} // namespace optscope
