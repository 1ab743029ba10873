#include "front/http/microhttpd.h"

#include <dlfcn.h>

#define LOAD(name) loaded = loaded && (*(void **)&library->name = dlsym(handle, "MHD_" #name));

bool microhttpd_load(struct microhttpd *library, struct error *error) {
  void *handle = dlopen("libmicrohttpd.so.12", RTLD_NOW);
  bool loaded = handle != NULL;
  MICROHTTPD_FUNCTIONS(LOAD)
  return loaded ||
         error_set(error, "the viewer needs libmicrohttpd (libmicrohttpd12 on Debian): %s",
                   dlerror());
}
