//! The test that lets a stage stop reading.

use flume_plan::graph::{NodeId, Port};
use proc_macro2::{Span, TokenStream};
use quote::quote_spanned;

use super::number;
use super::stage::StageEmitter;
use crate::program::early_end::Enough;
use crate::program::{Root, Work};

impl StageEmitter<'_, '_> {
    /// A test that nothing after `port` wants more records, if that can ever be so.
    pub fn has_enough(&mut self, port: Port) -> Option<TokenStream> {
        let test = self.emitter.program.enough(self.plan, port, true)?;
        Some(self.test(&test))
    }

    /// Ends the file that `parser` reads once nothing wants more, if it is the parser of a `read_with`.
    pub fn end_of_stream(&mut self, parser: NodeId) -> Option<TokenStream> {
        let files = self.node(parser).inputs[0];
        let Work::Root(Root::Source { is_streamed: true, .. }) = self.work(files.node) else {
            return None;
        };
        let test = self.has_enough(files)?;
        Some(quote_spanned!(Span::mixed_site()=> if #test { __w.end_input(); }))
    }

    fn test(&mut self, test: &Enough) -> TokenStream {
        let span = Span::mixed_site();
        match test {
            Enough::All(tests) if tests.is_empty() => quote_spanned!(span=> true),
            Enough::All(tests) => {
                let tests = tests.iter().map(|test| self.test(test));
                quote_spanned!(span=> #(#tests)&&*)
            }
            Enough::Full(limit) => {
                let limit = self.emitter.paste(limit);
                quote_spanned!(span=> (#limit).is_full())
            }
            Enough::Arm(flag, inner) => {
                let (flag, inner) =
                    (self.emitter.paste(flag), inner.iter().map(|inner| self.test(inner)));
                quote_spanned!(span=> (!*#flag #(|| (#inner))*))
            }
            Enough::IfTaken(flag, inner) => {
                let (flag, inner) = (self.emitter.flag(*flag, span), self.test(inner));
                quote_spanned!(span=> (!#flag || #inner))
            }
            Enough::Part(node) => self.part_has_enough(*node),
            Enough::Result(position) => {
                let position = number(*position);
                quote_spanned!(span=> __caller.has_enough(#position))
            }
        }
    }
}
