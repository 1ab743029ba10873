fn main() {
    let count = std::env::args().count();
    let area = shapes::circle::area(count as f64);
    let sizes = shapes::largest(&[count, 2]);
    let areas = shapes::largest(&[area, 1.0]);
    println!("{sizes} {areas}");
}
