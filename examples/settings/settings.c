// Prints a server's settings, which it takes from the environment.
#include <stdio.h>
#include <stdlib.h>

// Reads a number such as 64 or 16k from the variable `name`.
static inline __attribute__((always_inline)) long setting(const char *name, long fallback) {
  const char *text = getenv(name);
  if (!text)
    return fallback;
  char *end;
  long value = strtol(text, &end, 10);
  if (*end == 'k' || *end == 'm')
    value *= *end++ == 'k' ? 1024 : 1024 * 1024;
  if (end == text || *end || value < 0) {
    fprintf(stderr, "%s: '%s' is not a number; using %ld\n", name, text, fallback);
    return fallback;
  }
  return value;
}

static void print_network(void) {
  printf("port %ld\n", setting("SERVER_PORT", 8080));
  printf("backlog %ld\n", setting("SERVER_BACKLOG", 128));
  printf("timeout %ld\n", setting("SERVER_TIMEOUT", 30));
  printf("retries %ld\n", setting("SERVER_RETRIES", 3));
}

static void print_memory(void) {
  printf("cache %ld\n", setting("SERVER_CACHE", 65536));
  printf("buffer %ld\n", setting("SERVER_BUFFER", 4096));
  printf("stack %ld\n", setting("SERVER_STACK", 16384));
  printf("threads %ld\n", setting("SERVER_THREADS", 4));
}

int main(void) {
  print_network();
  print_memory();
  return 0;
}
