#include "capture/llvm/vtable.h"
#include "capture/llvm/never_destroyed.h"

#include <llvm/ADT/DenseMap.h>

#include <algorithm>
#include <cstdlib>
#include <link.h>
#include <mutex>

namespace optscope {
namespace {

struct Range {
  uintptr_t start = 0, end = 0;
  bool holds(uintptr_t address) const { return start <= address && address < end; }
};

// A vtable's length is unknown. Copying too much is harmless as long as it stays in the segment.
Range segment_around(uintptr_t address) {
  Range found = {address, address};
  dl_iterate_phdr(
      [](dl_phdr_info *object, size_t, void *data) {
        Range &range = *static_cast<Range *>(data);
        for (int i = 0; i < object->dlpi_phnum; i++) {
          const auto &header = object->dlpi_phdr[i];
          uintptr_t start = object->dlpi_addr + header.p_vaddr;
          Range segment = {start, start + header.p_memsz};
          if (header.p_type == PT_LOAD && (header.p_flags & PF_R) && segment.holds(range.start)) {
            range = segment;
            return 1;
          }
        }
        return 0;
      },
      &found);
  return found;
}

struct Copies {
  std::mutex mutex;
  llvm::DenseMap<std::pair<const void *, const void *>, Vtable *> made;
  Range last_segment;
};

} // namespace

// Not in the anonymous namespace, where the compiler could devirtualize the self-test's calls.
struct Probe {
  virtual ~Probe() = default;
  virtual int first(int value) { return value + 1; }
  virtual int second(int value) { return value + 2; }
};

static Vtable *copy_of(void *const *original, const void *label, size_t slot_count,
                       void (*prepare)(Vtable &)) {
  auto &copies = never_destroyed<Copies>();
  std::lock_guard<std::mutex> lock(copies.mutex);
  Vtable *&copy = copies.made[{static_cast<const void *>(original), label}];
  if (copy)
    return copy;

  // A table outside every segment is on the heap: it is a copy already, and is left alone.
  auto address = reinterpret_cast<uintptr_t>(original);
  if (!copies.last_segment.holds(address))
    copies.last_segment = segment_around(address);
  if (!copies.last_segment.holds(address))
    return nullptr;
  size_t before = std::min<size_t>(sizeof copy->prefix, address - copies.last_segment.start);
  size_t after = std::min<size_t>(slot_count * sizeof(void *), copies.last_segment.end - address);
  char *bytes = static_cast<char *>(std::malloc(sizeof(Vtable) + slot_count * sizeof(void *)));
  if (!bytes)
    return nullptr;
  std::memcpy(bytes + offsetof(Vtable, slots) - before,
              reinterpret_cast<const char *>(original) - before, before + after);
  copy = reinterpret_cast<Vtable *>(bytes);
  copy->original = original;
  prepare(*copy);
  return copy;
}

bool vtable_patch(void *object, const void *label, size_t slot_count, void (*prepare)(Vtable &),
                  void *const *original) {
  if (!original)
    std::memcpy(static_cast<void *>(&original), object, sizeof original);
  Vtable *copy = copy_of(original, label, slot_count, prepare);
  if (!copy)
    return false;
  void **slots = copy->slots;
  std::memcpy(object, static_cast<void *>(&slots), sizeof slots);
  return true;
}

static bool self_check() {
  Probe probe;
  Probe *volatile opaque = &probe; // keeps the calls below virtual
  const size_t slots = 4;          // two are the destructor's
  if (vtable_slot(&Probe::first) != 2 || vtable_slot(&Probe::second) != 3)
    return false;
  bool patched = vtable_patch(opaque, nullptr, slots, [](Vtable &table) {
    vtable_override(
        table, &Probe::second, +[](Probe *self, int value) {
          return 10 * vtable_call_original(self, &Probe::second, value);
        });
  });
  return patched && opaque->first(1) == 2 && opaque->second(1) == 30;
}

bool vtable_works() {
  static const bool works = self_check();
  return works;
}

} // namespace optscope
