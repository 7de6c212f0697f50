//! Checks that all ranks hold the same value.

use crate::element::in_default_environment;
use crate::{Max, Min, Op, Reducible};

/// Checks that all ranks hold the same value. Reduce it with [`Fieldwise`](crate::Fieldwise).
///
/// It keeps the least and the greatest value of each field, so the result does not depend on the
/// order of the ranks, and shows how far apart they are.
///
/// ```
/// use reducible::ops::{Agreement, Verdict};
/// use reducible::{Fieldwise, Op};
///
/// let steps = Fieldwise.combine(Agreement::from(40), Agreement::abstain());
/// assert_eq!(steps.verdict(), Verdict::Agreed(40));
/// let steps = Fieldwise.combine(steps, Agreement::from(41));
/// assert_eq!(steps.verdict(), Verdict::Disagreed { least: 40, greatest: 41 });
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Reducible)]
#[reduce(only(fieldwise))]
pub struct Agreement<T> {
    #[reduce(min)]
    least: T,
    #[reduce(max)]
    greatest: T,
    #[reduce(max)]
    voted: bool,
}

/// What an [`Agreement`] found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict<T> {
    /// Everyone abstained.
    NoValue,
    /// All the values equal this one.
    Agreed(T),
    /// Some values differ, or one holds a NaN.
    Disagreed {
        /// The least value of each field.
        least: T,
        /// The greatest value of each field.
        greatest: T,
    },
}

impl<T: Reducible + PartialEq> Agreement<T>
where
    Min: Op<T>,
    Max: Op<T>,
{
    /// No value, which agrees with any.
    pub fn abstain() -> Self {
        let (least, greatest) = Min::identity()
            .zip(Max::identity())
            .expect("`Min` and `Max` have an identity on every element");
        Self { least, greatest, voted: false }
    }

    /// Whether the values agree, by `==`.
    pub fn verdict(&self) -> Verdict<T> {
        match *self {
            Self { voted: false, .. } => Verdict::NoValue,
            Self { least, .. } if self.is_unanimous() => Verdict::Agreed(least),
            Self { least, greatest, .. } => Verdict::Disagreed { least, greatest },
        }
    }

    /// The common value, if there is one.
    pub fn value(&self) -> Option<T> {
        (self.voted && self.is_unanimous()).then_some(self.least)
    }

    fn is_unanimous(&self) -> bool {
        in_default_environment(|| self.least == self.greatest)
    }
}

impl<T: Reducible> From<T> for Agreement<T> {
    fn from(value: T) -> Self {
        Self { least: value, greatest: value, voted: true }
    }
}
