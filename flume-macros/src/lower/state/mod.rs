//! What lowering remembers as it goes through a function.

mod alignments;
mod arms;
mod history;
mod literal_paths;
mod names;
mod outputs;
mod regions;
mod types;

pub use alignments::Alignments;
pub use arms::{Arm, Arms};
pub use history::History;
pub use literal_paths::{Access, LiteralPaths};
pub use names::{Binding, Names};
pub use outputs::Outputs;
pub use regions::{Carried, OpenRegion, Regions};
pub use types::Types;
