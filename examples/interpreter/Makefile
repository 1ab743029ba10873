# An ordinary makefile, which knows nothing of optscope.
CFLAGS = -O2

interpreter: main.o machine.o program.o
	$(CC) $^ -o $@

main.o machine.o program.o: machine.h
