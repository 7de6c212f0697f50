//! Writes the impls.
//!
//! `unsafe` keeps the span of the derive, so that it does not trip a user's `forbid(unsafe_code)`.
//! The impls are sound because every offset comes from `offset_of!` beside the field's own type.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Generics, Ident, parse_quote};

use super::model::{Body, Element, Field, Meaning, Rules};
use super::{attributes, bounds};

pub fn element(element: &Element) -> TokenStream {
    let Element { library, generics, .. } = element;
    let header =
        header(element, generics, quote!(#library::__private::ElementsMustNotImplementDeref));
    let impls = match &element.body {
        Body::Struct { fields, rules, meaning } => {
            of_struct(element, fields, rules, meaning.as_ref())
        }
        Body::Enum { variants, repr_u128 } => {
            let integer = if *repr_u128 { quote!(u128) } else { quote!(i128) };
            of_enum(element, variants, &quote!(::core::primitive::#integer))
        }
    };
    quote!(#[doc(hidden)] #[automatically_derived] #header {} #impls)
}

/// Impls that accept every use of a type that has errors, so that no more errors follow from them.
/// They never run, because the crate does not compile.
pub fn stub(element: &Element) -> TokenStream {
    let mut generics = bounds::generics_with(element, bounds::of_element(element, &[]));
    let reducible = struct_shape(element, &generics, &[], None);
    generics
        .params
        .extend::<[syn::GenericParam; 2]>([parse_quote!(ReducibleOp), parse_quote!(ReducibleWay)]);
    let parts = parts(element, &generics, quote!(ReducibleOp, ReducibleWay), &[]);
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

fn of_struct(
    element: &Element,
    fields: &[Field],
    rules: &Rules,
    meaning: Option<&Meaning>,
) -> TokenStream {
    let library = &element.library;
    let own = bounds::of_element(element, fields);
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

    let mut impls = struct_shape(element, &generics, fields, meaning);
    if let Some(Meaning { built_in, instead, .. }) = meaning {
        for (_, name) in attributes::by_parts() {
            let name = Ident::new(name, Span::call_site());
            let op = quote!(#library::#name);
            let given = |bound| bounds::generics_with(element, own.iter().cloned().chain([bound]));
            let (generics, split) = match built_in.iter().find(|(allowed, _)| *allowed == name) {
                Some((_, None)) => with_ops(&vec![op.clone(); fields.len()]),
                Some((_, Some(by))) => {
                    (given(quote!(#by: #library::Op<Self>)), whole(quote!(#by)).into())
                }
                // The bound never holds, so this impl only shapes the error.
                None => {
                    let never = quote!(Self: #library::__private::KeepsMeaning<#op, #instead>);
                    (given(never), Vec::new())
                }
            };
            impls.extend(parts(element, &generics, op, &split));
        }
    } else {
        let (mut any_op, each) = with_ops(&vec![quote!(ReducibleOp); fields.len()]);
        any_op.params.push(parse_quote!(ReducibleOp));
        impls.extend(parts(element, &any_op, quote!(ReducibleOp), &each));
    }

    let mut checked: Vec<_> = fields.iter().map(|field| (field, None)).collect();
    match rules {
        Rules::None => {}
        Rules::PerField(ops) => {
            let (generics, ruled) = with_ops(ops);
            impls.extend(parts(element, &generics, by_rules(element), &ruled));
            checked.iter_mut().zip(ops).for_each(|(check, op)| check.1 = Some(op));
        }
        Rules::Choose(keys) => impls.extend(choice(element, &generics, fields, keys)),
    }
    impls.extend(bounds::checks(element, &checked));
    impls
}

/// The arguments of `Parts` for `Fieldwise`.
fn by_rules(element: &Element) -> TokenStream {
    let library = &element.library;
    quote!(#library::Fieldwise, #library::__private::ByRules)
}

fn struct_shape(
    element: &Element,
    generics: &Generics,
    fields: &[Field],
    meaning: Option<&Meaning>,
) -> TokenStream {
    let library = &element.library;
    let private = quote!(#library::__private);
    let shapes = fields.iter().map(|field| {
        let (ty, name, offset) = (&field.ty, field.name(), offset(field));
        let plain = quote!(#private::Field::of::<#ty>(#name, #offset));
        let Some(foreign) = field.foreign else { return plain };
        let check = (!bounds::is_concrete(element, field))
            .then(|| quote!(#private::Field::check_stand_in::<#foreign, #ty>();));
        quote!({
            #[allow(unused_imports)]
            use #private::NoElement as _;
            #check
            #plain.standing_for(<#private::OwnType<#foreign>>::FINGERPRINT)
        })
    });
    let calls = fields.iter().map(|field| {
        let (ty, offset) = (&field.ty, offset(field));
        quote!(field::<#ty>(reducible_visitor, #offset))
    });
    let visit = visit(quote!(visit_fields), quote!(#private::FieldVisitor), calls);
    let no_order = meaning.filter(|meaning| !meaning.is_key).map(|_| {
        let reason = format!(
            "`{}` has no order, so it can't be a key or be in a `Loc`: compare a number computed from it",
            element.name.unraw()
        );
        quote!(.without_order(#reason))
    });
    reducible(element, generics, [quote!(Struct(&[#(#shapes),*])), quote!(#no_order)], visit)
}

/// The impl of `Reducible`, for a shape of this `Kind`, and any method to call on that.
fn reducible(
    element: &Element,
    generics: &Generics,
    [kind, adjustment]: [TokenStream; 2],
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
                &#private::Shape::new::<Self>(#name, #private::Kind::#kind) #adjustment;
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
        #[doc(hidden)]
        #[automatically_derived]
        unsafe #header {
            const PLAN: #private::Plan = #private::Plan::join::<Self>(&[#(#plans),*]);
            #visit
        }
    }
}

/// The whole element as a single part, for an op `by` that keeps one operand.
fn chosen(element: &Element, by: &TokenStream) -> [Part; 1] {
    let library = &element.library;
    whole(quote!(#library::__private::Choose<#by>))
}

fn whole(op: TokenStream) -> [Part; 1] {
    [Part { ty: quote!(Self), op, offset: quote!(0) }]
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
        let (ty, offset) = (&fields[*index].ty, offset(&fields[*index]));
        quote!(key::<#ty>(reducible_visitor, #offset, #private::End::#end))
    });
    let visit = visit(quote!(visit_keys), quote!(#private::KeyVisitor), calls);
    let parts = parts(element, generics, by_rules(element), &chosen(element, &by));
    quote! {
        #[doc(hidden)]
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
    let generics = bounds::generics_with(element, bounds::of_element(element, &[]));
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
    let mut impls = reducible(element, &generics, [kind, quote!()], items);
    for by in [quote!(#library::Min), quote!(#library::Max)] {
        impls.extend(parts(element, &generics, by.clone(), &chosen(element, &by)));
    }
    let name = &element.name;
    impls.extend(quote! {
        #[doc(hidden)]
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
