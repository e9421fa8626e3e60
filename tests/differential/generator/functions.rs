//! Writes the job, and the transforms that it calls.

use std::mem;

use crate::scope::{Generator, Kind, Order, Term, Transform};

/// The element type of the kinds that transforms take and give.
fn element(kind: Kind) -> Option<&'static str> {
    match kind {
        Kind::Numbers => Some("u64"),
        Kind::Pairs => Some("(u64, u64)"),
        Kind::Strings => Some("String"),
        Kind::Items => Some("Item"),
        Kind::Sales => Some("Sale"),
        Kind::Groups | Kind::Words | Kind::Rows | Kind::Scalar | Kind::Lookup => None,
    }
}

impl Generator {
    /// The transforms, then the job.
    pub fn functions(mut self) -> Vec<String> {
        self.declare_parameters();
        let (source, count) = (self.source(), self.rng.u32(3..6));
        let mut body = self.bind(source) + &self.statements(count);
        for term in self.leftovers(0) {
            if matches!(term.kind, Kind::Sales | Kind::Rows) && self.chance(70) {
                body += &self.file_sink(term);
                continue;
            }
            let name = self.name("result");
            body += &format!("let {name} = {};\n", self.digest(term));
            self.declare_scalar(&name, false);
        }
        let scalars = self.scope.iter().filter(|variable| variable.term.kind == Kind::Scalar);
        let results: Vec<&str> = scalars.map(|variable| &variable.term.text[..]).collect();
        let body = format!("let mut seen = p;\n{body}vec![{}]", results.join(", "));
        let job = format!("pub fn job(out: &str, p: u64) -> Vec<u64> {{\n{body}\n}}\n");
        self.transforms.into_iter().map(|transform| transform.source).chain([job]).collect()
    }

    fn declare_parameters(&mut self) {
        self.declare_scalar("p", false);
        self.declare_scalar("seen", true);
    }

    /// Passes `term` to a transform that was written for its like, or else to a new one.
    pub fn call_transform(&mut self, term: Term) -> Term {
        let term = self.nameable(term);
        let fits = |Transform { input, .. }: &Transform| {
            let has_the_order = input.order == Order::Any || input.order == term.order;
            input.kind == term.kind && input.rows >= term.rows && has_the_order
        };
        let output = match self.transforms.iter().position(fits).filter(|_| self.chance(70)) {
            Some(index) => self.transforms[index].output.clone(),
            None => self.write_transform(&term, |this| {
                let count = this.rng.u32(..3);
                this.statements(count)
            }),
        };
        self.call(output, &term)
    }

    /// `transform` is what [`Self::write_transform`] gave.
    pub fn call(&mut self, transform: Term, argument: &Term) -> Term {
        let text = self.fill(&format!("{}(@, $s)", transform.text), argument).0;
        Term { text, ..transform }
    }

    /// Gives `term` a kind that a signature can name.
    pub fn nameable(&mut self, term: Term) -> Term {
        if element(term.kind).is_some() { term } else { self.convert(term, Kind::Pairs) }
    }

    /// Writes a transform of `given`, which is like `input`. Its body begins with `statements`.
    pub fn write_transform(
        &mut self,
        input: &Term,
        statements: impl FnOnce(&mut Self) -> String,
    ) -> Term {
        let caller =
            (mem::take(&mut self.scope), mem::take(&mut self.depth), mem::take(&mut self.loops));
        self.calls += 1;
        self.declare_parameters();
        self.declare("given", input, false);
        let parameter = self.scope.len() - 1;
        let mut body = statements(self);
        let given = self.read(parameter);
        let is_shadowed = self.scope[parameter + 1..].iter().any(|v| v.term.text == given.text);
        let result = if is_shadowed { self.chain() } else { self.extend(given, 2) };
        let result = self.nameable(result);
        let mut tail = "result";
        body += &format!("let result = {};\n", result.text);
        body.extend(self.leftovers(0).into_iter().map(|term| self.observe(term)));
        if body.contains("seen") {
            tail = "result.filter(|x| (hash(x) + seen) % 4 != 0)";
        }
        self.calls -= 1;
        (self.scope, self.depth, self.loops) = caller;

        let name = self.name("step");
        let [from, to] =
            [input.kind, result.kind].map(|kind| element(kind).expect("it is nameable"));
        let signature = format!("{name}(given: PCollection<{from}>, p: u64) -> PCollection<{to}>");
        let source = format!("fn {signature} {{\nlet mut seen = p;\n{body}{tail}\n}}\n");
        let output = Term { text: name, ..result };
        self.transforms.push(Transform { source, input: input.clone(), output: output.clone() });
        output
    }
}
