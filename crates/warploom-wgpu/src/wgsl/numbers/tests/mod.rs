//! Runs expressions on the first adapter, and compares them with their definitions.

mod device;
mod library;
mod operators;
mod program;

use super::definitions;

#[test]
fn definitions_are_those_needed_each_once() {
    let text = definitions("is_nan_f32(v1) | is_nan_f32(b0_negate_f32) // not negate_f64");
    let starts = |line: &&str| line.starts_with("fn ") || line.starts_with("const ");
    let names = text.lines().filter(starts);
    let names: Vec<_> = names
        .filter_map(|line| line.split([' ', '(']).nth(1))
        .collect();
    assert_eq!(
        names,
        [
            "is_nan_f32",
            "magnitude_bits_f32",
            "INFINITY_f32",
            "SIGN_f32"
        ]
    );
    assert_eq!(definitions("let v1 = v0 + 1u;"), "");
}
