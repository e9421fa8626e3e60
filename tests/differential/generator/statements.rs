//! Writes statements, loops and branches.

use crate::scope::{COLLECTIONS, Generator, KEYS, Kind, Term};
use crate::steps::SPLITS;

/// The kinds whose type stays the same on entering a loop variable.
const CARRIED: [Kind; 5] = [Kind::Numbers, Kind::Pairs, Kind::Pairs, Kind::Strings, Kind::Items];

impl Generator {
    pub fn statements(&mut self, count: u32) -> String {
        (0..count).map(|_| self.statement()).collect()
    }

    fn statement(&mut self) -> String {
        let nests = self.depth < 2;
        match self.rng.u32(..122) {
            0..8 => self.split(),
            8..20 => self.bind_value(),
            20..24 => self.bind_lookup(),
            24..33 => self.plain_statement(),
            33..40 => self.assign(Vec::new()),
            40..44 => self.shadow_collection(),
            44..48 if self.is_in_job() && self.loops == 0 => {
                let term = self.chain();
                self.sink(term)
            }
            48..58 if nests => self.repeat(),
            58..66 if nests => self.carry_something() + &self.branch(None).text + "\n",
            66..73 if nests => {
                let kind = self.pick(&[Kind::Numbers, Kind::Pairs, Kind::Strings, Kind::Words]);
                let term = self.branch(Some(kind));
                self.bind(term)
            }
            73..80 => {
                let pairs = self.operand(Kind::Pairs);
                let groups = self.convert(pairs, Kind::Groups);
                let name = self.name("groups");
                self.declare(&name, &groups, false);
                let shared = self.read(self.scope.len() - 1);
                let (first, second) = (self.extend(shared.clone(), 1), self.extend(shared, 1));
                format!("let {name} = {};\n", groups.text) + &self.bind(first) + &self.bind(second)
            }
            80..90 => self.use_late_writers(),
            90..99 => self.check_a_promise(),
            99..102 if self.is_in_job() => self.plain("trace($s);\n"),
            _ => {
                let term = self.chain();
                self.bind(term)
            }
        }
    }

    pub fn bind(&mut self, term: Term) -> String {
        let name = self.name("c");
        self.declare(&name, &term, false);
        format!("let {name} = {};\n", term.text)
    }

    fn shadow_collection(&mut self) -> String {
        let found = self.find(|v| !v.mutable && COLLECTIONS.contains(&v.term.kind));
        let Some(old) = found.map(|index| self.read(index)) else { return String::new() };
        let new = self.extend(old.clone(), 2);
        self.declare(&old.text, &new, false);
        format!("let {} = {};\n", old.text, new.text)
    }

    fn split(&mut self) -> String {
        let (kind, outputs, template) = self.pick(SPLITS);
        let input = self.operand(kind);
        let text = self.fill(template, &input).0;
        let names: Vec<String> = outputs.iter().map(|_| self.name("c")).collect();
        for (name, &kind) in names.iter().zip(outputs) {
            self.declare(name, &Term { kind, ..input.clone() }, false);
        }
        format!("let ({}) = {text};\n", names.join(", "))
    }

    fn bind_value(&mut self) -> String {
        let (value, name, mutable) = (self.value(), self.name("v"), self.chance(30));
        self.declare_scalar(&name, mutable);
        format!("let {}{name} = {value};\n", if mutable { "mut " } else { "" })
    }

    fn bind_lookup(&mut self) -> String {
        let (name, mutable) = (self.name("lookup"), self.chance(40));
        let text = if mutable {
            self.plain(&format!("let mut {name} = vec![$s, 1];\n"))
        } else {
            let method = self.pick(&["collect", "collect_set"]);
            self.plain(&format!("let {name} = $N.{method}();\n"))
        };
        self.declare(&name, &Term::new("", Kind::Lookup, 0), mutable);
        text
    }

    /// Changes or shadows a variable that earlier closures may have captured.
    fn plain_statement(&mut self) -> String {
        let found = self.find(|v| v.mutable && !COLLECTIONS.contains(&v.term.kind));
        let target = self.scope[found.expect("`seen` is in scope")].term.clone();
        let template = match self.rng.u32(..8) {
            _ if target.kind == Kind::Lookup => "@.push($s % 10);\n",
            0 => "@ += $s % 10 + 1;\n",
            1 => "if $s % 2 == 0 { @ = mix(@, $s); }\n",
            5 => "{ let ref mut alias = @; *alias += 1; }\n",
            6 => "(0..2).for_each(|_| @ += 1);\n",
            7 => "let _ = std::mem::replace(&mut @, 7);\n",
            2 => return format!("{} = {};\n", target.text, self.value()),
            _ => {
                let found = self.find(|v| v.term.kind == Kind::Scalar && !v.mutable);
                let old = self.read(found.expect("`p` is in scope"));
                let text = self.fill("let @ = mix(@, $s);\n", &old).0;
                self.declare_scalar(&old.text, false);
                return text;
            }
        };
        self.fill(template, &target).0
    }

    fn sink(&mut self, term: Term) -> String {
        if matches!(term.kind, Kind::Sales | Kind::Rows) || self.chance(35) {
            return self.file_sink(term);
        }
        let term = self.convert(term, Kind::Numbers);
        let file = self.name(if term.is_ordered() { "ordered" } else { "unordered" });
        format!("{}.write_lines(format!(\"{{out}}/{file}.txt\"));\n", term.text)
    }

