//! The numbers by which the parts of a program refer to each other.

pub use flume_plan::graph::OpId;
use proc_macro2::Span;
use quote::format_ident;

flume_plan::ids! {
    /// A type that rustc will infer, held by a witness variable in generated code.
    Ty;
    #[derive(serde::Serialize, serde::Deserialize)]
    VarId;
    RegionId;
    /// One use of a transform.
    CallId;
    /// An index into the function's table of datasets.
    #[derive(serde::Serialize, serde::Deserialize)]
    Dataset;
}

impl Ty {
    /// The variable that holds its witness.
    pub fn witness(self, span: Span) -> syn::Ident {
        format_ident!("__type{}", self.0, span = span)
    }
}

impl RegionId {
    /// The function's own body.
    pub const BODY: Self = Self(0);
}
