//! The built-in methods. Each is a function of the same name in the runtime's `op::lang`.

/// How the type of an argument, or of the result, relates to the receiver's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// The receiver's type.
    Same,
    /// The type of the receiver's items.
    Item,
    /// A pair of the receiver's type and a fixed one.
    Paired,
    /// A type that the method or the receiver fixes.
    Fixed,
}

macro_rules! methods {
    ($($args:tt -> $output:ident { $($(#[$doc:meta])* $method:ident $name:literal)* })*) => {
        /// A built-in method. All are pure and total.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Method {
            $($($(#[$doc])* $method,)*)*
        }

        impl Method {
            pub const ALL: &[Self] = &[$($(Self::$method,)*)*];

            pub fn name(self) -> &'static str {
                match self {
                    $($(Self::$method => $name,)*)*
                }
            }

            /// The arguments after the receiver, and the result.
            pub fn signature(self) -> (&'static [Slot], Slot) {
                use Slot::*;
                match self {
                    $($(Self::$method)|* => (&$args, $output),)*
                }
            }
        }
    };
}

// `wrapping_add` and the like are not listed: they are lowered to the operators, which wrap.
methods! {
    [Same] -> Same {
        /// The built-in op `Min`: NaN wins, and -0 < +0.
        Min "min"
        /// The built-in op `Max`.
        Max "max"
        SaturatingAdd "saturating_add" SaturatingSub "saturating_sub" SaturatingMul "saturating_mul"
        RemEuclid "rem_euclid" DivEuclid "div_euclid" DivCeil "div_ceil"
        Copysign "copysign" Powf "powf" Hypot "hypot" Atan2 "atan2"
    }
    [Same, Same] -> Same {
        /// `x.max(low).min(high)`
        Clamp "clamp"
        /// `x.div_or(y, fallback)` is `fallback` if `y == 0`, and else `x / y`.
        DivOr "div_or"
        RemOr "rem_or"
        /// Fused: rounds once.
        MulAdd "mul_add"
    }
    [] -> Same {
        Abs "abs" Signum "signum" Recip "recip" Sqrt "sqrt" Conj "conj"
        Floor "floor" Ceil "ceil" Trunc "trunc" Fract "fract"
        Round "round" RoundTiesEven "round_ties_even"
        /// Zero for a negative number.
        Isqrt "isqrt"
        SwapBytes "swap_bytes" ReverseBits "reverse_bits"
        Exp "exp" Exp2 "exp2" ExpM1 "exp_m1" Ln "ln" Ln1p "ln_1p" Log2 "log2" Log10 "log10"
        Cbrt "cbrt" Sin "sin" Cos "cos" Tan "tan" Asin "asin" Acos "acos" Atan "atan"
        Sinh "sinh" Cosh "cosh" Tanh "tanh" Asinh "asinh" Acosh "acosh" Atanh "atanh"
    }
    [Same] -> Fixed {
        /// Compares in IEEE's total order, where only equal bits are equal; on integers it is `<`.
        /// Also written `x.total_cmp(&y).is_lt()`.
        TotalLt "total_lt"
        TotalLe "total_le" TotalGt "total_gt" TotalGe "total_ge"
        TotalEq "total_eq" TotalNe "total_ne"
        /// Whether `Max` prefers the receiver: NaN beats every number, and +0 beats -0. Tuples go by
        /// the first parts that do not tie.
        WinsMax "wins_max"
        WinsMin "wins_min"
        /// Neither wins: both are NaN, or they have the same bits.
        Ties "ties"
        AbsDiff "abs_diff"
    }
    [] -> Fixed {
        IsNan "is_nan" IsFinite "is_finite" IsInfinite "is_infinite"
        IsSignNegative "is_sign_negative" IsSignPositive "is_sign_positive"
        ToBits "to_bits" UnsignedAbs "unsigned_abs" NormSqr "norm_sqr"
        CountOnes "count_ones" CountZeros "count_zeros"
        LeadingZeros "leading_zeros" TrailingZeros "trailing_zeros"
        /// Zero for a number below one.
        Ilog2 "ilog2"
        Len "len"
    }
    [Fixed] -> Same {
        Pow "pow" Powi "powi" Scale "scale" Ldexp "ldexp"
        RotateLeft "rotate_left" RotateRight "rotate_right"
        UnboundedShl "unbounded_shl" UnboundedShr "unbounded_shr"
    }
    [] -> Paired {
        /// The fraction, from 0.5 up to 1, and the exponent. Zero, infinities and NaN get exponent 0.
        Frexp "frexp"
    }
    [Same] -> Paired {
        OverflowingAdd "overflowing_add" OverflowingSub "overflowing_sub"
        OverflowingMul "overflowing_mul"
    }
    [Fixed, Item] -> Item {
        /// `array.get_or(index, fallback)`
        GetOr "get_or"
    }
}

impl Method {
    /// Whether it is a call into `libm`.
    #[rustfmt::skip]
    pub fn is_transcendental(self) -> bool {
        use Method::*;
        matches!(
            self,
            Powf | Hypot | Atan2 | Exp | Exp2 | ExpM1 | Ln | Ln1p | Log2 | Log10 | Cbrt | Sin | Cos
                | Tan | Asin | Acos | Atan | Sinh | Cosh | Tanh | Asinh | Acosh | Atanh
        )
    }
}
