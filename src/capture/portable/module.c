#include "capture/portable/module.h"

#include "base/memory.h"
#include "capture/portable/llvm.h"
#include "capture/recorder/log_writer.h"

#include <stdlib.h>

void module_describe(void *module, struct recorder_stage *stage) {
  stage->module = module;
  stage->identifier.bytes = llvm.GetModuleIdentifier(module, &stage->identifier.length);
  stage->source.bytes = llvm.GetSourceFileName(module, &stage->source.length);
  stage->target = slice_of(llvm.GetTarget(module));
  stage->facts |= llvm.GetNamedMetadataNumOperands(module, "llvm.dbg.cu") ? LOG_HAS_LOCATIONS : 0;
}

// ---- Functions

static enum log_linkage linkage_of(void *function) {
  // These are numbers of the C API's LLVMLinkage, which never change.
  enum { EXTERNAL = 0, AVAILABLE_EXTERNALLY = 1, INTERNAL = 8, PRIVATE = 9 };
  int linkage = llvm.GetLinkage(function);
  return linkage == EXTERNAL                         ? LOG_EXTERNAL
         : linkage == AVAILABLE_EXTERNALLY           ? LOG_IMPORTED
         : linkage == INTERNAL || linkage == PRIVATE ? LOG_LOCAL
                                                     : LOG_SHARED;
}

uint32_t module_find_unit(const struct recorder *log, struct slice symbol) {
  return recorder_find_unit(log, recorder_unit_key(symbol, NULL, 0));
}

uint32_t module_number_function(void *function, struct recorder *log) {
  struct slice symbol;
  symbol.bytes = llvm.GetValueName2(function, &symbol.length);
  size_t mark = symbol.length && symbol.bytes[0] == '\1'; // an object file's name lacks it
  uint64_t key =
      recorder_unit_key((struct slice){symbol.bytes + mark, symbol.length - mark}, function, 0);
  uint32_t unit = recorder_find_unit(log, key);
  return unit ? unit
              : recorder_add_unit(log, key, symbol, (struct log_unit){linkage_of(function), 0});
}

// The value of an integer constant of up to 64 bits, or `otherwise`.
static uint64_t number_in(void *value, uint64_t otherwise) {
  return value && llvm.IsAConstantInt(value) && llvm.GetIntTypeWidth(llvm.TypeOf(value)) <= 64
             ? llvm.ConstIntGetZExtValue(value)
             : otherwise;
}

void module_log_sizes(void *module, struct recorder *log, enum log_type when) {
  FOR_EACH_FUNCTION(function, module) {
    struct log_size size = {.unit = module_number_function(function, log)};
    // A hash of the body without names and types, which LTO may change.
    struct log_digest digest = {.unit = size.unit};
    FOR_EACH_BLOCK(block, function) {
      size.blocks++;
      FOR_EACH_INSTRUCTION(instruction, block) {
        if (llvm.IsADbgInfoIntrinsic && llvm.IsADbgInfoIntrinsic(instruction))
          continue;
        size.instructions++;
        uint64_t part = (uint64_t)llvm.GetInstructionOpcode(instruction);
        if (llvm.GetNumOperands(instruction) == 2)
          part += number_in(llvm.GetOperand(instruction, 1), 0) << 8;
        digest.value = digest.value * 1000003 + part;
      }
    }
    size.shape = (uint32_t)digest.value;
    recorder_note_size(log, when, size);
    if (when == LOG_SIZE_AFTER && (recorder_collecting() & (COLLECT_INPUTS | COLLECT_DIGESTS)))
      recorder_note(log, LOG_DIGEST, BYTES_OF(digest), NO_BYTES, NULL, 0);
  }
}

size_t module_log_functions(void *module, struct recorder *log) {
  size_t emitted = 0;
  FOR_EACH_FUNCTION(function, module) {
    module_number_function(function, log);
    emitted += linkage_of(function) != LOG_IMPORTED;
  }
  return emitted;
}

// ---- Metadata. The C API gives a node's operands as values.

struct slice module_text_in(void *node, unsigned operand) {
  void *value = node && llvm.IsAMDNode(node) && (int)operand < llvm.GetNumOperands(node)
                    ? llvm.GetOperand(node, operand)
                    : NULL;
  unsigned length = 0;
  const char *bytes = value ? llvm.GetMDString(value, &length) : NULL;
  return (struct slice){bytes, length};
}

