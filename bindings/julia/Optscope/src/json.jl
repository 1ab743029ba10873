# Reads the JSON that optscope prints, since the standard library cannot. An object becomes a named
# tuple whose values have the type `Any`, so that rows with nulls in them need no compiling of their
# own.

const ESCAPES = Dict('n' => '\n', 't' => '\t', 'r' => '\r', 'b' => '\b', 'f' => '\f')

next_character(io) = peek(skipchars(isspace, io), Char)

function read_json_string(io)
    skip(io, 1)
    out = IOBuffer()
    while (character = read(io, Char)) != '"'
        if character == '\\'
            character = read(io, Char)
            character = character == 'u' ? Char(parse(UInt16, String(read(io, 4)); base = 16)) :
                        get(ESCAPES, character, character)
        end
        write(out, character)
    end
    String(take!(out))
end

# The keys and values of an object, in turn, or the items of an array.
function read_json_items(io, closing)
    skip(io, 1)
    items = Any[]
    while (character = next_character(io)) != closing
        character in ",:" ? skip(io, 1) : push!(items, read_json(io))
    end
    skip(io, 1)
    items
end

function read_json(io)
    character = next_character(io)
    character == '"' && return read_json_string(io)
    character == '[' && return read_json_items(io, ']')
    if character == '{'
        items = read_json_items(io, '}')
        keys = Tuple(Symbol[Symbol(key) for key in items[1:2:end]])
        type = NamedTuple{keys,NTuple{length(keys),Any}}
        return ccall(:jl_new_structv, Any, (Any, Ptr{Any}, UInt32), type, items[2:2:end], length(keys))
    end
    word = IOBuffer()
    while !(peek(io, Char) in ",]} \n")
        write(word, read(io, Char))
    end
    word = String(take!(word))
    word == "null" && return nothing
    word in ("true", "false") && return word == "true"
    something(tryparse(Int, word), parse(Float64, word))
end
