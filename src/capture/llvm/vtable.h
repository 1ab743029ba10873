// Overriding a virtual function of an object that LLVM made, by pointing it at a copy of its
// vtable.
//
// The code generator's pass manager has no callbacks, and this is the only way to see its passes in
// every host. It rests on the Itanium C++ ABI; all that knows about that ABI is in this header and
// vtable.cpp. LLVM's own tables are never written to.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace optscope {

// The copy of one class's vtable. Copies live as long as the process.
struct Vtable {
  void *const *original;
  const void *label; // what it was asked for with
  void *prefix[8];   // what precedes the functions: offsets of bases, and type information
  void *slots[1];    // as many as were asked for
};

// Whether overriding works here, tried on a class of our own.
bool vtable_works();

// The copy for the class of `object` and this `label`, made on first use with up to `slot_count`
// slots, which must be more than any such class has. Null on failure. Thread-safe; `prepare` is
// called once for each copy, before any object uses it.
Vtable *vtable_copy(const void *object, const void *label, size_t slot_count,
                    void (*prepare)(Vtable &));

inline void vtable_install(void *object, Vtable &copy) {
  void **slots = copy.slots;
  std::memcpy(object, static_cast<void *>(&slots), sizeof slots);
}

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

// The plain function that can stand for a member function.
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
