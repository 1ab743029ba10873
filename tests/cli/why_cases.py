"""Loops and calls of C and C++ with known answers. Each is a file with one miss, on the line marked
HERE."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Case:
    file: str
    fix: str  # the assumptions that it needs, joined by "+"; "" if there is no fix
    text: str
    flags: str = ""
    by_hand: tuple[tuple[str, str], ...] = ()  # the advice, where `why` can give no edit
    callee: str = ""  # if the verdict is on a call
    cause: str = ""  # a part of it
    advice: str = ""  # likewise
    status: str = "verified"

    @property
    def line(self):
        return self.text[: self.text.index("HERE")].count("\n") + 1


def rounds(statement):
    """Enough code to be over the inliner's threshold."""
    return "".join(f"  {statement.replace('#', str(n))}\n" for n in range(3, 43))


SQRT = "float sqrtf(float);\ndouble sqrt(double);\n"

C = [
    Case(
        "bound.c",
        "no-alias",
        """struct row { char *cells; int width; };
void dim(struct row *row, int by) {
  for (int i = 0; i < row->width; i++) // HERE
    row->cells[i] -= by;
}
""",
        cause="the store to `row->cells[i]` on line 4 may alias `row->width` and `row->cells`",
        advice="declare `row` restrict",
    ),
    Case(
        "lookup.c",
        "no-alias",
        """struct two { long a, b; };
void lookup(struct two unused, const int *keys, int (*f)(int, int), const float *table,
            float out[], int n) {
  for (int i = 0; i < n; i++) { // HERE
    out[i] = table[keys[i]] / table[i];
  }
}
""",
        cause="`table[keys[i]]` on line 5 may alias",
        status="needs-timing",
    ),
    Case(
        "global.c",
        "no-alias",
        """int count;
void twice(int *values) { for (int i = 0; i < count; i++) values[i] *= 2; /* HERE */ }""",
        flags="-std=gnu89",
        advice="declare `values` __restrict",
    ),
    Case(
        "sum.c",
        "reassociate",
        """double sum(const double *a, int n) {
  double s = 0;
  for (int i = 0; i < n; i++) // HERE
    s += a[i];
  return s;
}
""",
        cause="floating-point",
    ),
    Case(
        "product.c",
        "reassociate",
        "float product(const float *a, int n) {\r\n\tfloat p = 1;\r\n"
        "\tfor (int i = 0; i < n; i++) { // HERE }\r\n\t\tp *= a[i];\r\n"
        "\t}\r\n\treturn p;\r\n}\r\n",
    ),
    Case(
        "largest.c",
        "lanes",
        """float largest(const float *a, int n) {
  float m = 0;
  for (int i = 0; i < n; i++) // HERE
    m = a[i] > m ? a[i] : m;
  return m;
}
""",
    ),
    Case(
        "roots.c",
        "no-errno",
        SQRT
        + """void roots(float *a, int n) {
  for (int i = 0; i < n; i++) // HERE
    a[i] = sqrtf(a[i]);
}
""",
        cause="`sqrtf` on line 5 may set errno",
    ),
    Case(
        "lengths.c",
        "no-errno",
        SQRT
        + """void lengths(double *out, const double *x, const double *y, int n) {
  int i = 0;
  while (i < n) { // HERE
    out[i] = sqrt(x[i] * y[i]);
    i++;
  }
}
""",
    ),
    Case(
        "marked.c",
        "inline",
        """__attribute__((noinline)) static int clamp(int x) { return x > 255 ? 255 : x; }
void limit(int *a, int n) {
  for (int i = 0; i < n; i++) // HERE
    a[i] = clamp(a[i]);
}
""",
        cause="it calls `clamp` on line 4, which was not inlined because it is marked",
    ),
    Case(
        "large.c",
        "inline",
        "unsigned\nstir(unsigned x) {\n"
        + rounds("x = (x ^ x >> 7) + #;")
        + """  return x;
}
unsigned start(unsigned seed) { return stir(seed) + 1; } // HERE
""",
        callee="stir",
        cause="too large",
    ),
    Case(
        "wide.c",
        "cpu",
        """void larger(long *restrict a, const long *restrict b, int n) {
  for (int i = 0; i < n; i++) // HERE
    a[i] = a[i] >> b[i] > b[i] ? a[i] : b[i];
}
""",
        cause="cost model",
    ),
    Case(
        "masked.c",
        "select",
        """void keep(int *restrict out, const int *restrict in, const int *restrict use, int n) {
  for (int i = 0; i < n; i++) // HERE
    if (use[i])
      out[i] = in[i];
}
""",
    ),
    Case(
        "divide.c",
        "force",
        """void divide(int *restrict a, const int *restrict b, int n) {
  for (int i = 0; i < n; i++) // HERE
    a[i] /= b[i];
}
""",
        status="needs-timing",
    ),
    Case(
        "level.c",
        "flag",
        """void add(int *a, int n) {
  if (n > 3) for (int i = 0; i < n; i++) a[i] += 3; // HERE
}
""",
        flags="-O1",
        cause="`-O1`",
    ),
    Case(
        "remainder.c",
        "force",
        """void wrap(unsigned long *a, unsigned long by, int n) {
  int i = 0;
  do { // HERE
    a[i] %= by;
  } while (++i < n);
}
""",
        status="needs-timing",
        cause="cost model",
    ),
    Case(
        "small.c",
        "flag",
        """void add(int *a, const int *b, int n) {
  for (int i = 0; i < n; i++) // HERE
    a[i] += b[i];
}
""",
        flags="-Os",
        cause="`-Os`",
    ),
    Case(
        "norms.c",
        "reassociate+no-errno",
        SQRT
        + """float norms(const float *a, int n) {
  float s = 0;
  for (int i = 0; i < n; i++) { // HERE
    s += sqrtf(a[i]);
  }
  return s;
}
""",
    ),
    Case(
        "both.c",
        "no-alias+inline",
        """struct text { char *bytes; int length; };
static __attribute__((noinline)) char upper(char c) { return c & ~32; }
void shout(struct text *t) {
  for (int i = 0; i < t->length; i++) // HERE
    t->bytes[i] = upper(t->bytes[i]);
}
""",
    ),
    Case(
        "carried.c",
        "",
        """void smooth(int *a, const int *b, int n) {
  for (int i = 1; i < n; i++) // HERE
    a[i] = a[i - 1] * 3 + b[i];
}
""",
        cause="a real dependence between iterations: `a[i - 1]` on line 3 and `a[i]`",
    ),
    Case(
        "histogram.c",
        "",
        """void histogram(int *counts, const int *keys, int n) {
  for (int i = 0; i < n; i++) // HERE
    counts[keys[i]]++;
}
""",
        cause="dependence between iterations",
    ),
    Case(
        "list.c",
        "",
        """struct node { struct node *next; int value; };
int total(struct node *node) {
  int s = 0;
  for (; node; node = node->next) // HERE
    s += node->value;
  return s;
}
""",
    ),
    # `restrict` would be a lie in these two.
    Case(
        "shifted.c",
        "",
        """static void step(int *out, const int *in, int n) {
  for (int i = 0; i < n; i++) // HERE
    out[i] = in[i] * 3;
}
void run(int *a, int n) { step(a + 1, a, n); }
""",
        cause="a real dependence",
    ),
    Case(
        "in_place.c",
        "",
        """__attribute__((noinline))
void permute(float *out, const float *in, const int *k, int n) {
  for (int i = 0; i < n; i++) // HERE
    out[i] = in[k[i]] / in[i];
}
struct state { int n; float *data; };
void run(struct state *s, const int *k) {
  float *second = s->data + 1;
  permute(second, s->data, k, s->n);
}
""",
    ),
    Case(
        "recursive.c",
        "",
        """int ways(int n) { return n < 2 ? 1 : ways(n - 1) * ways(n - 2) - ways(n - 3); }
int start(void) { return ways(30); } // HERE
""",
        callee="ways",
        cause="recursive",
    ),
]

