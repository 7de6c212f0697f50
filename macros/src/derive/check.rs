//! The rules that a derived type must keep. Each has a case in `ui-tests/tests/derive`.
//!
//! Facts about types, such as that a field is an element, are left to rustc: see `bounds`.

use syn::punctuated::Punctuated;
use syn::{Attribute, DataEnum, DataUnion, Generics, Ident, Meta, Token, Type};

use super::Errors;
use super::attributes::{self, Item, Key, Setting};
use super::model::{Field, member_name};

pub fn no_lifetimes(generics: &Generics, errors: &mut Errors) {
    for parameter in generics.lifetimes() {
        errors.add(
            &parameter.lifetime,
            "an element can't borrow, because it is copied to other ranks; remove the lifetime",
        );
    }
}

pub fn no_union(data: &DataUnion, errors: &mut Errors) {
    errors.add(
        data.union_token,
        "a union can't be an element, because nothing says which field it holds; \
         use a struct, with a fieldless enum as its tag",
    );
}

pub fn holds_no_address(ty: &Type, errors: &mut Errors) {
    match ty {
        Type::Reference(_) | Type::Ptr(_) | Type::BareFn(_) => errors.add(
            ty,
            "an element can't hold an address, which means nothing on another rank; \
             store the value itself, or an index",
        ),
        Type::Array(array) => holds_no_address(&array.elem, errors),
        Type::Tuple(tuple) => tuple.elems.iter().for_each(|ty| holds_no_address(ty, errors)),
        Type::Group(group) => holds_no_address(&group.elem, errors),
        Type::Paren(paren) => holds_no_address(&paren.elem, errors),
        _ => {}
    }
}

pub fn has_variants(name: &Ident, data: &DataEnum, errors: &mut Errors) {
    if data.variants.is_empty() {
        errors.add(name, "an enum with no variants has no values to send; add a variant");
    }
}

pub fn fieldless(data: &DataEnum, errors: &mut Errors) {
    for variant in data.variants.iter().filter(|it| !matches!(it.fields, syn::Fields::Unit)) {
        errors.add(
            &variant.fields,
            "an enum is an element only if no variant has fields; \
             put the data in a struct, beside a fieldless enum",
        );
    }
}

/// The items of every `#[repr(...)]`. rustc reports the malformed ones.
pub fn reprs(attributes: &[Attribute]) -> Vec<Meta> {
    let parse = Punctuated::<Meta, Token![,]>::parse_terminated;
    let reprs = attributes.iter().filter(|it| it.path().is_ident("repr"));
    reprs.filter_map(|it| it.parse_args_with(parse).ok()).flatten().collect()
}

pub fn enum_is_not_aligned(reprs: &[Meta], errors: &mut Errors) {
    for repr in reprs.iter().filter(|it| it.path().is_ident("align")) {
        errors.add(
            repr,
            "`align` would pad this enum's tag, which must be checked when it arrives; \
             put `align` on a struct that holds the enum",
        );
    }
}

pub fn enum_has_no_rules(mut items: Vec<Item>, data: &DataEnum, errors: &mut Errors) {
    for variant in &data.variants {
        items.extend(attributes::items(&variant.attrs, errors));
    }
    for item in items.iter().filter(|it| !matches!(it.setting, Setting::Unreadable)) {
        errors.add(
            &item.tokens,
            "an enum takes no rule; reduce it with `Min`, `Max` or an op of your own, \
             or put the rule on the field that holds it",
        );
    }
}

/// Returns the first item.
pub fn at_most_one(items: Vec<Item>, problem: &str, errors: &mut Errors) -> Option<Item> {
    for extra in items.iter().skip(1).filter(|it| !matches!(it.setting, Setting::Unreadable)) {
        errors.add(&extra.tokens, format!("{problem}; keep one of them"));
    }
    items.into_iter().next()
}

pub fn belongs_on_a_field(item: Item, errors: &mut Errors) -> Item {
    if let Setting::Crate(_) | Setting::Choose(_) | Setting::Only(_) = item.setting {
        errors.add(&item.tokens, "this applies to the whole struct; move it above `struct`");
        return Item { setting: Setting::Unreadable, ..item };
    }
    item
}

pub fn belongs_on_the_struct(item: Item, errors: &mut Errors) -> Item {
    if let Setting::As(_) = item.setting {
        errors.add(&item.tokens, "this applies to one field; move it above that field");
        return Item { setting: Setting::Unreadable, ..item };
    }
    item
}

/// For a field with no rule of its own, in a struct that has rules. Returns the struct's default.
pub fn has_a_rule<'a>(
    field: &Field,
    default: Option<&'a Setting>,
    errors: &mut Errors,
) -> Option<&'a Setting> {
    if default.is_none() {
        let message = format!(
            "field `{}` has no rule, but other fields do; add one such as `#[reduce(sum)]`, \
             or `#[reduce(fieldwise)]` for a struct with rules of its own",
            field.name()
        );
        errors.add(field.culprit(), message);
    }
    default
}

pub fn chosen_fields_have_no_rules(rules: &[Option<Item>], errors: &mut Errors) {
    for rule in rules.iter().flatten().filter(|it| matches!(it.setting, Setting::Rule(_))) {
        errors.add(
            &rule.tokens,
            "`choose` keeps one whole struct, so its fields take no rules; \
             remove this, or move the chosen fields to a struct of their own",
        );
    }
}

/// Returns the index of the field.
pub fn key_is_a_field(key: &Key, fields: &[Field], errors: &mut Errors) -> Option<usize> {
    let name = member_name(&key.field);
    let index = fields.iter().position(|field| field.name() == name);
    if index.is_none() {
        let names: Vec<_> = fields.iter().map(|field| format!("`{}`", field.name())).collect();
        let fix = match names.as_slice() {
            [] => "add it to the struct".to_owned(),
            names => format!("use one of {}", names.join(", ")),
        };
        errors.add(&key.field, format!("there is no field `{name}`; {fix}"));
    }
    index
}

pub fn key_is_new(key: &Key, index: usize, earlier: &[(Ident, usize)], errors: &mut Errors) {
    if earlier.iter().any(|(_, other)| *other == index) {
        let name = member_name(&key.field);
        errors
            .add(&key.field, format!("`{name}` is already a key, so it breaks no tie; remove it"));
    }
}
