//! Whatever its attributes hold, the derive answers with items or errors, and never panics.

use proc_macro2::TokenStream;

const WORDS: [&str; 29] = [
    "only",
    "as",
    "key",
    "sum",
    "min",
    "max",
    "choose",
    "crate",
    "Ordered",
    "Op",
    "a",
    "b",
    "r#type",
    "0",
    "1",
    "1u8",
    "99999999999",
    "1.5",
    "\"x::y\"",
    "\"\"",
    "'a",
    "self",
    "=",
    "::",
    "<",
    ">",
    "_",
    ",",
    ",",
];

const VALID: [&str; 8] = [
    "only(sum = A, B, key)",
    "as = [u8; 2]",
    "sum",
    "Ordered(min)",
    "x::Op",
    "crate = x::y",
    "choose(max(a), min(b))",
    "choose(min(0))",
];

const TYPES: [&str; 6] = [
    "@ struct S { @ a: u8, @ b: [f64; 3] }",
    "@ @ struct S<T: Copy = u8, const N: usize = 1>(@ [T; N], @ PhantomData<T>) where T: Send;",
    "@ struct r#struct<'a> { @ r#type: &'a u8 }",
    "@ struct S;",
    "@ #[repr(u8)] enum E { @ A = 1, B }",
    "@ union U { @ a: u8 }",
];

fn tokens(rng: &mut fastrand::Rng, depth: u32) -> String {
    let token = |rng: &mut fastrand::Rng| match rng.u8(..8) {
        0 | 1 if depth > 0 => format!("({}) ", tokens(rng, depth - 1)),
        2 => format!("{} ", VALID[rng.usize(..VALID.len())]),
        _ => format!("{} ", WORDS[rng.usize(..WORDS.len())]),
    };
    (0..rng.usize(..4)).map(|_| token(rng)).collect()
}

#[test]
fn any_attribute_gives_items_or_errors() {
    let mut rng = fastrand::Rng::with_seed(3);
    let (mut accepted, mut refused) = (0, 0);
    for _ in 0..1500 {
        let mut source = TYPES[rng.usize(..TYPES.len())].to_owned();
        while source.contains('@') {
            let attribute = match rng.u8(..4) {
                0 => format!("#[reduce({})]", tokens(&mut rng, 3)),
                1 => format!("#[reduce({})]", VALID[rng.usize(..VALID.len())]),
                _ => String::new(),
            };
            source = source.replacen('@', &attribute, 1);
        }
        let output = super::expand(source.parse::<TokenStream>().unwrap());
        let file: syn::File = syn::parse2(output).unwrap_or_else(|it| panic!("{it}: {source}"));
        let has_errors = file.items.iter().any(|item| matches!(item, syn::Item::Macro(_)));
        *if has_errors { &mut refused } else { &mut accepted } += 1;
    }
    assert!(accepted > 100 && refused > 100, "{accepted} accepted, {refused} refused");
}
