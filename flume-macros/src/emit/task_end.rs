//! What a stage does at the end of each task.

use flume_plan::graph::{NodeId, Port};
use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};

use super::Emitter;
use super::routing::Record;
use super::stage::StageEmitter;
use crate::program::{Element, Work};

impl StageEmitter<'_, '_> {
    /// Sends on what operators have held back, and then ends the task for each collector. It is
    /// emitted once all the stage's operators have been.
    pub fn own_task_end(&mut self) -> TokenStream {
        let (mut code, nodes) = (TokenStream::new(), &self.stage.nodes);
        for (index, &id) in nodes.iter().enumerate() {
            // An operator's copies share its state, so the last of them empties it.
            let op = self.node(id).op;
            if self.emitter.program.holds_back(op)
                && nodes[index + 1..].iter().all(|&later| self.node(later).op != op)
            {
                let (held, guard) = (self.held_back(id), self.emitter.program.ops[op].guard);
                code.extend(self.emitter.when_taken(guard, held, self.emitter.span(op)));
            }
        }
        code.extend(self.code.end_task.clone());
        code
    }

    /// As [`Self::own_task_end`], after which a transform tells its caller.
    pub fn task_end(&mut self) -> TokenStream {
        let own = self.own_task_end();
        let caller = self.is_part.then(|| {
            let (out, end) =
                (self.out(), Emitter::end_event(self.emitter.result_count, Span::mixed_site()));
            quote_spanned!(Span::mixed_site()=> #out(#end);)
        });
        quote!(#own #caller)
    }

    fn held_back(&mut self, node: NodeId) -> TokenStream {
        let op = self.node(node).op;
        let span = self.emitter.span(op);
        let state = self.state(op, |_, _| unreachable!("it was made for the first record"));
        let Work::Element(Element::Apply(apply)) = self.work(node) else {
            return self.part_task_end(node, &state);
        };
        let template = apply.at_task_end.clone().unwrap_or_default();
        let enter = self.tracks_provenance().then(|| {
            quote_spanned!(span=> let __chunk = __flume::Chunk::enter(&mut #state, __provenance);)
        });
        let rest = self.emitter.filled(op, apply, &template, TokenStream::new(), state);
        let record = Record::owned(quote_spanned!(span=> __record));
        let body = self.with_segments(|this| this.send(Port { node, output: 0 }, record));
        quote_spanned!(span=> { #enter let __rest = #rest; if let __flume::Some(__record) = __rest { #body } })
    }
}
