#include "image.h"

void brighten(struct image *image, int amount) {
  for (int i = 0; i < image->count; i++)
    image->pixels[i] += amount;
}

unsigned brightness(const struct image *image) {
  unsigned sum = 0;
  for (int i = 0; i < image->count; i++)
    sum += image->pixels[i];
  return sum;
}
