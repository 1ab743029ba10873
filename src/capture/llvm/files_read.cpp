// Logs which files clang's front end has read. Only those may be stored in a recording: a path in
// the debug information may come from a #line directive, and name any file.
//
// clang reads everything through vfs::getRealFileSystem(), even under overlays. So we override its
// openFileForRead(), and getBuffer() of each file that it returns.
#include "capture/llvm/hooks.h"
#include "capture/llvm/never_destroyed.h"
#include "capture/llvm/stage.h"
#include "capture/llvm/vtable.h"

#include <llvm/Support/VirtualFileSystem.h>

#include <mutex>

using namespace llvm;

// Weak, because a static LLVM may lack it.
IntrusiveRefCntPtr<vfs::FileSystem>
optscope_real_file_system() __asm__("_ZN4llvm3vfs17getRealFileSystemEv") __attribute__((weak));

namespace optscope {
namespace {

constexpr size_t SLOTS = 64; // vtable slots to copy: well above those of vfs::FileSystem or File

struct FilesRead {
  std::mutex mutex;
  std::vector<log_file_identity> files; // those that are not yet in a log
};

FilesRead &files_read() {
  return never_destroyed<FilesRead>();
}

ErrorOr<std::unique_ptr<MemoryBuffer>> read_file(vfs::File *file, const Twine &name, int64_t size,
                                                 bool ends_with_null, bool is_volatile) {
  if (ErrorOr<vfs::Status> status = file->status()) {
    std::lock_guard<std::mutex> lock(files_read().mutex);
    files_read().files.push_back({status->UID.getDevice(), status->UID.getFile()});
  }
  return vtable_call_original(file, &vfs::File::getBuffer, name, size, ends_with_null, is_volatile);
}

// A file counts only once it is read: __has_include opens files without reading them.
ErrorOr<std::unique_ptr<vfs::File>> open_file(vfs::FileSystem *system, const Twine &path) {
  auto file = vtable_call_original(system, &vfs::FileSystem::openFileForRead, path);
  if (!file)
    return file;
  vtable_patch(file->get(), nullptr, SLOTS,
               [](Vtable &table) { vtable_override(table, &vfs::File::getBuffer, read_file); });
  return file;
}

} // namespace

void files_read_watch() {
  if (!&optscope_real_file_system || !vtable_works())
    return;
  IntrusiveRefCntPtr<vfs::FileSystem> system = optscope_real_file_system();
  vtable_patch(system.get(), nullptr, SLOTS, [](Vtable &table) {
    vtable_override(table, &vfs::FileSystem::openFileForRead, open_file);
  });
}

void files_read_note(Stage &stage) {
  std::lock_guard<std::mutex> lock(files_read().mutex);
  std::vector<log_file_identity> &files = files_read().files;
  if (!files.empty())
    recorder_note(stage.log(), LOG_FILES_READ, {},
                  {reinterpret_cast<const char *>(files.data()), files.size() * sizeof files[0]},
                  nullptr, 0);
  files.clear();
}

} // namespace optscope
