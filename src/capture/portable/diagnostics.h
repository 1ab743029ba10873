// Keeps the locations that only optscope asked for out of clang's warnings and errors.
//
// With locations, clang would report a failed `#pragma clang loop` at the loop, and without them at
// its function.
#pragma once

// Applies to the module's context from now on. Only for a host that compiles one module at a time.
void diagnostics_hide_locations(void *module);
