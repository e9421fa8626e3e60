//! Shows a decoded value in a message, by its shape, so that it need not be `Debug`.

use std::cmp::Reverse;

use serde::Serialize;

use crate::record::name_of;
use crate::types::shape::{Leaf, List, Maybe, Opaque, Primitive, Reversed, Text, for_each_tuple};

/// A type of shape `S`. It is shown as `Debug` would, with its opaque parts as JSON.
pub trait ToText<S> {
    /// The value, on one line.
    fn to_text(&self) -> String;
}

impl<T: Primitive + std::fmt::Debug> ToText<Leaf> for T {
    fn to_text(&self) -> String {
        format!("{self:?}")
    }
}

impl ToText<Text> for &str {
    fn to_text(&self) -> String {
        format!("{self:?}")
    }
}

impl<T: Serialize> ToText<Opaque> for T {
    fn to_text(&self) -> String {
        serde_json::to_string(self).unwrap_or_else(|_| format!("of type `{}`", name_of::<T>()))
    }
}

impl<S, T: ToText<S>> ToText<Maybe<S>> for Option<T> {
    fn to_text(&self) -> String {
        self.as_ref().map_or("None".to_owned(), |value| format!("Some({})", value.to_text()))
    }
}

impl<S, T: ToText<S>> ToText<Reversed<S>> for Reverse<T> {
    fn to_text(&self) -> String {
        format!("Reverse({})", self.0.to_text())
    }
}

impl<S, T: ToText<S>> ToText<List<S>> for Vec<T> {
    fn to_text(&self) -> String {
        format!("[{}]", Vec::from_iter(self.iter().map(T::to_text)).join(", "))
    }
}

macro_rules! tuple {
    ($(($type:ident $shape:ident $index:tt))*) => {
        impl<$($shape, $type: ToText<$shape>),*> ToText<($($shape,)*)> for ($($type,)*) {
            fn to_text(&self) -> String {
                format!("({})", [$(self.$index.to_text()),*].join(", "))
            }
        }
    };
}
for_each_tuple!(tuple);
