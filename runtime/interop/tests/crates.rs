//! The optional features, each used as its crate's users do.

use reducible::{Complex, Quad, quad};

#[test]
fn approx_answers_as_for_f64() {
    macro_rules! check {
        ($($approx:ident)*) => {$(
            let numbers = [0.0, 1e-40, 1.0, 1.25, -1.0, 100.0, 110.0, f64::INFINITY, f64::NAN];
            for (x, y) in numbers.into_iter().flat_map(|x| numbers.map(|y| (x, y))) {
                let (q, r, half) = (Quad::from(x), Quad::from(y), Quad::from(0.5));
                assert_eq!($approx::abs_diff_eq!(q, r, epsilon = half), $approx::abs_diff_eq!(x, y, epsilon = 0.5));
                assert_eq!($approx::relative_eq!(q, r, max_relative = half), $approx::relative_eq!(x, y, max_relative = 0.5));
                assert_eq!($approx::ulps_eq!(q, r), $approx::ulps_eq!(x, y));
            }
            let later = |steps| Quad::from_bits(Quad::PI.to_bits() + steps);
            assert!($approx::ulps_eq!(Quad::PI, later(4)) && $approx::ulps_ne!(Quad::PI, later(5)));
            assert!($approx::relative_eq!(Quad::PI, later(1)) && $approx::relative_ne!(Quad::PI, later(2)));
        )*};
    }
    check!(approx approx_0_5);
}

#[test]
fn bytemuck_casts() {
    let complex = [Complex::new(Quad::PI, Quad::E)];
    assert_eq!(bytemuck::cast_slice::<_, Quad>(&complex), [Quad::PI, Quad::E]);
    assert_eq!(bytemuck::bytes_of(&Quad::PI), Quad::PI.to_ne_bytes());
}

#[test]
fn ndarray_computes() {
    let x = ndarray::array![quad!(1), quad!(4)];
    assert_eq!(quad!(1) - &x * quad!(2), ndarray::array![quad!(-1), quad!(-7)]);
    assert_eq!((quad!(8) / &x).dot(&x.sqrt()), quad!(12));
    assert_eq!(x.std(quad!(0)), quad!(1.5));
}

#[test]
fn rand_fills_every_bit_and_keeps_to_its_range() {
    use rand::distr::{Open01, Uniform, uniform::Error};
    use rand::{RngExt, SeedableRng, rngs::SmallRng};

    let rng = &mut SmallRng::seed_from_u64(1);
    let steps: Vec<u128> =
        (0..4000).map(|_| (rng.random::<Quad>() * quad!(2).powi(113)).to_u128()).collect();
    for bit in 0..128 {
        let ones = steps.iter().filter(|&steps| steps >> bit & 1 == 1).count();
        assert!(if bit < 113 { (1850..2150).contains(&ones) } else { ones == 0 }, "bit {bit}");
    }
    let mean =
        (0..4000).map(|_| rng.random_range(quad!(-3)..=quad!(5))).sum::<Quad>() / quad!(4000);
    assert!((mean - quad!(1)).abs() < quad!(0.15));
    for _ in 0..100 {
        assert_eq!(rng.random_range(Quad::ONE..Quad::ONE.next_up()), Quad::ONE);
        assert!(rng.sample::<Quad, _>(Open01) > Quad::ZERO);
    }
    assert_eq!(Uniform::new(Quad::ONE, Quad::ONE), Err(Error::EmptyRange));
    assert_eq!(Uniform::new(Quad::MIN, Quad::MAX), Err(Error::NonFinite));
}

#[test]
fn nalgebra_decomposes_to_quad_precision() {
    use nalgebra::DMatrix;

    // Hilbert's matrix, whose condition number is 1.6e13 at this size.
    let matrix = DMatrix::from_fn(10, 10, |row, column| Quad::from(row + column + 1).recip());
    let (qr, cholesky) = (matrix.clone().qr(), matrix.clone().cholesky().unwrap().l());
    let products = [
        qr.q() * qr.r(),
        &cholesky * cholesky.transpose(),
        matrix.clone().svd(true, true).recompose().unwrap(),
        matrix.clone().symmetric_eigen().recompose(),
    ];
    for product in products {
        assert!((product - &matrix).norm() < quad!(1e-31));
    }
    let corner = matrix.clone().lu().try_inverse().unwrap()[(0, 0)];
    assert!((corner - quad!(100)).abs() < quad!(1e-18));

    let turn = nalgebra::Matrix2::new(0, -2, 2, 0).cast::<Quad>();
    let roots = turn.complex_eigenvalues();
    assert!(roots.iter().all(|root| (root * root + quad!(4)).norm() < quad!(1e-32)));
    assert_eq!(turn.cast::<Complex<Quad>>().determinant(), Complex::from(quad!(4)));
    assert_eq!(matrix.cast::<f64>()[(1, 1)], 1.0 / 3.0);
}

#[test]
fn serde_keeps_every_bit_and_refuses_what_has_lost_some() {
    let rng = &mut fastrand::Rng::with_seed(7);
    for number in (0..1000).map(|_| Quad::from_bits(rng.u128(..))) {
        let text = serde_json::to_string(&number).unwrap();
        assert_eq!(serde_json::from_str::<Quad>(&text).unwrap().to_bits(), number.to_bits());
    }
    let read =
        |text| serde_json::from_str::<Complex<Quad>>(text).map_err(|error| error.to_string());
    assert_eq!(read(r#"["1d3", " 0.1"]"#), Ok(Complex::new(quad!(1000), quad!(0.1))));
    assert!(read("[0.1, 0.1]").unwrap_err().contains("in quotes"));
    assert!(read(r#"["1,5", "0"]"#).unwrap_err().contains("','"));
}

/// Users keep these forms in files. The sample is that of the printed text, which has them last.
#[test]
fn serde_writes_and_reads_the_stored_sample() {
    for line in include_str!("../../tests/quad/stored.txt").lines() {
        let [bits, .., json, binary] = Vec::from_iter(line.split(' '))[..] else {
            panic!("{line}")
        };
        let number = Quad::from_bits(u128::from_str_radix(bits, 16).unwrap());
        assert_eq!(serde_json::to_string(&number).unwrap(), json);
        assert_eq!(serde_json::from_str::<Quad>(json).unwrap().to_bits(), number.to_bits());
        let byte = |at| u8::from_str_radix(&binary[at..at + 2], 16).unwrap();
        let bytes: Vec<u8> = (0..binary.len()).step_by(2).map(byte).collect();
        assert_eq!(postcard::to_slice(&number, &mut [0; 32]).unwrap(), bytes);
        assert_eq!(postcard::from_bytes::<Quad>(&bytes).unwrap().to_bits(), number.to_bits());
    }
}
