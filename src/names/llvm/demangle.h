// LLVM's demanglers, for C. Built once, against the static LLVMDemangle of the newest LLVM.
//
// Each returns text to release with free(), or NULL if the symbol is not of its kind.
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

// A few hundred bytes of symbol can stand for gigabytes of name. This also returns NULL for a name
// over about a megabyte, or nested more than 256 deep.
char *demangle_itanium(const char *symbol, size_t length);

// The name without template arguments or parameters, as in "std::vector<>::push_back". NULL if the
// function is neither a template nor inside one.
char *demangle_itanium_template(const char *symbol, size_t length);

// Rust's v0 scheme, "_R...".
char *demangle_rust(const char *symbol, size_t length);

char *demangle_microsoft(const char *symbol, size_t length);

#ifdef __cplusplus
}
#endif
