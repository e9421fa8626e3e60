//! The `flatten` that the user writes.

use flume_plan::description::Primitive;
use proc_macro2::Span;
use syn::Expr;

use super::Lowering;
use super::meaning::{Collection, Meaning};
use crate::program::Lineage;
use crate::syntax::bare;

impl Lowering<'_> {
    pub(super) fn flatten_call(&mut self, span: Span, argument: &Expr) -> Meaning {
        let list = if let Expr::Reference(reference) = bare(argument) {
            &*reference.expr
        } else {
            argument
        };
        let inputs: Vec<Option<Collection>> = match bare(list) {
            Expr::Array(array) if !array.elems.is_empty() => {
                array.elems.iter().map(|input| self.collection(input, "flatten")).collect()
            }
            _ => {
                self.errors.on(
                    argument,
                    "`flatten` takes collections written out in brackets: `flatten([a, b])`",
                );
                return self.abandon([argument].into_iter());
            }
        };
        let Some(inputs) = inputs.into_iter().collect::<Option<Vec<_>>>() else {
            return Meaning::Mistake;
        };
        let site = self.graph.site(
            "flatten",
            Primitive::Flatten,
            span,
            &inputs.iter().collect::<Vec<_>>(),
        );
        let lineage = Lineage::of_all(inputs.iter().map(|input| &input.lineage));
        let inputs: Vec<Collection> =
            inputs.iter().map(|input| self.graph.bring_here(input, span)).collect();
        let output = Collection { ordered: false, lineage, ..self.graph.flatten(&inputs, site) };
        Meaning::Collection(self.outputs.watch(output, span))
    }
}
