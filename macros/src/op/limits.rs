//! Refuses input that is too large or too deep, before any recursive pass sees it.

use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};
use syn::{Error, Result};

/// The most tokens in one op or helper.
pub const ITEM_TOKENS: usize = 20_000;
/// The deepest that expressions may nest. Each operator of a chain is a level.
pub const EXPRESSION_DEPTH: usize = 128;

/// Bounds the recursion of syn's parser, whose frames are large in a debug build.
const PARSER_DEPTH: usize = 400;
const BRACKET_DEPTH: usize = 6;
/// The keywords after which syn may recurse.
const NESTING_WORDS: &[&str] = &[
    "as", "become", "box", "break", "dyn", "fn", "for", "if", "impl", "let", "match", "move",
    "return", "while", "yield",
];

pub const TOO_DEEP: &str =
    "this is nested too deeply for an op: name its parts with `let`, or move them into helpers";

#[derive(Clone, Copy, PartialEq)]
enum After {
    /// A value, so `<` and `|` are plain operators.
    Value,
    /// A name, so `<` may open generic arguments.
    Name,
    Dot,
    Other,
}

/// One bracket's tokens, as far as they are read.
struct Level {
    tokens: std::iter::Peekable<proc_macro2::token_stream::IntoIter>,
    /// The depth at the bracket.
    base: usize,
    /// What this statement adds.
    run: usize,
    /// The part of `run` that a comma doesn't end, as in `A<B, C<..` and `|x, y| ..`.
    open: usize,
    /// What the last token was.
    after: After,
}

pub fn check(input: &TokenStream) -> Result<()> {
    let level = |tokens: TokenStream, base| Level {
        tokens: tokens.into_iter().peekable(),
        base,
        run: 0,
        open: 0,
        after: After::Other,
    };
    let mut levels = vec![level(input.clone(), 0)];
    let mut item_tokens = 0;
    loop {
        let outermost = levels.len() == 1;
        let Some(top) = levels.last_mut() else { return Ok(()) };
        let Some(token) = top.tokens.next() else {
            levels.pop();
            continue;
        };
        item_tokens += 1;
        if outermost && matches!(&token, TokenTree::Ident(word) if word == "op" || word == "fn") {
            item_tokens = 0;
        }
        if item_tokens > ITEM_TOKENS {
            let message = format!(
                "an op or a helper may have at most {ITEM_TOKENS} tokens, and this is the next: \
                 use loops, helpers, and `const` tables outside the macro"
            );
            return Err(Error::new(token.span(), message));
        }
        let depth = top.step(&token);
        if depth > PARSER_DEPTH {
            return Err(Error::new(token.span(), TOO_DEEP));
        }
        if let TokenTree::Group(group) = token {
            levels.push(level(group.stream(), depth + BRACKET_DEPTH));
        }
    }
}

impl Level {
    /// Reads a token, and returns a bound on the parser's depth there.
    fn step(&mut self, token: &TokenTree) -> usize {
        let mut ends_statement = false;
        let before = std::mem::replace(&mut self.after, After::Other);
        match token {
            TokenTree::Punct(punct) => match (punct.as_char(), self.tokens.peek()) {
                (';', _) => ends_statement = true,
                ('=', Some(TokenTree::Punct(next))) if next.as_char() == '>' => {
                    ends_statement = true;
                }
                (',', _) => self.run = self.open,
                ('.', _) => {
                    (self.run, self.after) =
                        (self.run + 1, if before == After::Dot { After::Other } else { After::Dot })
                }
                (symbol @ ('<' | '|'), next)
                    if before == After::Value || (before, symbol) == (After::Name, '|') =>
                {
                    self.run += 1;
                    if matches!(next, Some(TokenTree::Punct(next)) if next.as_char() == symbol)
                        && punct.spacing() == Spacing::Joint
                        && self.open == 0
                    {
                        self.after = After::Value;
                    }
                }
                ('<' | '|', _) => {
                    self.run += BRACKET_DEPTH;
                    self.open = self.run;
                }
                ('#' | ':', _) => {}
                _ => self.run += 1,
            },
            TokenTree::Ident(word) => {
                if NESTING_WORDS.contains(&&*word.to_string()) {
                    self.run += 2;
                } else {
                    self.after = if before == After::Dot { After::Value } else { After::Name };
                }
            }
            TokenTree::Group(group) => match (group.delimiter(), self.tokens.peek()) {
                (Delimiter::Brace, Some(TokenTree::Ident(next))) => {
                    ends_statement = next != "else" && next != "as" && next != "in";
                }
                (Delimiter::Brace, Some(TokenTree::Punct(next))) => {
                    ends_statement = next.as_char() == '#';
                }
                // Calls and indices chain with nothing between them.
                (_, Some(TokenTree::Group(_))) => self.run += 1,
                (Delimiter::Parenthesis, _) => self.after = After::Value,
                (Delimiter::Bracket, _) if before != After::Other => self.after = After::Value,
                _ => {}
            },
            TokenTree::Literal(_) => self.after = After::Value,
        }
        let depth = self.base + self.run;
        if ends_statement {
            (self.run, self.open) = (0, 0);
        }
        depth
    }
}
