# The project of docs/guides/miscompile.md. Its test passes at -O0 and fails at -O2.
CFLAGS = -O2

check: check.o quota.o
	$(CC) $(CFLAGS) $^ -o $@

check.o quota.o: quota.h
