//! The graphs of a function's regions, while they are being built.

use std::collections::BTreeMap;

use flume_plan::graph::{Graph, Node, NodeId, Port};

use super::GraphBuilder;
use crate::lower::meaning::Collection;
use crate::lower::variables::Binding;
use crate::program::{Dataset, Op, OpId, Origin, Region, RegionId, VarId};

/// A region whose statements are being lowered.
#[derive(Default)]
pub struct OpenRegion {
    pub region: RegionId,
    pub graph: Graph,
    pub context: Option<String>,
    pub last_statement: Option<OpId>,
    /// A statement that everything from here on follows.
    pub floor: Option<OpId>,
    /// Whether some statement has waited for a stage.
    pub has_waited: bool,
    /// What has to finish before control leaves the region.
    pub effects: Vec<OpId>,
    /// What the regions of the statement being lowered need from this one.
    pub nested_needs: Vec<OpId>,
    pub imports: BTreeMap<(RegionId, Port), Collection>,
    pub stores: BTreeMap<(RegionId, Port), (Dataset, OpId)>,
}

#[derive(Default)]
pub struct Regions {
    /// The innermost last.
    pub open: Vec<OpenRegion>,
    /// Graphs of finished regions, and the statement that holds each.
    pub closed: BTreeMap<RegionId, (Graph, Option<OpId>)>,
}

impl Regions {
    pub fn current(&mut self) -> &mut OpenRegion {
        self.open.last_mut().expect("the function's own region stays open")
    }

    /// A node of the current region.
    pub fn node(&mut self, id: NodeId) -> &mut Node {
        &mut self.current().graph.nodes[id]
    }

    pub fn op_of(&self, collection: &Collection) -> OpId {
        let open = self.open.iter().find(|open| open.region == collection.region);
        open.map(|open| open.graph.nodes[collection.port.node].op).unwrap_or_default()
    }

    pub fn node_of(&mut self, op: OpId) -> &mut Node {
        let mut nodes = self.open.iter_mut().flat_map(|open| &mut open.graph.nodes);
        nodes.rfind(|node| node.op == op).expect("the operator's region is open")
    }

    /// Has `op` run even if nothing needs it, and before control leaves the current region.
    pub fn keep(&mut self, op: OpId) {
        self.node_of(op).has_effect = true;
        self.current().effects.push(op);
    }

    /// Keeps the needs that the current region can meet, and hands the rest to the enclosing ones.
    pub fn local_needs(&mut self, needs: Vec<OpId>, ops: &[Op]) -> Vec<OpId> {
        let mut local = Vec::new();
        'needs: for mut need in needs {
            while let Some((_, holder)) = self.closed.get(&ops[need.0].region) {
                let Some(holder) = holder else { continue 'needs };
                need = *holder;
            }
            let region = ops[need.0].region;
            if region == self.current().region {
                local.push(need);
            } else if let Some(outer) = self.open.iter_mut().find(|open| open.region == region) {
                outer.nested_needs.push(need);
            }
        }
        local.sort_unstable();
        local.dedup();
        local
    }
}

impl GraphBuilder {
    pub fn open_region(&mut self, context: Option<String>) -> RegionId {
        let region = RegionId(self.program.regions.len());
        let key = self.program.outline.region_count;
        self.program.outline.region_count += 1;
        self.program.regions.push(Region { key, ..Region::default() });
        self.regions.open.push(OpenRegion { region, context, ..OpenRegion::default() });
        region
    }

    pub fn bind_in_region(&mut self, name: syn::Ident, origin: Origin, mutable: bool) -> VarId {
        let (variable, region) =
            (self.variables.declare(name.clone(), origin, mutable), self.regions.current().region);
        self.program.regions[region].bound.push(variable);
        self.variables.names.bind(name, Binding::Variable(variable));
        variable
    }
}
