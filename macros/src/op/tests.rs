//! No input panics or hangs the macro, and input past a limit gets that limit's error.

use fastrand::Rng;
use proc_macro2::TokenStream;

use super::{expand, limits};

/// Expands on a stack half the size of the one that rustc gives a macro.
fn expansion(items: String) -> String {
    fn on_stack<R: Send>(bytes: usize, work: impl FnOnce() -> R + Send) -> R {
        let thread = std::thread::Builder::new().stack_size(bytes);
        std::thread::scope(|scope| thread.spawn_scoped(scope, work).unwrap().join().unwrap())
    }
    let text = on_stack(4 << 20, || {
        let input: TokenStream = format!("reducible; {items}").parse().expect("balanced brackets");
        expand(input).to_string()
    });
    // The output is deeper than the input, so syn needs more stack to parse it back.
    if items.len() < 600 {
        on_stack(64 << 20, || {
            syn::parse_file(&text).unwrap_or_else(|error| panic!("{error}: {items}"));
        });
    }
    text
}

fn op_with(body: &str) -> String {
    format!("op Subject(mut a: [i32; 4], b: [i32; 4]) {{ let x = a[0]; {body} }}")
}

#[rustfmt::skip]
const EXPRESSIONS: &[&str] = &[
    "(E + E)", "(E - E)", "(E / E)", "(E % E)", "(E << E)", "(E < E)", "(E != E)", "(E && E)", "-E",
    "!E", "(E)[E]", "(E).0", "(E).x", "(E as usize)", "(E as T)", "(E, E)", "[E, E]", "[E; N + 1]",
    "(E).min(E)", "(E).len()", "(E).get_or(E, E)", "(E).to_bits()", "f(E)", "m::g::<2>(E, E)",
    "Sum.combine(E, E)", "(S { x: E, ..E })", "S(E)", "f64::from(E)", "(return E)",
    "{ let P = E; E }", "{ let P: [_; 2] = E; E }", "{ a[E] += E; E }", "{ (a, _) = E; E }",
    "{ a = [a]; E }", "a.set_or_skip(E, E)", "(if E { E } else { E })",
    "{ if E { return E; } E }", "(if let P = (E) { E })", "(match E { P if E => E, P => E })",
    "(for P in (E..E).rev() { E; break })", "(for P in (E) { E; continue })",
];
const ATOMS: &[&str] =
    &["a", "b", "x", "N", "T::MAX", "0", "-1", "2.5", "1e999", "7u8", "3f32", "()"];
#[rustfmt::skip]
const PATTERNS: &[&str] =
    &["x", "mut x", "_", "N", "-1..=N", "(x, .., y)", "[x, ..]", "S { x, .. }", "x @ (1 | 2)", "1.."];
#[rustfmt::skip]
const NOISE: &[&str] = &[
    "op", "fn", "#", "<", ">", ",", ";", "::", "..", "=", "'a", "&", "|", "!", "\"s\"", "0x1f32",
    "1z", "r#fn", "self", "Self", "_", "let", "else", "where", "->", "as", ".", "{}", "()", "[]",
    "999999999999999999999999999999999999999999",
];

fn random_expression(random: &mut Rng, depth: usize) -> String {
    if depth == 0 || random.u8(..5) == 0 {
        return random.choice(ATOMS).unwrap().to_string();
    }
    let template = random.choice(EXPRESSIONS).unwrap();
    let fill = |letter| match letter {
        'E' => random_expression(random, depth - 1),
        'P' => random.choice(PATTERNS).unwrap().to_string(),
        other => other.to_string(),
    };
    template.chars().map(fill).collect()
}

#[test]
fn generated_programs_expand_to_rust_or_to_errors() {
    let (mut random, mut accepted) = (Rng::with_seed(2), 0);
    for _ in 0..600 {
        let body = random_expression(&mut random, 3);
        let laws = random.choice(["", "", "#[laws(associative, commutative, identity = [0; 4])]"]);
        let source = format!("{} {} fn f(x: i32) -> i32 {{ x }}", laws.unwrap(), op_with(&body));
        accepted += usize::from(!expansion(source.clone()).contains("compile_error"));

        let mut words: Vec<&str> = source.split(' ').collect();
        for _ in 0..random.usize(1..3) {
            words.insert(random.usize(..=words.len()), random.choice(NOISE).unwrap());
        }
        expansion(words.join(" "));
    }
    assert!(accepted > 300, "only {accepted} programs got as far as code generation");
}

#[test]
fn nesting_of_any_depth_is_accepted_or_refused() {
    let nestings = [
        ("(", "a", ")"),
        ("{", "a", "}"),
        ("[", "a", "]"),
        ("- ", "a", ""),
        ("& ", "a", ""),
        ("return ", "a", ""),
        ("a = ", "a", ""),
        ("|x, y| ", "a", ""),
        ("|x, y|", "a", ""),
        ("if ", "a", " {}"),
        ("if a { a } else ", "{ a }", ""),
        ("for i in 0..2 { ", "a[i]", " }"),
        ("match a { _ => ", "a", " }"),
        ("f(", "a", ")"),
        ("a[", "0", "]"),
        ("", "a", " + a"),
        ("", "a", " && a < 1"),
        ("", "a", ".abs()"),
        ("", "a", "[0]"),
        ("", "a", " as i32"),
        ("x @ ", "_", ""),
        ("A<B, ", "C", ">"),
        ("fn() -> ", "C", ""),
    ];
    for (open, core, close) in nestings {
        for depth in [3, 20, 40, 60, 95, 125, 195, 390, 3000] {
            let nest = format!("{}{core}{}", open.repeat(depth), close.repeat(depth));
            let body = match core {
                "_" => format!("let {nest} = a;"),
                "C" => format!("let x: {nest} = a;"),
                _ => nest,
            };
            let refused = expansion(op_with(&body)).contains(limits::TOO_DEEP);
            assert!(if depth <= 20 { !refused } else { refused || depth < 3000 }, "{open} {close}");
        }
    }
}

#[test]
fn an_item_may_be_long_up_to_the_limit() {
    let doubling =
        |lines| op_with(&format!("let k = 1; {} a", "let k = k + k; a[k];".repeat(lines)));
    let lines = limits::ITEM_TOKENS / 11;
    // Each line doubles the term of `k`, unless the size of terms is capped.
    assert!(!expansion(doubling(lines - 5)).contains("compile_error"));
    assert!(expansion(doubling(lines + 5)).contains("at most 20000 tokens"));
}

#[test]
fn a_long_list_is_not_deep() {
    let fields = "x: a.x | b.x << 1, y: a[0] < b[0] || x, ".repeat(300);
    assert!(!expansion(op_with(&format!("S {{ {fields} }}"))).contains("compile_error"));
}
