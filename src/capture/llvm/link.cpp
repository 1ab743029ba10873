// Records link-time optimization. libLLVM builds these pipelines through internal calls, which
// cannot be interposed, so the adapter adds itself to the link's list of pass plugins.
#include "capture/llvm/hooks.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/IR/Module.h>
#include <llvm/LTO/LTO.h>

using namespace llvm;

namespace optscope {
namespace {

// Set before the link starts its threads.
std::optional<unsigned> link_speed_level;

// The functions that were not local when this thread's module was read. They are keyed by name and
// not by pointer, because ThinLTO's importing replaces declarations.
thread_local DenseSet<uint64_t> visible_outside;

uint64_t key_of(const Function &function) {
  StringRef name = function.getName();
  return recorder_unit_key({name.data(), name.size()}, &function, 0) >> 1; // DenseSet's are higher
}

void remember_visible(const Module &module) {
  visible_outside.clear();
  for (const Function &function : module)
    if (!function.hasLocalLinkage() && !function.isDeclaration())
      visible_outside.insert(key_of(function));
}

} // namespace

void link_attach_config(lto::Config &config, const char *plugin_path) {
  if (link_speed_level && is_contained(config.PassPlugins, plugin_path))
    return;
  config.PassPlugins.emplace_back(plugin_path);
  config.PreOptModuleHook = [previous = std::move(config.PreOptModuleHook)](unsigned task,
                                                                            const Module &module) {
    remember_visible(module);
    return !previous || previous(task, module);
  };
  link_speed_level = config.OptLevel;
}

void link_attach(lto::LTO &lto, const char *plugin_path) {
  const auto &chosen = lto.ThinLTO.ModulesToCompile;
  size_t thin_modules = chosen ? chosen->size() : lto.ThinLTO.ModuleMap.size();
  if (!thin_modules && lto.RegularLTO.EmptyCombinedModule &&
      lto.RegularLTO.ModsWithSummaries.empty())
    return;
  link_attach_config(lto.Conf, plugin_path);
  recorder_note_link({uint32_t(thin_modules)});
}

bool link_is_running() {
  return link_speed_level.has_value();
}

void link_add_facts(recorder_stage &stage) {
  if (!link_speed_level)
    return;
  stage.facts |= LOG_IN_LINKER | LOG_HAS_LEVEL;
  stage.speed_level = uint16_t(*link_speed_level);
}

bool link_internalized(const Function &function) {
  return link_speed_level && visible_outside.contains(key_of(function));
}

} // namespace optscope
