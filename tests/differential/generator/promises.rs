//! Writes statements that test what the manual promises where it leaves the result open.

use crate::scope::{Generator, Kind, Order, Term};

/// Each holds for the numbers in the variable `@`. `#` starts the names that it may use.
const CONDITIONS: &[&str] = &[
    // Whichever elements or numbers were chosen, later stages see the same ones.
    "let #_some = @.sample(0.5, $s);\nlet #_sum = #_some.sum();\n\
     let # = #_some.map(|x| x + #_sum - #_sum).sum() == #_sum;",
    "let #_some = @.take($k);\nlet #_sum = #_some.sum();\n\
     let # = #_some.map(|x| x + #_sum - #_sum).sum() == #_sum;",
    "let #_rows = @.enumerate().map(|row| hash(&row));\nlet #_sum = #_rows.sum();\n\
     let # = #_rows.map(|x| x + #_sum - #_sum).sum() == #_sum;",
    "let (#_some, #_rest) = @.random_split(0.7, $s);\nlet #_sum = #_some.sum();\n\
     let # = #_rest.map(|x| x + #_sum - #_sum).sum() + #_sum == @.sum();",
    // What is shown is still there.
    "@.show(1);\nlet # = @.len() > 9;",
    // What is not reached touches no file.
    r#"let # = @.len() > 1 << 40 && read_lines(input("missing")).len() > 0;"#,
    r#"let # = (if p > 1 << 40 { read_lines(input("missing")).map(|line| hash(&line)) } else { @ }).len() > 9;"#,
];

/// Straight from a source, equal elements are sampled one by one, even after waiting for a value.
const FAIR_SAMPLES: &[&str] = &[
    "let # = is_about_half(@.map(|x| x % 3).sample(0.5, $s).len(), @.len());",
    "let #_n = @.len();\nlet # = is_about_half(@.map(|_| #_n).sample(0.5, $s).len(), #_n);",
];

impl Generator {
    pub fn check_a_promise(&mut self) -> String {
        let term = if self.chance(40) { self.source() } else { self.chain() };
        if self.calls < 2 && self.chance(35) {
            let term = self.nameable(term);
            let transform = self.write_transform(&term, |this| {
                let given = this.read(this.scope.len() - 1);
                this.check_a_promise_about(given)
            });
            let result = self.call(transform, &term);
            return self.bind(result);
        }
        self.check_a_promise_about(term)
    }

    fn check_a_promise_about(&mut self, term: Term) -> String {
        if self.chance(35) {
            let text = self.fill("@.sample(0.3, $s)", &term).0;
            // A sample goes by position, and after such a choice a position may hold another element.
            let check = if self.has_open_choice { "std::hint::black_box" } else { "repeatable" };
            return format!("{check}({});\n", self.digest(Term { text, ..term }));
        }
        let numbers = self.convert(term, Kind::Numbers);
        if self.chance(20) {
            return self.fill("repeatable(hash(&@.shuffle($s).collect()));\n", &numbers).0;
        }
        let is_fair = numbers.order == Order::Source && self.chance(60);
        let template = self.pick(if is_fair { FAIR_SAMPLES } else { CONDITIONS });
        let (subject, holds) = (self.name("subject"), self.name("holds"));
        let check = self.plain(&template.replace('#', &holds).replace('@', &subject));
        format!("let {subject} = {};\n{check}\nseen = mix(seen, {holds}.into());\n", numbers.text)
    }
}
