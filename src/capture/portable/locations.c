#include "capture/portable/locations.h"

#include "base/map.h"
#include "capture/portable/module.h"
#include "capture/recorder/log_writer.h"

enum { MAX_INLINE_DEPTH = 100 };

struct writer {
  void *module;
  struct recorder *log;
  uint32_t unit;
  struct map locations; // numbers, by address; of the current function
  struct map names;     // numbers, by the address of a scope
  uint32_t location_count, name_count;
  size_t waiting;
  struct log_location buffer[256];
};

static void flush(struct writer *writer) {
  struct slice bytes = {(const char *)writer->buffer, writer->waiting * sizeof *writer->buffer};
  recorder_note(writer->log, LOG_LOCATIONS, NO_BYTES, bytes, NULL, 0);
  writer->waiting = 0;
}

// A lexical block has two operands, its file and the scope around it. A function has more.
static uint32_t number_function(struct writer *writer, void *scope) {
  enum { OUTER_SCOPE = 1, NAME = 2, LINKAGE_NAME = 3 };
  uint64_t number = map_get(&writer->names, (uintptr_t)scope);
  if (number)
    return (uint32_t)number;
  void *node = llvm.MetadataAsValue(llvm.GetModuleContext(writer->module), scope);
  while (node && llvm.GetNumOperands(node) == OUTER_SCOPE + 1)
    node = llvm.GetOperand(node, OUTER_SCOPE);
  struct slice name = module_text_in(node, LINKAGE_NAME);
  name = name.length ? name : module_text_in(node, NAME);
  recorder_note(writer->log, LOG_LOCATION_NAME, NO_BYTES, NO_BYTES, &name, 1);
  map_try_put(&writer->names, (uintptr_t)scope, ++writer->name_count);
  return writer->name_count;
}

// Logs the location after those that it was inlined at. 0 if that chain is too long.
static uint32_t number_location(struct writer *writer, void *location, unsigned depth) {
  uint64_t number = map_get(&writer->locations, (uintptr_t)location);
  if (number || depth > MAX_INLINE_DEPTH)
    return (uint32_t)number;
  void *call = llvm.DILocationGetInlinedAt(location), *scope = llvm.DILocationGetScope(location);
  uint32_t outer = call ? number_location(writer, call, depth + 1) : 0;
  if (call && !outer)
    return 0;
  writer->buffer[writer->waiting++] = (struct log_location){
      writer->unit,
      {module_number_file(writer->module, llvm.DIScopeGetFile(scope), writer->log),
       llvm.DILocationGetLine(location), llvm.DILocationGetColumn(location)},
      outer,
      number_function(writer, scope)};
  if (writer->waiting == COUNT_OF(writer->buffer))
    flush(writer);
  map_try_put(&writer->locations, (uintptr_t)location, ++writer->location_count);
  return writer->location_count;
}

void locations_log(void *module, struct recorder *log) {
  struct writer writer = {module, .log = log};
  FOR_EACH_FUNCTION(function, module) {
    writer.unit = module_number_function(function, log);
    FOR_EACH_BLOCK(block, function)
      FOR_EACH_INSTRUCTION(instruction, block) {
        void *location = llvm.InstructionGetDebugLoc(instruction);
        if (location && llvm.DILocationGetInlinedAt(location))
          number_location(&writer, location, 0);
      }
    map_free(&writer.locations);
  }
  flush(&writer);
  map_free(&writer.names);
}
