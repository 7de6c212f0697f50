//! Random ops over the whole language, biased towards those that obey a law or only just fail to.
//!
//! Each piece is made as text for the macro, together with its meaning for the oracle.

mod expressions;
mod statements;
mod types;

use std::rc::Rc;

use fastrand::Rng;
pub use types::{Length, Type};

use super::oracle::{Machine, Scalar, TRUE, Value};

/// The helpers and ops that stand beside a generated op. The harness has those of `elsewhere`.
const NEIGHBOURS: &str = "
    fn pick<T: Scalar>(x: T, y: T) -> T { if x == 0 { return y; } x }
    fn greater<T: Scalar, const M: usize>(mut x: [T; M], y: [T; M]) -> [T; M] {
        for i in 0..M { x[i] = x[i].max(y[i]); }
        x
    }
    #[laws(associative, commutative)] op Larger<T: Scalar>(x: T, y: T) { x.max(y) }
    #[laws(associative)] op First<T: Scalar>(x: T, y: T) { if y == y { x } else { x } }
    op Minus<T: Scalar>(x: T, y: T) { x - y }";

/// The variables of every op, by number.
const OPERANDS: [usize; 2] = [0, 1];
const PARAMETER: usize = 2;
const RESULT: usize = 3;

/// A piece of an op.
pub struct Code<T> {
    pub text: String,
    run: Rc<dyn Fn(&mut Machine) -> T>,
}

type Expr = Code<Value>;
type Stmt = Code<()>;

impl<T> Code<T> {
    fn new(text: String, run: impl Fn(&mut Machine) -> T + 'static) -> Self {
        Self { text, run: Rc::new(run) }
    }

    pub fn run(&self, machine: &mut Machine) -> T {
        (self.run)(machine)
    }
}

impl<T> Clone for Code<T> {
    fn clone(&self) -> Self {
        Self { text: self.text.clone(), run: self.run.clone() }
    }
}

impl<T> std::fmt::Display for Code<T> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.text)
    }
}

pub struct Program {
    pub element: Type,
    /// The types that the text calls `Key` and `Val`.
    pub scalars: [Scalar; 2],
    /// It has the parameter `p`, of the type `Val`.
    pub has_parameter: bool,
    pub constants: Vec<(String, Type, Expr)>,
    /// A candidate, if the element has a form for one.
    pub identity: Option<Expr>,
    body: Stmt,
    variables: usize,
}

impl Program {
    pub fn new(seed: u64) -> Self {
        use Scalar::*;
        let mut random = Rng::with_seed(seed);
        let key = *random.choice(&[I8, I8, U8, U8, F64, F64, F64, Tag, Bool]).expect("a type");
        let scalars = [key, *random.choice(&[I8, U8, U8, F64, F64]).expect("a type")];
        let element = Type::random(scalars, &mut random);
        let (has_parameter, raw) = (random.u8(..6) == 0, random.u8(..8) == 0);
        let (places, loops, constants) = Default::default();
        let mut generator = Generator {
            random,
            scalars,
            element: element.clone(),
            raw,
            places,
            loops,
            constants,
            variables: 0,
        };
        generator.declare("a", element.clone(), false);
        generator.declare("b", element.clone(), false);
        generator.declare("p", Type::Scalar(scalars[1]), false);
        generator.places.truncate(if has_parameter { 3 } else { 2 });
        let (body, identity) = generator.body();
        let Generator { constants, variables, .. } = generator;
        Self { element, scalars, has_parameter, constants, identity, body, variables }
    }

    /// The contents of a `reduce_op!` call.
    pub fn source(&self, laws: &[String]) -> String {
        let laws =
            if laws.is_empty() { String::new() } else { format!("#[laws({})]", laws.join(", ")) };
        let generics =
            if self.element.length() == Some(Length::Generic) { "<const N: usize>" } else { "" };
        let parameter = if self.has_parameter {
            format!("{{ p: {} }}", self.scalars[1].name())
        } else {
            String::new()
        };
        let (element, body) = (&self.element, &self.body);
        format!(
            "{laws} pub op Generated{generics} {parameter} (a: {element}, b: {element}) {{ {body} r }} {NEIGHBOURS}"
        )
    }

