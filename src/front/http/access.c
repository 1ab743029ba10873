#include "front/http/access.h"

#include "base/slice.h"

#include <stdio.h>
#include <sys/random.h>

static bool make_secret(char *secret) {
  unsigned char bytes[ACCESS_SECRET_LENGTH / 2];
  if (getrandom(bytes, sizeof bytes, 0) != sizeof bytes)
    return false;
  for (size_t i = 0; i < sizeof bytes; i++)
    snprintf(secret + 2 * i, 3, "%02x", bytes[i]);
  return true;
}

bool access_make_secrets(struct access_secrets *secrets, struct error *error) {
  return (make_secret(secrets->token) && make_secret(secrets->ticket)) ||
         error_from_errno(error, "cannot make a random token");
}

// Whether the Host header names loopback. Any port is accepted, since `ssh -L` may forward another.
static bool is_this_machine(const char *host) {
  struct slice name = {host, host[0] == '[' ? strcspn(host, "]") : strcspn(host, ":")};
  name.length += host[name.length] == ']';
  const char *port = host + name.length;
  return (slice_is(name, "127.0.0.1") || slice_is(name, "localhost") || slice_is(name, "[::1]")) &&
         (!port[0] || (port[0] == ':' && !port[1 + strspn(port + 1, "0123456789")]));
}

// Compares in constant time, so that timing does not reveal the secret.
static bool starts_with(const char *path, const char *secret) {
  if (!secret[0] || path[0] != '/' || strlen(path + 1) < ACCESS_SECRET_LENGTH)
    return false;
  unsigned difference = 0;
  for (size_t i = 0; i < ACCESS_SECRET_LENGTH; i++)
    difference |= (unsigned char)(path[1 + i] ^ secret[i]);
  return !difference;
}

enum admission access_admit(struct access_secrets *secrets, const char *host, const char *path,
                            const char **rest) {
  if (!host || !is_this_machine(host) || strstr(path, ".."))
    return ADMISSION_REFUSED;
  if (starts_with(path, secrets->ticket)) {
    secrets->ticket[0] = '\0';
    return ADMISSION_REDIRECTED;
  }
  if (!starts_with(path, secrets->token))
    return ADMISSION_REFUSED;
  const char *after = path + 1 + ACCESS_SECRET_LENGTH;
  *rest = after + (*after == '/');
  return *after == '/' ? ADMISSION_GRANTED : *after ? ADMISSION_REFUSED : ADMISSION_REDIRECTED;
}
