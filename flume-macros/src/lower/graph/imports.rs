//! Brings a collection from the region that made it into the one that reads it.

use flume_plan::graph::OpId;
use proc_macro2::Span;

use super::{GraphBuilder, Site};
use crate::lower::meaning::Collection;
use crate::program::{Dataset, RegionId, Root, Work, Write};

impl GraphBuilder {
    /// Runs `lower` as if the regions inside `region` had not begun.
    pub fn within<T>(&mut self, region: RegionId, lower: impl FnOnce(&mut Self) -> T) -> T {
        let depth = self
            .regions
            .open
            .iter()
            .position(|frame| frame.region == region)
            .map_or(self.regions.open.len(), |depth| depth + 1);
        let inner = self.regions.open.split_off(depth);
        let arms = if inner.is_empty() { Vec::new() } else { std::mem::take(&mut self.arms.open) };
        let result = lower(self);
        self.arms.open.extend(arms);
        self.regions.open.extend(inner);
        result
    }

    /// The same records, in the region and arm being lowered.
    pub fn bring_here(&mut self, collection: &Collection, span: Span) -> Collection {
        let mut collection = collection.clone();
        let key = (collection.region, collection.port);
        if collection.region != self.regions.current().region {
            collection = match self.regions.current().imports.get(&key) {
                Some(imported) => imported.clone(),
                None => {
                    let arms = std::mem::take(&mut self.arms.open);
                    let imported = self.import(&collection);
                    self.arms.open = arms;
                    self.regions.current().imports.insert(key, imported.clone());
                    imported
                }
            };
        }
        self.through_gates(collection, span)
    }

    /// Reads a repeatable root again, and has anything else stored.
    fn import(&mut self, outer: &Collection) -> Collection {
        let op = self.regions.op_of(outer);
        let node = self.regions.node_of(op).clone();
        let (root, site, needs) = match &self.program.ops[op].work {
            Work::Root(root) if node.repeatable && !matches!(root, Root::Input(_)) => {
                let original = &self.program.ops[op];
                (
                    root.clone(),
                    Site { span: original.span, label: original.label, counts: original.counts },
                    node.needs,
                )
            }
            _ => {
                let (dataset, needs) = self.within(outer.region, |this| this.stored(outer));
                (
                    Root::Load(dataset),
                    Site {
                        label: outer.labels.first().copied(),
                        ..Site::hidden(self.program.ops[op].span)
                    },
                    needs,
                )
            }
        };
        self.regions.node_of(op).escapes = true;
        let inner = self.read_again(root, site, outer.ty, needs);
        self.regions.node(inner.port.node).escapes = true;
        let inner = Collection { region: inner.region, port: inner.port, ..outer.clone() };
        self.aligned(inner, outer.aligned.clone())
    }

    /// A dataset that holds `collection`, and what has to run before it does.
    pub fn stored(&mut self, collection: &Collection) -> (Dataset, Vec<OpId>) {
        let op = self.regions.op_of(collection);
        if let Work::Root(Root::Load(dataset)) = self.program.ops[op].work {
            return (dataset, self.regions.node_of(op).needs.clone());
        }
        let key = (collection.region, collection.port);
        if let Some(&(dataset, store)) = self.regions.current().stores.get(&key) {
            return (dataset, vec![store]);
        }
        let dataset = self.dataset();
        let site = Site {
            label: collection.labels.first().copied(),
            ..Site::hidden(self.program.ops[op].span)
        };
        let store = self.write(Write::Store(dataset), site, collection, &[]);
        self.regions.current().stores.insert(key, (dataset, store));
        (dataset, vec![store])
    }
}
