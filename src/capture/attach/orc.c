// Records the code generator of a JIT that uses LLJIT through the C API, as PostgreSQL does.
//
// LLJIT generates code deep inside a symbol lookup, where no call can be interposed. But it runs
// one transform on each module just before, and another on the object just after. The portable tier
// is called from those two. If the host sets transforms of its own, ours call them.
#include "capture/attach/preload.h"

#include "base/memory.h"

#include <stdlib.h>

#define SET_MODULE_TRANSFORM "LLVMOrcIRTransformLayerSetTransform"
#define SET_OBJECT_TRANSFORM "LLVMOrcObjectTransformLayerSetTransform"
#define GET_MODULE_LAYER "LLVMOrcLLJITGetIRTransformLayer"
#define GET_OBJECT_LAYER "LLVMOrcLLJITGetObjTransformLayer"
#define WITH_MODULE "LLVMOrcThreadSafeModuleWithModuleDo"
#define BUFFER_START "LLVMGetBufferStart"
#define BUFFER_SIZE "LLVMGetBufferSize"

// Every handle of the C API is a `void *` here. A result that is not NULL is an error.
typedef void *module_transform(void *context, void **module, void *responsibility);
typedef void *object_transform(void *context, void **object);

EXPORTED void *LLVMOrcCreateLLJIT(void **jit, void *builder);
EXPORTED void LLVMOrcIRTransformLayerSetTransform(void *layer, void *function, void *context);
EXPORTED void LLVMOrcObjectTransformLayerSetTransform(void *layer, void *function, void *context);

// The context of one of our transforms. It is never freed: nothing tells when a layer is.
struct hook {
  void *hosts_function, *hosts_context; // the function may be NULL
  const struct brackets *brackets;
  void *(*with_module)(void *module, void *(*use)(void *context, void *module), void *context);
  const char *(*buffer_start)(void *buffer);
  size_t (*buffer_size)(void *buffer);
};

static void *begin_codegen(void *context, void *module) {
  ((const struct hook *)context)->brackets->enter(BRACKET_ORC_CODEGEN, module);
  return NULL;
}

static void *before_codegen(void *context, void **module, void *responsibility) {
  const struct hook *hook = context;
  module_transform *hosts = (module_transform *)hook->hosts_function;
  void *error = hosts ? hosts(hook->hosts_context, module, responsibility) : NULL;
  return error ? error : hook->with_module(*module, begin_codegen, context);
}

static void *after_codegen(void *context, void **object) {
  const struct hook *hook = context;
  hook->brackets->see_object(
      (struct slice){hook->buffer_start(*object), hook->buffer_size(*object)});
  object_transform *hosts = (object_transform *)hook->hosts_function;
  return hosts ? hosts(hook->hosts_context, object) : NULL;
}

#define FIND(type, name) ((type)interpose_resolve(name, site).function)

// A library that has LLVM linked in may export only a part of the C API.
static bool can_watch(const struct adapter *tier, const void *site) {
  static const char *const needed[] = {SET_MODULE_TRANSFORM, SET_OBJECT_TRANSFORM, GET_MODULE_LAYER,
                                       GET_OBJECT_LAYER,     WITH_MODULE,          BUFFER_START,
                                       BUFFER_SIZE};
  bool can = tier && tier->brackets;
  for (size_t i = 0; can && i < COUNT_OF(needed); i++)
    can = FIND(void *, needed[i]) != NULL;
  return can;
}

// Gives the layer `ours`, or just the host's function if the portable tier is not in charge.
static void set_transform(const char *setter, const void *site, void *layer, void *ours,
                          void *hosts_function, void *hosts_context) {
  struct interposed call = interpose_resolve(setter, site);
  void (*set)(void *layer, void *function, void *context) = (__typeof__(set))call.function;
  const struct adapter *tier = interpose_adapter(&call, NULL);
  struct hook *hook = can_watch(tier, site) ? malloc(sizeof *hook) : NULL;
  if (hook) {
    *hook = (struct hook){hosts_function,
                          hosts_context,
                          tier->brackets,
                          FIND(__typeof__(hook->with_module), WITH_MODULE),
                          FIND(__typeof__(hook->buffer_start), BUFFER_START),
                          FIND(__typeof__(hook->buffer_size), BUFFER_SIZE)};
    set(layer, ours, hook);
  } else if (hosts_function) {
    set(layer, hosts_function, hosts_context);
  }
}

void LLVMOrcIRTransformLayerSetTransform(void *layer, void *function, void *context) {
  set_transform(SET_MODULE_TRANSFORM, __builtin_return_address(0), layer, (void *)before_codegen,
                function, context);
}

void LLVMOrcObjectTransformLayerSetTransform(void *layer, void *function, void *context) {
  set_transform(SET_OBJECT_TRANSFORM, __builtin_return_address(0), layer, (void *)after_codegen,
                function, context);
}

void *LLVMOrcCreateLLJIT(void **jit, void *builder) {
  typedef void *get_layer(void *jit);
  const void *site = __builtin_return_address(0);
  struct interposed call = interpose_resolve("LLVMOrcCreateLLJIT", site);
  interpose_prefer_portable(); // the host will optimize through the C API too
  const struct adapter *tier = interpose_adapter(&call, NULL);
  void *error = ((__typeof__(LLVMOrcCreateLLJIT) *)call.function)(jit, builder);
  if (error || !tier)
    return error;
  if (!can_watch(tier, site)) {
    if (tier->brackets)
      interpose_note_unseen();
    tier->attach_codegen();
    return NULL;
  }
  set_transform(SET_MODULE_TRANSFORM, site, FIND(get_layer *, GET_MODULE_LAYER)(*jit),
                (void *)before_codegen, NULL, NULL);
  set_transform(SET_OBJECT_TRANSFORM, site, FIND(get_layer *, GET_OBJECT_LAYER)(*jit),
                (void *)after_codegen, NULL, NULL);
  return NULL;
}
