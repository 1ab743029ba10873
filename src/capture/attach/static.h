// Records a clang or an lld whose calls to LLVM cannot be interposed, by adding to its arguments.
//
// That is a program with LLVM linked in statically, or an lld without an adapter, since libLLVM
// runs LTO through internal calls. The arguments load the adapter as a pass plugin where that
// works. Otherwise they have the program write its time trace and its remarks, to files in memory.
//
// Only main() sees the added arguments, and only the main() of `clang -cc1` or of the linker. They
// never reach clang's driver, which would copy them into objects, -MJ files and crash reproducers.
#pragma once

#include "capture/attach/preload.h"
#include "wire/command.h"

// ---- static_main.c

// Adds the argument that is `start` and then `rest`.
void static_add_argument(const char *start, const char *rest);

// The concatenation, which is never freed. If memory is short, no argument will be added.
const char *static_join(const char *start, const char *rest);

// A path to name in an argument, for a file that will go to memory.
struct own_file static_name_file(const char *extension);

// Starts the portable tier for a program that writes its own files. Returns NULL, and posts a
// notice, if it cannot.
const struct own_files_tier *static_start_portable(void);

// Hands it the files that the added arguments name. If that fails, no argument will be added.
void static_take_files(const struct own_files_tier *portable, const struct own_job *job);

// Whether to treat this program's LLVM as static. OPTSCOPE_TIER=arguments says so of any LLVM.
bool static_llvm_is_hidden(void);

// Posts a notice that this process is not recorded. `cause` is the end of its text.
void static_give_up(const char *cause);

// Ends the reason for missing remarks, after "R" or "r".
#define STATIC_OR_FORCE "ecord with --force-locations and accept that"

// ---- static_clang.c, static_lld.c. These return false if the program is not theirs to record.

bool static_clang_prepare(const struct command *command);
bool static_lld_prepare(const struct command *command);

// ---- static_lld_inputs.c

struct link_inputs {
  size_t bitcode_bytes;
  bool has_vectorize_pragma;
};

// Looks into the objects and archives that an ELF linker's arguments name.
struct link_inputs static_lld_inspect_inputs(char *const arguments[]);

// ---- static_driver.c

// Looks up the real functions of those that it interposes.
void static_driver_start(void);

// Whether this process is a job that clang's driver has started.
bool static_driver_is_parent(void);

// ---- static_texts.c: what the program is, by the texts in it and in its LLVM libraries.

bool static_has_text(const char *text);

// All zeros if the program has no LLVM that generates code.
struct log_process static_llvm_version(void);
