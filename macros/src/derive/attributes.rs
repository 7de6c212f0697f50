//! Parses `#[reduce(...)]`.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{
    Attribute, Error, Ident, LitStr, Member, Meta, Path, Result, Token, Type, parenthesized, token,
};

use super::Errors;

/// Each short name of a rule, and the built-in op that it stands for.
const BUILT_IN: [(&str, &str); 15] = [
    ("sum", "Sum"),
    ("product", "Product"),
    ("min", "Min"),
    ("max", "Max"),
    ("min_loc", "MinLoc"),
    ("max_loc", "MaxLoc"),
    ("logical_and", "LogicalAnd"),
    ("logical_or", "LogicalOr"),
    ("logical_xor", "LogicalXor"),
    ("bit_and", "BitAnd"),
    ("bit_or", "BitOr"),
    ("bit_xor", "BitXor"),
    ("replace", "Replace"),
    ("no_op", "NoOp"),
    ("fieldwise", "Fieldwise"),
];

/// The built-in ops that go field by field, unless a struct rules them out.
pub fn by_parts() -> impl Iterator<Item = (&'static str, &'static str)> {
    BUILT_IN.into_iter().take_while(|(name, _)| *name != "replace")
}

const CHOOSE_EXAMPLE: &str = "`choose(max(votes), min(rank))`";

/// One item of a `#[reduce(...)]`, and its tokens for errors to point at.
pub struct Item {
    pub setting: Setting,
    pub tokens: TokenStream,
}

pub enum Setting {
    /// `crate = path`
    Crate(Path),
    /// `choose(max(votes), min(rank))`
    Choose(Vec<Key>),
    /// `only(sum = Add, Merge)`
    Only(Vec<Allowed>),
    /// `as = [f64; 3]`
    As(Box<Type>),
    Rule(Rule),
    /// An attribute whose error has been reported.
    Unreadable,
}

/// The op that reduces a field.
pub enum Rule {
    BuiltIn(Ident),
    Named(Path),
    Ordered(Box<Rule>),
}

/// One item of `only(..)`.
pub enum Allowed {
    /// An op that the struct accepts. A built-in one works field by field.
    Op(Rule),
    /// `sum = Add`: a built-in op, and the op that it runs on the whole struct.
    Meaning(Ident, Path),
    /// `key`: comparing one field after another orders the values.
    Key,
}

/// `max(votes)`
pub struct Key {
    /// `Min` or `Max`.
    pub end: Ident,
    pub field: Member,
}

/// The items of every `#[reduce(...)]` among the attributes.
pub fn items(attributes: &[Attribute], errors: &mut Errors) -> Vec<Item> {
    let mut items = Vec::new();
    for attribute in attributes.iter().filter(|it| it.path().is_ident("reduce")) {
        let parsed = match &attribute.meta {
            Meta::List(list) if !list.tokens.is_empty() => {
                list.parse_args_with(Punctuated::<Item, Token![,]>::parse_terminated)
            }
            meta => Err(Error::new_spanned(meta, "name a rule in parentheses: `#[reduce(sum)]`")),
        };
        match parsed {
            Ok(parsed) => items.extend(parsed),
            Err(error) => {
                errors.push(error);
                let tokens = attribute.to_token_stream();
                items.push(Item { setting: Setting::Unreadable, tokens });
            }
        }
    }
    items
}

impl Parse for Item {
    fn parse(input: ParseStream) -> Result<Self> {
        let mut cursor = input.cursor();
        let setting = input.parse()?;
        let mut tokens = Vec::<TokenTree>::new();
        while let Some((token, next)) = cursor.token_tree().filter(|_| cursor < input.cursor()) {
            tokens.push(token);
            cursor = next;
        }
        Ok(Self { setting, tokens: tokens.into_iter().collect() })
    }
}

impl Parse for Setting {
    fn parse(input: ParseStream) -> Result<Self> {
        if input.peek(Token![crate]) && input.peek2(Token![=]) {
            input.parse::<Token![crate]>()?;
            input.parse::<Token![=]>()?;
            return Ok(Self::Crate(match input.parse::<Option<LitStr>>()? {
                Some(quoted) => quoted.parse_with(Path::parse_mod_style)?,
                None => Path::parse_mod_style(input)?,
            }));
        }
        if input.parse::<Option<Token![as]>>()?.is_some() {
            let message = "name an element after `as =`, as in `as = [f64; 3]`";
            let element = input.parse::<Token![=]>().and_then(|_| input.parse());
            return element.map(Self::As).map_err(|error| Error::new(error.span(), message));
        }
        if starts_with(input, "only") {
            let (word, allowed) = list::<Allowed>(input)?;
            if allowed.iter().all(|it| matches!(it, Allowed::Key)) {
                let message =
                    "`only` needs at least one op, as in `only(Merge)` or `only(sum = Add)`";
                return Err(Error::new(word.span(), message));
            }
            return Ok(Self::Only(allowed));
        }
        if !starts_with(input, "choose") {
            return input.parse().map(Self::Rule);
        }
        let (word, keys) = list(input)?;
        if keys.is_empty() {
            let message = format!("`choose` needs at least one key, as in {CHOOSE_EXAMPLE}");
            return Err(Error::new(word.span(), message));
        }
        Ok(Self::Choose(keys))
    }
}

