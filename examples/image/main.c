#include "image.h"

#include <stdio.h>

int main(void) {
  static unsigned char pixels[640 * 480];
  struct image image = {pixels, sizeof pixels};
  for (int frame = 0; frame < 1000; frame++)
    brighten(&image, 3);
  printf("%u\n", brightness(&image));
  return 0;
}
