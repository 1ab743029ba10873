# The project of docs/guides/large-binary.md.
CFLAGS = -O2

settings: settings.o
	$(CC) $^ -o $@
