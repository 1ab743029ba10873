#pragma once

#include <iostream>

struct Shape {
  double width, height;
};

double area(const Shape &shape);
Shape scale(const Shape &shape, double factor);
std::ostream &operator<<(std::ostream &out, const Shape &shape);
