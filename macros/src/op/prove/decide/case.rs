//! One case of a proof: answers to yes-or-no questions, and an ordering of some values.

use std::cmp::Ordering;

use crate::op::prove::term::Term;

/// A question about a value in normal form.
#[derive(Clone, Copy, PartialEq)]
pub enum Question {
    IsTrue(Term),
    IsNan(Term),
    SignBit(Term),
}

/// What a case must decide before a proof can go on.
pub enum Split {
    Question(Question),
    /// Two values, and the orderings that are still possible.
    Order(Term, Term, Vec<Ordering>),
}

#[derive(Clone, Default)]
pub struct Case {
    answers: Vec<(Question, bool)>,
    less: Vec<(Term, Term)>,
    /// Each value that equals another, with its *leader*: the representative of its equivalence
    /// class.
    equal: Vec<(Term, Term)>,
}

impl Case {
    pub fn answer(&self, question: Question) -> Option<bool> {
        self.answers.iter().find(|(asked, _)| *asked == question).map(|(_, answer)| *answer)
    }

    /// The representative of the values equal to `term`.
    pub fn leader(&self, term: Term) -> Term {
        self.equal.iter().find(|(member, _)| *member == term).map_or(term, |(_, leader)| *leader)
    }

    /// The values equal to `term`, itself too, their leader first.
    pub fn equals(&self, term: Term) -> impl Iterator<Item = Term> {
        let leader = self.leader(term);
        let members = self.equal.iter().filter(move |pair| pair.1 == leader).map(|pair| pair.0);
        std::iter::once(leader).chain(members)
    }

    pub fn has_above(&self, leader: Term) -> bool {
        self.less.iter().any(|(low, _)| *low == leader)
    }

    pub fn has_below(&self, leader: Term) -> bool {
        self.less.iter().any(|(_, high)| *high == leader)
    }

    /// Whether `low < high` follows, for two leaders. `given` is the order among constants.
    pub fn is_less(&self, low: Term, high: Term, given: impl Fn(Term, Term) -> bool) -> bool {
        let (mut reached, mut next) = (vec![low], 0);
        while let Some(&from) = reached.get(next) {
            if from == high && next > 0 || given(from, high) {
                return true;
            }
            for &(below, above) in &self.less {
                if (below == from || given(from, below)) && !reached.contains(&above) {
                    reached.push(above);
                }
            }
            next += 1;
        }
        false
    }

    /// The cases into which `split` divides this one. Of two equal values, the first leads.
    pub fn divide(&self, split: Split) -> Vec<Self> {
        match split {
            Split::Question(question) => {
                let answered = |answer| {
                    let mut case = self.clone();
                    case.answers.push((question, answer));
                    case
                };
                vec![answered(false), answered(true)]
            }
            Split::Order(x, y, orderings) => {
                orderings.into_iter().map(|ordering| self.ordered(x, y, ordering)).collect()
            }
        }
    }

    fn ordered(&self, x: Term, y: Term, ordering: Ordering) -> Self {
        let mut case = self.clone();
        match ordering {
            Ordering::Less => case.less.push((x, y)),
            Ordering::Greater => case.less.push((y, x)),
            Ordering::Equal => {
                let ends = case.less.iter_mut().flat_map(|(low, high)| [low, high]);
                let leaders = case.equal.iter_mut().map(|(_, leader)| leader);
                ends.chain(leaders).filter(|term| **term == y).for_each(|term| *term = x);
                case.equal.push((y, x));
            }
        }
        case
    }
}