    /// How each law is claimed.
    pub fn claims(&self) -> Vec<String> {
        let identity = self.identity.iter().map(|identity| format!("identity = {identity}"));
        ["associative".to_owned(), "commutative".to_owned()].into_iter().chain(identity).collect()
    }

    /// The values that `N`, or the width of a row, is tried with.
    pub fn lengths(&self) -> &'static [usize] {
        if matches!(self.element.length(), Some(Length::Generic | Length::Row)) {
            &[2, 3, 1]
        } else {
            &[2]
        }
    }

    pub fn apply(&self, machine: &mut Machine, parameter: &Value, a: &Value, b: &Value) -> Value {
        machine.variables.resize(self.variables, TRUE);
        for (variable, value) in [(OPERANDS[0], a), (OPERANDS[1], b), (PARAMETER, parameter)] {
            machine.variables[variable] = value.clone();
        }
        machine.live = TRUE;
        self.body.run(machine);
        machine.give_back(machine.read(RESULT, &[]));
        machine.returned.take().expect("it has returned")
    }

    /// The pairs of values that the law with this number says are equal, named as a message names them.
    pub fn sides(
        &self,
        law: usize,
        machine: &mut Machine,
        [p, a, b, c]: &[Value; 4],
    ) -> Vec<[(&'static str, Value); 2]> {
        let identity =
            self.identity.as_ref().filter(|_| law == 2).map(|identity| identity.run(machine));
        let mut op = |x: &Value, y: &Value| self.apply(machine, p, x, y);
        match (law, identity) {
            (_, Some(e)) => {
                vec![
                    [("op(identity, a)", op(&e, a)), ("a", a.clone())],
                    [("op(a, identity)", op(a, &e)), ("a", a.clone())],
                ]
            }
            (0, _) => {
                let (ab, bc) = (op(a, b), op(b, c));
                vec![[("op(op(a, b), c)", op(&ab, c)), ("op(a, op(b, c))", op(a, &bc))]]
            }
            _ => vec![[("op(a, b)", op(a, b)), ("op(b, a)", op(b, a))]],
        }
    }

    /// The parameter and three operands, often with ties.
    pub fn inputs(&self, length: usize, random: &mut Rng) -> [Value; 4] {
        let mut draw = |ty: Scalar| ty.of(*random.choice(values(ty)).expect("a value"));
        let parameter = draw(self.scalars[1]);
        let [a, b, c] = [(); 3].map(|()| self.element.build(length, &mut draw));
        let b = tied(&a, b, random);
        let c = tied(if random.bool() { &a } else { &b }, c, random);
        [parameter, a, b, c]
    }
}

fn tied(other: &Value, value: Value, random: &mut Rng) -> Value {
    match value {
        Value::Parts(parts) => {
            Value::Parts(other.parts().iter().zip(parts).map(|(x, y)| tied(x, y, random)).collect())
        }
        _ if random.u8(..4) == 0 => other.clone(),
        _ => value,
    }
}

fn values(ty: Scalar) -> &'static [f64] {
    const INFINITY: f64 = f64::INFINITY;
    match ty {
        Scalar::Bool => &[0.0, 1.0],
        Scalar::Tag => &[0.0, 1.0, 2.0],
        Scalar::I8 => &[0.0, 0.0, 1.0, 2.0, -1.0, -2.0, 7.0, 100.0, 127.0, -128.0],
        Scalar::U8 => &[0.0, 0.0, 1.0, 2.0, 3.0, 7.0, 100.0, 128.0, 255.0],
        _ => &[0.0, -0.0, 1.0, f64::NAN, -1.0, 2.0, 0.5, INFINITY, -INFINITY, -f64::NAN],
    }
}

/// A variable, or a part of one.
#[derive(Clone)]
struct Place {
    text: String,
    variable: usize,
    steps: Vec<Step>,
    ty: Type,
    mutable: bool,
}

#[derive(Clone, Copy)]
enum Step {
    At(usize),
    /// At the value of this variable.
    Counter(usize),
}

impl Place {
    fn path(&self, machine: &Machine) -> Vec<usize> {
        let position = |step: &Step| match *step {
            Step::At(position) => position,
            Step::Counter(variable) => machine.variables[variable].number() as usize,
        };
        self.steps.iter().map(position).collect()
    }

