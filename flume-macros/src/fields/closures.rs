//! Follows values through the body of one closure.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Block, Expr, ExprClosure, Ident, Member, Stmt, Token, UnOp};

use super::holding::Holding;
use super::places::{Container, Places, Use};
use crate::syntax::format_strings::names_in;
use crate::syntax::{bare, name_of, path_text, same_name, words};

/// The standard macros that take expressions, and read nothing but those and a format string's names.
const PLAIN_MACROS: &str = "assert assert_eq assert_ne dbg debug_assert debug_assert_eq \
    debug_assert_ne eprint eprintln format format_args panic print println todo unimplemented \
    unreachable vec write writeln matches";

pub struct Interpreter<'a> {
    pub(super) places: &'a mut Places,
    /// The variables in scope, the innermost last.
    pub(super) scope: Vec<(Ident, Holding)>,
    /// What the innermost closure has returned so far.
    returned: Holding,
    /// The outputs of a `parallel_do`, and what each has been given.
    pub emitted: Vec<(Ident, Holding)>,
}

impl<'a> Interpreter<'a> {
    pub fn new(places: &'a mut Places) -> Self {
        Self { places, scope: Vec::new(), returned: Holding::Nothing, emitted: Vec::new() }
    }

    /// What an operator's `function` gives for `arguments`.
    pub fn call(&mut self, function: &Expr, arguments: Vec<Holding>) -> Holding {
        let arguments = Holding::Tuple(arguments);
        if arguments.places().is_empty() {
            return Holding::Nothing;
        }
        match (hidden_meaning(function.to_token_stream()), arguments) {
            (None, Holding::Tuple(arguments)) => self.apply(function, arguments),
            (by, arguments) => {
                by.map(|by| self.places.read_all(&arguments, &by)).unwrap_or_default()
            }
        }
    }

    /// What `function`, which may be any expression, gives for `arguments`.
    pub(super) fn apply(&mut self, function: &Expr, arguments: Vec<Holding>) -> Holding {
        match bare(function) {
            Expr::Closure(closure) if closure.inputs.len() == arguments.len() => {
                self.enter(closure, arguments)
            }
            other => {
                self.consume(other, "a function");
                self.places.read_all(&Holding::Tuple(arguments), &function_use(other))
            }
        }
    }

    fn enter(&mut self, closure: &ExprClosure, arguments: Vec<Holding>) -> Holding {
        let (outer, depth) = (std::mem::take(&mut self.returned), self.scope.len());
        closure.inputs.iter().zip(arguments).for_each(|(input, value)| self.bind(input, value));
        let tail = self.value(&closure.body);
        self.scope.truncate(depth);
        let returned = std::mem::replace(&mut self.returned, outer);
        self.either(tail, returned, closure.inputs_begin.span)
    }

    pub(super) fn either(
        &mut self,
        one: Holding,
        other: Holding,
        span: proc_macro2::Span,
    ) -> Holding {
        self.places.either(one, other, &Use::new("a branch", span))
    }

    /// Evaluates `expr`, all of which `what` may read.
    pub(super) fn consume(&mut self, expr: &Expr, what: &str) -> Holding {
        let value = self.value(expr);
        if value.is_nothing() {
            value
        } else {
            self.places.read_all(&value, &Use::new(what, expr.span()))
        }
    }

