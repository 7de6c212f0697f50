//! An op's own type: a struct of its parameters, with its docs.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Field, Generics, Visibility, parse_quote};

use crate::op::ir::{Claim, Claims, Function, Op, row_item};

/// The struct, and the impls that stand in the op's block.
pub fn of(op: &Op, krate: &TokenStream) -> (TokenStream, TokenStream) {
    let (Function { attrs, vis, name, output, .. }, ty) = (&op.function, op.ty());
    let (generics, laws) = (&op.own_generics, laws(&op.claims));
    let (names, types): (Vec<_>, Vec<_>) =
        op.parameters.iter().map(|it| (&it.ident, &it.ty)).unzip();
    let span = Span::call_site().located_at(name.span());

    // An impl that needs this of every parameter. Behind `for<'a>`, a false bound is no error.
    let header = |implemented: TokenStream, bound: TokenStream| {
        let mut generics: Generics = generics.clone();
        let predicates = &mut generics.make_where_clause().predicates;
        predicates.extend(
            types.iter().map::<syn::WherePredicate, _>(|ty| parse_quote!(for<'any> #ty: #bound)),
        );
        predicates.push(parse_quote!(Self: ::core::marker::Copy));
        let (params, _, bounds) = generics.split_for_impl();
        quote_spanned!(span=> impl #params #implemented for #ty #bounds)
    };
    let nest = |parts: Vec<TokenStream>| {
        parts.iter().rfold(quote!(()), |rest, part| quote!((#part, #rest)))
    };
    let parameters = nest(types.iter().map(|ty| quote!(#ty)).collect());
    let packed = nest(names.iter().map(|name| quote!(self.#name)).collect());
    let unpacked = nest(names.iter().map(|name| quote!(#name @ _)).collect());
    let value = header(quote!(#krate::__private::OpValue), quote!(#krate::Reducible));
    let mut impls = quote! {
        #[doc(hidden)]
        #value {
            type Parameters = #parameters;

            #[inline(always)]
            fn parameters(&self) -> #parameters {
                #packed
            }

            #[inline(always)]
            fn from_parameters(#unpacked: #parameters) -> Self {
                Self { #(#names),* }
            }
        }
    };
    if row_item(output).is_some() {
        let (params, ..) = generics.split_for_impl();
        impls.extend(quote! {
            impl #params #ty {
                /// This op on rows of `width` elements, for any call that reduces.
                #[allow(dead_code)]
                pub const fn rows(self, width: ::core::primitive::usize) -> #krate::Rows<Self> {
                    #krate::Rows { op: self, width }
                }
            }
        });
    }

    let shape = if op.parameters.is_empty() {
        quote! {
            #[derive(::core::fmt::Debug, ::core::default::Default, ::core::cmp::PartialEq, ::core::cmp::Eq)]
            #vis struct #name;
        }
    } else {
        let [debug, equal] = [quote!(::core::fmt::Debug), quote!(::core::cmp::PartialEq)]
            .map(|it| header(it.clone(), it));
        impls.extend(quote! {
            #debug {
                #[doc(hidden)]
                fn fmt(&self, __formatter: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                    __formatter.debug_struct(::core::stringify!(#name))
                        #(.field(::core::stringify!(#names), &self.#names))*
                        .finish()
                }
            }

            #equal {
                #[doc(hidden)]
                fn eq(&self, __other: &Self) -> __lang::Bool {
                    #(self.#names == __other.#names)&&*
                }
            }
        });
        let fields = op.parameters.iter().map(|field| match field.vis {
            Visibility::Inherited => Field { vis: parse_quote!(pub), ..field.clone() },
            _ => field.clone(),
        });
        quote!(#vis struct #name #generics { #(#fields),* })
    };
    let definition = quote! {
        #(#attrs)*
        #[doc = ""]
        #[doc = #laws]
        #[derive(::core::clone::Clone, ::core::marker::Copy)]
        #shape
    };
    (definition, impls)
}

/// A paragraph of the op's docs.
fn laws(Claims { associative, commutative, identity }: &Claims) -> String {
    let identity = identity.as_ref().map(|(claim, _)| *claim);
    let claims = [
        ("associative", *associative),
        ("commutative", *commutative),
        ("has an identity", identity),
    ];
    let describe = |(law, claim): (&str, Option<Claim>)| {
        Some(format!("{law} ({})", if claim?.assumed { "assumed" } else { "proved" }))
    };
    let laws: Vec<_> = claims.into_iter().filter_map(describe).collect();
    if laws.is_empty() {
        return " **Laws:** none, so a collective folds it in rank order.".into();
    }
    format!(" **Laws:** {}.", laws.join(", "))
}
