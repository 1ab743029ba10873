// For C++ files that interpose a function which returns an object in memory.
//
// The caller passes the address for the result: on x86-64 as the first parameter, and on AArch64 in
// the register x8. Only C++ promises to hand that address on to the real function, with no copy.
#pragma once

// Stands for any class that is returned in memory. We never look inside.
struct Object {
  Object(const Object &) = delete;
  ~Object() {} // NOLINT(modernize-use-equals-default): it must not be trivial
};
