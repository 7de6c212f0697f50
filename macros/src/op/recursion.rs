//! Refuses recursion among the items of one block, with a plain message.
//!
//! Any other cycle, between blocks or through a renamed import, is caught by rustc: an item's
//! summary is a constant that depends on its callees' summaries.

use std::collections::HashMap;

use proc_macro2::Span;
use syn::{Error, Result};

use super::ir::{Block, ExprKind, Function};

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    Unseen,
    Open,
    Done,
}

pub fn check(block: &Block) -> Result<()> {
    let items: Vec<&Function> =
        block.helpers.iter().chain(block.ops.iter().map(|op| &op.function)).collect();
    let numbers: HashMap<_, _> =
        items.iter().enumerate().map(|(n, item)| (&item.name, n)).collect();
    let calls = |item: &Function| {
        let mut calls: Vec<(usize, Span)> = Vec::new();
        item.body.value.walk(&mut |expr| {
            let callee = match &expr.kind {
                ExprKind::Call(path, _) => block.helper(path),
                ExprKind::Combine(path, ..) => block.op(path).map(|op| &op.function),
                _ => None,
            };
            calls.extend(callee.map(|callee| (numbers[&callee.name], expr.span)));
        });
        calls.into_iter()
    };

    let mut visits = vec![Visit::Unseen; items.len()];
    for root in 0..items.len() {
        if visits[root] == Visit::Done {
            continue;
        }
        let mut path = vec![(root, calls(items[root]))];
        while let Some((caller, rest)) = path.last_mut() {
            visits[*caller] = Visit::Open;
            match rest.next() {
                None => {
                    visits[*caller] = Visit::Done;
                    path.pop();
                }
                Some((callee, span)) if visits[callee] == Visit::Open => {
                    let cycle = path.iter().map(|step| step.0).skip_while(|&n| n != callee);
                    let names: Vec<_> =
                        cycle.chain([callee]).map(|n| format!("`{}`", items[n].name)).collect();
                    let message = format!(
                        "recursion might never end ({}): use a `for` loop with a constant bound",
                        names.join(" calls ")
                    );
                    return Err(Error::new(span, message));
                }
                Some((callee, _)) if visits[callee] == Visit::Unseen => {
                    path.push((callee, calls(items[callee])));
                }
                Some(_) => {}
            }
        }
    }
    Ok(())
}
