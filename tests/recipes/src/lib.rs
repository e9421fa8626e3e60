#![doc = include_str!("../../../docs/recipes.md")]

#[cfg(doctest)]
#[doc = include_str!("../../../docs/own_formats.md")]
mod own_formats {}
