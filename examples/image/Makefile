# The project of docs/guides/slow-loop.md and docs/guides/regression.md.
CFLAGS = -O2 -gline-tables-only

photo: main.o image.o
	$(CC) $^ -o $@

main.o image.o: image.h
