//! Operators and methods, reduced to a few functions, with constants folded.

use syn::{Path, Type};

use super::names::Namespace;
use super::{Flow, Machine, stuck};
use crate::op::ir::{BinaryOp, Conversion, Expr, Method, UnaryOp};
use crate::op::method::Slot;
use crate::op::prove::term::{Function, Key, Node, Number, Term};
use crate::op::prove::types::Kind;

/// `==` on arrays up to this long goes item by item.
const MAX_COMPARED_ITEMS: usize = 16;

impl Machine<'_> {
    pub(super) fn unary(&mut self, op: UnaryOp, x: Term) -> Term {
        if op == UnaryOp::Not {
            if self.kind(x) == Kind::Bool {
                return self.terms.not(x);
            }
            self.terms.learn(x, Kind::Integer);
        }
        self.same_type(Function::Unary(op), vec![x])
    }

    pub(super) fn binary(&mut self, op: BinaryOp, x: Term, y: Term) -> Term {
        use BinaryOp::*;
        if matches!(op, BitAnd | BitOr | BitXor | Shl | Shr) {
            self.terms.learn(x, Kind::Integer);
            self.terms.learn(y, Kind::Integer);
        }
        if !matches!(op, Eq | Ne) {
            [x, y].into_iter().for_each(|operand| self.learn_plain(operand));
        }
        if let Shl | Shr = op {
            // The type of an amount makes no difference, and each literal may have its own.
            let small = self.terms.whole(y).filter(|amount| Number::UNIVERSAL.contains(amount));
            let ty = self.terms.types.primitive("u32");
            let amount = small.map_or(y, |amount| self.terms.number(Number::Whole(amount), ty));
            return self.same_type(Function::Binary(op), vec![x, amount]);
        }
        self.terms.unify(x, y);
        if let Some(folded) = self.fold(op, x, y) {
            return folded;
        }
        match op {
            And => self.terms.and(x, y),
            Or => self.terms.or(x, y),
            Gt => self.binary(Lt, y, x),
            Ge => self.binary(Le, y, x),
            Ne => {
                let equal = self.binary(Eq, x, y);
                self.terms.not(equal)
            }
            Eq => self.equal(x, y),
            Lt | Le => self.compare_in_turn(Function::Binary(op), x, y),
            _ => self.same_type(Function::Binary(op), vec![x, y]),
        }
    }

    /// Folds only what comes out the same in any type that the operands may have.
    fn fold(&mut self, op: BinaryOp, x: Term, y: Term) -> Option<Term> {
        let ty = self.terms.ty(x);
        let is_index = self.terms.types.info(ty).primitive.is_some_and(|ty| ty.name == "usize");
        let safe = if is_index { 0..=u32::MAX.into() } else { Number::UNIVERSAL };
        let whole = |term| self.terms.whole(term).filter(|whole| safe.contains(whole));
        let (integer, x, y) = (self.kind(x).is_discrete(), whole(x)?, whole(y)?);
        let value = match op {
            BinaryOp::Eq => return Some(self.terms.boolean(x == y)),
            BinaryOp::Lt => return Some(self.terms.boolean(x < y)),
            BinaryOp::Le => return Some(self.terms.boolean(x <= y)),
            BinaryOp::Add => x + y,
            BinaryOp::Sub => x - y,
            BinaryOp::Mul => x * y,
            BinaryOp::Div if integer => x.checked_div(y)?,
            BinaryOp::Rem if integer => x.checked_rem(y)?,
            _ => return None,
        };
        safe.contains(&value).then(|| self.terms.number(Number::Whole(value), ty))
    }

    fn equal(&mut self, x: Term, y: Term) -> Term {
        const TO_BITS: Function = Function::Method(Method::ToBits);
        if let (Node::Apply(TO_BITS, x), Node::Apply(TO_BITS, y)) =
            (self.terms.node(x), self.terms.node(y))
            && self.terms.ty(x[0]) == self.terms.ty(y[0])
        {
            return self.terms.test(Function::Method(Method::TotalEq), vec![x[0], y[0]]);
        }
        let info = self.terms.types.info(self.terms.ty(x));
        if info.parts.contains_key(&Key::IsSome) && self.spend(1).is_ok() {
            self.nesting += 1;
            let [present, same] = [Key::IsSome, Key::Content].map(|key| {
                let (x, y) = (self.part(x, &key), self.part(y, &key));
                self.binary(BinaryOp::Eq, x, y)
            });
            self.nesting -= 1;
            let is_some = self.part(x, &Key::IsSome);
            let same = self.terms.choose(is_some, same, self.terms.boolean(true));
            return self.terms.and(present, same);
        }
        let info = self.terms.types.info(self.terms.ty(x));
        let keys: Vec<Key> = match self.constant_length(self.terms.ty(x)) {
            Some(length) if length <= MAX_COMPARED_ITEMS => (0..length).map(Key::Index).collect(),
            _ if info.complete => info.parts.keys().cloned().collect(),
            _ => Vec::new(),
        };
        // The nesting check also ends the descent into an ill-typed value that holds itself.
        if keys.is_empty() || self.spend(keys.len()).is_err() {
            return self.terms.test(Function::Binary(BinaryOp::Eq), vec![x, y]);
        }
        self.nesting += 1;
        let all = keys.iter().fold(self.terms.boolean(true), |all, key| {
            let (x, y) = (self.part(x, key), self.part(y, key));
            let equal = self.binary(BinaryOp::Eq, x, y);
            self.terms.and(all, equal)
        });
        self.nesting -= 1;
        all
    }

    /// An ordering, or a tie. Two tuples go by their first parts that differ.
    fn compare_in_turn(&mut self, function: Function, x: Term, y: Term) -> Term {
        let info = self.terms.types.info(self.terms.ty(x));
        let keys: Vec<_> =
            (0..info.parts.len()).map(|index| Key::Field(index.to_string())).collect();
        let is_tuple = info.complete && keys.iter().all(|key| info.parts.contains_key(key));
        let Some((last, leading)) = keys.split_last().filter(|_| is_tuple && self.spend(1).is_ok())
        else {
            return self.terms.test(function, vec![x, y]);
        };
        self.nesting += 1;
        let parts = [x, y].map(|whole| self.part(whole, last));
        let mut answer = self.compare_in_turn(function, parts[0], parts[1]);
        for key in leading.iter().rev() {
            let [x, y] = [x, y].map(|whole| self.part(whole, key));
            let tied = match function {
                Function::Binary(_) => self.binary(BinaryOp::Eq, x, y),
                _ => self.compare_in_turn(Function::Method(Method::Ties), x, y),
            };
            let untied = self.compare_in_turn(function, x, y);
            answer = self.terms.choose(tied, answer, untied);
        }
        self.nesting -= 1;
        answer
    }

    pub(super) fn method(&mut self, site: &Expr, method: Method, arguments: Vec<Term>) -> Flow {
        use Method::*;
        let (slots, output) = method.signature();
        if arguments.len() != slots.len() + 1 {
            return stuck("a method has the wrong number of arguments");
        }
        let (x, y) = (arguments[0], arguments[slots.len().min(1)]);
        for (_, &argument) in slots.iter().zip(&arguments[1..]).filter(|(s, _)| **s == Slot::Same) {
            self.terms.unify(x, argument);
        }
        self.terms.learn(x, receiver_kind(method));
        arguments.iter().for_each(|&argument| self.learn_plain(argument));
        let count = match method {
            Powi | Ldexp => Some("i32"),
            Pow | RotateLeft | RotateRight | UnboundedShl | UnboundedShr => Some("u32"),
            _ => None,
        };
        count.into_iter().for_each(|name| self.terms.types.learn_primitive(self.terms.ty(y), name));
        let function = Function::Method(method);
        Ok(match method {
            Len => self.length(self.terms.ty(x)),
            GetOr => return self.get_or(x, y, arguments[2]),
            Clamp => {
                let raised = self.same_type(Function::Method(Max), vec![x, y]);
                self.same_type(Function::Method(Min), vec![raised, arguments[2]])
            }
            DivOr | RemOr => {
                let zero = self.terms.number(Number::Whole(0), self.terms.ty(y));
                let op = if method == DivOr { BinaryOp::Div } else { BinaryOp::Rem };
                let (is_zero, result) = (self.binary(BinaryOp::Eq, y, zero), self.binary(op, x, y));
                self.terms.choose(is_zero, arguments[2], result)
            }
            TotalGt => return self.method(site, TotalLt, vec![y, x]),
            TotalLe => self.method(site, TotalLt, vec![y, x]).map(|t| self.terms.not(t))?,
            TotalGe => self.method(site, TotalLt, vec![x, y]).map(|t| self.terms.not(t))?,
            TotalNe => self.method(site, TotalEq, vec![x, y]).map(|t| self.terms.not(t))?,
            IsSignPositive => {
                self.method(site, IsSignNegative, vec![x]).map(|t| self.terms.not(t))?
            }
            TotalLt | TotalEq | IsNan | IsSignNegative | IsFinite | IsInfinite => {
                self.terms.test(function, arguments)
            }
            WinsMax | WinsMin | Ties => self.compare_in_turn(function, x, y),
            Frexp => {
                let ty = self.site(site);
                let pair = self.terms.make(Node::Apply(function, arguments), ty);
                let fraction = self.part(pair, &Key::Field("0".to_owned()));
                self.terms.unify(fraction, x);
                pair
            }
            OverflowingAdd | OverflowingSub | OverflowingMul => {
                let op = match method {
                    OverflowingAdd => BinaryOp::Add,
                    OverflowingSub => BinaryOp::Sub,
                    _ => BinaryOp::Mul,
                };
                let parts = [self.binary(op, x, y), self.terms.test(function, arguments)];
                let keys = ["0", "1"].map(|key| Key::Field(key.to_owned()));
                let ty = self.site(site);
                self.terms.record(None, keys.into_iter().zip(parts).collect(), ty)
            }
            _ if output == Slot::Same => self.same_type(function, arguments),
            _ => {
                let ty = match method {
                    CountOnes | CountZeros | LeadingZeros | TrailingZeros | Ilog2 => {
                        self.terms.types.primitive("u32")
                    }
                    _ => self.site(site),
                };
                self.terms
                    .types
                    .learn(ty, if method == NormSqr { Kind::Scalar } else { Kind::Unsigned });
                self.terms.make(Node::Apply(function, arguments), ty)
            }
        })
    }

    pub(super) fn convert(&mut self, site: &Expr, how: Conversion, x: Term, to: &Type) -> Term {
        let ty = self.site(site);
        self.annotate(ty, to);
        self.learn_plain(x);
        if let Type::Path(named) = to
            && named.path.get_ident().is_some()
        {
            let name = self.symbol(&named.path);
            self.learn_named(ty, name, Namespace::Types);
        }
        let how = if how == Conversion::From { Conversion::As } else { how };
        match self.terms.whole(x).filter(|whole| Number::UNIVERSAL.contains(whole)) {
            Some(whole) if how != Conversion::FromBits => {
                self.terms.number(Number::Whole(whole), ty)
            }
            _ => self.terms.make(Node::Apply(Function::Convert(how), vec![x]), ty),
        }
    }

    /// An identity can only be proved through an op whose meaning is known.
    pub(super) fn built_in_on_a_constant(&mut self, path: &Path, x: Term, y: Term) -> Option<Term> {
        let has_number =
            [x, y].iter().any(|&term| matches!(self.terms.node(term), Node::Number(_)));
        let has_constant = [x, y].iter().any(|&term| self.terms.part_of_constant(term).is_some());
        let function = match path.segments.last()?.ident.to_string().as_str() {
            _ if self.block.op(path).is_some()
                || !(has_number || has_constant && self.has_identity) =>
            {
                return None;
            }
            "Sum" => Function::Binary(BinaryOp::Add),
            "Product" => Function::Binary(BinaryOp::Mul),
            "Min" => Function::Method(Method::Min),
            "Max" => Function::Method(Method::Max),
            _ => return None,
        };
        if !self.built_in_ops.contains(path) {
            self.built_in_ops.push(path.clone());
        }
        // A named constant may be an array, which `min` does not take as one value.
        let symbol = self.symbol(path);
        self.names[symbol.0].on_numbers = Some(function);
        has_number.then(|| self.same_type(function, vec![x, y]))
    }

    fn same_type(&mut self, function: Function, arguments: Vec<Term>) -> Term {
        let ty = self.terms.ty(arguments[0]);
        self.terms.make(Node::Apply(function, arguments), ty)
    }

    fn kind(&self, term: Term) -> Kind {
        self.terms.types.info(self.terms.ty(term)).kind
    }
}

/// What the language demands of a method's receiver.
fn receiver_kind(method: Method) -> Kind {
    use Method::*;
    match method {
        SaturatingAdd | SaturatingSub | SaturatingMul | OverflowingAdd | OverflowingSub
        | OverflowingMul | CountOnes | LeadingZeros | TrailingZeros | Isqrt | Ilog2 => {
            Kind::Integer
        }
        Exp | Ln | Ln1p | Hypot | Sqrt | MulAdd | Copysign | ToBits | IsNan | IsFinite
        | IsInfinite | IsSignNegative | Frexp | Ldexp => Kind::Float,
        TotalLt | TotalEq | Abs => Kind::Scalar,
        _ => Kind::Unknown,
    }
}
