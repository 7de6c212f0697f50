//! The type being derived, with its attributes understood.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Generics, Ident, Member, Path, Type, parse_quote};

use super::attributes::{self, Allowed, Item, Key, Rule, Setting};
use super::{Errors, check};

pub struct Element<'a> {
    pub name: &'a Ident,
    pub generics: &'a Generics,
    /// The path of the `reducible` crate.
    pub library: Path,
    pub body: Body<'a>,
}

pub enum Body<'a> {
    Struct { fields: Vec<Field<'a>>, rules: Rules, meaning: Option<Meaning> },
    Enum { variants: Vec<&'a Ident>, repr_u128: bool },
}

pub struct Field<'a> {
    pub member: Member,
    /// The field's element type: its own, or the one after `as`.
    pub ty: Type,
    /// The field's own type, if it is marked `as`.
    pub foreign: Option<&'a Type>,
}

/// Which built-in ops suit a struct whose fields have a meaning only together.
pub struct Meaning {
    /// Each such op, and the op that it runs on the whole struct, unless it goes field by field.
    pub built_in: Vec<(Ident, Option<Path>)>,
    /// The op that an error names.
    pub instead: TokenStream,
    pub is_key: bool,
}

/// What `Fieldwise` does to a struct.
pub enum Rules {
    None,
    /// The type of the op of each field.
    PerField(Vec<TokenStream>),
    /// For each key, the end that wins and the index of its field.
    Choose(Vec<(Ident, usize)>),
}

impl<'a> Element<'a> {
    pub fn read(input: &'a DeriveInput, errors: &mut Errors) -> Self {
        check::no_lifetimes(&input.generics, errors);
        let (crates, items): (Vec<_>, Vec<_>) = attributes::items(&input.attrs, errors)
            .into_iter()
            .partition(|item| matches!(item.setting, Setting::Crate(_)));
        let library = match check::at_most_one(crates, "the crate is already named", errors) {
            Some(Item { setting: Setting::Crate(path), .. }) => path,
            _ => parse_quote!(::reducible),
        };
        let body = match &input.data {
            Data::Struct(data) => {
                let (only, items): (Vec<_>, Vec<_>) =
                    items.into_iter().partition(|item| matches!(item.setting, Setting::Only(_)));
                let only = check::at_most_one(only, "the struct already has an `only`", errors);
                let whole = check::at_most_one(items, "the struct already has a rule", errors);
                let whole = whole.map(|item| check::belongs_on_the_struct(item, errors));
                let (fields, rules) = read_struct(&data.fields, whole, &library, errors);
                let meaning = match (only.map(|item| item.setting), &rules) {
                    (Some(Setting::Only(allowed)), _) => Some(Meaning::of(allowed, &library)),
                    (_, Rules::Choose(_)) => Some(Meaning::of(vec![Allowed::Key], &library)),
                    _ => None,
                };
                Body::Struct { fields, rules, meaning }
            }
            Data::Enum(data) => {
                let reprs = check::reprs(&input.attrs);
                check::has_variants(&input.ident, data, errors);
                check::fieldless(data, errors);
                check::enum_is_not_aligned(&reprs, errors);
                check::enum_has_no_rules(items, data, errors);
                Body::Enum {
                    variants: data.variants.iter().map(|variant| &variant.ident).collect(),
                    repr_u128: reprs.iter().any(|repr| repr.path().is_ident("u128")),
                }
            }
            Data::Union(data) => {
                check::no_union(data, errors);
                Body::Struct { fields: Vec::new(), rules: Rules::None, meaning: None }
            }
        };
        Self { name: &input.ident, generics: &input.generics, library, body }
    }
}

impl Meaning {
    /// With no op in the list, the one to use is `Fieldwise`.
    fn of(allowed: Vec<Allowed>, library: &Path) -> Self {
        let (mut built_in, mut instead, mut is_key) = (Vec::new(), None, false);
        for item in allowed {
            let (rule, whole) = match item {
                Allowed::Op(rule) => (rule, None),
                Allowed::Meaning(name, op) => (Rule::BuiltIn(name), Some(op)),
                Allowed::Key => {
                    is_key = true;
                    continue;
                }
            };
            instead.get_or_insert_with(|| rule.op(library));
            if let Rule::BuiltIn(name) = rule {
                built_in.push((name, whole));
            }
        }
        Self { built_in, instead: instead.unwrap_or(quote!(#library::Fieldwise)), is_key }
    }
}

impl Field<'_> {
    pub fn name(&self) -> String {
        member_name(&self.member)
    }

    /// What an error about the whole field underlines.
    pub fn culprit(&self) -> TokenStream {
        match &self.member {
            Member::Named(name) => name.to_token_stream(),
            Member::Unnamed(_) => self.ty.to_token_stream(),
        }
    }

    fn is_marker(&self) -> bool {
        matches!(&self.ty, Type::Path(it)
            if it.path.segments.last().is_some_and(|last| last.ident == "PhantomData"))
    }
}

pub fn member_name(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(index) => index.index.to_string(),
    }
}

/// `whole` is the rule or the choice on the struct itself.
fn read_struct<'a>(
    declared: &'a syn::Fields,
    whole: Option<Item>,
    library: &Path,
    errors: &mut Errors,
) -> (Vec<Field<'a>>, Rules) {
    let (mut fields, mut own_rules) = (Vec::new(), Vec::new());
    for (field, member) in declared.iter().zip(declared.members()) {
        check::holds_no_address(&field.ty, errors);
        let (stand_ins, items): (Vec<_>, Vec<_>) = attributes::items(&field.attrs, errors)
            .into_iter()
            .partition(|item| matches!(item.setting, Setting::As(_)));
        let own = check::at_most_one(items, "this field already has a rule", errors);
        own_rules.push(own.map(|item| check::belongs_on_a_field(item, errors)));
        fields.push(
            match check::at_most_one(stand_ins, "this field already has an `as`", errors) {
                Some(Item { setting: Setting::As(ty), .. }) => {
                    Field { member, ty: *ty, foreign: Some(&field.ty) }
                }
                _ => Field { member, ty: field.ty.clone(), foreign: None },
            },
        );
    }
    let rules = match whole.map(|item| item.setting) {
        Some(Setting::Choose(keys)) => {
            check::chosen_fields_have_no_rules(&own_rules, errors);
            Rules::Choose(resolve_keys(keys, &fields, errors))
        }
        None if own_rules.iter().all(Option::is_none) => Rules::None,
        default => {
            let op = |(field, own): (&Field, &Option<Item>)| match own {
                Some(own) => op_of(&own.setting, library),
                None if field.is_marker() => quote!(#library::Fieldwise),
                None => match check::has_a_rule(field, default.as_ref(), errors) {
                    Some(default) => op_of(default, library),
                    None => TokenStream::new(),
                },
            };
            Rules::PerField(fields.iter().zip(&own_rules).map(op).collect())
        }
    };
    (fields, rules)
}

/// Anything but a rule has had its error, and will not be expanded.
fn op_of(setting: &Setting, library: &Path) -> TokenStream {
    match setting {
        Setting::Rule(rule) => rule.op(library),
        _ => TokenStream::new(),
    }
}

fn resolve_keys(keys: Vec<Key>, fields: &[Field], errors: &mut Errors) -> Vec<(Ident, usize)> {
    let mut resolved = Vec::new();
    for key in keys {
        if let Some(index) = check::key_is_a_field(&key, fields, errors) {
            check::key_is_new(&key, index, &resolved, errors);
            resolved.push((key.end, index));
        }
    }
    resolved
}
