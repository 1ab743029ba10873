//! A build step that has `optscope compile` optimize and compile Zig's bitcode. It is for a Zig with
//! LLVM linked in, which `optscope record` cannot see into. Copy this file next to your build.zig.
const std = @import("std");

pub const Options = struct {
    name: []const u8,
    /// Needs a target and an optimize mode. Remarks have locations only with `.strip = false`.
    root_module: *std.Build.Module,
    /// The program to run.
    optscope: []const u8 = "optscope",
    /// More arguments for `optscope compile`.
    arguments: []const []const u8 = &.{},
};

/// Returns the module's object file, for `addObjectFile`.
pub fn addObject(b: *std.Build, options: Options) std.Build.LazyPath {
    const front_end = b.addObject(.{
        .name = options.name,
        .root_module = options.root_module,
        .use_llvm = true,
    });
    const level = switch (options.root_module.optimize orelse .Debug) {
        .Debug => "-O0",
        .ReleaseSmall => "-Oz",
        .ReleaseSafe, .ReleaseFast => "-O3",
    };
    const compile = b.addSystemCommand(&.{ options.optscope, "compile", "--quiet", level });
    compile.addArgs(options.arguments);
    compile.addFileArg(front_end.getEmittedLlvmBc());
    compile.addArg("--object");
    return compile.addOutputFileArg(b.fmt("{s}.o", .{options.name}));
}
