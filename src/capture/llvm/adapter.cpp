// The adapter's entry points: `optscope_adapter` for the preload library, and a pass plugin.
#include "capture/recorder/adapter.h"

#include "capture/llvm/compat.h"
#include "capture/llvm/hooks.h"
#include "capture/recorder/plugin.h"

#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/DynamicLibrary.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

#include <dlfcn.h>

using namespace llvm;

extern "C" __attribute__((visibility("default"))) const adapter optscope_adapter;

namespace optscope {
namespace {

const char *own_path() {
  Dl_info info;
  return dladdr(reinterpret_cast<void *>(&own_path), &info) ? info.dli_fname : "";
}

// Two copies of the adapter, say one preloaded and one named by a flag, would wrap each other's
// hooks. So the first registers itself in LLVM's DynamicLibrary symbol table, which both can see.
bool claim_process() {
  static const char name[] = "optscope_adapter_in_charge";
  static char self;
  if (!sys::DynamicLibrary::SearchForAddressOfSymbol(name))
    sys::DynamicLibrary::AddSymbol(name, &self);
  return sys::DynamicLibrary::SearchForAddressOfSymbol(name) == &self;
}

bool start(const char *log_folder, uint64_t start_wall_ns) {
  auto [major, minor, patch] = running_version();
  log_process version = {major, minor, patch};
  if (!log_folder || version.llvm_major != LLVM_VERSION_MAJOR)
    return false;
  recorder_set_tier(LOG_TIER_ADAPTER, reinterpret_cast<void *>(&sys::DynamicLibrary::AddSymbol));
  static const bool started = claim_process() && recorder_start(log_folder, version, start_wall_ns);
  return started;
}

// In a sandbox without OPTSCOPE_LOGS, log beside the plugin: `flags --logs DIR` puts it in DIR.
bool start_as_plugin() {
  static const bool started = [] {
    SmallString<256> folder(sys::path::parent_path(own_path()));
    bool beside_logs =
        sys::fs::exists(folder + "/" NOTICES_FILE) && !sys::fs::make_absolute(folder);
    const char *from_record = getenv(LOG_FOLDER_VARIABLE);
    const char *logs = from_record || !beside_logs ? from_record : folder.c_str();
    return logs && logs[0] &&
           plugin_may_enter(&optscope_adapter, LLVM_VERSION_MAJOR,
                            reinterpret_cast<void *>(&sys::DynamicLibrary::AddSymbol), logs) &&
           start(logs, 0);
  }();
  return started;
}

void note_job(const char *const *arguments, size_t count, adapter_clang facts) {
  recorder_note_job(arguments, count);
  remarks_note_clang(facts);
  files_read_watch();
}

bool attach_pass_builder(void *builder) {
  codegen_install();
  optimizer_attach(*static_cast<PassBuilder *>(builder));
  return static_cast<PassBuilder *>(builder)->getPassInstrumentationCallbacks() != nullptr;
}

void attach_link(const void *lto) {
  codegen_install();
  link_attach(*static_cast<lto::LTO *>(const_cast<void *>(lto)), own_path());
}

void attach_thin_backend(const void *config) {
  codegen_install();
  link_attach_config(*static_cast<lto::Config *>(const_cast<void *>(config)), own_path());
}

void begin_legacy_passes(void *manager, const void *module) {
  legacy_begin_optimizer(manager, *static_cast<const Module *>(module));
}

void end(adapter_end how) {
  recorder_end(how == ADAPTER_CRASHED ? LOG_CRASHED : LOG_EXITED);
}

} // namespace
} // namespace optscope

extern "C" {

__attribute__((visibility("default"))) extern const adapter optscope_adapter = {
    optscope::start,
    recorder_settings,
    optscope::note_job,
    optscope::attach_pass_builder,
    optscope::attach_link,
    optscope::attach_thin_backend,
    optscope::codegen_install,
    optscope::end,
    optscope::optimizer_finish_thread,
    &recorder_embedding,
    nullptr,
    optscope::begin_legacy_passes};

__attribute__((visibility("default"))) PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "optscope", OPTSCOPE_VERSION, [](PassBuilder &builder) {
            if (optscope::start_as_plugin())
              optscope::attach_pass_builder(&builder);
          }};
}
}
