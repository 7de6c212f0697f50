//! What a program can do to a column of numbers, and roughly what that costs.
//!
//! Quad arithmetic and comparisons have vector kernels. Everything else is a loop over the function
//! that the scalar code calls.

use std::any::TypeId;
use std::sync::atomic::{Ordering, compiler_fence};

use super::program::Action;
use crate::element::quad::slices::{ColumnKernel, Form};
use crate::element::{Kind, Leaf, Quad, Reducible, Shape};
use crate::op::lang::{self, Integer, Number, Real, Scalar};

/// Picoseconds for each element, on a core with AVX2. Only their proportions matter.
pub type Cost = usize;

/// What it costs to pass over contiguous bytes.
pub const fn stream_cost(size: usize) -> Cost {
    15 * size
}

/// What it costs to move each element's bytes on their own.
pub const fn move_cost(size: usize) -> Cost {
    200 + stream_cost(size)
}

/// # Safety
///
/// Each is an aligned run of `count` values. `out` is one of the operands, or overlaps none.
pub type Kernel = unsafe fn(out: *mut u8, a: *const u8, b: *const u8, count: usize);

#[derive(Clone, Copy)]
pub enum Code {
    Kernel(Kernel),
    Loop(ColumnKernel),
}

/// A function of up to three operands.
#[derive(Clone, Copy)]
pub struct Primitive {
    pub code: Code,
    pub output: &'static Shape,
    pub cost: Cost,
    /// What the scalar loop would spend on it.
    pub scalar_cost: Cost,
}

impl Primitive {
    pub const fn of_op(kernel: Kernel, output: &'static Shape, batched: bool) -> Self {
        let scalar_cost =
            if output.has_quad { 500 * output.size } else { stream_cost(output.size) };
        let cost = if output.has_quad && batched { scalar_cost / 3 } else { scalar_cost };
        // The compiler merges a body's cheap steps into one pass.
        let scalar_cost = if output.has_quad { scalar_cost } else { 0 };
        Self { code: Code::Kernel(kernel), output, cost, scalar_cost }
    }

    pub fn action(&self) -> Action {
        match self.code {
            Code::Kernel(kernel) => Action::Kernel(kernel),
            Code::Loop(each) => Action::Loop(each),
        }
    }
}

/// A primitive that calls a function on each element, with operands of the given types.
macro_rules! each {
    ($output:ty = $function:expr, $($operand:ty),*) => {{
        let each: ColumnKernel = |&columns, count| {
            for index in 0..count {
                let mut next = 0;
                // SAFETY: the columns hold `count` values of these types.
                unsafe {
                    let result: $output = $function($({
                        next += 1;
                        columns[next].at(index).cast::<$operand>().read()
                    }),*);
                    columns[0].at(index).cast::<$output>().write(result);
                }
                // Keeps the loop small. With unknown strides, vectors would gain it nothing.
                compiler_fence(Ordering::SeqCst);
            }
        };
        let work = if const { false $(|| <$operand>::SHAPE.has_quad)* || <$output>::SHAPE.has_quad } { 600 } else { 0 };
        Primitive { code: Code::Loop(each), output: <$output>::SHAPE, cost: work + 600, scalar_cost: work }
    }};
}

/// Evaluates `$integer` or `$real` with `$number` as the type of a shape.
macro_rules! with_type {
    ($shape:expr, $number:ident => $integer:expr, $real:expr) => {
        with_type!(storage($shape)?, $number, [U8 u8 U16 u16 U32 u32 U64 u64 I8 i8 I16 i16 I32 i32 I64 i64] $integer,
            [F32 f32 F64 f64 Quad Quad] $real)
    };
    ($leaf:expr, $number:ident, $([$($name:ident $type:ident)*] $value:expr),*) => {
        match $leaf {
            $($(Leaf::$name => {
                type $number = $type;
                $value
            })*)*
            _ => None,
        }
    };
}

/// The number type that holds a value of this shape.
pub fn storage(shape: &Shape) -> Option<Leaf> {
    use Leaf::*;
    let by_size = |leaves: [Leaf; 4]| leaves.get(shape.size.checked_ilog2()? as usize).copied();
    match shape.kind {
        Kind::Leaf(Bool | U8 | U16 | U32 | U64 | Usize) | Kind::Enum(_) => {
            by_size([U8, U16, U32, U64])
        }
        Kind::Leaf(I8 | I16 | I32 | I64 | Isize) => by_size([I8, I16, I32, I64]),
        Kind::Leaf(float @ (F32 | F64 | Quad)) => Some(float),
        _ => None,
    }
}

/// The shape of the first number type that passes the test, given its name and its id.
pub fn number_type(test: impl Fn(&str, TypeId) -> bool) -> Option<&'static Shape> {
    macro_rules! numbers {
        ($($number:ty)*) => { [$((<$number>::SHAPE, TypeId::of::<$number>())),*] };
    }
    let numbers = numbers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize f32 f64 Quad).into_iter();
    #[cfg(feature = "f128")]
    let numbers = numbers.chain(numbers!(f128::f128));
    numbers.into_iter().find(|(shape, id)| test(shape.name, *id)).map(|(shape, _)| shape)
}