CXX = [
    Case(
        "member.cpp",
        "no-alias",
        """struct Image {
  unsigned char *pixels;
  int size;
  __attribute__((used)) void invert() const noexcept {
    for (int i = 0; i < size; i++) // HERE
      pixels[i] = ~pixels[i];
  }
};
""",
        advice="declare `this` __restrict",
    ),
    Case(
        "outside.cpp",
        "hoist",
        """struct Image { char *pixels; int size; void invert(); };
void Image::invert() {
  for (int i = 0; i < size; i++) // HERE
    pixels[i] = ~pixels[i];
}
""",
    ),
    Case(
        "reference.cpp",
        "no-alias",
        """template <class T, class N> struct Span {
  T *data;
  N count;
  N size() const { return count; }
  T &operator[](N i) { return data[i]; }
};
template <class T> void raise(Span<T, long> &bytes, T by = T(1)) {
  for (long i = 0; i < bytes.size(); i++) // HERE
    bytes[i] += by;
}
template void raise(Span<char, long> &, char);
""",
        advice="declare `bytes` __restrict",
    ),
    Case(
        "accumulate.cpp",
        "reassociate",
        """#include <numeric>
float total(const float *first, const float *last) {
  return std::accumulate(first, last, 0.0f); // HERE
}
""",
        advice="-fassociative-math",
    ),
    Case(
        "lambda.cpp",
        "no-errno",
        """template <class F> static void each(double *a, int n, F f) {
  for (int i = 0; i < n; i++) // HERE
    a[i] = f(a[i]);
}
void roots(double *a, int n) { each(a, n, [](double x) { return __builtin_sqrt(x); }); }
""",
    ),
    Case(
        "method.cpp",
        "inline",
        "struct Hash { unsigned x; Hash &operator<<(unsigned); };\n"
        "Hash &Hash::operator<<(unsigned y) {\n"
        + rounds("x = (x ^ x >> 7) + y * #;")
        + """  return *this;
}
unsigned digest(unsigned y) { return (Hash{1} << y).x; } // HERE
""",
        callee="_ZN4HashlsEj",
    ),
    Case(
        "energy.cpp",
        "reassociate+inline",
        """namespace physics {
[[gnu::noinline]] inline float square(float x) { return x * x; }
float energy(const float (&v)[4096]) {
  float e = 0;
  for (float x : v) { e += square(x); } // HERE
  return e;
}
}
""",
    ),
    Case(
        "virtual.cpp",
        "",
        """struct Filter { virtual int apply(int) = 0; };
void run(Filter &filter, int *a, int n) {
  for (int i = 0; i < n; i++) // HERE
    a[i] = filter.apply(a[i]);
}
""",
        cause="it calls `filter.apply` on line 4",
    ),
]
