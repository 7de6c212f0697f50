//! Literals, constants, written types, and calls.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use quote::ToTokens;
use syn::{Path, Type};

use super::{Code, Compiler, Constant, evaluate, strict};
use crate::op::ir::{self, Expr, Literal};
use crate::op::prove::term::Number;
use crate::op::prove::trial::typing::{FLOAT, INTEGER, Info, NUMBER, ROWS, Var};
use crate::op::prove::trial::value::Value;
use crate::op::prove::types::Primitive;
use crate::op::prove::{limit, spelt};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Namespace {
    Types,
    Constants,
    Lengths,
}

impl<'a> Compiler<'a> {
    /// Variables for the op's generic parameters. A trial may choose them, within their bounds.
    pub(super) fn own_generics(&mut self) -> BTreeMap<String, Var> {
        let (generics, parameters) = (&self.op.generics, self.parameters(self.op));
        for (name, &var) in parameters.iter().filter(|_| limit::are_plainly_bounded(generics)) {
            self.typing().info_mut(var).parameter = Some(name.clone());
        }
        parameters
    }

    fn parameters(&mut self, function: &ir::Function) -> BTreeMap<String, Var> {
        let (generics, mut parameters) = (&function.generics, BTreeMap::new());
        for param in generics.type_params() {
            let var = self.typing().fresh();
            for bound in limit::bounds(&param.ident, generics) {
                match bound.as_str() {
                    "Integer" => self.typing().restrict(var, INTEGER),
                    "Fractional" | "Real" | "Transcendental" => self.typing().restrict(var, FLOAT),
                    "Number" | "Scalar" => self.typing().restrict(var, NUMBER),
                    _ => {}
                }
            }
            parameters.insert(param.ident.to_string(), var);
        }
        parameters.extend(
            generics.const_params().map(|param| (param.ident.to_string(), self.typing().fresh())),
        );
        // A turbofish may be all that decides them.
        parameters.values().for_each(|&var| self.typing().info_mut(var).declared_elsewhere = true);
        parameters
    }

