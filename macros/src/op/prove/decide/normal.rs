//! Normal forms: two terms with the same one are equal in the current case.

use super::case::{Case, Question};
use super::{Attempt, Halt, InnerLaw, Precision, Step};
use crate::op::ir::{BinaryOp, Conversion, Method, UnaryOp};
use crate::op::prove::term::{Function, Key, Node, Number, Symbol, Term};
use crate::op::prove::types::Kind;

impl Attempt<'_> {
    pub(super) fn normal(&mut self, term: Term, precision: Precision) -> Step {
        if self.normal_forms.len() <= term.0 {
            self.normal_forms.resize(term.0 + 1, [(term, 0); 3]);
        }
        let (known, case_number) = self.normal_forms[term.0][precision as usize];
        if case_number == self.case_number {
            return Ok(known);
        }
        self.spend(1)?;
        let mut form = self.rewrite(term, precision)?;
        if !matches!(self.terms.node(form), Node::Bool(_)) {
            form = match self.kind(form) {
                Kind::Bool => self.terms.boolean(self.ask(Question::IsTrue(form))?),
                _ => self.representative(form, precision),
            };
        }
        self.normal_forms[term.0][precision as usize] = (form, self.case_number);
        Ok(form)
    }

    pub(super) fn holds(&mut self, condition: Term, precision: Precision) -> Step<bool> {
        let form = self.normal(condition, precision.max(Precision::Exact))?;
        Ok(form == self.terms.boolean(true))
    }

    fn rewrite(&mut self, term: Term, precision: Precision) -> Step {
        if let Some(&value) = self.premises.values.get(&term) {
            return self.normal(value, precision);
        }
        if let Node::Part(whole, _) = *self.terms.node(term)
            && self.normal(whole, precision)? == whole
        {
            return Ok(self.terms.retyped(term));
        }
        let node = match self.terms.node(term).clone() {
            Node::If(condition, yes, no) => {
                let taken = if self.holds(condition, precision)? { yes } else { no };
                return self.normal(taken, precision);
            }
            Node::Apply(function, arguments) => {
                return self.apply(term, function, &arguments, precision);
            }
            Node::Part(whole, key) => Node::Part(self.normal(whole, precision)?, key),
            Node::Repeat(item) => Node::Repeat(self.normal(item, precision)?),
            Node::Filled(depth, _, after) => self.for_all(term, depth, after, precision)?,
            Node::Record(base, mut parts) => {
                self.spend(parts.len())?;
                for part in parts.values_mut() {
                    *part = self.normal(*part, precision)?;
                }
                Node::Record(base.map(|base| self.normal(base, precision)).transpose()?, parts)
            }
            Node::Length(array) => Node::Length(self.terms.types.find(array)),
            Node::Number(Number::Least) if self.kind(term) == Kind::Unsigned => {
                Node::Number(Number::Whole(0))
            }
            _ => return Ok(self.terms.retyped(term)),
        };
        Ok(self.terms.make(node, self.terms.ty(term)))
    }

    /// What the case says of the item at the counter holds for that item alone. So the whole result of
    /// a loop gets a form that is right in every case.
    fn for_all(
        &mut self,
        filled: Term,
        depth: usize,
        after: Term,
        precision: Precision,
    ) -> Step<Node> {
        let is_the_array = self.terms.is_indexed_by(filled, depth);
        let round = if is_the_array { self.terms.part(after, &Key::Each) } else { after };
        let current = self.begin(Case::default());
        let form = self.normal(round, precision);
        (self.case, self.case_number) = current;
        match form {
            Err(Halt::TooLarge) => Err(Halt::TooLarge),
            form => Ok(Node::Apply(Function::ForAll(depth), vec![form.unwrap_or(round)])),
        }
    }

    fn apply(
        &mut self,
        term: Term,
        function: Function,
        arguments: &[Term],
        precision: Precision,
    ) -> Step {
        if let Function::Op(op) = function {
            let is_number = |&value: &Term| matches!(self.terms.node(value), Node::Number(_));
            let meets_a_number =
                arguments.iter().filter_map(|x| self.premises.values.get(x)).any(is_number);
            return match self.names[op.0].on_numbers.filter(|_| meets_a_number) {
                Some(function) => self.apply(term, function, arguments, precision),
                None => self.inner_op(term, op, arguments, precision),
            };
        }
        let inner = precision.min(tolerated(function));
        let arguments = arguments.iter().map(|&argument| self.normal(argument, inner));
        let mut arguments = arguments.collect::<Step<Vec<_>>>()?;
        let Some(&first) = arguments.first() else {
            return Ok(self.terms.make(Node::Apply(function, arguments), self.terms.ty(term)));
        };
        if let Some(answer) = self.condition(function, &arguments)? {
            return Ok(self.terms.boolean(answer));
        }
        if let Some(value) = self.arithmetic(function, &arguments, precision)? {
            return Ok(value);
        }
        if let Some(value) = self.modular(function, &arguments, self.terms.ty(term))? {
            return Ok(value);
        }
        if function == Function::Method(Method::Copysign) {
            for (position, argument) in arguments.iter_mut().enumerate() {
                if let Node::Apply(Function::Method(Method::Copysign), inner) =
                    self.terms.node(*argument)
                {
                    *argument = inner[position];
                }
            }
        }
        // Which NaN comes out of a float operation may depend on the order of its operands.
        if precision > Precision::Bits || self.kind(first).is_discrete() {
            if let Some(value) = self.regroup(function, &arguments)? {
                return Ok(value);
            }
            if is_symmetric(function) {
                arguments[..2].sort();
            }
        }
        Ok(self.terms.make(Node::Apply(function, arguments), self.terms.ty(term)))
    }

    /// The functions that are associative and commutative with no rounding, and `abs`.
    fn regroup(&mut self, function: Function, arguments: &[Term]) -> Step<Option<Term>> {
        let (Function::Method(method), x) = (function, arguments[0]) else { return Ok(None) };
        let unsigned = self.kind(x) == Kind::Unsigned;
        let neutral = match method {
            Method::Abs => {
                let settled = matches!(self.terms.node(x), Node::Apply(inner, _) if *inner == function)
                    || matches!(self.terms.node(x), Node::Number(Number::Nan | Number::Whole(0)));
                return Ok(settled.then_some(x));
            }
            Method::Min | Method::Max
                if self.compared_extremes.contains(&self.terms.ty(x)) && self.is_ordered(x) =>
            {
                return self.extreme(method, x, arguments[1]).map(Some);
            }
            Method::Min | Method::Max => None,
            Method::SaturatingAdd if unsigned => Some(0),
            Method::SaturatingMul if unsigned => Some(1),
            _ => return Ok(None),
        };
        let mut operands = Vec::new();
        for &argument in arguments {
            match self.terms.node(argument) {
                Node::Apply(inner, nested) if *inner == function => operands.extend(nested),
                _ if neutral.is_some() && self.terms.whole(argument) == neutral => {}
                _ => operands.push(argument),
            }
        }
        self.spend(operands.len())?;
        operands.sort();
        if neutral.is_none() {
            operands.dedup();
        }
        Ok(Some(match operands[..] {
            [] => x,
            [only] => only,
            _ => self.terms.make(Node::Apply(function, operands), self.terms.ty(x)),
        }))
    }

    /// Another op may look at every bit of its operands, and its laws may hold only up to rounding.
    fn inner_op(
        &mut self,
        term: Term,
        op: Symbol,
        arguments: &[Term],
        precision: Precision,
    ) -> Step {
        let ty = self.terms.ty(term);
        let usable = precision == Precision::Rounded
            && self.names[op.0].call == 0
            && self.checkable.contains(&ty);
        let law = self.premises.inner_law.filter(|_| usable);
        if law.is_some() {
            self.reliance.inner_ops.insert((op, ty));
        }
        let (mut operands, mut pending) = (Vec::new(), vec![arguments[1], arguments[0]]);
        while let Some(operand) = pending.pop() {
            self.spend(1)?;
            match *self.terms.node(operand) {
                Node::Apply(Function::Op(inner), ref nested)
                    if inner == op && law == Some(InnerLaw::Associative) =>
                {
                    pending.extend(nested.iter().rev());
                }
                Node::If(condition, yes, no) => {
                    pending.push(if self.holds(condition, precision)? { yes } else { no });
                }
                _ => operands.push(self.normal(operand, Precision::Bits)?),
            }
        }
        if law == Some(InnerLaw::Commutative) {
            operands.sort();
        }
        Ok(self.terms.make(Node::Apply(Function::Op(op), operands), ty))
    }
}

