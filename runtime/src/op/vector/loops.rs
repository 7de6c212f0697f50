//! Traces loops. A long one whose iterations are independent is traced once for all its iterations, and any
//! other is unrolled.

use std::rc::Rc;

use super::LONG_ARRAY;
use super::arithmetic::Untyped;
use super::graph::Graph;
use super::outline::Tree;
use super::trace::{Frame, Target};
use super::value::Value;
use crate::element::{Reducible, Shape};

/// The values of a loop's counter.
struct Range {
    start: usize,
    end: usize,
    /// The counter's type, if either end has one.
    shape: Option<&'static Shape>,
}

impl Frame<'_> {
    pub fn for_loop(&mut self, parts: &[Tree]) -> Option<()> {
        let [id, pattern, source, step, reversed, body, itemwise @ ..] = parts else { return None };
        let id = id.word()?;
        let mut turns = if let ("items", [array]) = source.form() {
            let array = self.eval(array)?;
            self.graph.items(&array)?.into_iter().step_by(self.index(step)?.max(1)).collect()
        } else {
            let (Range { start, end, shape }, step) =
                (self.range(source)?, self.index(step)?.max(1));
            if let ([arrays], 0, 1) = (itemwise, start, step)
                && let Some(items) = self.any_items(&arrays.parts, end)
            {
                return self.all_turns(id, body, &arrays.parts, items, end);
            }
            self.graph.spend(end.saturating_sub(start) / step)?;
            let counter = |at| match shape {
                Some(shape) => Value::Node(self.graph.number(at as u128, shape)),
                None => Value::Untyped(Rc::new(Untyped::Counter(at as u128))),
            };
            (start..end).step_by(step).map(counter).collect::<Vec<_>>()
        };
        if reversed.word()? {
            turns.reverse();
        }
        self.until(Target::Break(id), &mut |frame| {
            for turn in &turns {
                if !frame.is_dead() {
                    frame.until(Target::Continue(id), &mut |frame| {
                        frame.matches(pattern, turn)?;
                        frame.eval(body)
                    })?;
                }
            }
            Some(Value::unit())
        })?;
        Some(())
    }

    fn range(&mut self, source: &Tree) -> Option<Range> {
        let (kind, [start, end]) = source.form() else { return None };
        let ends = [self.eval(start)?, self.eval(end)?];
        let shape = ends.iter().find_map(|end| Some(self.graph.shape(end.node()?)));
        let [start, end] = ends.map(|end| match (&end, shape) {
            // Arithmetic on it might wrap in the counter's type.
            (Value::Untyped(number), None) if number.natural(u128::MAX).is_none() => None,
            _ => self.graph.natural(&end, shape.unwrap_or(usize::SHAPE)),
        });
        Some(Range { start: start?, end: end?.checked_add((kind == "inclusive").into())?, shape })
    }

    /// The item that stands for all, of each array of an itemwise loop over their whole length.
    fn any_items(&mut self, arrays: &[Tree], len: usize) -> Option<Vec<Value>> {
        (len >= LONG_ARRAY && !self.graph.in_turn).then_some(())?;
        let item = |array: &Tree| {
            let array = self.eval(array.parts.get(1)?)?;
            (self.graph.len(&array)? == len).then(|| self.graph.any_item_of(&array))?
        };
        arrays.iter().map(item).collect()
    }

    fn all_turns(
        &mut self,
        id: usize,
        body: &Tree,
        arrays: &[Tree],
        items: Vec<Value>,
        len: usize,
    ) -> Option<()> {
        for (array, item) in arrays.iter().zip(items) {
            *self.local(&array.parts[0])? = Some(item);
        }
        // No iteration leaves the loop, so its exits need not say how the loop was reached.
        let live = std::mem::replace(&mut self.state.live, Graph::TRUE);
        let cost = std::mem::take(&mut self.graph.scalar_cost);
        self.graph.in_turn = true;
        self.until(Target::Continue(id), &mut |frame| frame.eval(body))?;
        (self.graph.in_turn, self.state.live) = (false, live);
        self.graph.scalar_cost = cost + len * self.graph.scalar_cost;
        for array in arrays {
            let item = self.local(&array.parts[0])?.take()?;
            if let ("write", [_, place]) = array.form() {
                let place = self.place(place)?;
                self.write(&place, Value::Each(len, Rc::new(item)))?;
            }
        }
        Some(())
    }
}
