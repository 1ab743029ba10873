#include "shape.h"

double area(const Shape &shape) {
  return shape.width * shape.height;
}
