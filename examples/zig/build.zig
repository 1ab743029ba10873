const std = @import("std");
const optscope = @import("optscope.zig");

pub fn build(b: *std.Build) void {
    const target = b.standardTargetOptions(.{});
    const optimize = b.standardOptimizeOption(.{});
    var module = b.createModule(.{
        .root_source_file = b.path("src/main.zig"),
        .target = target,
        .optimize = optimize,
        .strip = false,
    });

    // zig build -Doptscope=optscope
    if (b.option([]const u8, "optscope", "Compile through this optscope program")) |program| {
        const object = optscope.addObject(b, .{
            .name = "mean",
            .root_module = module,
            .optscope = program,
        });
        module = b.createModule(.{ .target = target, .optimize = optimize });
        module.addObjectFile(object);
    }
    b.installArtifact(b.addExecutable(.{ .name = "mean", .root_module = module }));
}