    pub(super) fn literal(&mut self, literal: &Literal, ty: Var) -> Code<'a> {
        let sign = |negative: &bool| if *negative { "-" } else { "" };
        let (number, suffix, classes) = match literal {
            &Literal::Bool(value) => {
                self.annotate_primitive(ty, "bool");
                return Box::new(move |_| Ok(Value::Bool(value)));
            }
            Literal::Int { negative, magnitude, suffix } => {
                let text = format!("{}{magnitude}", sign(negative));
                let whole = text.parse().ok().filter(|_| text != "-0");
                (whole.map_or(Number::Decimal(text), Number::Whole), suffix, NUMBER)
            }
            Literal::Float { negative, digits, suffix } => {
                (Number::Decimal(format!("{}{digits}", sign(negative))), suffix, FLOAT)
            }
        };
        self.typing().restrict(ty, classes);
        suffix.iter().for_each(|suffix| self.annotate_primitive(ty, suffix));
        self.number(number, ty)
    }

    fn number(&mut self, number: Number, ty: Var) -> Code<'a> {
        self.symbols.literals.push((number.clone(), ty));
        Box::new(move |run| Ok(run.number(&number, ty).unwrap_or(Value::Unknown)))
    }

    pub(super) fn constant(&mut self, path: &Path, ty: Var) -> Code<'a> {
        if let Some(limit) = limit::named_by(path, self.frame.generics) {
            self.annotate_name(ty, &limit.owner.to_string());
            self.typing().restrict(ty, NUMBER);
            return self.number(limit.number, ty);
        }
        let text = self.scoped(path);
        self.typing().info_mut(ty).declared_elsewhere = true;
        if let Some(name) = variant_name(path) {
            let variants = &mut self.symbols.variants;
            let known = variants.iter().position(|known| known.rsplit("::").next() == Some(&name));
            let number = known.unwrap_or(variants.len());
            variants.extend(known.is_none().then(|| spelt(path)));
            self.typing().info_mut(ty).variants.insert(number);
            return Box::new(move |_| Ok(Value::Variant(number)));
        }
        if crate::op::owner(path).is_none() {
            let named = self.named(Namespace::Constants, text.clone());
            self.typing().unify(ty, named);
        }
        let (number, length) = (self.symbols.constants.len(), self.length_named(path));
        self.symbols.constants.push(Constant { name: text, ty, length });
        Box::new(move |run| {
            run.measured_an_array = true;
            Ok(run.world.constant(number))
        })
    }

    /// A path as text, which differs wherever the path may mean something else.
    fn scoped(&self, path: &Path) -> String {
        let text = spelt(path);
        let mut words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        let is_generic = |word: &str| self.frame.parameters.contains_key(word);
        let is_hidden = |word: &str| {
            let generics = &self.op.generics;
            generics.type_params().any(|param| param.ident == word)
                || generics.const_params().any(|param| param.ident == word)
        };
        match self.own.contains(&self.frame.base) {
            false if words.clone().any(is_generic) => format!("{text} in call {}", self.frame.base),
            false if words.any(is_hidden) => format!("{text} outside the op"),
            _ => text,
        }
    }

    fn named(&mut self, namespace: Namespace, text: String) -> Var {
        *self
            .named
            .entry((namespace, text))
            .or_insert_with(|| self.symbols.typing.declared_elsewhere())
    }

    fn length_named(&mut self, path: &Path) -> Var {
        let parameter = self.frame.parameters.get(&spelt(path)).copied();
        parameter.unwrap_or_else(|| self.named(Namespace::Lengths, self.scoped(path)))
    }

    pub(super) fn name_length(&mut self, length: Var, path: &Path) {
        let named = self.length_named(path);
        self.typing().unify(length, named);
    }

    fn annotate_primitive(&mut self, ty: Var, name: &str) {
        let named = self.typing().primitive(name);
        self.typing().unify(ty, named);
    }

    fn annotate_name(&mut self, ty: Var, name: &str) {
        match self.frame.parameters.get(name) {
            Some(&parameter) => drop(self.typing().unify(ty, parameter)),
            None if Primitive::named(name).is_some() => self.annotate_primitive(ty, name),
            None => self.typing().info_mut(ty).declared_elsewhere = true,
        }
    }

    /// Learns from `value as annotation`.
    pub(super) fn annotate_number(&mut self, ty: Var, annotation: &Type) {
        self.annotate(ty, annotation);
        self.typing().restrict(ty, NUMBER);
        if let Type::Path(named) = annotation
            && self.typing().info(ty).primitive.is_none()
        {
            let alias = self.named(Namespace::Types, self.scoped(&named.path));
            self.typing().unify(ty, alias);
        }
    }

    /// Learns from `value: annotation`.
    pub(super) fn annotate(&mut self, ty: Var, annotation: &Type) {
        if let Some(content) = ir::option_content(annotation) {
            let inner = self.typing().content(ty);
            return self.annotate(inner, content);
        }
        match annotation {
            Type::Group(inner) => self.annotate(ty, &inner.elem),
            Type::Paren(inner) => self.annotate(ty, &inner.elem),
            Type::Infer(_) => {}
            Type::Path(named) if named.qself.is_none() => {
                self.annotate_name(ty, &spelt(&named.path))
            }
            Type::Tuple(tuple) => {
                for (position, annotation) in tuple.elems.iter().enumerate() {
                    let part = self.typing().field(ty, position);
                    self.annotate(part, annotation);
                }
                self.typing().info_mut(ty).complete = true;
            }
            Type::Slice(row) => {
                let ((item, length), width) =
                    (self.typing().array(ty), self.named(Namespace::Lengths, ROWS.to_owned()));
                self.annotate(item, &row.elem);
                self.typing().unify(length, width);
                self.typing().learn(
                    width,
                    Info { least: Some(1), parameter: Some(ROWS.to_owned()), ..Info::default() },
                );
            }
            Type::Array(array) => {
                let (item, length) = self.typing().array(ty);
                self.annotate(item, &array.elem);
                match &array.len {
                    syn::Expr::Path(named) => self.name_length(length, &named.path),
                    written => {
                        let count = written.to_token_stream().to_string().parse().ok();
                        self.typing().learn(length, Info { count, ..Info::default() });
                    }
                }
            }
            _ => self.typing().info_mut(ty).declared_elsewhere = true,
        }
    }

    pub(super) fn call(&mut self, path: &Path, arguments: &'a [Expr], ty: Var) -> Option<Code<'a>> {
        let (arguments, types) = self.all(arguments)?;
        if let Some(helper) = self.block.helper(path) {
            let helper = self.inline(helper, &types, ty)?;
            return Some(Box::new(move |run| {
                evaluate(&arguments, run).and_then(|values| helper(run, &values))
            }));
        }
        types
            .into_iter()
            .chain([ty])
            .for_each(|var| self.typing().info_mut(var).declared_elsewhere = true);
        let name = self.scoped(path);
        Some(strict(arguments, move |run, arguments| {
            let mut hasher = DefaultHasher::new();
            name.hash(&mut hasher);
            arguments.iter().try_for_each(|argument| argument.digest(&mut hasher))?;
            run.world.arbitrary(ty, hasher.finish())
        }))
    }

    pub(super) fn combine(
        &mut self,
        path: &Path,
        [x, y]: [&'a Expr; 2],
        ty: Var,
    ) -> Option<Code<'a>> {
        let (operands, name) = (vec![self.expect(x, ty)?, self.expect(y, ty)?], self.scoped(path));
        let body = match self.block.op(path) {
            Some(op) => Some(self.inline(&op.function, &[ty; 2], ty)?),
            None => None,
        };
        self.typing().info_mut(ty).declared_elsewhere |= body.is_none();
        Some(Box::new(move |run| {
            let operands = evaluate(&operands, run)?;
            match (run.world.stand_in(&name, body.is_some()), &body) {
                (Some(stand_in), _) => Ok(stand_in.apply(run, &operands[0], &operands[1])),
                (None, Some(body)) => body(run, &operands),
                (None, None) => Ok(Value::Unknown),
            }
        }))
    }

    fn inline(
        &mut self,
        function: &'a ir::Function,
        arguments: &[Var],
        ty: Var,
    ) -> Option<super::Function<'a>> {
        let parameters = self.parameters(function);
        let (code, output) = self.function(function, &function.body, parameters, arguments)?;
        self.typing().unify(ty, output);
        Some(code)
    }
}

/// The last name of a path that is spelt as a variant's, as `Status::Failed` is.
fn variant_name(path: &Path) -> Option<String> {
    let name = path.segments.last()?.ident.to_string();
    (crate::op::owner(path).is_some() && name.contains(char::is_lowercase)).then_some(name)
}
