//! Generates code from the IR.
//!
//! Each item's impls stand in a block of their own, where `__lang` names the runtime's `op::lang`.

mod expr;
mod facts;
mod itemwise;
mod literals;
mod outline;
mod pattern;
mod statement;
mod summary;
mod term;
mod witness;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{GenericParam, Generics, Type, parse_quote};

use super::ir::{self, Block, Function, Op};
use super::prove::Proof;
use expr::{Emitter, Purpose};

/// What stands in the functions.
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
        let (krate, function) = (self.krate, &op.function);
        let Function { attrs, vis, name, output: element, .. } = function;
        let generics = self.generics(function);
        let (params, _, bounds) = generics.split_for_impl();
        let operands @ [earlier, later] = &ir::operand_names();
        let (body, summary) = self.body_and_summary(function, operands);
        let span = Span::call_site().located_at(name.span());
        let own_summary = quote_spanned!(span=> <#name as __lang::Defined<#element>>::CHECKED);
        let identity = op.claims.identity.as_ref().filter(|_| self.bodies == Bodies::Real);
        let identity = identity.map(|(_, body)| {
            let value = Emitter::new(body, &[], element, Purpose::Identity).value();
            quote! {
                #[inline]
                fn identity() -> __lang::Option<#element> {
                    __lang::Option::Some(#value)
                }
            }
        });
        let impls = quote_spanned! {span=>
            impl #params __lang::Defined<#element> for #name #bounds {
                const CHECKED: __lang::Summary = #summary;
            }

            unsafe impl #params #krate::Op<#element> for #name #bounds {
                const LAWS: #krate::Laws = #laws;
                const FINGERPRINT: #krate::__private::Fingerprint = #own_summary.fingerprint;
                const COSTLY: __lang::Bool = #own_summary.is_costly::<#element>();
                const OUTLINE: __lang::Option<__lang::Outline> =
                    __lang::Option::Some(#own_summary.outline);

                #[inline(always)]
                fn apply(#earlier: #element, #later: #element) -> #element {
                    #checks
                    let _ = #own_summary;
                    #body
                }

                #identity
            }
        };
        let impls = self.scoped(function, &impls, &own_summary);
        quote! {
            #(#attrs)*
            #[derive(::core::clone::Clone, ::core::marker::Copy, ::core::fmt::Debug)]
            #[derive(::core::default::Default, ::core::cmp::PartialEq, ::core::cmp::Eq)]
            #vis struct #name;
            #impls
        }
    }

    /// A helper is a function for ordinary Rust, and a marker struct of the same name for ops. The
    /// two are in different namespaces, so one `use` imports both.
    pub fn helper(&self, function: &Function) -> TokenStream {
        let krate = self.krate;
        let Function { attrs, vis, name, output, .. } = function;
        let generics = self.generics(function);
        let (params, arguments, bounds) = generics.split_for_impl();
        let types: Vec<_> = function.params.iter().map(|param| &param.ty).collect();
        let inputs: Vec<_> = (0..types.len())
            .map(|n| format_ident!("__input{n}", span = Span::mixed_site()))
            .collect();
        let (body, summary) = self.body_and_summary(function, &inputs);
        let span = Span::call_site().located_at(name.span());
        let own_summary = quote_spanned!(span=> <#name #arguments as __lang::Helper>::CHECKED);
        let elements = types.iter().map(|ty| value_checks(ty));
        let impls = quote_spanned! {span=>
            unsafe impl #params __lang::Helper for #name #arguments #bounds {
                type Inputs = (#(#types,)*);
                type Output = #output;
                const CHECKED: __lang::Summary = #summary;

                #[inline(always)]
                fn call((#(#inputs,)*): (#(#types,)*)) -> #output {
                    #(#elements)*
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
        quote! {
            #(#attrs)*
            #[inline(always)]
            #[allow(dead_code, clippy::all, clippy::pedantic)]
            #vis fn #name #params (#(#names: #types),*) -> #output #bounds {
                <#name #arguments as #krate::__private::lang::Helper>::call((#(#names,)*))
            }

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
            return (quote!(__lang::any()), quote!(__lang::Summary::new(0)));
        }
        let mut emitter = Emitter::of(function, Purpose::Run);
        let body = emitter.function(inputs);
        (body, summary::of(function, self.block, inputs, &emitter))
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

/// Statements that compile only if `ty` is made of elements, in arrays, tuples and options.
fn value_checks(ty: &Type) -> TokenStream {
    match (ty, ir::option_content(ty)) {
        (_, Some(content)) => {
            let inside = value_checks(content);
            // The name `Option` may have been given to a type of the user's.
            quote_spanned!(ty.span()=> __lang::is_option::<#content>(__lang::PhantomData::<#ty>); #inside)
        }
        (Type::Array(array), _) => value_checks(&array.elem),
        (Type::Tuple(tuple), _) => tuple.elems.iter().map(value_checks).collect(),
        (Type::Paren(inner), _) => value_checks(&inner.elem),
        (Type::Group(inner), _) => value_checks(&inner.elem),
        _ => quote_spanned!(ty.span()=> __lang::is_element::<#ty>();),
    }
}
