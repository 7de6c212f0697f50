//! What to say about Rust that is not in the op language.

use quote::ToTokens;
use syn::{Error, Expr, Macro};

use crate::op::ir::Method;

pub const UNSAFE: &str = "`unsafe` could do anything, so an op can't use it: \
                          for bit casts use `to_bits` and `from_bits`";
const UNBOUNDED: &str = "this loop might never end: \
                         write `for _ in 0..LIMIT`, with a constant limit, and `break` when done";
pub const REFERENCE: &str = "ops work on values, not references: remove this";

pub fn expression(expr: &Expr) -> Error {
    let at = |culprit: &dyn ToTokens, message: &str| Error::new_spanned(culprit, message);
    match expr {
        Expr::Macro(expr) => macro_call(&expr.mac),
        Expr::Unsafe(expr) => at(&expr.unsafe_token, UNSAFE),
        Expr::Loop(expr) => at(&expr.loop_token, UNBOUNDED),
        Expr::While(expr) => at(&expr.while_token, UNBOUNDED),
        Expr::Closure(expr) => {
            at(&expr.or1_token, "an op can't hold a closure: write a helper `fn` in `reduce_op!`")
        }
        Expr::Reference(expr) => at(&expr.and_token, REFERENCE),
        Expr::RawAddr(expr) => at(&expr.and_token, REFERENCE),
        Expr::Try(expr) => at(
            &expr.question_token,
            "an op can't fail: keep a flag in the element, and `return` early",
        ),
        Expr::Const(expr) => at(
            &expr.const_token,
            "an op can't hold a `const` block: name a `const` outside `reduce_op!`",
        ),
        Expr::Range(expr) => at(
            &expr.limits,
            "a range goes only in a `for` loop or a pattern: loop over the indices, or compare",
        ),
        Expr::Let(expr) => at(
            &expr.let_token,
            "`let` must be the whole condition of an `if`: nest the `if`s, or use `match`",
        ),
        Expr::Async(expr) => at(&expr.async_token, "an op can't wait: remove `async`"),
        Expr::Await(expr) => at(&expr.await_token, "an op can't wait: remove `await`"),
        _ => at(expr, "this is not part of the op language: see the docs of `reduce_op!`"),
    }
}

pub fn outside_variable(name: &proc_macro2::Ident) -> Error {
    let message = format!(
        "`{name}` is not a variable of this op, and an op can't use one from outside: \
         make it a parameter, as in `op Name {{ {name}: f64 }} (a: .., b: ..)`, \
         or a `const` with an upper-case name"
    );
    Error::new(name.span(), message)
}

pub fn macro_call(call: &Macro) -> Error {
    let name = call.path.segments.last().map(|last| last.ident.to_string()).unwrap_or_default();
    let message = match name.trim_start_matches("debug_") {
        "print" | "println" | "eprint" | "eprintln" | "dbg" | "write" | "writeln" => {
            "an op can't do I/O: print the result after the reduction"
        }
        "panic" | "assert" | "assert_eq" | "assert_ne" | "unreachable" | "todo"
        | "unimplemented" => {
            "an op can't panic: keep a flag in the element, and test it afterwards"
        }
        "vec" | "format" => "an op can't allocate: use an array of a constant length",
        "matches" => "an op can't check what a macro expands to: write a `match` or an `if let`",
        "quad" => "a plain literal is already exact where a `Quad` is expected: remove `quad!`",
        _ => "an op can't check what a macro expands to: use a helper `fn`, or a `const`",
    };
    Error::new_spanned(&call.path, message)
}

pub fn method(name: &proc_macro2::Ident) -> Error {
    let text = name.to_string();
    let fix = match text.as_str() {
        "unwrap" | "expect" => {
            "it could panic; use `match`, or a total form such as `unwrap_or` or `get_or`".into()
        }
        "get" | "get_unchecked" => "use `get_or(index, fallback)`".into(),
        "get_mut" | "get_unchecked_mut" => "use `set_or_skip(index, value)`".into(),
        "checked_div" => "use `div_or(divisor, fallback)`".into(),
        "checked_rem" => "use `rem_or(divisor, fallback)`".into(),
        "iter" | "into_iter" | "iter_mut" | "map" | "zip" | "fold" | "sum" | "enumerate" => {
            "use a `for` loop over the indices".into()
        }
        "and_then" | "map_or" | "unwrap_or_else" | "is_some_and" => {
            "use `match` or `if let`".into()
        }
        "clone" => "elements are `Copy`, so leave it out".into(),
        "into" | "try_into" => "convert with `as`".into(),
        "cmp" | "partial_cmp" | "total_cmp" => {
            "compare with `<`, or with `x.wins_max(y)` or `x.wins_min(y)`, which keep a NaN".into()
        }
        "norm" => "use `z.norm_sqr().sqrt()`, or `z.re.hypot(z.im)`".into(),
        _ => match Method::ALL.iter().find(|known| is_near(known.name(), &text)) {
            Some(known) => format!("did you mean `{}`?", known.name()),
            None => {
                "it could have side effects, so write it as a helper `fn` in `reduce_op!`".into()
            }
        },
    };
    Error::new(name.span(), format!("`{name}` is not a method of the op language: {fix}"))
}

/// Whether the names differ only in underscores, or, if they are long, in one letter.
fn is_near(known: &str, typed: &str) -> bool {
    let [known, typed] = [known, typed].map(|name| name.replace('_', "").into_bytes());
    let front = known.iter().zip(&typed).take_while(|(x, y)| x == y).count();
    let back = known.iter().rev().zip(typed.iter().rev()).take_while(|(x, y)| x == y).count();
    let longest = known.len().max(typed.len());
    known == typed || (longest > 4 && front + back + 1 >= longest)
}
