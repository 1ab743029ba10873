// The adapter's part in a trial of `optscope bisect`: it skips passes as the plan says, and reports
// what they did (wire/bisect.h). Outside a trial none of this runs, and no callback is registered.
#pragma once

#include "capture/llvm/compat.h"
#include "capture/llvm/fingerprint.h"
#include "capture/llvm/stage.h"
#include "wire/bisect.h"

#include <map>

namespace optscope {

// ---- bisect_gate.cpp

bool bisect_is_running();

// In a trial, gives a stage that has just begun a Watcher that follows the plan.
void bisect_watch(Stage &stage, const recorder_stage &info);

// For the optimizer of such a stage: whether to run an optional pass.
bool bisect_allows(Stage &stage, const PassRun &run);

// ---- bisect_report.cpp

// The records of one stage. They are written at once, so that those of two compilers do not mix.
class BisectReport {
public:
  void add(const bisect_record &record, llvm::StringRef first = "", llvm::StringRef second = "",
           llvm::StringRef third = "");

  // The same, with the line, the file and the symbol of a location, or else of the function's
  // start.
  void add_at(bisect_record record, const llvm::DILocation *at, const llvm::Function &function);

  void append_to(const std::string &path) const;

private:
  std::string bytes;
};

// The symbol of the function that a debug scope describes.
llvm::StringRef symbol_of(const llvm::DISubprogram &subprogram);

// Goes outward from code that was inlined from a standard library, to the user's call of it.
const llvm::DILocation *user_location(const llvm::DILocation *at);

// A function as it is before a pass, to compare with what the pass leaves.
class Snapshot {
public:
  explicit Snapshot(const Body &body);

  // Adds a BISECT_CHANGE and each BISECT_LINE, if the function has changed.
  void report_changes(const llvm::Module &module, llvm::MachineModuleInfo *machine,
                      uint64_t subject, BisectReport &report) const;

private:
  struct Line {
    const llvm::DILocation *at;
    uint64_t hash;
    uint32_t weight;
  };

  void add(const llvm::DebugLoc &location, uint64_t hash, bool acts);

  std::string symbol, text;
  uint64_t hash;
  std::map<std::pair<const llvm::DIFile *, unsigned>, Line> lines;
};

} // namespace optscope
