"""Loops of Julia and Numba, with what `why` must say of each.

A loop's line ends in `#: KIND => TEXT`. KIND is its cause, and TEXT must be in the lines that its
patch adds. With `=> nothing` it must get no patch, and with `=> not TEXT` none that has TEXT.
Each script prints its results, so that a patched one can be compared with it.
"""

JULIA = r"""
weight = 2.0
function constant(a)
    s = 0.0
    for i in eachindex(a)  #: dispatch => const weight = 2.0
        s += weight * a[i]
    end
    s
end
rounds = 0
rounds = 3
function reassigned(a)
    s = 0.0
    for i in eachindex(a)  #: dispatch => rounds::Int = 0
        s += rounds * a[i]
    end
    s
end
factor = 1
halve() = (global factor = factor / 2)
function changes_type(a)
    s = 0.0
    for i in eachindex(a)  #: dispatch => nothing
        s += factor * a[i]
    end
    s
end
struct Grid
    cells::AbstractVector
    mass
end
function fields(g)
    s = 0.0
    for i in 1:length(g.cells)  #: dispatch => struct Grid{T<:AbstractVector,U}
        s += g.mass * g.cells[i]
    end
    s
end
function captured!(a, r)
    if r < 0
        r = -r
    end
    foreach(1:200) do k
        for i in eachindex(a)  #: boxing => let r = r
            a[i] += r
        end
    end
    a
end
function buffer(A)
    s = 0.0
    for j in axes(A, 2)  #: allocation => fill!(t, 0)
        t = zeros(size(A, 1))
        for i in axes(A, 1)
            t[i] += A[i, j]
        end
        s += t[1]
    end
    s
end
function kept(A)
    all = Vector{Float64}[]
    for j in axes(A, 2)  #: allocation => nothing
        t = zeros(size(A, 1))
        t[1] = j
        push!(all, t)
    end
    all
end
function changed_slice(A)
    s = 0.0
    for j in axes(A, 2)  #: allocation => nothing
        c = A[:, j]
        c[1] = 0
        s += sum(c)
    end
    s + A[1, 1]
end
function swap_columns!(A)
    for j in 2:size(A, 2)  #: allocation => not c = @view
        c = A[:, j]
        A[:, j] = A[:, j-1]
        A[:, j-1] = c
    end
    A
end
function product!(C, A, B)
    for i in axes(A, 1), j in axes(B, 2)
        s = 0.0
        for k in axes(A, 2)  #: stride => C[i, j] += A[i, k] * B[k, j]
            s += A[i, k] * B[k, j]
        end
        C[i, j] = s
    end
    C
end
function triangle!(A)
    for i = 1:size(A, 1)
        for j = 1:i-1  #: stride => for i = j + 1:size(A, 1)
            A[i, j] = 2 * A[i, j] + i
        end
    end
    A
end
function both_sums!(rows, columns, A)
    for i = 1:size(A, 1)
        rows[i] = 0
        for j = 1:size(A, 2)  #: stride => for i = 1:size(A, 1)
            columns[j] += A[i, j]
            rows[i] += A[i, j]
        end
    end
    rows, columns
end
function skewed!(A)
    for i in 2:size(A, 1), j in 1:size(A, 2)-1  #: stride => nothing
        A[i, j] = A[i-1, j+1] + 1
    end
    A
end
function in_memory!(y, A, x)
    for i = 1:length(y), j = 1:length(x)  #: sum-in-memory => @simd for j = 1:length(x)
        y[i] = y[i] + A[j, i] * x[j]
    end
    y
end
function roots!(b, a)
    for i in eachindex(a, b)  #: domain-check => @fastmath for
        b[i] = sqrt(a[i])
    end
    b
end
function roots_or_nan!(b, a)
    @inbounds for i in eachindex(a, b)  #: domain-check => nothing
        b[i] = isnan(a[i]) ? 0.0 : sqrt(a[i])
    end
    b
end
function prefix!(a)
    @inbounds for i in 2:length(a)  #: dependence => nothing
        a[i] += a[i-1]
    end
    a
end
function checked(a, n)
    s = 0
    for i in 1:n  #: check => @inbounds for
        s += a[a[i]]
    end
    s
end
function ordered(a)
    s = 0.0
    @inbounds for i in eachindex(a)  #: float-order => @inbounds @simd for
        s += a[i]
    end
    s
end
v() = collect(1.0:9.0)
M() = reshape(collect(1.0:81.0), 9, 9)
show_result(f, a...) = println(Base.invokelatest(f, a...))
show_result(constant, v()); show_result(reassigned, v()); halve(); show_result(changes_type, v())
show_result(fields, Grid(v(), 2.0)); show_result(captured!, v(), -2.0); show_result(buffer, M())
show_result(kept, M()); show_result(changed_slice, M()); show_result(swap_columns!, M())
show_result(product!, M(), M(), M()); show_result(triangle!, M()); show_result(skewed!, M())
show_result(in_memory!, v(), M(), v()); show_result(roots!, v(), v() .^ 2)
show_result(roots_or_nan!, v(), v()); show_result(prefix!, v())
show_result(both_sums!, v(), v(), M())
show_result(checked, collect(1:9), 3); show_result(ordered, v())
"""

NUMBA = """
import numpy as np
from numba import njit
@njit
def total(a):
    s = 0.0
    for i in range(a.shape[0]):  #: float-order => @njit(fastmath={"reassoc"})
        s += a[i]
    return s
@njit(fastmath=False)
def exact(a):
    s = 0.0
    for i in range(a.shape[0]):  #: float-order => nothing
        s += a[i]
    return s
@njit(fastmath={"afn"})
def peak(a):
    m = a[0]
    for i in range(len(a)):  #: nan-order => fastmath={"afn", "nnan", "nsz"}
        m = max(m, a[i])
    return m
@njit(nogil=True)
def divide(o, a, b):
    for i in range(len(a)):  #: division-check => @njit(nogil=True, error_model="numpy")
        o[i] = a[i] / b[i]
    return o
@njit("f8[:](f8[:], f8[:])")
def twice(o, a):
    for i in range(len(a)):  #: stride => f8[::1](f8[::1], f8[::1])
        o[i] = 2 * a[i]
    return o
@njit
def columns(B, A):
    for j in range(A.shape[1]):
        for i in range(j, A.shape[0]):  #: stride => for j in range(0, min(A.shape[1], i + 1)):
            B[i, j] = 2 * A[i, j]
    return B
@njit
def prefix(a):
    for i in range(1, len(a)):  #: dependence => nothing
        a[i] += a[i - 1]
    return a
@njit
def buffer(A):
    s = 0.0
    for i in range(A.shape[0]):  #: allocation => t.fill(0)
        t = np.zeros(A.shape[1])
        for j in range(A.shape[1]):
            t[j] += A[i, j]
        s += t[0]
    return s
@njit
def maybe_empty(a, n):
    s = 0.0
    for i in range(1, n):  #: allocation => if len(range(1, n)) > 0:
        t = np.zeros(n - 1)
        t[i - 1] += a[i]
        s += t[0]
    return s
v, M = lambda: np.arange(1.0, 10.0), lambda: np.arange(63.0).reshape(9, 7)
print(total(v()), exact(v()), peak(v()), divide(v(), v(), v() + 1), twice(v(), v()))
print(columns(M(), M()), prefix(v()), buffer(M()), maybe_empty(v(), 0), maybe_empty(v(), 4))
"""
