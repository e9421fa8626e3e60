//! The user's own code in `read_with`, `write_with` and `write_format`.

use quote::{ToTokens, quote_spanned};
use syn::Expr;

use super::Lowering;
use super::arguments::Written;
use super::graph::Site;
use super::meaning::{Collection, Meaning};
use crate::program::Code;
use crate::syntax::operators::PARSER;
use crate::syntax::{bare, expression, fallible, fill, generated};

impl Lowering<'_> {
    /// Makes `|path, input, emit| ..` a `parallel_do` over the open `files`.
    pub(super) fn parser(&mut self, site: Site, files: &Collection, argument: &Expr) -> Meaning {
        let span = generated(site.span);
        let mut closure = match bare(argument) {
            Expr::Path(path) => {
                syn::parse_quote_spanned!(span=> |__path, __input, __emit| #path(__path, __input, __emit))
            }
            Expr::Closure(closure) if closure.inputs.len() >= 3 => closure.clone(),
            other => {
                let form = PARSER.example();
                self.errors.on(other, format!("`read_with` takes a closure of the form `{form}`"));
                return self.abandon([other].into_iter());
            }
        };
        let emitters = Vec::from_iter(closure.inputs.iter().skip(2).cloned());
        (closure.inputs, closure.capture) = (closure.inputs.into_iter().take(2).collect(), None);
        let mut parser = Expr::Closure(closure);
        let call =
            fallible::converted(&mut parser, quote_spanned!(span=> __file.parse(PARSER)), span);
        let call = fill(call, &[("PARSER".to_owned(), parser.into_token_stream())]);
        let each_file = quote_spanned!(span=> |mut __file, #(#emitters),*| { let __parsed = #call; __file.end(__parsed); });
        self.parallel_do("read_with", site.last(), files, &expression(each_file))
    }

    /// The closure of `write_with`, with its error turned into the runtime's.
    pub(super) fn encoder(&mut self, written: &Written) -> Code {
        let (mut code, span) = (self.closure(written, 1), generated(written.span));
        let call = quote_spanned!(span=> __flume::call_encoder(__out, __record, ENCODER));
        let call = fallible::converted(&mut code.expr, call, span);
        let call = fill(call, &[("ENCODER".to_owned(), code.expr.to_token_stream())]);
        Code { expr: expression(quote_spanned!(span=> |__out, __record| #call)), ..code }
    }

    /// The second argument of `write_format`.
    pub(super) fn format(&mut self, argument: &Expr) -> Expr {
        if let Expr::Closure(_) = bare(argument) {
            self.errors
                .on(argument, "`write_format` takes a `Format`; a closure goes to `write_with`");
        }
        self.plain(argument)
    }
}
