# Nearly all of its time goes into compiling some 200 method instances.
for T in (Float32, UInt16)
    a, m = T.(1:40), T.(reshape(1:36, 6, 6))
    sort(a; by = abs), unique(a), cumsum(a), Dict(zip(a, a)), sum(abs2, m; dims = 1), m * m
    string(a), filter(x -> x > 3, a), permutedims(m), Set(a), hcat(m, m), findmax(abs, a)
end