    fn read(&self) -> Expr {
        let place = self.clone();
        Expr::new(self.text.clone(), move |machine| {
            machine.read(place.variable, &place.path(machine))
        })
    }

    fn write(&self, machine: &mut Machine, value: Value) {
        machine.write(self.variable, &self.path(machine), value);
    }

    fn part(&self, text: &str, step: Step, ty: &Type) -> Self {
        Self {
            text: format!("{}{text}", self.text),
            steps: [&self.steps[..], &[step]].concat(),
            ty: ty.clone(),
            ..*self
        }
    }
}

struct Generator {
    random: Rng,
    scalars: [Scalar; 2],
    element: Type,
    /// Some names are written with `r#`.
    raw: bool,
    /// The variables in scope.
    places: Vec<Place>,
    /// The loops around this point, each with its counter, if it has one that is an index.
    loops: Vec<Option<usize>>,
    constants: Vec<(String, Type, Expr)>,
    variables: usize,
}

impl Generator {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    fn one_in(&mut self, count: u8) -> bool {
        self.random.u8(..count) == 0
    }

    fn declare(&mut self, name: &str, ty: Type, mutable: bool) -> Place {
        let text = if self.variables > RESULT {
            format!("{name}{}", self.variables)
        } else {
            name.to_owned()
        };
        self.places.push(Place { text, variable: self.variables, steps: Vec::new(), ty, mutable });
        self.variables += 1;
        self.places[self.places.len() - 1].clone()
    }

    /// `r#`, now and then.
    fn prefix(&mut self) -> &'static str {
        if self.raw && self.random.bool() { "r#" } else { "" }
    }

    /// The same part of each of these places.
    fn field<const N: usize>(&mut self, wholes: &[Place; N], position: usize) -> [Place; N] {
        wholes.each_ref().map(|whole| {
            let (name, ty) = &whole.ty.fields()[position];
            let prefix = if matches!(whole.ty, Type::Struct(..)) { self.prefix() } else { "" };
            whole.part(&format!(".{prefix}{name}"), Step::At(position), ty)
        })
    }

    /// The same item of each of these arrays, if an index is sure to be in range.
    fn item<const N: usize>(&mut self, arrays: &[Place; N]) -> Option<[Place; N]> {
        let Type::Array(item, length) = &arrays[0].ty else { return None };
        let counters: Vec<_> = self.loops.iter().flatten().copied().collect();
        // Mostly the outer loop goes with the outer array.
        let depth = arrays[0].steps.iter().filter(|step| matches!(step, Step::Counter(_))).count();
        let (text, step) = match length {
            Length::Literal(length) if counters.is_empty() || self.one_in(8) => {
                let position = self.random.usize(..*length);
                (format!("[{position}]"), Step::At(position))
            }
            _ if counters.is_empty() => return None,
            _ => {
                let counter = counters
                    .get(depth)
                    .copied()
                    .filter(|_| !self.one_in(8))
                    .unwrap_or_else(|| self.pick(&counters));
                (format!("[i{counter}]"), Step::Counter(counter))
            }
        };
        Some(arrays.each_ref().map(|array| array.part(&text, step, item)))
    }

    /// The same random part of each of these places, down to a type that is wanted.
    fn inside<const N: usize>(
        &mut self,
        wholes: [Place; N],
        is_wanted: &dyn Fn(&Type) -> bool,
    ) -> Option<[Place; N]> {
        let parts = match &wholes[0].ty {
            ty if is_wanted(ty) => return Some(wholes),
            Type::Scalar(_) => return None,
            Type::Array(..) => self.item(&wholes)?,
            ty => {
                let position = self.random.usize(..ty.fields().len());
                self.field(&wholes, position)
            }
        };
        self.inside(parts, is_wanted)
    }

    fn any_place(&mut self, mutable: bool, is_wanted: &dyn Fn(&Type) -> bool) -> Option<Place> {
        (0..12).find_map(|_| {
            let mut root = self.places[self.random.usize(..self.places.len())].clone();
            root.text.insert_str(0, self.prefix());
            let [place] = (root.mutable || !mutable).then(|| self.inside([root], is_wanted))??;
            Some(place)
        })
    }

    fn operands(&self) -> [Place; 2] {
        OPERANDS.map(|operand| self.places[operand].clone())
    }
}
