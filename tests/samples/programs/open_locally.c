// Opens each library that is named with RTLD_LOCAL, and calls its optimize().
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv) {
  for (int i = 1; i < argc; i++) {
    void *library = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
    if (!library)
      return 1;
    int (*optimize)(void) = (int (*)(void))dlsym(library, "optimize");
    printf("%d\n", optimize());
  }
  return 0;
}