uint32_t module_number_file(void *module, void *file, struct recorder *log) {
  enum { CHECKSUM_OPERAND = 2 };
  uint32_t number = recorder_find_file(log, file);
  if (number || !file)
    return number;
  unsigned directory_length, name_length;
  const char *directory = llvm.DIFileGetDirectory(file, &directory_length);
  const char *name = llvm.DIFileGetFilename(file, &name_length);
  return recorder_add_file(
      log, file, (struct slice){directory, directory_length}, (struct slice){name, name_length},
      module_text_in(llvm.MetadataAsValue(llvm.GetModuleContext(module), file), CHECKSUM_OPERAND));
}

void module_log_files(void *module, struct recorder *log) {
  void *last_scope = NULL;
  FOR_EACH_FUNCTION(function, module)
    FOR_EACH_BLOCK(block, function)
      FOR_EACH_INSTRUCTION(instruction, block) {
        void *location = llvm.InstructionGetDebugLoc(instruction);
        void *scope = location ? llvm.DILocationGetScope(location) : last_scope;
        if (scope != last_scope)
          module_number_file(module, llvm.DIScopeGetFile(scope), log);
        last_scope = scope;
      }
}

bool module_has_code_from(void *module, const void *wanted, const void *file) {
  FOR_EACH_FUNCTION(function, module) {
    if (function != wanted)
      continue;
    FOR_EACH_BLOCK(block, function)
      FOR_EACH_INSTRUCTION(instruction, block)
        for (void *location = llvm.InstructionGetDebugLoc(instruction); location;
             location = llvm.DILocationGetInlinedAt(location))
          if (llvm.DIScopeGetFile(llvm.DILocationGetScope(location)) == file)
            return file != NULL;
  }
  return false;
}

// ---- Loops. The operands of llvm.loop are the node itself, locations, and named properties.

static unsigned loop_kind(void *module) {
  return llvm.GetMDKindIDInContext(llvm.GetModuleContext(module), "llvm.loop", strlen("llvm.loop"));
}

static void *loop_ending(void *block, unsigned kind) {
  void *branch = llvm.GetLastInstruction(block);
  return branch ? llvm.GetMetadata(branch, kind) : NULL;
}

static bool contains(struct slice text, const char *part) {
  return text.bytes && memmem(text.bytes, text.length, part, strlen(part));
}

// True for llvm.loop.unroll.count 4, say, but not for a count of 1 or an "enable" that is false.
static bool demands_transformation(void *property) {
  struct slice name = module_text_in(property, 0);
  if (!name.bytes)
    return false;
  uint64_t value =
      llvm.GetNumOperands(property) > 1 ? number_in(llvm.GetOperand(property, 1), 1) : 1;
  if (contains(name, ".count") || contains(name, ".width"))
    return value > 1;
  return value &&
         (contains(name, ".enable") || contains(name, ".full") || contains(name, "followup"));
}

bool module_has_forced_loop(void *module) {
  unsigned kind = loop_kind(module);
  FOR_EACH_FUNCTION(function, module)
    FOR_EACH_BLOCK(block, function) {
      void *loop = loop_ending(block, kind);
      for (int i = loop ? llvm.GetNumOperands(loop) : 0; --i > 0;)
        if (demands_transformation(llvm.GetOperand(loop, (unsigned)i)))
          return true;
    }
  return false;
}

void module_remove_loop_locations(void *module) {
  unsigned kind = loop_kind(module);
  FOR_EACH_FUNCTION(function, module)
    FOR_EACH_BLOCK(block, function) {
      void *loop = loop_ending(block, kind);
      int last = loop ? llvm.GetNumOperands(loop) - 1 : 0; // properties come after locations
      if (last > 0 && !module_text_in(llvm.GetOperand(loop, (unsigned)last), 0).bytes)
        llvm.SetMetadata(llvm.GetLastInstruction(block), kind, NULL);
    }
}

// ---- Bitcode

// As in capture/llvm/inputs.cpp, it keeps the order of uses and has no symbol table.
void module_log_bitcode(void *module, struct recorder *log) {
  if (!llvm.make_bitcode_writer || !llvm.write_module || !llvm.write_names ||
      !llvm.destroy_bitcode_writer)
    return;
  // An empty llvm::SmallVector<char, 0> points just past itself.
  struct {
    char *bytes;
    size_t length, capacity;
  } vector = {(char *)(&vector + 1), 0, 0};
  struct llvm_object writer;
  llvm.make_bitcode_writer(&writer, &vector, NULL);
  llvm.write_module(&writer, module, true, NULL, false, NULL);
  llvm.write_names(&writer);
  llvm.destroy_bitcode_writer(&writer);
  recorder_note(log, LOG_BITCODE, NO_BYTES, (struct slice){vector.bytes, vector.length}, NULL, 0);
  if (vector.capacity)
    free(vector.bytes);
}
