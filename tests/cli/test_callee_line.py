"""`why` shows a callee at its name, where LLVM gives the line of its body's brace."""

SOURCE = """\
#define EXCLUDES(lock)
#define DEFINE(name) __attribute__((noinline)) int name##_get(int x)
#define KEPT __attribute__((noinline))
struct Box {
  KEPT Box(int a,  // named
           int b)
      : size(a + b) {}
  KEPT int operator[](int i)  // named
      const {
    return size * i;
  }
  int size;
};
KEPT int locked(int a,  // named
                int b)
    EXCLUDES(mutex) {
  return a * b;
}
DEFINE(made) {  // named
  return x + 1;
}
int use(int x) {
  Box box(x, 2);
  int sum = box[x];
  sum += locked(x, 3);
  return sum + made_get(x);
}
"""


def test_heads_of_several_lines(project):
    project.write("a.cpp", SOURCE)
    project.record("clang++-22 -O2 -c a.cpp")
    rows = project.json("why", "a.cpp:22-", "--try", "0")["rows"]
    shown = [each["line"] for row in rows for each in row["blame"] if each["role"] == "the callee"]
    named = [number for number, line in enumerate(SOURCE.splitlines(), 1) if "named" in line]
    assert sorted(shown) == named
