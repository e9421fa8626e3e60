//! The planner behind `flume_runtime::pipeline!`. Depend on `flume-runtime`, not on this crate.

mod editor;
mod emit;
mod expand;
mod fields;
mod filters;
mod lower;
mod manual;
mod program;
mod syntax;

/// Parses, lowers, plans and emits one `pipeline!` block.
#[doc(hidden)]
#[proc_macro]
pub fn plan(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let expand = if editor::is_asking() { editor::expand } else { expand::expand };
    expand(input.into()).into()
}

/// Gives the text of a page of the manual, for rustdoc.
#[doc(hidden)]
#[proc_macro]
pub fn manual_page(name: proc_macro::TokenStream) -> proc_macro::TokenStream {
    manual::page(name.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}
