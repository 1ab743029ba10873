// libmicrohttpd, loaded when it is needed: it brings GnuTLS and a dozen other libraries, which
// would slow the start of every command.
#pragma once

#include "base/error.h"

#include <microhttpd.h>

#define MICROHTTPD_FUNCTIONS(each)                                                                 \
  each(start_daemon) each(stop_daemon) each(run) each(get_timeout) each(get_daemon_info)           \
      each(get_connection_info) each(get_connection_values) each(lookup_connection_value)          \
          each(suspend_connection) each(resume_connection) each(create_response_from_buffer)       \
              each(create_response_from_fd) each(add_response_header) each(queue_response)         \
                  each(destroy_response)

#define MICROHTTPD_MEMBER(name) __typeof__(MHD_##name) *(name);

struct microhttpd {
  MICROHTTPD_FUNCTIONS(MICROHTTPD_MEMBER)
};

bool microhttpd_load(struct microhttpd *library, struct error *error);
