//! An item's summary: a constant that covers its source, types, constants, loops and callees. It
//! also runs the item's checks, because `cargo check` evaluates it, unlike a `const` block in a
//! function.

use std::collections::HashSet;

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};

use super::expr::{Emitter, Purpose, Site, marker};
use super::identity;
use super::outline;
use super::rows::rust_type;
use crate::op::ir::{Block, ExprKind, Function};
use crate::op::owner;

/// `run` emitted the body that runs, as `code`.
pub fn of(
    function: &Function,
    block: &Block,
    inputs: &[Ident],
    (run, code): (&Emitter, &TokenStream),
) -> TokenStream {
    let start = identity::start(function, code);
    let loops = run.loop_nests.iter().map(|nest| {
        let ends = nest.iter().map(|[start, end]| quote!([#start, #end]));
        quote!(loops(&[#(#ends),*]))
    });
    let mut parts = identity::names(function);
    let (mut helpers, mut needs_types) = (Vec::new(), run.has_checks);
    function.body.value.walk(&mut |expr| match &expr.kind {
        ExprKind::Constant(path) => needs_types |= owner(path).is_some(),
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
        let mut emitter = Emitter::of(function, block, Purpose::Summary);
        let (body, output) = (emitter.function(inputs), rust_type(&function.output));
        let types = function.params.iter().map(|param| rust_type(&param.ty));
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
        let __summary = __lang::Summary::new(#start);
        #(let __summary = __summary.#parts;)*
        __lang::Summary { outline: #outline, ..__summary }
    })
}
