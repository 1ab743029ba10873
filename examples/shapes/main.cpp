#include "shape.h"

#include <iostream>

std::ostream &operator<<(std::ostream &out, const Shape &shape) {
  return out << shape.width << " by " << shape.height;
}

int main() {
  Shape shape = scale({2, 3}, 1.5);
  std::cout << shape << " has the area " << area(shape) << '\n';
}
