// A grey image, and two things to do with one.
#pragma once

struct image {
  unsigned char *pixels;
  int count;
};

void brighten(struct image *image, int amount);

// The sum of all pixels.
unsigned brightness(const struct image *image);
