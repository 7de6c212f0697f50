//! Looks for a counterexample, by running both sides of a law on a few telling values.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use super::execute::Name;
use super::term::{Function, Key, Node, Number, Term, Terms};
use super::types::{Kind, Primitive, Ty};
use super::value::{self, Value};
use crate::op::ir::BinaryOp;

/// Evaluations of a term that one search may make.
const STEPS: usize = 60_000;
const MAX_TRIALS: usize = 900;

const SMALL: [f64; 4] = [0.0, 1.0, 2.0, 3.0];
const FLOATS: [f64; 9] =
    [0.0, 1.0, 2.0, 3.0, -1.0, -0.0, f64::NAN, f64::INFINITY, f64::NEG_INFINITY];

pub struct Search<'a> {
    pub terms: &'a Terms,
    pub names: &'a [Name],
    pub paths: &'a BTreeMap<Ty, Vec<Key>>,
    /// The types to try for those that the op's text leaves open. The rest are taken as `i64`.
    pub guesses: BTreeMap<Ty, Primitive>,
}

impl Search<'_> {
    /// Inputs on which the sides differ, with both results, as lines of text.
    pub fn counterexample(&self, sides: [Term; 2], labels: &[String; 2]) -> Option<String> {
        let (inputs, steps) = self.inputs_and_steps(sides);
        // A value that is compared whole has parts which could not be chosen apart from it.
        if inputs.keys().any(|&input| !self.terms.types.info(self.terms.ty(input)).parts.is_empty())
        {
            return None;
        }
        let trials = (STEPS / (steps.len() + inputs.len())).min(MAX_TRIALS);
        let stages = [0, 1, 2].map(|stage| {
            inputs
                .keys()
                .map(|&input| (input, self.choices(input, &steps, stage)))
                .collect::<Vec<_>>()
        });
        let mut random = 0x9e37_79b9_7f4a_7c15_u64;
        let mut found = None;
        for trial in 0..trials {
            let mut values = BTreeMap::new();
            for (input, choices) in &stages[trial * stages.len() / trials] {
                random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
                values.insert(*input, choices[(random >> 33) as usize % choices.len()]);
            }
            if self.differ(sides, &steps, &mut values)? {
                found = Some(values);
                break;
            }
        }
        let values = found?;

        let mut text = String::new();
        for operand in ["a", "b", "c"] {
            let mut own: Vec<_> =
                inputs.iter().filter(|(_, name)| name.starts_with(operand)).collect();
            own.sort_by_key(|(_, name)| *name);
            own.dedup_by_key(|(_, name)| *name);
            let own: Vec<_> = own
                .iter()
                .map(|(term, name)| format!("{name} = {}", self.show(values[term])))
                .collect();
            if !own.is_empty() {
                let _ = write!(text, "\n  {}", own.join(", "));
            }
        }
        for (label, side) in labels.iter().zip(sides).filter(|(label, _)| label.starts_with("op")) {
            let _ = write!(text, "\n  {label} = {}", self.show(values[&side]));
        }
        Some(text + &self.caveat(&values) + self.hint(&values))
    }

    /// The parts of the operands that the sides read, with their names; then the other terms.
    fn inputs_and_steps(&self, sides: [Term; 2]) -> (BTreeMap<Term, String>, Vec<Term>) {
        let (mut inputs, mut steps) = (BTreeMap::new(), BTreeSet::new());
        let mut pending = sides.to_vec();
        while let Some(term) = pending.pop() {
            if let Some(name) = self.input_name(term) {
                inputs.insert(term, name);
            } else if steps.insert(term) {
                pending.extend(self.terms.node(term).children());
            }
        }
        (inputs, steps.into_iter().collect())
    }

    fn input_name(&self, term: Term) -> Option<String> {
        match self.terms.node(term) {
            Node::Operand(index) => Some(["a", "b", "c"][*index].to_owned()),
            Node::Part(whole, key) => Some(format!("{}{key}", self.input_name(*whole)?)),
            _ => None,
        }
    }

    /// The values to try for an input. Later stages are bolder.
    fn choices(&self, input: Term, steps: &[Term], stage: usize) -> Vec<Value> {
        let ty = self.terms.ty(input);
        let named = steps.iter().filter(|&&term| self.terms.ty(term) == ty).filter_map(|&term| {
            matches!(self.terms.node(term), Node::Constant(_)).then(|| self.leaf(term))?
        });
        let named: Vec<_> = named.collect();
        let primitive = self.primitive(ty);
        let mut choices: Vec<_> = match primitive.kind {
            _ if !named.is_empty() => return named,
            Kind::Bool => return vec![Value::Bool(false), Value::Bool(true)],
            Kind::Float if stage > 0 => FLOATS.map(Value::Float).into(),
            _ => SMALL.map(|small| value::number(small as i128, primitive)).into(),
        };
        if stage > 0 && primitive.kind == Kind::Integer {
            choices.push(Value::Integer(-1));
        }
        if stage > 1 {
            let literals = steps.iter().filter(|&&term| self.terms.ty(term) == ty);
            choices.extend(literals.filter_map(|&term| self.leaf(term)));
            if primitive.kind != Kind::Float {
                let [least, greatest] = value::limits(primitive);
                choices.extend([-1, least, greatest].map(|edge| value::number(edge, primitive)));
            }
        }
        choices
    }

    /// `None` if some term cannot be run.
    fn differ(
        &self,
        sides: [Term; 2],
        steps: &[Term],
        values: &mut BTreeMap<Term, Value>,
    ) -> Option<bool> {
        let mut rounds = false;
        for &term in steps {
            let value = match self.terms.node(term) {
                Node::If(condition, yes, no) => {
                    values[if matches!(values[condition], Value::Bool(true)) { yes } else { no }]
                }
                Node::Apply(function, arguments) => {
                    let operands: Vec<_> =
                        arguments.iter().map(|argument| values[argument]).collect();
                    let value =
                        value::apply(*function, &operands, self.primitive(self.terms.ty(term)))?;
                    if let Value::Float(float) = value {
                        rounds |= value::rounds(*function);
                        // Rounding may have swayed a comparison, so this trial shows nothing.
                        if value::rounds(*function)
                            && float.is_finite()
                            && (float * 1024.0).fract() != 0.0
                        {
                            return Some(false);
                        }
                    }
                    value
                }
                _ => self.leaf(term)?,
            };
            values.insert(term, value);
        }
        Some(match sides.map(|side| values[&side]) {
            [Value::Float(x), Value::Float(y)] if x.is_nan() || y.is_nan() => {
                x.is_nan() != y.is_nan()
            }
            [Value::Float(x), Value::Float(y)] if rounds => x != y,
            [Value::Float(x), Value::Float(y)] => x.to_bits() != y.to_bits(),
            [x, y] => x != y,
        })
    }

    fn leaf(&self, term: Term) -> Option<Value> {
        match self.terms.node(term) {
            Node::Bool(value) => Some(Value::Bool(*value)),
            Node::Number(number) => value::constant(number, self.primitive(self.terms.ty(term))),
            // Constants may be equal or NaN, but the variants of an enum differ.
            Node::Constant(symbol) => {
                let name = self.names[symbol.0].text.rsplit_once("::")?.1;
                name.contains(char::is_lowercase).then_some(Value::Variant(*symbol))
            }
            _ => None,
        }
    }

    fn primitive(&self, ty: Ty) -> Primitive {
        let info = self.terms.types.info(ty);
        info.primitive
            .or(self.guesses.get(&ty).copied())
            .unwrap_or_else(|| Primitive::typical(info.kind))
    }

    fn show(&self, value: Value) -> String {
        match value {
            Value::Bool(value) => value.to_string(),
            Value::Integer(value) => value.to_string(),
            Value::Float(value) => format!("{value:?}"),
            Value::Variant(symbol) => self.names[symbol.0].text.clone(),
        }
    }

    /// The way out of the commonest mistake with floats.
    fn hint(&self, values: &BTreeMap<Term, Value>) -> &'static str {
        let unordered = |term: &Term| matches!(values[term], Value::Float(x) if x.is_nan() || x == 0.0 && x.is_sign_negative());
        let misleads = |term: &Term| match self.terms.node(*term) {
            Node::Apply(Function::Binary(BinaryOp::Lt | BinaryOp::Le), compared) => {
                compared.iter().any(unordered)
            }
            _ => false,
        };
        if values.keys().any(misleads) {
            "\n`<` and `>` do not order NaN and -0.0; `min`, `max`, `wins_min` and `wins_max` do"
        } else {
            ""
        }
    }

    /// Names the guessed types, where the figures depend on them.
    fn caveat(&self, values: &BTreeMap<Term, Value>) -> String {
        let mut guessed = BTreeMap::new();
        for (&term, value) in values {
            let ty = self.terms.ty(term);
            let portable = match (value, self.terms.node(term)) {
                (Value::Integer(_), Node::Apply(function, _)) if value::truncates(*function) => {
                    false
                }
                (Value::Integer(whole), _) => Number::UNIVERSAL.contains(whole),
                _ => true,
            };
            if let Some(path) = self.paths.get(&ty)
                && !portable
                && self.terms.types.info(ty).primitive.is_none()
            {
                guessed.insert(
                    ty,
                    format!("`{}` as `{}`", super::describe(path), self.primitive(ty).name),
                );
            }
        }
        let guessed: Vec<_> = guessed.into_values().collect();
        if guessed.is_empty() {
            String::new()
        } else {
            format!("\n  (taking {})", guessed.join(", "))
        }
    }
}
