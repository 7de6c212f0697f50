//! Forms that users keep in files. Every later version must write and read `stored.txt` as it is.

use reducible::Quad;

/// Each number with its `{}`, `{:?}`, `{:e}`, `{:.5e}`, `{:x}`, JSON and postcard forms. A `{}` of
/// thousands of digits is left out, as `-`.
fn samples() -> impl Iterator<Item = (Quad, [&'static str; 7])> {
    include_str!("stored.txt").lines().map(|line| {
        let (bits, forms) = line.split_once(' ').unwrap();
        let forms = Vec::from_iter(forms.split(' ')).try_into().unwrap();
        (Quad::from_bits(u128::from_str_radix(bits, 16).unwrap()), forms)
    })
}

#[test]
fn printed_text() {
    for (number, [plain, debug, scientific, rounded, hexadecimal, ..]) in samples() {
        assert_eq!(format!("{number:.5e}"), rounded);
        let printed = [
            format!("{number}"),
            format!("{number:?}"),
            format!("{number:e}"),
            format!("{number:x}"),
        ];
        for (printed, stored) in printed.iter().zip([plain, debug, scientific, hexadecimal]) {
            if stored != "-" {
                assert_eq!(printed, stored);
                assert!(crate::operands::same(stored.parse().unwrap(), number), "{stored}");
            }
        }
    }
}
