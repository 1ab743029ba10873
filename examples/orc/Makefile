# With optscope installed elsewhere than /usr/local, set PKG_CONFIG_PATH to its lib/pkgconfig.
LLVM_CONFIG ?= llvm-config-22

jit: jit.c
	$(CC) $(CFLAGS) -o $@ $< $(shell pkg-config --cflags --libs optscope) \
	  -Wl,-rpath,$(shell pkg-config --variable=libdir optscope) \
	  $(shell $(LLVM_CONFIG) --cflags --ldflags --libs)