    pub(super) fn consume_all<'e>(
        &mut self,
        all: impl IntoIterator<Item = &'e Expr>,
        what: &str,
    ) -> Holding {
        all.into_iter().for_each(|expr| _ = self.consume(expr, what));
        Holding::Nothing
    }

    pub(super) fn value(&mut self, expr: &Expr) -> Holding {
        match bare(expr) {
            Expr::Lit(_) | Expr::Continue(_) | Expr::Const(_) => Holding::Nothing,
            Expr::Path(_) => name_of(expr).map(|name| self.variable(name)).unwrap_or_default(),
            Expr::Reference(reference) => self.value(&reference.expr),
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => self.value(&unary.expr),
            Expr::Field(field) => self.field(field),
            Expr::Tuple(tuple) => {
                Holding::tuple(Vec::from_iter(tuple.elems.iter().map(|it| self.value(it))))
            }
            Expr::Block(block) => self.block(&block.block),
            Expr::Call(call) => self.function_call(call),
            Expr::MethodCall(call) => self.method_call(call, false),
            Expr::Macro(call) => self.macro_call(&call.mac),
            Expr::Closure(closure) => {
                let result = self.enter(closure, vec![Holding::Nothing; closure.inputs.len()]);
                self.places.read_all(&result, &Use::new("a closure", closure.inputs_begin.span))
            }
            Expr::Index(index) => {
                self.consume(&index.index, "an index");
                match self.value(&index.expr) {
                    Holding::In(Container::Vec, item) => *item,
                    other => self
                        .places
                        .read_all(&other, &Use::new("indexing", index.bracket_token.span.join())),
                }
            }
            Expr::Try(question) => {
                let value = self.value(&question.expr);
                self.places.items(value, &Use::new("`?`", question.question_token.span))
            }
            Expr::Unary(unary) => self.consume(&unary.expr, "an operator"),
            Expr::Binary(binary) => self.consume_all([&*binary.left, &binary.right], "an operator"),
            Expr::Assign(assign) => {
                self.consume_all([&*assign.left, &assign.right], "an assignment")
            }
            Expr::Cast(cast) => self.consume(&cast.expr, "a cast"),
            Expr::Array(array) => self.consume_all(&array.elems, "an array"),
            Expr::Range(range) => {
                self.consume_all(range.start.iter().chain(&range.end).map(|it| &**it), "a range")
            }
            Expr::Struct(literal) => {
                self.consume_all(literal.fields.iter().map(|field| &field.expr), "a struct");
                self.consume_all(literal.rest.as_deref(), "`..` in a struct")
            }
            other => self.control(other),
        }
    }

    fn control(&mut self, expr: &Expr) -> Holding {
        let depth = self.scope.len();
        let value = match expr {
            // Its names last until the `if`, the `while` or the arm around it ends.
            Expr::Let(test) => {
                let value = self.value(&test.expr);
                self.bind(&test.pat, value);
                return Holding::Nothing;
            }
            Expr::If(branch) => {
                self.consume(&branch.cond, "a condition");
                let then = self.block(&branch.then_branch);
                self.scope.truncate(depth);
                let otherwise = branch.else_branch.as_ref().map(|(_, it)| self.value(it));
                self.either(then, otherwise.unwrap_or_default(), branch.if_token.span)
            }
            Expr::Match(branch) => {
                let tested = self.value(&branch.expr);
                branch.arms.iter().fold(Holding::Nothing, |others, arm| {
                    self.bind(&arm.pat, tested.clone());
                    let value = self.value(&arm.body);
                    self.scope.truncate(depth);
                    self.either(others, value, branch.match_token.span)
                })
            }
            Expr::ForLoop(each) => {
                let items = self.value(&each.expr);
                let item = self.places.items(items, &Use::new("a `for` loop", each.for_token.span));
                self.bind(&each.pat, item);
                self.block(&each.body)
            }
            Expr::While(repeat) => {
                self.consume(&repeat.cond, "a condition");
                self.block(&repeat.body)
            }
            Expr::Loop(repeat) => self.block(&repeat.body),
            Expr::Break(exit) => self.consume_all(exit.expr.as_deref(), "`break`"),
            Expr::Return(exit) => {
                let value = exit.expr.as_ref().map(|it| self.value(it)).unwrap_or_default();
                let before = std::mem::take(&mut self.returned);
                self.returned = self.either(before, value, exit.return_token.span);
                Holding::Nothing
            }
            other => self.read_scope(&Use::new("an expression", other.span())),
        };
        self.scope.truncate(depth);
        value
    }

    fn block(&mut self, block: &Block) -> Holding {
        let (depth, mut tail) = (self.scope.len(), Holding::Nothing);
        for statement in &block.stmts {
            tail = match statement {
                Stmt::Local(local) => self.local(local),
                Stmt::Expr(expr, end) => {
                    Some(self.value(expr)).filter(|_| end.is_none()).unwrap_or_default()
                }
                Stmt::Macro(call) => self.macro_call(&call.mac),
                // It may give a name another meaning, or be a macro that sees the variables.
                Stmt::Item(item) => self.read_scope(&Use::new("an item", item.span())),
            };
        }
        self.scope.truncate(depth);
        tail
    }

    fn local(&mut self, local: &syn::Local) -> Holding {
        let value = local.init.as_ref().map(|init| {
            self.consume_all(init.diverge.as_ref().map(|(_, it)| &**it), "`else`");
            match (&local.pat, bare(&init.expr)) {
                (syn::Pat::Type(typed), Expr::MethodCall(call)) => {
                    self.method_call(call, is_vec(&typed.ty))
                }
                (_, other) => self.value(other),
            }
        });
        self.bind(&local.pat, value.unwrap_or_default());
        Holding::Nothing
    }

    fn variable(&mut self, name: &Ident) -> Holding {
        let mut alike = self.scope.iter().filter(|(other, _)| same_name(other, name));
        if alike.clone().all(|(other, _)| hygiene(other) == hygiene(name)) {
            return alike.next_back().map(|(_, value)| value.clone()).unwrap_or_default();
        }
        let values = Holding::Tuple(alike.map(|(_, value)| value.clone()).collect());
        self.places.read_all(&values, &Use::new("a name from another macro", name.span()))
    }

    pub(super) fn read_scope(&mut self, by: &Use) -> Holding {
        self.scope.iter().for_each(|(_, value)| _ = self.places.read_all(value, by));
        Holding::Nothing
    }

    fn field(&mut self, field: &syn::ExprField) -> Holding {
        let by = Use::new("a numbered field", field.dot_token.span);
        match (self.value(&field.base), &field.member) {
            (base, Member::Named(name)) => self.places.field_of(&base, name, &by),
            (Holding::Tuple(elements), Member::Unnamed(position)) => {
                elements.get(position.index as usize).cloned().unwrap_or_default()
            }
            (base, Member::Unnamed(_)) => self.places.read_all(&base, &by),
        }
    }

    fn function_call(&mut self, call: &syn::ExprCall) -> Holding {
        let name = name_of(&call.func).filter(|name| {
            call.args.len() == 1 && !self.scope.iter().any(|(other, _)| same_name(other, name))
        });
        match (name, self.emitted.iter().position(|(output, _)| Some(output) == name)) {
            (Some(name), Some(output)) => {
                let value = self.value(&call.args[0]);
                let before = std::mem::take(&mut self.emitted[output].1);
                self.emitted[output].1 = self.either(before, value, name.span());
                Holding::Nothing
            }
            (Some(name), _) if name == "Some" => {
                self.value(&call.args[0]).within(Container::Option)
            }
            (Some(name), _) if name == "Ok" => self.value(&call.args[0]).within(Container::Ok),
            _ => self
                .consume_all(call.args.iter().chain([&*call.func]), &function_use(&call.func).what),
        }
    }

    fn macro_call(&mut self, call: &syn::Macro) -> Holding {
        let name = path_text(&call.path);
        let by = Use::new(format!("`{name}!`"), call.bang_token.span);
        // Any other may read a variable that it was not given.
        if !PLAIN_MACROS.split_whitespace().any(|plain| plain == name) {
            return self.read_scope(&by);
        }
        let parsed = call.parse_body_with(|input: syn::parse::ParseStream| match &*name {
            "matches" => Ok((Punctuated::from_iter([input.parse::<Expr>()?]), input.parse()?)),
            _ => Ok((Punctuated::<Expr, Token![,]>::parse_terminated(input)?, TokenStream::new())),
        });
        let Ok((arguments, pattern)) = parsed else { return self.read_scope(&by) };
        if pattern.to_string().contains('!') {
            return self.read_scope(&by);
        }
        let formats = arguments.iter().filter_map(|argument| match bare(argument) {
            Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. }) => Some(names_in(text)),
            _ => None,
        });
        for name in formats.flatten().chain(words(pattern)) {
            let value = self.variable(&name);
            self.places.read_all(&value, &by);
        }
        self.consume_all(&arguments, &by.what)
    }
}

