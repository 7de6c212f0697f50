//! Turns a failed trial into a counterexample: the inputs that matter, and what it needs of the types.

use std::fmt::Write;
use std::ops::Range;

use super::bench::{Bench, Difference};
use super::typing::{ROWS, Var};
use super::value::{Usage, Value};
use super::world::Step;
use crate::op::prove::term::Key;
use crate::op::prove::types::Kind;

/// The most steps to spend on finding the inputs that matter, and the most of those to show.
const STEPS_TO_SHRINK: usize = 400_000;
const MAX_SHOWN: usize = 60;

const NAN_HINT: &str =
    "`<` and `>` do not order NaN and -0.0; `min`, `max`, `wins_min` and `wins_max` do";

pub struct Counterexample {
    /// Lines for a message, each after a line break. The inputs that they omit make no difference.
    pub text: String,
    /// It holds if these parts of the element are so.
    pub needs: Vec<(Vec<Key>, Need)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Need {
    Type(&'static str),
    /// It is an integer type with these values, or perhaps a real one.
    Holds {
        low: i128,
        high: i128,
        or_real: bool,
    },
    Real,
    Length {
        least: usize,
        exactly: bool,
    },
    /// It has more than one value.
    Varies,
    Variant(String),
}

impl Bench<'_> {
    pub fn describe(&self, mut inputs: Vec<Value>) -> Option<Counterexample> {
        let (all, mut steps) = (0..inputs.len(), STEPS_TO_SHRINK);
        self.forget(&mut inputs, all, &mut steps);
        self.simplify(&mut inputs, &mut steps);
        let difference = self.try_on(&inputs).1?;
        let is_known = |value: &&Value| !matches!(value, Value::Unknown);
        (inputs.iter().filter(is_known).count() <= MAX_SHOWN).then_some(())?;

        let mut text = String::new();
        for (number, (name, _)) in self.wholes.iter().enumerate() {
            let known = self
                .leaves
                .iter()
                .zip(&inputs)
                .filter(|(leaf, value)| leaf.whole == number && is_known(value));
            let mut parts: Vec<_> =
                known.map(|(leaf, value)| self.equation(name, &leaf.path, value)).collect();
            parts.sort_by_key(|part| part.split(['[', ' ']).next().map(str::to_owned));
            if !parts.is_empty() {
                let _ = write!(text, "\n  {}", parts.join(", "));
            }
        }
        for (side, value) in difference.sides.iter().filter(|(side, _)| side.starts_with("op")) {
            let _ = write!(text, "\n  {}", self.equation(side, &difference.path, value));
        }
        let (needs, remarks) = self.needs(&inputs, &difference);
        if !remarks.is_empty() {
            let _ = write!(text, "\n  ({})", remarks.join(", "));
        }
        if difference.run.compared_unordered {
            let _ = write!(text, "\n{NAN_HINT}");
        }
        Some(Counterexample { text, needs })
    }

    /// Makes as many of these inputs unknown as can be, while the law still fails.
    fn forget(&self, inputs: &mut [Value], range: Range<usize>, steps: &mut usize) {
        if *steps == 0 || inputs[range.clone()].iter().all(|value| matches!(value, Value::Unknown))
        {
            return;
        }
        let kept = inputs[range.clone()].to_vec();
        inputs[range.clone()].fill(Value::Unknown);
        if !self.fails(inputs, steps) {
            inputs[range.clone()].clone_from_slice(&kept);
            if range.len() > 1 {
                let middle = range.start.midpoint(range.end);
                self.forget(inputs, middle..range.end, steps);
                self.forget(inputs, range.start..middle, steps);
            }
        }
    }

    /// Puts small numbers in place of the others, while the law still fails.
    fn simplify(&self, inputs: &mut [Value], steps: &mut usize) {
        for at in 0..inputs.len() {
            let small = match inputs[at] {
                Value::Integer(whole, var) if !(0..4).contains(&whole) => {
                    [0, 1, 2].map(|small| Value::Integer(small, var))
                }
                Value::Float(float, var) if float.is_nan() => {
                    [0.0, 1.0, f64::NAN].map(|small| Value::Float(small, var))
                }
                Value::Float(float, var)
                    if float.is_sign_negative() || !(0.0..4.0).contains(&float) =>
                {
                    [0.0, 1.0, 2.0].map(|small| Value::Float(small, var))
                }
                _ => continue,
            };
            let bold = inputs[at].clone();
            if !small.into_iter().any(|small| {
                inputs[at] = small;
                self.fails(inputs, steps)
            }) {
                inputs[at] = bold;
            }
        }
    }

    /// False too once the steps are spent.
    fn fails(&self, inputs: &[Value], steps: &mut usize) -> bool {
        if *steps == 0 {
            return false;
        }
        let (spent, difference) = self.try_on(inputs);
        *steps = steps.saturating_sub(spent);
        difference.is_some()
    }

    fn equation(&self, whole: &str, path: &[Step], value: &Value) -> String {
        let path: String = path.iter().map(|&step| self.world.key(step).to_string()).collect();
        let is_unsigned =
            |var| self.world.primitive(var).is_some_and(|ty| ty.kind == Kind::Unsigned);
        let value = match *value {
            Value::Bool(value) => value.to_string(),
            Value::Integer(value, var) if is_unsigned(var) => (value as u128).to_string(),
            Value::Integer(value, _) => value.to_string(),
            Value::Float(value, _)
                if value.is_nan()
                    && value.is_sign_negative()
                    && super::floats::bits_are_known(value) =>
            {
                "-NaN".to_owned()
            }
            Value::Float(value, var)
                if self.world.primitive(var).is_some_and(|ty| ty.name == "f32") =>
            {
                format!("{:?}", value as f32)
            }
            Value::Float(value, _) => format!("{value:?}"),
            Value::Variant(number) => {
                self.world.symbols.variants.get(number).cloned().unwrap_or(number.to_string())
            }
            _ => "_".to_owned(),
        };
        format!("{whole}{path} = {value}")
    }

    /// What the trial assumed: the conditions that rustc can check, and remarks for the message.
    fn needs(
        &self,
        inputs: &[Value],
        difference: &Difference<'_>,
    ) -> (Vec<(Vec<Key>, Need)>, Vec<String>) {
        let (typing, mut needs, mut remarks) = (self.world.typing, Vec::new(), Vec::new());
        for (var, path) in self.program.paths(self.program.element) {
            let info = typing.info(var);
            let mut leaves = self.leaves.iter().zip(inputs);
            let is_given =
                leaves.any(|(leaf, value)| leaf.ty == var && !matches!(value, Value::Unknown));
            let usage = difference.run.usages[var.0];
            let mut need = |need| needs.push((path.clone(), need));
            if let Some(length) = info
                .array
                .map(|(_, length)| length)
                .filter(|&length| typing.info(length).count.is_none())
            {
                let least = self.world.length(length).unwrap_or(0);
                match &typing.info(length).parameter {
                    Some(name) if name == ROWS => remarks.push(format!("with {ROWS} {least}")),
                    Some(name) => remarks.push(format!("with `{name}` = {least}")),
                    None => need(Need::Length { least, exactly: difference.run.measured_an_array }),
                }
            }
            for name in info
                .variants
                .iter()
                .filter_map(|&at| self.world.symbols.variants[at].rsplit("::").next())
            {
                need(Need::Variant(name.trim_start_matches("r#").to_owned()));
            }
            let Some(ty) = self
                .world
                .primitive(var)
                .filter(|_| is_given || usage.range.is_some() || usage.specific)
            else {
                continue;
            };
            match (&info.parameter, info.primitive, info.classes) {
                (_, Some(named), _) if named.name.ends_with("size") && !fits_32_bits(usage) => {
                    remarks.push(format!("if `{}` has 64 bits", named.name));
                }
                (_, Some(_), _) => {}
                (Some(name), ..) => remarks.push(format!("with `{name}` as `{}`", ty.name)),
                (.., None) => {
                    remarks.push(format!(
                        "0 and 1 stand for two values of `{}`",
                        crate::op::prove::describe(&path)
                    ));
                    need(Need::Varies);
                }
                _ => need(self.need(var, usage).unwrap_or(Need::Type(ty.name))),
            }
        }
        remarks.dedup();
        (needs, remarks)
    }

    /// What a guessed type must be, unless it must be that very type.
    fn need(&self, var: Var, usage: Usage) -> Option<Need> {
        let ty = self
            .world
            .primitive(var)
            .filter(|ty| !usage.specific && ty.kind != Kind::Bool && ty.bits < 128)?;
        let (low, high) = usage.range?;
        let or_real = !usage.integral && low.abs().max(high.abs()) <= 4096;
        Some(if ty.kind == Kind::Float { Need::Real } else { Need::Holds { low, high, or_real } })
    }
}

fn fits_32_bits(usage: Usage) -> bool {
    !usage.specific
        && usage.range.is_none_or(|(low, high)| low.abs().max(high.abs()) <= i32::MAX.into())
}
