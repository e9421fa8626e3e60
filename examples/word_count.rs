//! Counts words.

fn main() {}
