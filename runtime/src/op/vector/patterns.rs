//! Traces patterns, and `match` as a chain of branches.

use super::graph::{Graph, Id};
use super::outline::Tree;
use super::trace::Frame;
use super::value::Value;

/// Each arm is a level of recursion.
const MOST_ARMS: usize = 32;

impl Frame<'_> {
    /// Binds the pattern's variables, and returns whether the value matches.
    pub fn matches(&mut self, pattern: &Tree, value: &Value) -> Option<Id> {
        match pattern.form() {
            ("bind", [local]) => {
                *self.local(local)? = Some(value.clone());
                Some(Graph::TRUE)
            }
            ("test", [comparison, bound]) => {
                let bound = self.eval(bound)?;
                self.graph.call(comparison.tag, &[value.clone(), bound])?.node()
            }
            ("field", [name, pattern]) => {
                let part = self.graph.field(value, name.tag)?;
                self.matches(pattern, &part)
            }
            ("index", [at, pattern]) => {
                let part = self.graph.item(value, at.word()?)?;
                self.matches(pattern, &part)
            }
            ("option", inner) => match (inner, value) {
                ([], &Value::Maybe(has_value, _)) => Some(self.graph.not(has_value)),
                ([_], Value::Maybe(_, None)) => Some(Graph::FALSE),
                ([inner], Value::Maybe(has_value, Some(content))) => {
                    self.matches(inner, content).map(|matches| self.graph.and(*has_value, matches))
                }
                _ => None,
            },
            ("all", patterns) => patterns.iter().try_fold(Graph::TRUE, |all, pattern| {
                self.matches(pattern, value).map(|matches| self.graph.and(all, matches))
            }),
            ("any", patterns) => patterns.iter().try_fold(Graph::FALSE, |any, pattern| {
                self.matches(pattern, value).map(|matches| self.graph.or(any, matches))
            }),
            _ => None,
        }
    }

    pub fn arms(&mut self, value: &Value, arms: &[Tree]) -> Option<Value> {
        let (arm, rest) = arms.split_first().filter(|_| arms.len() <= MOST_ARMS)?;
        let [pattern, guard, result] = &arm.parts[..] else { return None };
        let matches = self.matches(pattern, value)?;
        if rest.is_empty() {
            // The arms are exhaustive.
            return self.eval(result);
        }
        let refused = Value::Node(Graph::FALSE);
        let taken =
            self.branch(matches, &mut |it| it.eval(guard), &mut |_| Some(refused.clone()))?;
        self.branch(taken.node()?, &mut |it| it.eval(result), &mut |it| it.arms(value, rest))
    }
}
