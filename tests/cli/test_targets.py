"""Cross-compiles: they are recorded like any other, and the advice fits their target."""

import re

import oracle
import pytest
from harness import need, need_llvm

AMDGPU = "--target=amdgcn-amd-amdhsa -mcpu=gfx900 -nogpulib"
NO_SDK = "-nogpulib -nogpuinc"
NO_CUDA = "--cuda-path=/none --cuda-feature=+ptx78"
CUDA = f"{NO_SDK} {NO_CUDA} --offload-arch=sm_75 --offload-device-only"

KERNEL = """
float square(float x) { return x * x; }
kernel void norm(global float *out, global const float *a, int n) {
  float sum = 0;
  for (int i = 0; i < n; i++)
    sum += square(a[i]);
  *out = sum;
}
"""

BOTH_SIDES = """struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
__attribute__((host, device)) float total(const float *a, int n) {
  float sum = 0;
  for (int i = 0; i < n; i++)
    sum += a[i];
  return sum;
}
__attribute__((global)) void norm(float *out, const float *a, int n) {
  for (int i = 0; i < n; i++)
    *out += a[i] * a[i];
  out[1] = total(a, n);
}
"""

SCALE = """void scale(long long *restrict a, long long *restrict b, long long *restrict c, int n) {
  for (int i = 0; i < n; i++)
    a[i] *= b[i];
}
"""


@pytest.fixture(autouse=True)
def sources(project):
    need_llvm(22)
    project.write("kernel.cl", KERNEL)
    project.write("both.cu", BOTH_SIDES)
    project.write("scale.c", SCALE)


@pytest.mark.parametrize(
    ("flags", "triple"),
    [
        ("--target=aarch64-linux-gnu -c loops.c", "aarch64"),
        ("--target=riscv64-linux-gnu -march=rv64gcv -c loops.c", "riscv64"),
        ("--target=wasm32 -c loops.c", "wasm32"),
        ("--target=nvptx64-nvidia-cuda -S loops.c", "nvptx64"),
        (f"{AMDGPU} -c loops.c", "amdgcn"),
        (f"{AMDGPU} -c kernel.cl", "amdgcn"),
        (f"{CUDA} -S both.cu", "nvptx64"),
    ],
)
def test_a_cross_compile_is_recorded_whole(project, flags, triple):
    command = f"clang-22 -O2 -gline-tables-only -w {flags} -o out"
    project.assert_unchanged_by_recording(command, ["out"])
    (module,) = project.sql("SELECT * FROM modules")
    assert module["target"].startswith(triple) and module["complete"]
    assert module["optimizer_ns"] > 0 and module["codegen_ns"] > 0
    assert project.json("replay")["rows"][0]["exact"]

    # This is among the first passes of every code generator.
    assert project.top("pass", "--pass", "Pre-ISel Intrinsic Lowering")

    sizes = {row["symbol"]: row["bytes"] for row in project.json("size")["rows"]}
    if "-S" in flags:
        assert sizes == {}
    elif triple == "wasm32":  # where a symbol's size includes the length that precedes its body
        theirs = project.symbol_sizes("out")
        assert sizes == {name: size - (1 if size <= 128 else 2) for name, size in theirs.items()}
    else:
        assert sizes == project.symbol_sizes("out")

    project.run(f"{command} -fsave-optimization-record -foptimization-record-file=out.yaml")
    (file,) = project.path.glob("out*.yaml")
    theirs = [remark for remark in oracle.from_yaml(file) if remark[2] != "InstructionMix"]
    ours = oracle.from_rows(project.remarks("--all"))
    oracle.assert_same(ours, theirs, at_least=5)


def test_hip_has_a_module_for_the_host_and_each_gpu(project):
    need("ld.lld-22")
    gpus = "--offload-arch=gfx900 --offload-arch=gfx1030"
    command = f"clang-22 -O2 -gline-tables-only {NO_SDK} {gpus} -x hip -c both.cu"
    project.assert_unchanged_by_recording(command, ["both.o"])
    assert project.module_names() == ["both.cu", "both.cu (gfx1030)", "both.cu (gfx900)"]
    assert [row["exact"] for row in project.json("replay")["rows"]] == [True] * 3

    # The loop that the host shares gets the host's advice, and the kernel's own gets none.
    (row,) = project.json("why", "--loops")["rows"]
    assert (row["line"], row["module"], row["cause_kind"]) == (5, "both.cu", "float-order")
    (row,) = project.json("why", "both.cu:5", "--loops")["rows"]
    assert row["module"] == "both.cu"
    (row,) = project.json("why", "both.cu:10", "--loops")["rows"]
    assert row["cause_kind"] == "gpu" and not (row["advice"] or row["hint"] or row["tried"])


def is_vectorized(project, command):
    ir = project.run(f"{command} -S -emit-llvm -o -").stdout
    return bool(re.search(r"mul .*<(vscale x )?\d+ x i64>", ir))


@pytest.mark.parametrize(
    ("target", "flag"), [("aarch64-linux-gnu", "-march=armv8.2-a+sve"), ("wasm32", "-msimd128")]
)
def test_the_advised_cpu_feature_is_the_targets_own(project, target, flag):
    command = f"clang-22 -O2 -gline-tables-only --target={target} scale.c"
    project.record(f"{command} -c")
    (row,) = project.json("why", "scale.c:2")["rows"]
    assert row["verified"] and row["edit"]["flags"] == [flag]
    assert "x86" not in str(row["experiments"])
    assert not is_vectorized(project, command) and is_vectorized(project, f"{command} {flag}")


def test_sve_is_not_advised_for_apple(project):
    project.record("clang-22 -O2 --target=aarch64-apple-macosx -c scale.c")
    (row,) = project.json("why", "scale.c:2")["rows"]
    assert "cpu" not in row["tried"] and row["tried"]


def test_riscv_without_vectors_is_told_of_the_extension(project):
    command = "clang-22 -O2 --target=riscv64-linux-gnu scale.c"
    project.record(f"{command} -c")
    (warning,) = project.json("why")["warnings"]
    flag = re.search(r"`(-march=.*?)`", warning)[1]
    assert not is_vectorized(project, command) and is_vectorized(project, f"{command} {flag}")
    project.write("plain.c", "int one(void) { return 1; }")
    project.record(f"{command} plain.c {flag} -c")
    assert project.json("why")["warnings"] == []
