const std = @import("std");

noinline fn mean(values: []const f32) f32 {
    var sum: f32 = 0;
    for (values) |value| sum += value;
    return sum / @as(f32, @floatFromInt(values.len));
}

/// Exits with the mean of the first even numbers, one for each argument and twenty more.
pub fn main() u8 {
    var values: [100]f32 = undefined;
    const count = @min(20 + std.os.argv.len, values.len);
    for (values[0..count], 0..) |*value, index| value.* = @floatFromInt(2 * index);
    return @intFromFloat(mean(values[0..count]));
}

pub const panic = std.debug.no_panic;
pub const std_options: std.Options = .{ .enable_segfault_handler = false };
