//! Routes a record to the operators that read it, cloning it only for a second one that takes it.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::Lifetime;

use super::stage::StageEmitter;
use super::{local_witness, numbered};
use crate::program::{Takes, Work, Write};
use flume_plan::graph::{NodeId, Port};

/// The place that holds the current record.
#[derive(Clone)]
pub(super) struct Record {
    pub place: TokenStream,
    /// Whether no other operator needs it afterwards.
    pub may_move: bool,
}

impl Record {
    pub fn owned(place: TokenStream) -> Self {
        Self { place, may_move: true }
    }

    /// The place, with errors shown at `span`.
    pub fn at(&self, span: Span) -> TokenStream {
        let relocated = |mut token: proc_macro2::TokenTree| {
            token.set_span(span);
            token
        };
        self.place.clone().into_iter().map(relocated).collect()
    }

    pub fn value(&self, span: Span) -> TokenStream {
        let place = self.at(span);
        if self.may_move { place } else { quote_spanned!(span=> __flume::duplicate(&#place)) }
    }

    pub fn taken(&self, takes: Takes, span: Span) -> TokenStream {
        let place = self.at(span);
        match takes {
            Takes::Value => self.value(span),
            Takes::Reference => quote_spanned!(span=> &#place),
            Takes::Half(index) => self.half(index, span),
        }
    }

    /// One half of a pair, by value.
    fn half(&self, index: usize, span: Span) -> TokenStream {
        let (place, index) =
            (self.at(span), syn::Index { index: index.try_into().unwrap_or_default(), span });
        if self.may_move {
            quote_spanned!(span=> __flume::pair(#place).#index)
        } else {
            quote_spanned!(span=> __flume::duplicate(__flume::pair_ref(&#place).#index))
        }
    }
}

impl StageEmitter<'_, '_> {
    pub fn find_takers(&mut self) {
        for &id in self.stage.nodes.iter().rev() {
            let takes = match self.work(id) {
                Work::Element(element) if element.traits().passes => {
                    self.plan.consumers[id].iter().any(|(reader, _)| self.takes_value[reader])
                }
                Work::Element(element) => !element.traits().borrows,
                Work::Write(Write::Shuffle { group, whole, .. }) => {
                    !whole && self.lifted(*group).is_some()
                }
                Work::Write(Write::Partial { shape, .. }) => shape.is_some(),
                Work::Write(write) => matches!(write, Write::Output { .. }),
                Work::Root(_) | Work::Flatten | Work::Part { .. } | Work::Driver(_) => true,
            };
            self.takes_value.insert(id, takes);
        }
    }

    /// A block that does everything that follows `port` to `record`.
    pub fn send(&mut self, port: Port, record: Record) -> TokenStream {
        self.block(|this, label, code| this.route(port, record, label, code))
    }

    fn block(&mut self, fill: impl FnOnce(&mut Self, &Lifetime, &mut TokenStream)) -> TokenStream {
        let span = Span::mixed_site();
        let label = Lifetime { apostrophe: span, ident: self.emitter.fresh("record", span) };
        let mut code = TokenStream::new();
        fill(self, &label, &mut code);
        quote_spanned!(span=> #label: { #code })
    }

    /// A chain with no fork is a flat list of statements, which `break`s to `label` to drop a record.
    fn route(
        &mut self,
        mut port: Port,
        mut record: Record,
        label: &Lifetime,
        code: &mut TokenStream,
    ) {
        loop {
            if self.stage.shared.contains(&port) {
                let span = self.emitter.span(self.node(port.node).op);
                let (segment, value) = (Self::segment(port, span), record.value(span));
                return code.extend(quote_spanned!(span=> #segment(#value);));
            }
            match self.fork(port, record, label, code) {
                Some(next) => (port, record) = next,
                None => return,
            }
        }
    }

    /// Emits the readers of `port`, and returns where the last one's output is.
    fn fork(
        &mut self,
        port: Port,
        record: Record,
        label: &Lifetime,
        code: &mut TokenStream,
    ) -> Option<(Port, Record)> {
        code.extend(self.count(port));
        let mut readers: Vec<NodeId> = self.plan.readers(port).collect();
        readers.sort_by_key(|reader| self.takes_value[reader]);
        let last = readers.pop()?;
        for reader in readers {
            code.extend(self.branch(reader, Record { may_move: false, ..record.clone() }));
        }
        if self.emitter.program.is_unfused {
            code.extend(self.branch(last, record));
            return None;
        }
        self.operator(last, record, label, code)
    }

    fn branch(&mut self, reader: NodeId, record: Record) -> TokenStream {
        let inline = |this: &mut Self, record: Record| {
            this.block(|this, label, code| {
                if let Some((port, record)) = this.operator(reader, record, label, code) {
                    this.route(port, record, label, code);
                }
            })
        };
        if !self.emitter.program.is_unfused {
            return inline(self, record);
        }
        // With fusion off, each operator is a function of its own, called through a pointer.
        let span = self.emitter.span(self.node(reader).op);
        let (name, place) = (self.emitter.fresh("record", span), record.at(span));
        let (argument, record) = match record.may_move {
            true => (place, Record::owned(quote!(#name))),
            false => (
                quote_spanned!(span=> &#place),
                Record { place: quote_spanned!(span=> (*#name)), may_move: false },
            ),
        };
        let body = inline(self, record);
        quote_spanned!(span=> __flume::unfused(#argument, &mut |#name| #body);)
    }

    fn segment(port: Port, span: Span) -> syn::Ident {
        numbered(&format!("segment{}_", port.node), port.output, span)
    }

    /// Defines the stage's shared segments before `body`. They are defined for each record, so
    /// that what they take may borrow from it.
    pub fn with_segments(&mut self, body: impl FnOnce(&mut Self) -> TokenStream) -> TokenStream {
        let mut code = TokenStream::new();
        let outputs = |&node: &NodeId| {
            (0..self.node(node).sites.len()).map(move |output| Port { node, output })
        };
        let ports: Vec<Port> = self
            .stage
            .nodes
            .iter()
            .rev()
            .flat_map(outputs)
            .filter(|port| self.stage.shared.contains(port))
            .collect();
        for port in ports {
            let op = self.node(port.node).op;
            let span = self.emitter.span(op);
            let (segment, local) = (
                Self::segment(port, span),
                local_witness(self.emitter.program.ops[op].outputs[port.output], span),
            );
            let body = self.block(|this, label, code| {
                if let Some((port, record)) =
                    this.fork(port, Record::owned(quote_spanned!(span=> __record)), label, code)
                {
                    this.route(port, record, label, code);
                }
            });
            code.extend(quote_spanned! {span=>
                #local
                let #segment = __flume::Probe(__local).__flume_segment(|__record| #body);
            });
        }
        code.extend(body(self));
        code
    }
}