/// Whether the next token is this word, and not the start of a path.
fn starts_with(input: ParseStream, word: &str) -> bool {
    input.cursor().ident().is_some_and(|(next, _)| next == word) && !input.peek2(Token![::])
}

/// A word, and the items in any parentheses after it.
fn list<T: Parse>(input: ParseStream) -> Result<(Ident, Vec<T>)> {
    let (word, mut items) = (input.parse()?, Vec::new());
    if input.peek(token::Paren) {
        let inside;
        parenthesized!(inside in input);
        items.extend(inside.parse_terminated(T::parse, Token![,])?);
    }
    Ok((word, items))
}

impl Parse for Allowed {
    fn parse(input: ParseStream) -> Result<Self> {
        if starts_with(input, "key") {
            return input.parse::<Ident>().map(|_| Self::Key);
        }
        if !input.peek2(Token![=]) {
            return input.parse().map(Self::Op);
        }
        let word: Ident = input.parse()?;
        input.parse::<Token![=]>()?;
        match by_parts().find(|(name, _)| word == name) {
            Some((_, op)) => Ok(Self::Meaning(Ident::new(op, word.span()), input.parse()?)),
            None => {
                let names: Vec<_> = by_parts().map(|(name, _)| name).collect();
                let message = format!("before `=` goes one of: {}", names.join(", "));
                Err(Error::new(word.span(), message))
            }
        }
    }
}

impl Parse for Key {
    fn parse(input: ParseStream) -> Result<Self> {
        let span = input.span();
        let malformed = || {
            let message = format!("a key is `min(field)` or `max(field)`, as in {CHOOSE_EXAMPLE}");
            Error::new(span, message)
        };
        let end = match input.parse::<Ident>() {
            Ok(word) if word == "min" && input.peek(token::Paren) => "Min",
            Ok(word) if word == "max" && input.peek(token::Paren) => "Max",
            _ => return Err(malformed()),
        };
        let inside;
        parenthesized!(inside in input);
        let field = inside.parse().map_err(|_| malformed())?;
        if !inside.is_empty() {
            return Err(inside.error(format!("a key names one field, as in {CHOOSE_EXAMPLE}")));
        }
        Ok(Self { end: Ident::new(end, Span::call_site()), field })
    }
}

impl Parse for Rule {
    fn parse(input: ParseStream) -> Result<Self> {
        const EXPECTED: &str = "expected a rule such as `sum`, or the name of an op with no quotes";
        let path: Path = input.parse().map_err(|error| Error::new(error.span(), EXPECTED))?;
        if input.peek(Token![=]) {
            let message = "a rule stands alone: write `#[reduce(sum)]` or `#[reduce(MyOp)]`";
            return Err(Error::new_spanned(path, message));
        }
        if input.peek(token::Paren) {
            if path.segments.last().is_none_or(|last| last.ident != "Ordered") {
                let message = "only `Ordered(rule)` takes an argument; remove the parentheses";
                return Err(Error::new_spanned(path, message));
            }
            let inside;
            parenthesized!(inside in input);
            return Ok(Self::Ordered(inside.parse()?));
        }
        match path.get_ident() {
            Some(word) if word.to_string().starts_with(char::is_lowercase) => Self::built_in(word),
            _ => Ok(Self::Named(path)),
        }
    }
}

impl Rule {
    fn built_in(word: &Ident) -> Result<Self> {
        if let Some((_, op)) = BUILT_IN.iter().find(|(name, _)| word == name) {
            return Ok(Self::BuiltIn(Ident::new(op, word.span())));
        }
        let names = BUILT_IN.map(|(name, _)| name).join(", ");
        let message = format!(
            "there is no rule `{word}`; name an op, as in `#[reduce(MyOp)]`, or use one of: {names}"
        );
        Err(Error::new(word.span(), message))
    }

    /// The type of the op. All of it is spanned as the rule, so that rustc's errors point there.
    pub fn op(&self, library: &Path) -> TokenStream {
        match self {
            Self::BuiltIn(op) => {
                let respan = |mut token: TokenTree| {
                    token.set_span(token.span().located_at(op.span()));
                    token
                };
                quote!(#library::#op).into_iter().map(respan).collect()
            }
            Self::Named(path) => path.to_token_stream(),
            Self::Ordered(rule) => {
                let op = rule.op(library);
                quote!(#library::Ordered<#op>)
            }
        }
    }
}
