"""Compiles many kinds of function, and prints their results and a digest of all machine code."""

import hashlib

import numpy as np
from numba import float64, njit, vectorize
from numba.core import codegen
from numba.experimental import jitclass

objects = []
keep = codegen.CPUCodeLibrary._object_compiled_hook
codegen.CPUCodeLibrary._object_compiled_hook = classmethod(
    lambda _, module, code: (objects.append(code), keep(module, code))[1]
)


@njit
def squares(n):
    for i in range(n):
        yield i * i


@njit
def clip(x, top):
    if x < 0:
        raise ValueError("negative")
    return min(x, top)


@njit(fastmath=True)
def total(a):
    s = 0.0
    for x in a:
        s += clip(x, 5.0)
    for square in squares(4):
        s += square
    return s + np.zeros(3).sum()


@vectorize([float64(float64)])
def half(x):
    return x / 2


@jitclass([("sum", float64)])
class Total:
    def __init__(self):
        self.sum = 0.0


print(total(np.arange(9.0)), half(np.arange(3.0)), Total().sum)
for index, code in enumerate(objects):
    with open(f"object{index}.o", "wb") as file:
        file.write(code)
print(len(objects), hashlib.sha256(objects[0]).hexdigest())
