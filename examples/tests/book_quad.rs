//! The code in the book's page on quad precision.

#[test]
fn quad_basics() -> Result<(), reducible::ParseQuadError> {
    // ANCHOR: basics
    use reducible::{Quad, quad};

    const TENTH: Quad = quad!(0.1);
    assert_eq!(TENTH, "0.1".parse()?);
    assert_ne!(TENTH, Quad::from(0.1)); // the f64 has only 53 of the bits

    let root = Quad::from(2).sqrt();
    assert_eq!(root, Quad::SQRT_2);
    assert_eq!(format!("{root:.30}"), "1.414213562373095048801688724210");
    assert_eq!(root.to_f64(), std::f64::consts::SQRT_2);
    // ANCHOR_END: basics
    Ok(())
}
