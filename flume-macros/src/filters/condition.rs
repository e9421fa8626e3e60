//! What the closure of a `filter` asks of a record's fields.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote_spanned};
use syn::Ident;

/// A condition that holds of every record that passes. Negations have been moved to its tests.
pub enum Condition {
    /// Its parts joined by `&&` if it `needs_all`, and otherwise by `||`.
    Joined { needs_all: bool, parts: Vec<Self> },
    /// `test` of `field` gives `wanted`.
    Field { field: Ident, test: Test, wanted: bool },
    /// The constant of this number is `wanted`.
    Flag { constant: usize, wanted: bool },
    /// `inner`, if the `bool` says that rustc has confirmed the calls up to its end.
    Confirmed { is_standard: TokenStream, inner: Box<Self> },
}

pub enum Test {
    Compare(Relation, Operand),
    /// Whether the constant of this number contains the field.
    Within(usize),
}

/// As the runtime names them.
#[derive(Clone, Copy, Debug)]
pub enum Relation {
    Eq,
    Lt,
    Le,
    Gt,
    Ge,
    StartsWith,
}

pub enum Operand {
    /// One of the closure's constants, by its number.
    Constant(usize),
    /// An expression that mentions nothing and has a type of its own.
    Literal(TokenStream),
    None,
}

impl Condition {
    pub const ALWAYS: Self = Self::Joined { needs_all: true, parts: Vec::new() };

    pub fn joined(needs_all: bool, parts: impl IntoIterator<Item = Self>) -> Self {
        let mut parts: Vec<Self> = parts.into_iter().collect();
        if !needs_all && parts.iter().any(Self::is_always) {
            return Self::ALWAYS;
        }
        parts.retain(|part| !part.is_always());
        <[Self; 1]>::try_from(parts)
            .map_or_else(|parts| Self::Joined { needs_all, parts }, |[one]| one)
    }

    pub fn is_always(&self) -> bool {
        matches!(self, Self::Joined { needs_all: true, parts } if parts.is_empty())
    }

    /// The fields that it tests, each once.
    pub fn fields(&self) -> Vec<&Ident> {
        let mut fields = match self {
            Self::Joined { parts, .. } => parts.iter().flat_map(Self::fields).collect(),
            Self::Field { field, .. } => vec![field],
            Self::Flag { .. } => Vec::new(),
            Self::Confirmed { inner, .. } => inner.fields(),
        };
        fields.sort();
        fields.dedup();
        fields
    }

    /// An expression for the runtime's `Predicate`, where `__fields` and each constant are in scope.
    pub fn predicate(&self, span: Span) -> TokenStream {
        let fields = self.fields();
        let proofs = fields.iter().enumerate().map(|(index, field)| {
            let (tested, name) = (format_ident!("__field{index}", span = span), field.to_string());
            let read = operand_of_field(field, span);
            quote_spanned!(span=> let #tested = __fields.field(#name, &|__record| #read);)
        });
        let tests = self.tests(&fields, span);
        quote_spanned!(span=> { #(#proofs)* #tests })
    }

    fn tests(&self, fields: &[&Ident], span: Span) -> TokenStream {
        let value_of = |index| {
            let name = constant_name(index, span);
            operand_of(&quote_spanned!(span=> #name), span)
        };
        match self {
            Self::Joined { needs_all, parts } => {
                let parts = parts.iter().map(|part| part.tests(fields, span));
                quote_spanned!(span=> __flume::Predicate::joined(#needs_all, [#(#parts),*].into()))
            }
            Self::Confirmed { is_standard, inner } => {
                let inner = inner.tests(fields, span);
                quote_spanned!(span=> #inner.only_if(#is_standard))
            }
            Self::Flag { constant, wanted } => {
                let flag = value_of(*constant);
                quote_spanned!(span=> __flume::Predicate::flag(#wanted, &#flag))
            }
            Self::Field { field, test, wanted } => {
                let index = fields.partition_point(|other| *other < field);
                let tested = format_ident!("__field{index}", span = span);
                match test {
                    Test::Within(constant) => {
                        let name = constant_name(*constant, span);
                        quote_spanned!(span=> #tested.is_in(#wanted, __flume::Examined(#name).__flume_members()))
                    }
                    Test::Compare(relation, operand) => {
                        let relation = Ident::new(&format!("{relation:?}"), span);
                        let operand = match operand {
                            Operand::Constant(index) => value_of(*index),
                            Operand::Literal(literal) => {
                                operand_of(&quote_spanned!(span=> &#literal), span)
                            }
                            Operand::None => quote_spanned!(span=> __flume::Operand::Null),
                        };
                        quote_spanned!(span=> #tested.test(#wanted, __flume::Relation::#relation, #operand))
                    }
                }
            }
        }
    }
}

/// The variable that holds a reference to a constant.
pub fn constant_name(index: usize, span: Span) -> Ident {
    format_ident!("__constant{index}", span = span)
}

pub fn operand_of(reference: &TokenStream, span: Span) -> TokenStream {
    quote_spanned!(span=> __flume::Examined(#reference).__flume_operand())
}

/// The same for a field of `__record`, to which no reference may be written if its struct is packed.
pub fn operand_of_field(field: &Ident, span: Span) -> TokenStream {
    let operand = operand_of(&quote_spanned!(span=> __field), span);
    quote_spanned! {span=>
        match __flume::field_of(__record, |__record| &raw const __record.#field) {
            __flume::Some(__field) => #operand,
            __flume::None => __flume::Operand::Unknown,
        }
    }
}
