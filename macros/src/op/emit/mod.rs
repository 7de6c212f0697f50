//! Generates code from the IR.
//!
//! Each item's impls stand in a block of their own, where `__lang` names the runtime's `op::lang`.
//!
//! Each item gets a *summary*: a constant that holds its fingerprint and runs its compile-time
//! checks. The summary may contain a second copy of the body, which is type-checked but never run.
//! A *site* is a call, a constant or a check in that copy, bound to a variable so that rustc infers
//! its types.

mod expr;
mod facts;
mod identity;
mod itemwise;
mod literals;
mod outline;
mod pattern;
mod rows;
mod statement;
mod summary;
mod term;
mod value;
mod witness;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{GenericParam, Generics, Type, parse_quote};

use super::ir::{self, Block, Function, Op};
use super::prove::Proof;
use expr::{Emitter, Purpose};
use rows::{TYPICAL_WIDTH, rust_type};

/// Whether to emit the functions' real bodies.
#[derive(Clone, Copy, PartialEq)]
pub enum Bodies {
    Real,
    /// The call has errors, so its output is never run.
    Stubs,
}

pub struct Items<'a> {
    pub block: &'a Block,
    pub krate: &'a TokenStream,
    pub bodies: Bodies,
}

impl Items<'_> {
    pub fn op(&self, op: &Op, Proof { laws, checks }: &Proof) -> TokenStream {
        let (krate, function, ty) = (self.krate, &op.function, op.ty());
        let (generics, operand) = (self.generics(function), rust_type(&function.output));
        let (params, _, bounds) = generics.split_for_impl();
        let [earlier, later] = &ir::operand_names();
        let fields: Vec<_> = op.parameters.iter().map(|field| &field.ident).collect();
        let held: Vec<_> = (0..fields.len())
            .map(|n| format_ident!("__parameter{n}", span = Span::mixed_site()))
            .collect();
        let inputs = [&[earlier.clone(), later.clone()], &held[..]].concat();
        let (body, summary) = self.body_and_summary(function, &inputs);
        let span = Span::call_site().located_at(function.name.span());
        let own_summary = quote_spanned!(span=> <#ty as __lang::Defined<#operand>>::CHECKED);
        let apply = quote_spanned! {span=>
            (&self, #earlier: #operand, #later: #operand) -> #operand {
                #checks
                let _ = #own_summary;
                #(let #held = self.#fields;)*
                #body
            }
        };
        let constants = |typical: TokenStream| {
            quote_spanned! {span=>
                const LAWS: #krate::Laws = #laws;
                #[doc(hidden)]
                const FINGERPRINT: #krate::__private::Fingerprint = #own_summary.fingerprint;
                #[doc(hidden)]
                const COSTLY: __lang::Bool = #own_summary.is_costly::<#typical>();
                #[doc(hidden)]
                const FLOATS: __lang::Bool = #own_summary.floats;
                #[doc(hidden)]
                const OUTLINE: __lang::Option<__lang::Outline> =
                    __lang::Option::Some(#own_summary.outline);
            }
        };
        let op_impls = if let Some(item) = ir::row_item(&function.output) {
            let constants = constants(quote!([#item; #TYPICAL_WIDTH]));
            let writes = function.params[..2].iter().map(|param| match param.pat.kind {
                ir::PatKind::Bind(local, _) => rows::has_items_written(&function.body, local),
                _ => false,
            });
            let mut with_length = generics.clone();
            let width = rows::width_name(&quote!(#krate #params #bounds #ty #item #laws));
            with_length.params.push(parse_quote!(const #width: __lang::Usize));
            let ((with_length, ..), array) =
                (with_length.split_for_impl(), quote!([#item; #width]));
            quote_spanned! {span=>
                #[doc(hidden)]
                unsafe impl #params #krate::__private::RowOp<#item> for #ty #bounds {
                    const WRITES: [__lang::Bool; 2] = [#(#writes),*];

                    #[inline(always)]
                    fn apply_to_rows #apply
                }

                unsafe impl #with_length #krate::Op<#array> for #ty #bounds {
                    #constants

                    #[doc(hidden)]
                    #[inline]
                    fn apply(&self, #earlier: #array, #later: #array) -> #array {
                        #krate::__private::RowOp::apply_to_arrays(self, #earlier, #later)
                    }

                    #[doc(hidden)]
                    #[inline]
                    unsafe fn kernel(&self, __out: *mut #array, #earlier: *const #array, #later: *const #array, __count: __lang::Usize) {
                        unsafe { #krate::__private::RowOp::kernel_on_arrays(self, __out, #earlier, #later, __count) }
                    }
                }
            }
        } else {
            let (constants, identity) = (constants(operand.clone()), self.identity(op));
            quote_spanned! {span=>
                unsafe impl #params #krate::Op<#operand> for #ty #bounds {
                    #constants

                    #[doc(hidden)]
                    #[inline(always)]
                    fn apply #apply

                    #identity
                }
            }
        };
        let (definition, value_impls) = value::of(op, krate);
        let impls = quote_spanned! {span=>
            #[doc(hidden)]
            impl #params __lang::Defined<#operand> for #ty #bounds {
                const CHECKED: __lang::Summary = #summary;
            }

            #op_impls
            #value_impls
        };
        let impls = self.scoped(function, &impls, &own_summary);
        quote!(#definition #impls)
    }

    fn identity(&self, op: &Op) -> Option<TokenStream> {
        let (_, body) = op.claims.identity.as_ref().filter(|_| self.bodies == Bodies::Real)?;
        let element = &op.function.output;
        let value = Emitter::new(body, &[], element, self.block, Purpose::Identity).value();
        Some(quote! {
            #[inline]
            fn identity() -> __lang::Option<#element> {
                __lang::Option::Some(#value)
            }
        })
    }

    /// A helper is a function for ordinary Rust, and a marker struct of the same name for ops. The
    /// two are in different namespaces, so one `use` imports both.
    pub fn helper(&self, function: &Function) -> TokenStream {
        let krate = self.krate;
        let Function { attrs, vis, name, .. } = function;
        let output = rust_type(&function.output);
        let generics = self.generics(function);
        let (params, arguments, bounds) = generics.split_for_impl();
        let types: Vec<_> = function.params.iter().map(|param| rust_type(&param.ty)).collect();
        let inputs: Vec<_> = (0..types.len())
            .map(|n| format_ident!("__input{n}", span = Span::mixed_site()))
            .collect();
        let (body, summary) = self.body_and_summary(function, &inputs);
        let span = Span::call_site().located_at(name.span());
        let own_summary = quote_spanned!(span=> <#name #arguments as __lang::Helper>::CHECKED);
        let options = function.params.iter().map(|param| option_checks(&param.ty));
        let impls = quote_spanned! {span=>
                    unsafe impl #params __lang::Helper for #name #arguments #bounds {
                        type Inputs = (#(#types,)*);
                        type Output = #output;
                        const CHECKED: __lang::Summary = #summary;

                        #[inline(always)]
                        fn call((#(#inputs,)*): (#(#types,)*)) -> #output {
        #(#options)*
        let _ = #own_summary;
                            #body
                        }
                    }
                };
        let impls = self.scoped(function, &impls, &own_summary);

        // The function keeps the names of its parameters, for its docs.
        let names =
            function.params.iter().zip(&inputs).map(|(param, input)| match param.pat.kind {
                ir::PatKind::Bind(local, _) => {
                    let name = &function.body.locals[local.0].name;
                    let mut name = name.clone();
                    name.set_span(Span::mixed_site().located_at(name.span()));
                    name
                }
                _ => input.clone(),
            });
        let names: Vec<_> = names.collect();
        let bare_params = function.generics.params.iter().map(|param| match param {
            GenericParam::Type(syn::TypeParam { ident, .. }) => quote!(#ident),
            other => quote!(#other),
        });
        let type_params = function.generics.type_params().map(|param| &param.ident);
        let cfgs = attrs.iter().filter(|attr| attr.path().is_ident("cfg"));
        // Only an op has rows, so ordinary Rust can't call a helper that takes one.
        let mut signature = function.params.iter().map(|param| &param.ty).chain([&function.output]);
        let for_rust = signature.all(|ty| ir::row_item(ty).is_none()).then(|| {
            quote! {
                #(#attrs)*
                #[inline(always)]
                #[allow(dead_code, clippy::all, clippy::pedantic)]
                #vis fn #name #params (#(#names: #types),*) -> #output #bounds {
                    <#name #arguments as #krate::__private::lang::Helper>::call((#(#names,)*))
                }
            }
        });
        quote! {
            #for_rust

            #(#cfgs)*
            #[doc(hidden)]
            #[allow(dead_code, non_camel_case_types, missing_debug_implementations)]
            #vis struct #name<#(#bare_params),*> {
                pub checked_helper: #krate::__private::lang::PhantomData<(#(#type_params,)*)>,
            }
            #impls
        }
    }

    /// The statements that compute the result from `inputs`, and the item's summary.
    fn body_and_summary(
        &self,
        function: &Function,
        inputs: &[Ident],
    ) -> (TokenStream, TokenStream) {
        if self.bodies == Bodies::Stubs {
            return (quote!(__lang::any()), quote!(__lang::Summary::new(0, false)));
        }
        let mut emitter = Emitter::of(function, self.block, Purpose::Run);
        let body = emitter.function(inputs);
        let summary = summary::of(function, self.block, inputs, (&emitter, &body));
        (body, summary)
    }

    /// The item's generics, where every type is an element.
    fn generics(&self, function: &Function) -> Generics {
        let (krate, mut generics) = (self.krate, function.generics.clone());
        for syn::TypeParam { ident, .. } in function.generics.type_params() {
            generics.make_where_clause().predicates.push(parse_quote!(#ident: #krate::Reducible));
        }
        generics
    }

    /// Wraps an item's impls. The summary of an item that is not generic is evaluated here, so the
    /// item is checked even if nothing uses it.
    fn scoped(
        &self,
        function: &Function,
        impls: &TokenStream,
        summary: &TokenStream,
    ) -> TokenStream {
        let krate = self.krate;
        let attrs = function.attrs.iter().filter(|attr| !attr.path().is_ident("doc"));
        let span = Span::call_site().located_at(function.name.span());
        let evaluated = function
            .generics
            .params
            .is_empty()
            .then(|| quote_spanned!(span=> const _: __lang::Summary = #summary;));
        quote! {
            #[allow(unused_parens, unused_braces, unused_labels, non_shorthand_field_patterns)]
            #[allow(long_running_const_eval)]
            #[allow(clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
            #(#attrs)*
            const _: () = {
                use #krate::__private::lang as __lang;
                #impls
                #evaluated
            };
        }
    }
}

/// Statements that compile only if each `Option` in `ty` is Rust's. The summary checks the rest of it.
fn option_checks(ty: &Type) -> TokenStream {
    match (ty, ir::option_content(ty)) {
        (_, Some(content)) => {
            let inside = option_checks(content);
            // The name `Option` may have been given to a type of the user's.
            quote_spanned!(ty.span()=> __lang::is_option::<#content>(__lang::PhantomData::<#ty>); #inside)
        }
        (Type::Array(array), _) => option_checks(&array.elem),
        (Type::Tuple(tuple), _) => tuple.elems.iter().map(option_checks).collect(),
        (Type::Paren(inner), _) => option_checks(&inner.elem),
        (Type::Group(inner), _) => option_checks(&inner.elem),
        _ => TokenStream::new(),
    }
}
