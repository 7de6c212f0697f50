//! The constant that sums an item up: its source, constants, loops and callees. It also runs the
//! item's checks, because unlike a `const` block in a function it is evaluated by `cargo check`.

use std::collections::HashSet;

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};

use super::expr::{Emitter, Purpose, Site, marker};
use super::outline;
use crate::op::ir::{Block, ExprKind, Function};
use crate::op::owner;

pub fn of(function: &Function, block: &Block, inputs: &[Ident], run: &Emitter) -> TokenStream {
    // FNV-1a, which stays the same between compilers. As a constant it would be slow to evaluate.
    let source = function.source.bytes().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    });
    let loops = run.loop_nests.iter().map(|nest| {
        let ends = nest.iter().map(|[start, end]| quote!([#start, #end]));
        quote!(loops(&[#(#ends),*]))
    });
    let mut parts = Vec::new();
    let (mut helpers, mut needs_types) = (Vec::new(), run.has_checks);
    function.body.value.walk(&mut |expr| match &expr.kind {
        // `Type::NAME` may have type arguments that only the body can infer.
        ExprKind::Constant(path) if owner(path).is_none() => {
            parts.push(quote_spanned!(expr.span=> constant(__lang::element(const { #path }))));
        }
        ExprKind::Constant(path) => needs_types |= !outline::stands_alone(path, function),
        ExprKind::Method(method, _) if method.is_transcendental() => {
            parts.push(quote!(slow()));
        }
        ExprKind::Call(path, _)
            if block.helper(path).is_some_and(|callee| callee.generics.params.is_empty()) =>
        {
            let marker = marker(path, expr.span);
            helpers.push(quote!(helper(&#marker)));
        }
        ExprKind::Call(..) | ExprKind::Combine(..) => needs_types = true,
        _ => {}
    });

    // Checks, and the summaries of generic callees, depend on types that rustc infers in the body. So
    // the constant holds a copy of the body, which is never run, and which uses its variables.
    let (mut inference, mut sites) = (TokenStream::new(), outline::Sites::new());
    if needs_types {
        let mut emitter = Emitter::of(function, Purpose::Summary);
        let (body, output) = (emitter.function(inputs), &function.output);
        let types = function.params.iter().map(|param| &param.ty);
        helpers.clear();
        for Site { name, value, adder } in &emitter.sites {
            inference.extend(quote!(let #name = #value;));
            helpers.extend(adder.iter().map(|adder| quote!(#adder(&#name))));
        }
        inference.extend(quote!(let _ = |#(#inputs: #types),*| -> #output { #body };));
        sites = emitter.outlined;
    }
    let outline = outline::of(function, &run.literals, &sites);
    let mut seen = HashSet::new();
    parts.retain(|part| seen.insert(part.to_token_stream().to_string()));
    parts.extend(loops.chain(helpers));
    quote!({
        #inference
        let __summary = __lang::Summary::new(#source);
        #(let __summary = __summary.#parts;)*
        __lang::Summary { outline: #outline, ..__summary }
    })
}
