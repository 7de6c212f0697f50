//! Fields of other crates' types.

use reducible::{Fieldwise, Max, Reducible, Sum, recast, reduce_op};

use crate::routes::check;

/// Like a SIMD library's vector: over-aligned, and with a `Deref` that an op must not run.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, align(16))]
struct Vector([f32; 4]);

// SAFETY: it is four floats.
unsafe impl bytemuck::Zeroable for Vector {}
// SAFETY: it is four floats.
unsafe impl bytemuck::Pod for Vector {}

impl std::ops::Deref for Vector {
    type Target = [f32; 4];

    fn deref(&self) -> &[f32; 4] {
        panic!("an op ran another crate's code")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Reducible)]
struct Body {
    #[reduce(max)]
    kind: u8,
    #[reduce(sum, as = [f32; 4])]
    force: Vector,
    #[reduce(as = [[f32; 4]; 2])]
    #[reduce(min)]
    corners: [Vector; 2],
}

fn body(kind: u8, force: f32, corner: f32) -> Body {
    Body { kind, force: Vector([force, 0.0, -force, 1.0]), corners: [Vector([corner; 4]); 2] }
}

#[test]
fn built_in_ops_and_rules_see_the_element() {
    let inputs = [body(1, 2.0, 5.0), body(3, 0.5, 4.0)];
    let force = Vector([2.5, 0.0, -2.5, 2.0]);
    check(Fieldwise, &inputs, Body { force, ..inputs[1] });
    check(Sum, &inputs, Body { force, ..body(4, 0.0, 9.0) });
    check(Max, &inputs, Body { force: Vector([2.0, 0.0, -0.5, 1.0]), ..body(3, 0.0, 5.0) });
}

#[test]
fn a_body_recasts_the_field() {
    reduce_op! {
        op Turn(a: Body, b: Body) {
            let [x, y, z, w]: [f32; 4] = recast(b.force);
            Body { force: recast([w, z, y, x]), ..a }
        }
    }
    let inputs = [body(1, 2.0, 5.0), body(3, 0.5, 4.0)];
    check(Turn, &inputs, Body { force: Vector([1.0, -0.5, 0.0, 0.5]), ..inputs[0] });
}

#[test]
fn a_generic_field_can_be_a_key() {
    #[derive(Clone, Copy, Debug, PartialEq, Reducible)]
    #[reduce(choose(min(at)))]
    struct First<V> {
        #[reduce(as = [f32; 4])]
        at: V,
        id: u64,
    }

    let inputs = [2.0, 1.0].map(|z| First { at: Vector([0.0, 0.0, z, -z]), id: z as u64 });
    check(Fieldwise, &inputs, inputs[1]);
}

#[test]
fn a_field_keeps_its_own_type_in_the_identity() {
    macro_rules! standing_as_a_float {
        ($own:ty) => {{
            #[derive(Clone, Copy, Reducible)]
            struct Disguised(#[reduce(as = f64)] $own);
            Disguised::SHAPE.fingerprint
        }};
    }
    #[derive(Clone, Copy, Reducible)]
    struct Hidden(#[reduce(as = u64)] f64);
    reduce_op! {
        op Add(a: Hidden, b: Hidden) { Hidden(a.0 + b.0) }
    }
    const { assert!(<Add as reducible::Op<Hidden>>::FLOATS) };
    assert_eq!(standing_as_a_float!(u64), standing_as_a_float!(u64));
    assert_ne!(standing_as_a_float!(u64), standing_as_a_float!(i64));
}
