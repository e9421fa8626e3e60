//! Exact aggregators, random orders, `show`, and groups of structs that borrow.

mod borrowed_groups;
mod exact;
mod random;
mod show;

use flume_runtime::Options;

/// Ample memory on one thread, and then so little on several that every shuffle spills.
fn settings() -> [Options; 2] {
    [Options::new().threads(1), Options::new().threads(3).memory(64 << 10).split_size(4096)]
}
