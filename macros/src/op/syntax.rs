//! Parses the items of a `reduce_op!` call. Their bodies stay syn's trees.

use proc_macro2::{Ident, TokenStream, TokenTree};
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Attribute, Error, FnArg, Generics, Result, ReturnType, Token, Visibility};

syn::custom_keyword!(op);

pub struct Source {
    /// The path of the runtime crate.
    pub krate: TokenStream,
    pub items: Vec<Item>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ItemKind {
    Op,
    Helper,
}

pub struct Item {
    pub kind: ItemKind,
    pub attrs: Vec<Attribute>,
    pub vis: Visibility,
    pub name: Ident,
    pub generics: Generics,
    /// An op's `{ name: Type }`.
    pub parameters: Vec<syn::Field>,
    pub params: Punctuated<FnArg, Token![,]>,
    pub output: ReturnType,
    pub body: syn::Block,
}

impl Parse for Source {
    fn parse(input: ParseStream) -> Result<Self> {
        let mut krate = TokenStream::new();
        while input.parse::<Option<Token![;]>>()?.is_none() {
            krate.extend([input.parse::<TokenTree>()?]);
        }
        let mut items = Vec::new();
        while !input.is_empty() {
            items.push(input.parse()?);
        }
        Ok(Self { krate, items })
    }
}

impl Parse for Item {
    fn parse(input: ParseStream) -> Result<Self> {
        let attrs = input.call(Attribute::parse_outer)?;
        let vis = input.parse()?;
        let kind = if input.parse::<Option<op>>()?.is_some() {
            ItemKind::Op
        } else if input.parse::<Option<Token![fn]>>()?.is_some() {
            ItemKind::Helper
        } else {
            return Err(not_an_item(input));
        };
        let name = input.parse()?;
        let mut generics: Generics = input.parse()?;
        let mut parameters = Vec::new();
        if input.peek(syn::token::Brace) {
            if kind == ItemKind::Helper {
                return Err(
                    input.error("only an op has parameters in braces: pass these as arguments")
                );
            }
            parameters.extend(input.parse::<syn::FieldsNamed>()?.named);
        }
        let params;
        syn::parenthesized!(params in input);
        let params = params.parse_terminated(FnArg::parse, Token![,])?;
        let output = input.parse()?;
        generics.where_clause = input.parse()?;
        Ok(Self {
            kind,
            attrs,
            vis,
            name,
            generics,
            parameters,
            params,
            output,
            body: input.parse()?,
        })
    }
}

fn not_an_item(input: ParseStream) -> Error {
    let qualified = input.peek2(Token![fn]) || input.peek3(Token![fn]);
    input.error(if qualified {
        "a helper is a plain `fn`: remove this qualifier"
    } else {
        "expected `op Name(a: T, b: T) { .. }` or a helper `fn`; \
         types, constants and imports go outside `reduce_op!`"
    })
}
