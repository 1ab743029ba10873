// Access control. The Host header must name loopback, which keeps out other sites' pages (DNS
// rebinding). The path must start with a secret token, which keeps out other local users.
#pragma once

#include "base/error.h"

enum { ACCESS_SECRET_LENGTH = 32 };

struct access_secrets {
  char token[ACCESS_SECRET_LENGTH + 1];
  // Other users can read a browser's command line. So the browser is started with this second
  // secret, which redirects to the token only once.
  char ticket[ACCESS_SECRET_LENGTH + 1];
};

bool access_make_secrets(struct access_secrets *secrets, struct error *error);

enum admission { ADMISSION_REFUSED, ADMISSION_REDIRECTED, ADMISSION_GRANTED };

// `host` is the header, or NULL. If it is granted, `rest` is what follows "/TOKEN/" in the path.
enum admission access_admit(struct access_secrets *secrets, const char *host, const char *path,
                            const char **rest);
