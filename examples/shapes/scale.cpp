#include "shape.h"

Shape scale(const Shape &shape, double factor) {
  return {shape.width * factor, shape.height * factor};
}