/// The lowest precision to which a function's arguments may be normalised. Some functions
/// distinguish `0.0` from `-0.0`, and some even one NaN from another.
fn tolerated(function: Function) -> Precision {
    use Method::*;
    match function {
        Function::Binary(BinaryOp::Div | BinaryOp::Rem)
        | Function::Method(
            Recip | Signum | WinsMax | WinsMin | Ties | RemEuclid | DivEuclid | Floor | Ceil
            | Trunc | Fract | Round | RoundTiesEven | Powi | Powf | Cbrt | Sin | Cos | Tan | Asin
            | Acos | Atan | Atan2 | Sinh | Cosh | Tanh | Asinh | Acosh | Atanh | Frexp | Ldexp
            | Conj | NormSqr | Scale,
        ) => Precision::Exact,
        Function::Unary(UnaryOp::Neg | UnaryOp::Not)
        | Function::Binary(_)
        | Function::Convert(Conversion::As)
        | Function::Method(
            Min | Max | Abs | MulAdd | Sqrt | Hypot | Exp | Exp2 | ExpM1 | Ln | Ln1p | Log2 | Log10
            | IsNan | IsFinite | IsInfinite,
        ) => Precision::Rounded,
        _ => Precision::Bits,
    }
}

/// Whether the first two arguments may be swapped.
fn is_symmetric(function: Function) -> bool {
    use Method::*;
    matches!(
        function,
        Function::Binary(BinaryOp::Add | BinaryOp::Mul | BinaryOp::Eq)
            | Function::Method(
                SaturatingAdd
                    | SaturatingMul
                    | OverflowingAdd
                    | OverflowingMul
                    | AbsDiff
                    | Hypot
                    | MulAdd
            )
    )
}
