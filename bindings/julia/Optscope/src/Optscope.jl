"""
Records what LLVM does for one expression, in a Julia that was started as `optscope record -- julia`.

    using Optscope
    recording = Optscope.@record solve(problem)
    recording.functions   # also .pairs, .remarks and .value
"""
module Optscope

using Libdl

# Julia 1.10 cannot parse the keyword `public`.
VERSION >= v"1.11" && eval(Expr(:public, Symbol("@record"), :Recording, :rows, :text))

"""
What `@record` returns. `value` is the expression's. `functions`, `pairs` and `remarks` are vectors
of named tuples, with the keys and the order of `optscope top --by function`, `top` and `remarks`.
`path` is the recording's file, or `nothing` if no code was compiled.
"""
struct Recording
    value::Any
    path::Union{String,Nothing}
    functions::Vector{NamedTuple}
    pairs::Vector{NamedTuple}
    remarks::Vector{NamedTuple}
end

# ---- liboptscope; include/optscope/optscope.h describes it

struct Options
    output::Cstring
    host::Cstring
    llvm_library::Cstring
    llvm_major::Cuint
    collect::Cuint
    without_llvm::Bool
    reserved::NTuple{4,Ptr{Cvoid}}
end

const COLLECT_REMARKS, COLLECT_IR, COLLECT_BYTES = 1, 4, 32
const NOTHING_RECORDED = 5

# The folder that holds bin/ and lib/.
function installation()
    loaded = filter(endswith("/optscope-preload.so"), Libdl.dllist())
    isempty(loaded) && error("start Julia as `optscope record -- julia` to record an expression")
    dirname(dirname(dirname(realpath(first(loaded)))))
end

library_function(name) = dlsym(dlopen(joinpath(installation(), "lib", "liboptscope.so.0")), name)

function check(status)
    status == 0 || error(unsafe_string(ccall(library_function(:optscope_error), Cstring, ())))
end

mutable struct Session
    const path::String
    const close::Ptr{Cvoid}
    handle::Ptr{Cvoid}
    status::Cint
end

@noinline function stop(session::Session)
    if session.handle != C_NULL
        session.status = ccall(session.close, Cint, (Ptr{Cvoid},), session.handle)
    end
    nothing
end

@noinline function start(; path = nothing, remarks::Bool = true, ir::Bool = false, bytes::Bool = false)
    output = abspath(something(path, joinpath(mktempdir(), "optscope.db")))
    session = Session(output, library_function(:optscope_close), C_NULL, 0)
    invokelatest(stop, session) # compiles it now, and not as a part of the recording
    collect = remarks * COLLECT_REMARKS | ir * COLLECT_IR | bytes * COLLECT_BYTES
    handle = Ref(C_NULL)
    GC.@preserve output begin
        options = Options(pointer(output), C_NULL, C_NULL, 0, collect, false, ntuple(_ -> C_NULL, 4))
        open = library_function(:optscope_open)
        check(ccall(open, Cint, (Ref{Options}, Ref{Ptr{Cvoid}}), options, handle))
    end
    session.handle = handle[]
    session
end

# ---- Reading the recording

"""
    text(recording, command, arguments...)

What an optscope command prints, as in `text(recording, "annotate", "model.jl")`.
"""
text(recording::Recording, words::AbstractString...) = text(recording.path, words...)
text(::Nothing, words::AbstractString...) = ""

function text(path::String, command::AbstractString, arguments::AbstractString...)
    program = joinpath(installation(), "bin", "optscope")
    output, messages = IOBuffer(), IOBuffer()
    words = `$program $command -i $path $arguments`
    success(pipeline(words; stdout = output, stderr = messages)) || error(String(take!(messages)))
    String(take!(output))
end

"""
    rows(recording, command, arguments...)

The rows of an optscope command, as in `rows(recording, "top", "--by", "pass")`.
"""
rows(recording::Recording, words::AbstractString...) = rows(recording.path, words...)
rows(::Nothing, words::AbstractString...) = NamedTuple[]

function rows(path::String, command::AbstractString, arguments::AbstractString...)
    answer = read_json(IOBuffer(text(path, command, "--json", arguments...)))
    NamedTuple[row for row in answer.rows]
end

include("json.jl")

@noinline function finish(session::Session, @nospecialize(value))
    session.status == NOTHING_RECORDED && return Recording(value, nothing, [], [], [])
    check(session.status)
    path = session.path
    functions = filter(row -> row.symbol !== nothing, rows(path, "top", "--by", "function"))
    Recording(value, path, functions, rows(path, "top"), rows(path, "remarks"))
end

"""
    @record [path=FILE] [remarks=true] [ir=false] [bytes=false] expression

Evaluates the expression and returns a `Recording` of all that is compiled meanwhile, on any thread.
As with `@time`, Julia may compile what a function or a top-level loop calls before it runs the
first line; `@record @eval f(x)` prevents that.
"""
macro record(arguments...)
    isempty(arguments) && throw(ArgumentError("@record needs an expression"))
    options = map(arguments[1:end-1]) do option
        Meta.isexpr(option, :(=)) || throw(ArgumentError("@record takes name=value, not $option"))
        Expr(:kw, option.args[1], esc(option.args[2]))
    end
    quote
        local session = start(; $(options...))
        local value = try
            $(esc(last(arguments)))
        finally
            stop(session)
        end
        finish(session, value)
    end
end

function Base.show(io::IO, ::MIME"text/plain", recording::Recording)
    table = first(rsplit(text(recording, "top", "--limit", "10"), "Next: "; limit = 2))
    print(io, isempty(table) ? "Nothing was compiled." : rstrip(table))
end

end
