// Overrides virtual functions of an object that LLVM made, by giving it a copy of its vtable.
//
// The code generator's pass manager has no callbacks, and this is the only way to see its passes in
// every host. It relies on the Itanium C++ ABI, and only this header and vtable.cpp know that ABI.
// LLVM's own tables are never written to.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace optscope {

// The copy of one class's vtable. Copies live as long as the process.
struct Vtable {
  void *const *original;
  void *prefix[8]; // what precedes the functions: offsets of bases, and type information
  void *slots[1];  // really `slot_count` of them
};

// A self-test: whether overriding works in this process.
bool vtable_works();

// Gives `object` the copy of its vtable for `label`. The first use copies up to `slot_count` slots,
// which must be more than the class has, and calls `prepare` to override some. Thread-safe. False
// on failure, or if the object has a copy already and `original` does not give its class's table.
bool vtable_patch(void *object, const void *label, size_t slot_count, void (*prepare)(Vtable &),
                  void *const *original = nullptr);

// The copy that was installed in `object`.
inline const Vtable &vtable_of(const void *object) {
  const char *slots;
  std::memcpy(static_cast<void *>(&slots), object, sizeof slots);
  return *reinterpret_cast<const Vtable *>(slots - offsetof(Vtable, slots));
}

// A pointer to a virtual member starts with its byte offset in the table (plus one, except on Arm).
template <typename Member> size_t vtable_slot(Member member) {
  uintptr_t offset;
  std::memcpy(&offset, &member, sizeof offset);
  return offset / sizeof(void *);
}

// The type of a plain function that can replace a member function: `this` is its first parameter.
template <typename Member> struct Unbound;
template <typename Class, typename Result, typename... Parameters>
struct Unbound<Result (Class::*)(Parameters...)> {
  using Object = Class;
  using Function = Result (*)(Class *, Parameters...);
};
template <typename Class, typename Result, typename... Parameters>
struct Unbound<Result (Class::*)(Parameters...) const> {
  using Object = const Class;
  using Function = Result (*)(const Class *, Parameters...);
};

template <typename Member>
void vtable_override(Vtable &copy, Member member, typename Unbound<Member>::Function replacement) {
  void **slots = copy.slots;
  slots[vtable_slot(member)] = reinterpret_cast<void *>(replacement);
}

// Calls what `member` was before it was overridden.
template <typename Member, typename... Arguments>
auto vtable_call_original(typename Unbound<Member>::Object *object, Member member,
                          Arguments &...arguments) {
  void *function = vtable_of(object).original[vtable_slot(member)];
  return reinterpret_cast<typename Unbound<Member>::Function>(function)(object, arguments...);
}

} // namespace optscope
