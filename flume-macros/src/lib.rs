//! The planner behind `flume_runtime::pipeline!`. Depend on `flume-runtime`, not on this crate.

mod emit;
mod expand;
mod filters;
mod lower;
mod program;
mod syntax;

/// Parses, lowers, plans and emits one `pipeline!` block.
#[doc(hidden)]
#[proc_macro]
pub fn plan(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    expand::expand(input.into()).into()
}
