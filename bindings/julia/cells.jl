# `optscope record` has an interactive Julia load this file. It wraps Julia's parser, to give the
# recorder the text of each cell, such as "REPL[3]" or IJulia's "In[3]".
try
    @eval Module(:OptscopeCells) begin
        # Interpreted, so that it adds little to what is recorded.
        Base.Experimental.@compiler_options compile = min optimize = 0 infer = false

        const parser = Core._parse

        function parse_and_keep(text, name, rest...)
            if name isa String && !isempty(name) && codeunit(name, ncodeunits(name)) == UInt8(']')
                if text isa String
                    ccall(:optscope_julia_cell, Cvoid, (Ptr{UInt8}, Ptr{UInt8}), name, text)
                end
            end
            return parser(text, name, rest...)
        end

        # Julia also calls its parser from code that is older than this file, and so cannot see its
        # methods. An opaque closure can be called from there.
        Core._setparser!(Base.Experimental.@opaque (a, b, c, d, e) -> parse_and_keep(a, b, c, d, e))
    end
catch
    # A Julia whose parser cannot be replaced runs as usual.
end
