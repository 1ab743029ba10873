pub mod circle {
    #[inline(never)]
    pub fn area(radius: f64) -> f64 {
        radius * radius * std::f64::consts::PI
    }
}

#[inline(never)]
pub fn largest<T: PartialOrd + Copy>(items: &[T]) -> T {
    let mut best = items[0];
    for &item in items {
        if item > best {
            best = item;
        }
    }
    best
}
