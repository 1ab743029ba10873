int observe(int value);

namespace shapes {

template <typename T> struct Box {
  T content;
  __attribute__((noinline)) T doubled() const { return content + content; }
};

template <int Step> __attribute__((noinline)) int walk(int from) {
  return observe(from + Step);
}

struct Guard {
  ~Guard() { observe(0); }
};

double measure(int a, double b, long c) {
  Guard guard;
  return Box<int>{a}.doubled() + Box<double>{b}.doubled() + double(Box<long>{c}.doubled()) +
         walk<1>(a) + walk<2>(a);
}

} // namespace shapes
