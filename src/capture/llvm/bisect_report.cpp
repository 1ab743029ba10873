// Writes the report of a trial, and finds the source lines that a pass has changed.
#include "capture/llvm/bisect.h"
#include "capture/llvm/compat.h"

#include <llvm/IR/InstIterator.h>

#include <fcntl.h>
#include <unistd.h>

using namespace llvm;

namespace optscope {
namespace {

std::string full_path_of(const DIFile *file) {
  if (!file)
    return "";
  bool is_whole = file->getFilename().starts_with("/") || file->getDirectory().empty();
  return (is_whole ? "" : file->getDirectory().str() + "/") + file->getFilename().str();
}

} // namespace

StringRef symbol_of(const DISubprogram &subprogram) {
  return subprogram.getLinkageName().empty() ? subprogram.getName() : subprogram.getLinkageName();
}

const DILocation *user_location(const DILocation *at) {
  for (const DILocation *frame = at; frame; frame = frame->getInlinedAt()) {
    std::string path = full_path_of(frame->getFile());
    if (none_of(std::array{"/rustc/", "/usr/include/", "/include/c++/", "/lib/clang/", "/lib/zig/"},
                [&](const char *part) { return path.find(part) != std::string::npos; }))
      return frame;
  }
  return at;
}

void BisectReport::add(const bisect_record &record, StringRef first, StringRef second,
                       StringRef third) {
  bytes.append(reinterpret_cast<const char *>(&record), sizeof record);
  for (StringRef text : {first, second, third})
    bytes.append(text.split('\0').first.str()).push_back('\0');
}

void BisectReport::add_at(bisect_record record, const DILocation *at, const Function &function) {
  at = user_location(at);
  const DISubprogram *owner = at ? at->getScope()->getSubprogram() : function.getSubprogram();
  record.line = at ? at->getLine() : owner ? owner->getLine() : 0;
  // With only line tables, clang leaves the symbols of C++ out of the debug information.
  add(record,
      full_path_of(at      ? at->getFile()
                   : owner ? owner->getFile()
                           : nullptr),
      owner && owner != function.getSubprogram() ? symbol_of(*owner) : function.getName());
}

void BisectReport::append_to(const std::string &path) const {
  int file = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  if (file < 0)
    return;
  (void)!write(file, bytes.data(), bytes.size());
  close(file);
}

// An instruction that `acts` is a test, a branch, a call or an access to memory. If one of those is
// lost, that is likelier to matter than lost arithmetic.
void Snapshot::add(const DebugLoc &location, uint64_t instruction_hash, bool acts) {
  const DILocation *at = user_location(location.get());
  if (!at || !at->getLine())
    return;
  Line &line = lines[{at->getFile(), at->getLine()}];
  line = {at, line.hash + instruction_hash, line.weight + (acts ? 3 : 1)};
}

Snapshot::Snapshot(const Body &body)
    : symbol(body.function.getName().str()), hash(fingerprint(body, false)) {
  raw_string_ostream out(text);
  Printer().print(body, out);
  if (body.code) {
    for (const MachineBasicBlock &block : *body.code)
      for (const MachineInstr &instruction : block.instrs())
        if (!instruction.isMetaInstruction())
          add(instruction.getDebugLoc(), bisect_mix(uintptr_t(&block), instruction.getOpcode()),
              instruction.mayLoadOrStore() || instruction.isBranch() || instruction.isCall());
    return;
  }
  for (const Instruction &instruction : instructions(body.function)) {
    uint64_t shape = bisect_mix(uintptr_t(instruction.getParent()), instruction.getOpcode());
    for (const Value *operand : instruction.operand_values())
      shape = bisect_mix(shape, uintptr_t(operand));
    if (!isa<DbgInfoIntrinsic>(instruction) && !instruction.isLifetimeStartOrEnd())
      add(instruction.getDebugLoc(), shape,
          instruction.mayReadOrWriteMemory() || isa<CmpInst>(instruction) ||
              (instruction.isTerminator() && instruction.getNumSuccessors() > 1));
  }
}

void Snapshot::report_changes(const Module &module, MachineModuleInfo *machine, uint64_t subject,
                              BisectReport &report) const {
  const Function *function = module.getFunction(symbol);
  if (!function || function->isDeclaration())
    return;
  Snapshot after(Body(*function, machine));
  if (after.hash == hash)
    return;
  report.add({subject, 0, 0, BISECT_CHANGE, 0, 0, 0}, text, symbol, after.text);
  for (const auto &[place, line] : lines) {
    auto found = after.lines.find(place);
    Line left = found == after.lines.end() ? Line{} : found->second;
    uint32_t lost = line.weight > left.weight ? line.weight - left.weight : 0;
    if (left.hash != line.hash)
      report.add_at({subject, 0, 0, BISECT_LINE, lost, 0, 0}, line.at, *function);
  }
}

} // namespace optscope