pub(super) fn is_vec(ty: &syn::Type) -> bool {
    matches!(ty, syn::Type::Path(ty) if ty.qself.is_none() && path_text(&ty.path) == "Vec")
}

fn function_use(function: &Expr) -> Use {
    match bare(function) {
        Expr::Reference(reference) => function_use(&reference.expr),
        Expr::Path(path) if !path_text(&path.path).starts_with("__") => {
            Use::new(format!("`{}`", path_text(&path.path)), path.span())
        }
        other => Use::new("a function", other.span()),
    }
}

/// Tells apart two names that are spelled alike, of which a `macro_rules!` wrote one. Only a span's
/// `Debug` shows that, ahead of its bytes.
fn hygiene(name: &Ident) -> String {
    format!("{:?}", name.span()).split("bytes").next().unwrap_or_default().to_owned()
}

/// What lets code mean more than it shows: `unsafe` reaches past a field, and `#[cfg]` may name one
/// that does not exist.
fn hidden_meaning(tokens: TokenStream) -> Option<Use> {
    let mut tokens = tokens.into_iter().peekable();
    while let Some(token) = tokens.next() {
        let found = match &token {
            TokenTree::Ident(word) if word == "unsafe" => Some(Use::new("`unsafe`", word.span())),
            TokenTree::Punct(mark) if mark.as_char() == '#' => {
                let attribute = tokens.peek().map(ToString::to_string).unwrap_or_default();
                let is_lint = attribute.starts_with("[allow") || attribute.starts_with("[expect");
                (!is_lint).then(|| Use::new("an attribute", mark.span()))
            }
            TokenTree::Group(group) => hidden_meaning(group.stream()),
            _ => None,
        };
        if found.is_some() {
            return found;
        }
    }
    None
}