    /// Often declares a mutable collection, for the loop or branch that follows to assign.
    fn carry_something(&mut self) -> String {
        if self.chance(25) {
            return String::new();
        }
        let (kind, name) = (self.pick(&CARRIED), self.name("carried"));
        let first = self.operand(kind);
        self.declare(&name, &Term::new("", kind, first.rows.max(3 * KEYS)), true);
        format!("let mut {name} = {};\n", first.text)
    }

    /// Assigns a mutable collection something that reads `terms`, or else digests them.
    fn assign(&mut self, mut terms: Vec<Term>) -> String {
        let Some(index) = self.find(|v| v.mutable && COLLECTIONS.contains(&v.term.kind)) else {
            return terms.into_iter().map(|term| self.observe(term)).collect();
        };
        let target = self.scope[index].term.clone();
        if self.scope[index].unread || self.chance(60) {
            terms.push(self.extend(target.clone(), 2));
        } else if terms.is_empty() {
            terms.push(self.chain());
        }
        let mut new = self.merge(terms, target.kind);
        if new.rows > target.rows {
            new = self.shrink(&new);
        }
        self.scope[index].unread = true;
        format!("{} = {};\n", target.text, new.text)
    }

    pub fn observe(&mut self, term: Term) -> String {
        if self.is_in_job() && self.loops == 0 && self.chance(50) {
            return self.sink(term);
        }
        format!("seen = mix(seen, {});\n", self.digest(term))
    }

    /// An expression that reads whatever the block that began at `start` has left unread.
    fn tail(&mut self, start: usize, kind: Kind) -> Term {
        let mut terms = vec![self.chain()];
        terms.extend(self.leftovers(start));
        self.merge(terms, kind)
    }

    /// The inside of a block in which `bound` names a scalar. With a `kind`, it gives a collection.
    fn block(&mut self, bound: Option<&str>, kind: Option<Kind>, is_loop: bool) -> Term {
        let start = self.scope.len();
        bound.into_iter().for_each(|name| self.declare_scalar(name, false));
        self.depth += 1;
        let count = self.rng.u32(..2);
        let mut text = self.statements(count);
        let mut rows = 0;
        if let Some(kind) = kind {
            let tail = self.tail(start, kind);
            (text, rows) = (text + &tail.text, tail.rows);
        } else {
            text += &self.jump(if is_loop { 25 } else { 10 });
            let mut terms = self.leftovers(start);
            if terms.is_empty() && self.chance(30) {
                terms.push(self.chain());
            }
            text += &self.assign(terms);
            text += &self.jump(if is_loop { 40 } else { 10 });
            text.extend(self.leftovers(start).into_iter().map(|term| self.observe(term)));
        }
        self.depth -= 1;
        self.scope.truncate(start);
        Term::new(text, kind.unwrap_or(Kind::Scalar), rows)
    }

    pub fn condition(&mut self) -> String {
        let scalar = if self.chance(25) { self.value() } else { self.plain("$s") };
        format!("{scalar} % {} == 0", self.pick(&[2, 3]))
    }

    fn jump(&mut self, percent: u32) -> String {
        if self.loops == 0 || !self.chance(percent) {
            return String::new();
        }
        let jump = self.pick(&["break", "break", "continue", "break 'depth1", "continue 'depth1"]);
        format!("if {} {{ {jump}; }}\n", self.condition())
    }

    fn repeat(&mut self) -> String {
        let (before, round) = (self.carry_something(), self.name("round"));
        let rounds = self.plain("(p + $s) % 4");
        self.loops += 1;
        let (label, body) = (self.loops, self.block(Some(&round), None, true).text);
        self.loops -= 1;
        let counter = format!("let mut {round} = {rounds};\n'depth{label}:");
        let head = match self.rng.u32(..4) {
            0 => format!("{counter} while {round} > 0 {{\n{round} -= 1;"),
            1 => format!("{counter} loop {{\nif {round} == 0 {{ break; }}\n{round} -= 1;"),
            _ => format!("'depth{label}: for {round} in 0..{rounds} {{"),
        };
        format!("{before}{head}\n{body}}}\n")
    }

    fn branch(&mut self, kind: Option<Kind>) -> Term {
        let bound = self.name("bound");
        // Each `#` is an arm, and `?` is an arm that sees `bound`.
        let shape = match self.rng.u32(..6) {
            0 if kind.is_none() => format!("if {} {{#}}", self.condition()),
            0 | 1 => format!("if {} {{#}} else {{#}}", self.condition()),
            2 => self.plain("if $s % 3 == 0 {#} else if $s % 2 == 0 {#} else {#}"),
            3 => self.plain(&format!("if let Some({bound}) = odd($s) {{?}} else {{#}}")),
            4 => self.plain(&format!("match $s % 3 {{ 0 => {{#}} {bound} => {{?}} }}")),
            _ => self.plain(&format!(
                "match odd($s) {{ Some({bound}) if {bound} % 3 != 0 => {{?}} _ => {{#}} }}"
            )),
        };
        let mut term = Term::new("", kind.unwrap_or(Kind::Scalar), 0);
        for character in shape.chars() {
            if let '#' | '?' = character {
                let arm = self.block((character == '?').then_some(&bound), kind, false);
                term.text += &format!("\n{}\n", arm.text.trim_end());
                term.rows = term.rows.max(arm.rows);
            } else {
                term.text.push(character);
            }
        }
        // What leaves the branch is a new collection, whatever its arms have read.
        for variable in self.scope.iter_mut().filter(|variable| variable.mutable) {
            variable.unread |= term.text.contains(&format!("\n{} = ", variable.term.text));
        }
        term
    }
}
