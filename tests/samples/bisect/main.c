int check(int one);

int main(int count, char **arguments) {
  (void)arguments;
  return check(count);
}
