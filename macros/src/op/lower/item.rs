//! Signatures and attributes.

use proc_macro2::{Delimiter, Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::meta::ParseNestedMeta;
use syn::{Attribute, Error, FnArg, GenericParam, Result, ReturnType, Type, parse_quote};

use super::{Lowering, no_attributes, refuse, types};
use crate::op::ir::{
    Block, Claim, Claims, ExprKind, Function, LocalId, LoopId, Op, Param, row_item,
};
use crate::op::is_capitalised;
use crate::op::syntax::{Item, ItemKind};

/// Attributes that can't rewrite an item.
const PLAIN_ATTRIBUTES: &[&str] = &["doc", "cfg", "allow", "warn", "deny", "must_use", "inline"];

/// Lowers every item. One whose signature is wrong is left out of the block.
pub fn block(items: Vec<Item>) -> (Block, Vec<Error>) {
    let (mut block, mut errors) = (Block::default(), Vec::new());
    for item in items {
        let lowered = match item.kind {
            ItemKind::Op => op(&item, &mut errors).map(|op| block.ops.push(op)),
            ItemKind::Helper => function(&item, &mut errors).map(|f| block.helpers.push(f)),
        };
        errors.extend(lowered.err());
    }
    (block, errors)
}

fn op(item: &Item, errors: &mut Vec<Error>) -> Result<Op> {
    let mut function = function(item, errors)?;
    let [earlier, later] = &function.params[..item.params.len()] else {
        let message = "an op takes two operands of one type, as in `(a: f64, b: f64)`; \
                       for any other signature write a helper `fn`";
        return refuse(&item.name, message);
    };
    let element = words(earlier.ty.to_token_stream());
    let output = matches!(item.output, ReturnType::Type(..)).then_some(&function.output);
    for ty in [&later.ty].into_iter().chain(output) {
        if words(ty.to_token_stream()) != element {
            let message = "an op's operands and its result have one type: write this as the first";
            errors.push(Error::new_spanned(ty, message));
        }
    }
    let mut own_generics = syn::Generics::default();
    let held: Vec<_> =
        item.parameters.iter().flat_map(|it| words(it.ty.to_token_stream())).collect();
    for param in &item.generics.params {
        let Some(name) = parameter_name(param) else { continue };
        if held.contains(&name.to_string()) {
            own_generics.params.push(param.clone());
        } else if !element.contains(&name.to_string()) {
            let message = "an op's generics come from its element type and its parameters, which lack \
                           this one: use a constant, or a parameter, as in `op Name { count: usize } (..)`";
            return refuse(name, message);
        }
    }
    function.output = earlier.ty.clone();

    let mut claims = Claims::default();
    for attr in item.attrs.iter().filter(|attr| is_laws(attr)) {
        let parsed = attr.parse_nested_meta(|law| {
            if law.path.is_ident("assume") {
                law.parse_nested_meta(|law| claim(item, &law, Trust::Assumed, &mut claims, errors))
            } else {
                claim(item, &law, Trust::Proved, &mut claims, errors)
            }
        });
        errors.extend(parsed.err());
    }
    if let Some((claim, _)) = claims.identity.take_if(|_| row_item(&function.output).is_some()) {
        errors.push(Error::new(
            claim.span,
            "an op on rows has no identity, since it has no one width",
        ));
    }
    Ok(Op { function, parameters: item.parameters.clone(), own_generics, claims })
}

#[derive(PartialEq)]
enum Trust {
    Proved,
    Assumed,
}

fn claim(
    item: &Item,
    law: &ParseNestedMeta,
    trust: Trust,
    claims: &mut Claims,
    errors: &mut Vec<Error>,
) -> Result<()> {
    let claim = Claim { span: crate::op::last_span(&law.path), assumed: trust == Trust::Assumed };
    let repeated = if law.path.is_ident("associative") {
        claims.associative.replace(claim).is_some()
    } else if law.path.is_ident("commutative") {
        claims.commutative.replace(claim).is_some()
    } else if law.path.is_ident("identity") && law.input.peek(syn::Token![=]) {
        let mut lowering = Lowering::new(&item.generics);
        let value: syn::Expr = law.value()?.parse()?;
        let named = words(value.to_token_stream());
        let value = lowering.expr(&value);
        let is_named =
            |it: &syn::Field| it.ident.as_ref().is_some_and(|it| named.contains(&it.to_string()));
        if !lowering.errors.is_empty() && item.parameters.iter().any(is_named) {
            return refuse(
                &law.path,
                "an identity is one value for all parameters, so it can't name them",
            );
        }
        value.walk(&mut |expr| {
            if let ExprKind::Return(_) = expr.kind {
                errors.push(Error::new(expr.span, "an identity is a value: leave out `return`"));
            }
        });
        claims.identity.replace((claim, lowering.finish(value, errors))).is_some()
    } else {
        let message = "the laws are `associative`, `commutative` and `identity = VALUE`, \
                       and any of them may stand inside `assume(..)`";
        return refuse(&law.path, message);
    };
    if repeated { refuse(&law.path, "this law is already claimed: remove one") } else { Ok(()) }
}

fn function(item: &Item, errors: &mut Vec<Error>) -> Result<Function> {
    let mut attrs = Vec::new();
    for attr in &item.attrs {
        if PLAIN_ATTRIBUTES.iter().any(|name| attr.path().is_ident(name)) {
            attrs.push(attr.clone());
        } else if !is_laws(attr) {
            let message = "only docs, `cfg`, lint levels and `laws` may go here, \
                           because another attribute could rewrite the checked code";
            errors.push(Error::new_spanned(attr.path(), message));
        } else if item.kind == ItemKind::Helper {
            errors.push(Error::new_spanned(attr.path(), "laws belong on an `op`, not on a helper"));
        }
    }
    // Everything is inlined already, and an op is no function.
    attrs.retain(|attr| !attr.path().is_ident("inline") && !attr.path().is_ident("must_use"));
    types::check_generics(&item.generics)?;

    let mut lowering = Lowering::new(&item.generics);
    let mut params = Vec::new();
    for param in &item.params {
        let FnArg::Typed(param) = param else {
            return refuse(param, "there is no `self` here: write `name: Type`");
        };
        no_attributes(&param.attrs)?;
        types::check_or_row(&param.ty)?;
        params.push(Param { pat: lowering.pattern(&param.pat)?, ty: (*param.ty).clone() });
    }
    for syn::Field { attrs, ident, ty, .. } in &item.parameters {
        no_attributes(attrs)?;
        types::check(ty)?;
        if ident
            .as_ref()
            .is_some_and(|name| is_capitalised(name) || lowering.lookup(name).is_some())
        {
            return refuse(
                ident,
                "a parameter needs a lower-case name that no operand or parameter has",
            );
        }
        params.push(Param { pat: lowering.pattern(&parse_quote!(#ident))?, ty: ty.clone() });
        lowering.parameters.extend(lowering.scope.last());
    }
    let output: Type = match &item.output {
        ReturnType::Type(_, ty) => (**ty).clone(),
        ReturnType::Default if item.kind == ItemKind::Op => parse_quote!(()),
        ReturnType::Default => {
            return refuse(&item.name, "a helper is pure, so it needs a result: add `-> Type`");
        }
    };
    types::check_or_row(&output)?;
    let value = lowering.block(&item.body);
    // Hygiene can give one text two meanings.
    let mut meanings = Vec::new();
    value.walk(&mut |expr| match expr.kind {
        ExprKind::Local(LocalId(number))
        | ExprKind::Break(LoopId(number))
        | ExprKind::Continue(LoopId(number)) => {
            meanings.push(number);
        }
        _ => {}
    });

    let Item { name, generics, params: inputs, output: arrow, body, .. } = item;
    let (laws, bounds) = (item.attrs.iter().filter(|attr| is_laws(attr)), &generics.where_clause);
    let parameters =
        item.parameters.iter().map(|syn::Field { ident, ty, .. }| quote!(#ident: #ty,));
    Ok(Function {
        attrs,
        vis: item.vis.clone(),
        name: name.clone(),
        generics: generics.clone(),
        params,
        output,
        body: lowering.finish(value, errors),
        source: words(
            quote!(#(#laws)* #name #generics {#(#parameters)*} (#inputs) #arrow #bounds #body #(#meanings)*),
        )
        .join(" "),
    })
}

fn is_laws(attr: &Attribute) -> bool {
    attr.path().is_ident("laws")
}

fn parameter_name(param: &GenericParam) -> Option<&Ident> {
    match param {
        GenericParam::Type(param) => Some(&param.ident),
        GenericParam::Const(param) => Some(&param.ident),
        GenericParam::Lifetime(_) => None,
    }
}

/// The tokens as text, whatever the compiler's spacing.
fn words(tokens: TokenStream) -> Vec<String> {
    let spell = |token| match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::None => words(group.stream()),
        TokenTree::Group(group) => {
            [vec!["(".into()], words(group.stream()), vec![")".into()]].concat()
        }
        token => vec![token.to_string()],
    };
    tokens.into_iter().flat_map(spell).collect()
}
