"""A program that is rebuilt with its exported profile must not lose vector loops."""

import re

import pytest
from test_profile import LINES, PROBES, can_sample, profile  # noqa: F401

# The first loop takes nearly all the time. The other two are long, but seldom run.
DECODER = """
enum { N = 200000 };
float left[N], right[N], *volatile channels[] = {left, right};
volatile unsigned state = 1;

__attribute__((noinline)) static void decode(int bits, int samples, float *left, float *right) {
  for (int i = 0; i < bits; i++)
    state ^= i;
  for (int i = 0; i < samples; i++)
    left[i] = right[i] / 3 + 1;
  for (int i = 0; i < samples; i++) {
    float sum, difference;
    if (left[i] > 0)
      if (right[i] > 0)
        sum = left[i], difference = left[i] - right[i];
      else
        difference = left[i], sum = left[i] + right[i];
    else if (right[i] > 0)
      sum = left[i], difference = left[i] + right[i];
    else
      difference = left[i], sum = left[i] - right[i];
    left[i] = sum, right[i] = difference;
  }
}

int main(int argc, char **argv) {
  for (int frame = 0; frame < 250; frame++)
    decode(4000000 * argc, N * argc, channels[0], channels[1]);
}
"""


def vectorized_lines(project, flags):
    said = project.run(f"clang-22 -O2 {flags} -Rpass=loop-vectorize -c decoder.c").stderr
    return set(re.findall(r"decoder.c:(\d+):\d+: remark: vectorized loop", said)), said


@pytest.mark.parametrize("flags", [LINES, PROBES])
def test_long_loops_beside_a_hotter_one_stay_vectorized(project, flags):
    (project / "decoder.c").write_text(DECODER)
    project.run(f"clang-22 -O2 {flags} decoder.c -o app")
    profile(project, flags=["-F", "10000"])
    said = project.optscope("export", "sample-profile", "-o", "app.prof").stderr
    advised = re.search(r"next: compile with (.*)", said)[1].replace("FILE", "app.prof")

    lines, remarks = vectorized_lines(project, f"{advised} -fdiagnostics-show-hotness")
    assert lines == vectorized_lines(project, "-g")[0] == {"9", "11"}
    assert "(hotness: " in remarks  # so LLVM has found the static function in the profile
