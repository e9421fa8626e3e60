//! The order in which driver code may touch a variable.

use flume_plan::description::Label;

use crate::program::OpId;
use crate::syntax::names::Usage;

/// What lowering has to remember of a variable.
#[derive(Default)]
pub struct History {
    /// What has to run before it can be read, and before its type is known.
    pub ready: Vec<OpId>,
    pub typed: Vec<OpId>,
    /// The last driver code that may have changed it.
    pub changed: Option<OpId>,
    /// Driver code that has used it since it may last have been moved.
    pub users: Vec<OpId>,
    /// Operators whose closures capture it.
    pub captors: Vec<OpId>,
    /// The aggregates that it is computed from.
    pub values: Vec<Label>,
    /// Whether it is a transform's, and known to be a shared reference or made of them.
    pub is_view: bool,
    /// Whether it holds the `()` that a sink gives.
    pub is_of_sink: bool,
    /// Whether driver code uses it in a way that no function or constant is used.
    pub is_surely_variable: bool,
    /// The first driver code that may have made a way to change it without naming it.
    pub lent: Option<OpId>,
}

impl History {
    /// The driver code that has to run before code that uses the variable in this way.
    pub fn before(&self, only_reads: bool) -> impl Iterator<Item = &OpId> {
        let users = self.users.iter().filter(move |_| !only_reads);
        self.ready.iter().chain(&self.changed).chain(users)
    }

    pub fn record(&mut self, op: OpId, usage: &Usage) {
        self.is_surely_variable |= *usage != Usage::ByValue;
        // A method may change even an immutable variable, through a lock or an atomic.
        if !usage.only_reads() {
            self.users.clear();
            if *usage != Usage::ByValue {
                self.changed = Some(op);
            }
        }
        if !matches!(usage, Usage::Formatted | Usage::ByValue | Usage::Replaced) {
            self.lent.get_or_insert(op);
        }
        self.users.push(op);
    }
}