/// The language's function of this name, on operands of this shape.
pub fn function(name: &str, shape: &'static Shape) -> Option<Primitive> {
    let vector = if storage(shape)? == Leaf::Quad { quad(name) } else { None };
    let found = vector.or_else(|| with_type!(shape, T => integer::<T>(name), real::<T>(name)))?;
    let is_test = matches!(found.output.kind, Kind::Leaf(Leaf::Bool | Leaf::U128));
    Some(if is_test { found } else { Primitive { output: shape, ..found } })
}

fn quad(name: &str) -> Option<Primitive> {
    macro_rules! kernels {
        ($($function:ident $cost:literal $scalar_cost:literal $output:expr;)*) => {
            match name {
                $(stringify!($function) => Some(Primitive {
                    // SAFETY: the same contract, and the CPU can run the current form.
                    code: Code::Loop(|columns, count| unsafe { (Form::current().columns.$function)(columns, count) }),
                    output: $output,
                    cost: $cost,
                    scalar_cost: $scalar_cost,
                }),)*
                _ => None,
            }
        };
    }
    kernels! {
        add 3400 11000 Quad::SHAPE;
        sub 3400 11000 Quad::SHAPE;
        mul 3400 9000 Quad::SHAPE;
        div 6000 16000 Quad::SHAPE;
        sqrt 4000 30000 Quad::SHAPE;
        mul_add 7000 24000 Quad::SHAPE;
        min 900 2000 Quad::SHAPE;
        max 900 2000 Quad::SHAPE;
        from_u64 800 1500 Quad::SHAPE;
        from_i64 800 1500 Quad::SHAPE;
        lt 1000 1500 WIDE_FLAG;
        le 1000 1500 WIDE_FLAG;
        equal 800 800 WIDE_FLAG;
    }
}

/// What a comparison of quads gives: a `bool` at the start of a quad's room.
pub const WIDE_FLAG: &Shape = u128::SHAPE;

/// Matches a name against functions of `lang`, grouped by their types.
macro_rules! functions {
    ($name:ident, $($operands:tt -> $output:ty: $($function:ident)*;)*) => {
        match $name {
            $($(stringify!($function) => Some(functions!($output, $function, $operands)),)*)*
            _ => None,
        }
    };
    ($output:ty, $function:ident, ($($operand:ty),*)) => { each!($output = lang::$function, $($operand),*) };
}

fn scalar<T: Scalar>(name: &str) -> Option<Primitive> {
    let shared = functions!(name, (T) -> T: neg abs signum; (T, T) -> T: rem; (T, T) -> bool: total_lt total_eq wins_min wins_max ties;);
    if const { T::SHAPE.has_quad } {
        return shared;
    }
    shared.or(functions!(name, (T, T) -> T: add sub mul div min max; (T, T) -> bool: lt le equal;))
}

fn integer<T: Integer>(name: &str) -> Option<Primitive> {
    let found = functions!(name, (T, T) -> T: and or xor shl shr saturating_add saturating_sub;);
    found.or(scalar::<T>(name))
}

fn real<T: Real>(name: &str) -> Option<Primitive> {
    let shared = functions!(name,
        (T) -> T: floor ceil trunc fract round round_ties_even;
        (T, T) -> T: copysign;
        (T) -> bool: is_nan is_finite is_infinite is_sign_negative is_sign_positive;
    );
    if const { T::SHAPE.has_quad } {
        return shared.or(scalar::<T>(name)).or_else(|| elementary(name));
    }
    shared.or(functions!(name, (T) -> T: sqrt; (T, T, T) -> T: mul_add;)).or(scalar::<T>(name))
}

/// These stay scalar, but the arithmetic around them need not.
fn elementary(name: &str) -> Option<Primitive> {
    const COST: Cost = 80_000;
    let found = functions!(name,
        (Quad) -> Quad: exp exp2 exp_m1 ln ln_1p log2 log10 cbrt sin cos tan asin acos atan;
        (Quad) -> Quad: sinh cosh tanh asinh acosh atanh;
        (Quad, Quad) -> Quad: powf hypot atan2;
    )?;
    Some(Primitive { cost: COST + found.cost, scalar_cost: COST + found.scalar_cost, ..found })
}

/// `x as T`. A narrow integer converts only to the widest of its kind, from which all else follows.
pub fn conversion(from: &Shape, to: &'static Shape) -> Option<Primitive> {
    fn to_any<S: Scalar>(to: &'static Shape) -> Option<Primitive> {
        let found = match (storage(S::SHAPE)?, storage(to)?) {
            (Leaf::U64, Leaf::Quad) => quad("from_u64"),
            (Leaf::I64, Leaf::Quad) => quad("from_i64"),
            _ => with_type!(to, T => Some(cast::<S, T>()), Some(cast::<S, T>())),
        }?;
        Some(Primitive { output: to, ..found })
    }
    fn cast<S: Scalar, T: Number>() -> Primitive {
        each!(T = lang::cast, S)
    }
    let narrow = with_type!(storage(from)?, S,
        [U8 u8 U16 u16 U32 u32] Some(cast::<S, u64>()), [I8 i8 I16 i16 I32 i32] Some(cast::<S, i64>()));
    narrow.or_else(|| with_type!(storage(from)?, S, [U64 u64 I64 i64 F32 f32 F64 f64 Quad Quad] to_any::<S>(to)))
}
