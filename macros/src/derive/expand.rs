//! Writes the impls.
//!
//! `unsafe` keeps the span of the derive, so that it does not trip a user's `forbid(unsafe_code)`.
//! The impls are sound because every offset comes from `offset_of!` beside the field's own type.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Generics, Ident, parse_quote};

use super::bounds;
use super::model::{Body, Element, Field, Rules};

pub fn element(element: &Element) -> TokenStream {
    let Element { library, generics, .. } = element;
    let header =
        header(element, generics, quote!(#library::__private::ElementsMustNotImplementDeref));
    let impls = match &element.body {
        Body::Struct { fields, rules } => of_struct(element, fields, rules),
        Body::Enum { variants, repr_u128 } => {
            let integer = if *repr_u128 { quote!(u128) } else { quote!(i128) };
            of_enum(element, variants, &quote!(::core::primitive::#integer))
        }
    };
    quote!(#[automatically_derived] #header {} #impls)
}

/// Impls that accept every use of a type that has errors, so that no more errors follow from them.
/// They never run, because the crate does not compile.
pub fn stub(element: &Element) -> TokenStream {
    let mut generics = bounds::generics_with(element, bounds::of_element(element, [].into_iter()));
    let reducible = struct_shape(element, &generics, &[]);
    generics.params.push(parse_quote!(ReducibleRules));
    let parts = parts(element, &generics, quote!(ReducibleRules), &[]);
    quote!(#reducible #parts)
}

/// `impl<...> Trait for Type<...> where ...`
fn header(element: &Element, generics: &Generics, implemented: TokenStream) -> TokenStream {
    let name = element.name;
    let (parameters, _, bounds) = generics.split_for_impl();
    let (_, arguments, _) = element.generics.split_for_impl();
    quote!(impl #parameters #implemented for #name #arguments #bounds)
}

/// A method that makes each of these calls on its visitor.
fn visit(
    method: TokenStream,
    visitor: TokenStream,
    calls: impl Iterator<Item = TokenStream>,
) -> TokenStream {
    quote! {
        #[inline(always)]
        unsafe fn #method(reducible_visitor: &mut impl #visitor) {
            unsafe { #(#visitor::#calls;)* }
        }
    }
}

fn offset(field: &Field) -> TokenStream {
    let member = &field.member;
    quote!(::core::mem::offset_of!(Self, #member))
}

fn of_struct(element: &Element, fields: &[Field], rules: &Rules) -> TokenStream {
    let library = &element.library;
    let own = bounds::of_element(element, fields.iter().map(|field| field.ty));
    let generics = bounds::generics_with(element, own.clone());
    // The generics and the parts for an op on each field.
    let with_ops = |ops: &[TokenStream]| {
        let part = |(field, op): (&Field, &TokenStream)| Part {
            ty: field.ty.to_token_stream(),
            op: op.clone(),
            offset: offset(field),
        };
        let parts: Vec<_> = fields.iter().zip(ops).map(part).collect();
        let suits = parts.iter().map(|Part { ty, op, .. }| quote!(#op: #library::Op<#ty>));
        (bounds::generics_with(element, own.iter().cloned().chain(suits)), parts)
    };

    let mut impls = struct_shape(element, &generics, fields);
    let (mut any_op, each) = with_ops(&vec![quote!(ReducibleOp); fields.len()]);
    any_op.params.push(parse_quote!(ReducibleOp));
    impls.extend(parts(element, &any_op, quote!(#library::__private::Each<ReducibleOp>), &each));

    let mut checked: Vec<_> = fields.iter().map(|field| (field.ty, None)).collect();
    match rules {
        Rules::None => {}
        Rules::PerField(ops) => {
            let (generics, ruled) = with_ops(ops);
            impls.extend(parts(element, &generics, quote!(#library::Fieldwise), &ruled));
            checked.iter_mut().zip(ops).for_each(|(check, op)| check.1 = Some(op));
        }
        Rules::Choose(keys) => impls.extend(choice(element, &generics, fields, keys)),
    }
    impls.extend(bounds::checks(element, &checked));
    impls
}

fn struct_shape(element: &Element, generics: &Generics, fields: &[Field]) -> TokenStream {
    let library = &element.library;
    let private = quote!(#library::__private);
    let shapes = fields.iter().map(|field| {
        let (ty, name, offset) = (field.ty, field.name(), offset(field));
        quote!(#private::Field::of::<#ty>(#name, #offset))
    });
    let calls = fields.iter().map(|field| {
        let (ty, offset) = (field.ty, offset(field));
        quote!(field::<#ty>(reducible_visitor, #offset))
    });
    let visit = visit(quote!(visit_fields), quote!(#private::FieldVisitor), calls);
    reducible(element, generics, quote!(Struct(&[#(#shapes),*])), visit)
}

/// The impl of `Reducible`, for a shape of this `Kind`.
fn reducible(
    element: &Element,
    generics: &Generics,
    kind: TokenStream,
    items: TokenStream,
) -> TokenStream {
    let library = &element.library;
    let private = quote!(#library::__private);
    let header = header(element, generics, quote!(#library::Reducible));
    let name = element.name.unraw().to_string();
    quote! {
        #[automatically_derived]
        unsafe #header {
            const SHAPE: &'static #private::Shape =
                &#private::Shape::new::<Self>(#name, #private::Kind::#kind);
            #items
        }
    }
}

/// Some leaves of an element, and the op that reduces them.
struct Part {
    ty: TokenStream,
    op: TokenStream,
    offset: TokenStream,
}

fn parts(
    element: &Element,
    generics: &Generics,
    rules: TokenStream,
    parts: &[Part],
) -> TokenStream {
    let library = &element.library;
    let private = quote!(#library::__private);
    let header = header(element, generics, quote!(#private::Parts<#rules>));
    let plans = parts.iter().map(|Part { ty, op, .. }| quote!(#private::Plan::of::<#ty, #op>()));
    let calls = parts
        .iter()
        .map(|Part { ty, op, offset }| quote!(part::<#ty, #op>(reducible_visitor, #offset)));
    let visit = visit(quote!(visit_parts), quote!(#private::PartVisitor), calls);
    quote! {
        #[automatically_derived]
        unsafe #header {
            const PLAN: #private::Plan = #private::Plan::join::<Self>(&[#(#plans),*]);
            #visit
        }
    }
}

/// The one part of an element that the op `by` chooses whole.
fn whole(element: &Element, by: &TokenStream) -> [Part; 1] {
    let library = &element.library;
    [Part { ty: quote!(Self), op: quote!(#library::__private::Choose<#by>), offset: quote!(0) }]
}

fn choice(
    element: &Element,
    generics: &Generics,
    fields: &[Field],
    keys: &[(Ident, usize)],
) -> TokenStream {
    let library = &element.library;
    let (private, by) = (quote!(#library::__private), quote!(#library::Fieldwise));
    let header = header(element, generics, quote!(#private::Keys<#by>));
    let payload = keys.len() < fields.len();
    let description: String = keys.iter().map(|(end, index)| format!("{end}({index})")).collect();
    let calls = keys.iter().map(|(end, index)| {
        let (ty, offset) = (fields[*index].ty, offset(&fields[*index]));
        quote!(key::<#ty>(reducible_visitor, #offset, #private::End::#end))
    });
    let visit = visit(quote!(visit_keys), quote!(#private::KeyVisitor), calls);
    let parts = parts(element, generics, by.clone(), &whole(element, &by));
    quote! {
        #[automatically_derived]
        unsafe #header {
            const PAYLOAD: ::core::primitive::bool = #payload;
            const KEYS: #private::Fingerprint = #private::Fingerprint::of(#description);
            #visit
        }
        #parts
    }
}

/// `integer` is a type that holds every discriminant.
fn of_enum(element: &Element, variants: &[&Ident], integer: &TokenStream) -> TokenStream {
    let library = &element.library;
    let private = quote!(#library::__private);
    let generics = bounds::generics_with(element, bounds::of_element(element, [].into_iter()));
    let names = variants.iter().map(|variant| variant.unraw().to_string());
    let kind = quote!(Enum(&[#((#names, Self::#variants as ::core::primitive::i128)),*]));
    let items = quote! {
        const VARIANTS: &'static [Self] = &[#(Self::#variants),*];

        #[inline(always)]
        fn contest(
            reducible_earlier: &Self,
            reducible_later: &Self,
            reducible_end: #private::End,
        ) -> #private::Outcome {
            #private::End::contest(
                reducible_end,
                *reducible_earlier as #integer,
                *reducible_later as #integer,
            )
        }
    };
    let mut impls = reducible(element, &generics, kind, items);
    for by in [quote!(#library::Min), quote!(#library::Max)] {
        impls.extend(parts(element, &generics, quote!(#private::Each<#by>), &whole(element, &by)));
    }
    let name = &element.name;
    impls.extend(quote! {
        unsafe impl #private::lang::Enum for #name {
            #[inline(always)]
            fn discriminant(reducible_value: Self) -> ::core::primitive::i128 {
                reducible_value as ::core::primitive::i128
            }
        }
    });
    impls.extend(bounds::checks(element, &[]));
    impls
}
