// No flag cures this. x86-64 and AArch64 take the count of a shift modulo 32.
static unsigned bit(int number) {
  return 1U << number; // fault
}

int check(int one) {
  return bit(33) + (unsigned)one != 3;
}
