// Logs which functions use which others, so that model/call_graph.h can tell why each was compiled.
//
// It walks the lists of each function's users, which is far less than all operands of the module.
// A variable that holds a function's address, such as a vtable, is followed to its own users.
//
// It also logs which variables the module defines, since nothing else tells `size` that after LTO.
#include "capture/llvm/hooks.h"
#include "capture/llvm/stage.h"
#include "wire/log_variables.h"

#include <llvm/IR/Constants.h>

#include <atomic>
#include <unordered_map>
#include <unordered_set>

using namespace llvm;

namespace optscope {
namespace {

class References {
public:
  void add_function(const Function &function) {
    if (const DISubprogram *source = function.isDeclaration() ? nullptr : function.getSubprogram())
      all.push_back({key_of(function), 0, number_of(source->getFile()), source->getLine()});
    waiting.push_back({&function, key_of(function)});
    while (!waiting.empty()) {
      auto [used, key] = waiting.back();
      waiting.pop_back();
      for (const User *user : used->users())
        add_use(*user, key);
    }
  }

  void add_variable(const GlobalVariable &variable) {
    const DataLayout &layout = variable.getParent()->getDataLayout();
    uint64_t bytes = layout.getTypeAllocSize(variable.getValueType()).getKnownMinValue();
    all.push_back({key_of_symbol(variable), LOG_DEFINES_VARIABLE, 0, uint32_t(bytes)});
  }

  void note(Stage &stage) const {
    uint64_t count = all.size();
    recorder_note(stage.log(), LOG_REFERENCES, bytes_of(count),
                  {reinterpret_cast<const char *>(all.data()), count * sizeof(log_reference)},
                  file_names.data(), file_names.size());
  }

private:
  void add_use(const User &user, uint64_t used) {
    if (const auto *instruction = dyn_cast<Instruction>(&user)) {
      if (instruction->getParent() && instruction->getParent()->getParent())
        add_instruction(*instruction, used);
    } else if (isa<Function>(user)) { // as its personality
      all.push_back({key_of(user), used, 0, 0});
    } else if (isa<GlobalValue>(user) || isa<ConstantAggregate>(user)) {
      all.push_back({key_of(user), used, 0, 0});
      if (seen.insert(&user).second)
        waiting.push_back({&user, key_of(user)});
    } else if (isa<Constant>(user)) { // such as a cast
      waiting.push_back({&user, used});
    }
  }

  void add_instruction(const Instruction &instruction, uint64_t used) {
    const Function &function = *instruction.getParent()->getParent();
    const DILocation *location = instruction.getDebugLoc().get();
    while (location && location->getInlinedAt())
      location = location->getInlinedAt();
    log_reference reference = {key_of(function), used, 0, 0};
    if (location && location->getLine() && function.getSubprogram() &&
        location->getFile() == function.getSubprogram()->getFile()) {
      reference.file = number_of(location->getFile());
      reference.line = location->getLine();
    }
    if (all.empty() || memcmp(&all.back(), &reference, sizeof reference) != 0)
      all.push_back(reference);
  }

  // Another module may use a function or an alias by its name. The names of local variables repeat
  // from one module to the next, so variables go by their address.
  uint64_t key_of(const Value &value) {
    if (&value == last_keyed)
      return last_key;
    last_keyed = &value;
    if (!(isa<Function>(value) || isa<GlobalAlias>(value)) || !value.hasName())
      return last_key = recorder_unit_key({}, &value, 0) + module_number;
    return last_key = key_of_symbol(value);
  }

  static uint64_t key_of_symbol(const Value &value) {
    StringRef symbol = value.getName();
    symbol.consume_front("\1");
    return recorder_unit_key(text_of(symbol), &value, 0);
  }

  uint32_t number_of(const DIFile *file) {
    if (!file)
      return 0;
    auto [entry, is_new] = file_numbers.try_emplace(file, uint32_t(file_numbers.size() + 1));
    if (is_new) {
      file_names.push_back(text_of(file->getDirectory()));
      file_names.push_back(text_of(file->getFilename()));
    }
    return entry->second;
  }

  static inline std::atomic<uint64_t> modules_seen;
  const uint64_t module_number = ++modules_seen; // since addresses are used again

  std::vector<log_reference> all;
  std::vector<std::pair<const Value *, uint64_t>> waiting; // to have their users added
  std::unordered_set<const Value *> seen;
  std::unordered_map<const DIFile *, uint32_t> file_numbers;
  std::vector<slice> file_names;
  const Value *last_keyed = nullptr;
  uint64_t last_key = 0;
};

} // namespace

void references_note(Stage &stage, const Module &module) {
  References references;
  for (const Function &function : module)
    if (!function.isIntrinsic())
      references.add_function(function);
  for (const GlobalVariable &variable : module.globals())
    if (!variable.isDeclarationForLinker() && !variable.hasPrivateLinkage() && variable.hasName())
      references.add_variable(variable);
  references.note(stage);
}

} // namespace optscope
