//! What the name of a type that is only `Serialize` says of its column.
//!
//! Such a type has no description, and a `None` or an empty list of it shows serde nothing. A name
//! that is not recognized leaves the column's type to its other values.

use chrono::{DateTime, FixedOffset, NaiveDate, NaiveDateTime, NaiveTime, Utc};
use rust_decimal::Decimal;

use super::data_type::DataType;
use crate::record::leaf_type::LeafType;
use crate::record::names::{name_of, standard_generic};
use crate::record::scalar::Scalar;

impl DataType {
    /// Decimals get `scale`.
    pub fn of_type_name(name: &str, scale: u8) -> Self {
        macro_rules! names {
            ($($type:ty;)*) => { [$((name_of::<$type>(), Scalar::of::<$type>())),*] };
        }
        let scalars = names! {
            bool; char; str; String; f32; f64; Decimal;
            i8; i16; i32; i64; i128; isize; u8; u16; u32; u64; u128; usize;
            NaiveDate; NaiveTime; NaiveDateTime; DateTime<Utc>; DateTime<FixedOffset>;
        };
        let name = name.trim().trim_start_matches('&');
        match scalars.iter().find(|(known, _)| *known == name).and_then(|&(_, scalar)| scalar) {
            Some(Scalar::Decimal) => return Self::Leaf(LeafType::decimal(scale)),
            Some(scalar) => return Self::Leaf(LeafType::of_scalar(scalar)),
            None => {}
        }
        let Some((generic, arguments)) = standard_generic(name) else { return Self::UNKNOWN };
        let inner = |name| Box::new(Self::of_type_name(name, scale));
        match (generic, &arguments[..]) {
            ("Option" | "Box" | "Rc" | "Arc" | "Cow", [value, ..]) => *inner(value),
            ("[]" | "Vec" | "VecDeque" | "BTreeSet" | "HashSet", [entry, ..]) => {
                Self::List(inner(entry))
            }
            ("BTreeMap" | "HashMap", [key, value, ..]) => Self::Map(inner(key), inner(value)),
            _ => Self::UNKNOWN,
        }
    }
}
