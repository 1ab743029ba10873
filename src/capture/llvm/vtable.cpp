#include "capture/llvm/vtable.h"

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

// A vtable does not tell its length. Copying too much is harmless while it stays in the segment.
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

// In an anonymous namespace, the compiler would know that nothing overrides these.
struct Probe {
  virtual ~Probe() = default;
  virtual int first(int value) { return value + 1; }
  virtual int second(int value) { return value + 2; }
};

Vtable *vtable_copy(const void *object, const void *label, size_t slot_count,
                    void (*prepare)(Vtable &)) {
  static Copies &copies = *new Copies; // never destroyed: threads may outlive exit()
  void *const *original;
  std::memcpy(static_cast<void *>(&original), object, sizeof original);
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
  copy->label = label;
  prepare(*copy);
  return copy;
}

static bool self_check() {
  Probe probe;
  Probe *volatile opaque = &probe; // keeps the calls below virtual
  const size_t slots = 4;          // two are the destructor's
  if (vtable_slot(&Probe::first) != 2 || vtable_slot(&Probe::second) != 3)
    return false;
  Vtable *copy = vtable_copy(opaque, nullptr, slots, [](Vtable &table) {
    vtable_override(
        table, &Probe::second, +[](Probe *self, int value) {
          return 10 * vtable_call_original(self, &Probe::second, value);
        });
  });
  if (!copy)
    return false;
  vtable_install(opaque, *copy);
  return opaque->first(1) == 2 && opaque->second(1) == 30;
}

bool vtable_works() {
  static const bool works = self_check();
  return works;
}

} // namespace optscope
