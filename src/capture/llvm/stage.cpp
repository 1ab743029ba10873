#include "capture/llvm/stage.h"

#include "capture/llvm/compat.h"
#include "capture/llvm/hooks.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace optscope {
namespace {

log_linkage linkage_of(const Function &function) {
  if (function.hasLocalLinkage())
    return link_internalized(function) ? LOG_INTERNALIZED : LOG_LOCAL;
  if (function.hasAvailableExternallyLinkage())
    return LOG_IMPORTED;
  return function.isWeakForLinker() ? LOG_SHARED : LOG_EXTERNAL;
}

// Counts blocks and instructions. The `shape` hash ignores names and types, which LTO may change.
log_size size_of(const Function &function, uint32_t unit) {
  log_size size = {unit, 0, 0, 0};
  auto mix = [&size](uint64_t value) { size.shape = size.shape * 31 + uint32_t(value); };
  for (const BasicBlock &block : function) {
    size.blocks++;
    for (const Instruction &instruction : block) {
      if (isa<DbgInfoIntrinsic>(instruction))
        continue;
      size.instructions++;
      mix(instruction.getOpcode());
      if (instruction.isBinaryOp() || isa<CmpInst>(instruction))
        if (const auto *constant = dyn_cast<ConstantInt>(instruction.getOperand(1)))
          mix(constant->getLimitedValue());
    }
  }
  return size;
}

} // namespace

bool Stage::begin(const Module &module, recorder_stage info) {
  info.module = &module;
  info.identifier = text_of(module.getModuleIdentifier());
  info.source = text_of(module.getSourceFileName());
  info.target = text_of(target_of(module));
  info.facts |= module.getNamedMetadata("llvm.dbg.cu") ? LOG_HAS_LOCATIONS : 0;
  link_add_facts(info);
  subject = &module;
  last_file = nullptr;
  deep_inlining = {};
  current = recorder_begin_stage(&info);
  if (!current)
    return false;
  files_read_note(*this);
  uint32_t collect = recorder_collecting();
  if (collect & (COLLECT_IR | COLLECT_DUMPS)) {
    recorder_begin_bookkeeping(current);
    watcher = collect & COLLECT_DUMPS ? make_dumper(*this) : make_tracer(*this);
    recorder_end_bookkeeping(current);
  }
  return true;
}

void Stage::end(uint32_t facts) {
  remarks_stop_listening(*this);
  watcher.reset();
  recorder_end_stage(current, facts);
  current = nullptr;
}

uint32_t Stage::unit_of(const Function &function, uint32_t cycle_size) {
  slice symbol = text_of(function.getName());
  uint64_t key = recorder_unit_key(symbol, &function, cycle_size);
  if (uint32_t unit = recorder_find_unit(current, key))
    return unit;
  if (function.isDeclaration()) // a few analyses run on declarations
    return LOG_MODULE_UNIT;
  return recorder_add_unit(current, key, symbol, {linkage_of(function), cycle_size});
}

void Stage::find_file(const DIFile *file) {
  last_file = file;
  last_file_number = recorder_find_file(current, file);
  if (last_file_number)
    return;
  auto checksum = file->getChecksum();
  last_file_number =
      recorder_add_file(current, file, text_of(file->getDirectory()), text_of(file->getFilename()),
                        text_of(checksum ? checksum->Value : ""));
}

void Stage::note_sizes(const Module &module, log_type when) {
  recorder_begin_bookkeeping(current);
  for (const Function &function : module)
    if (!function.isDeclaration())
      recorder_note_size(current, when, size_of(function, unit_of(function)));
  if (when == LOG_SIZE_BEFORE)
    references_note(*this, module);
  recorder_end_bookkeeping(current);
}

} // namespace optscope
