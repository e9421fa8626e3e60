//! What generated code is made of, beside readers and collectors.

mod calls;
mod chunks;
mod groups;
mod sample;
mod show;
mod shuffle;
mod split_text;

pub use calls::*;
pub use chunks::{Chunk, ChunkSize};
pub use groups::{combining, comparing, fold_group, folding, keying, sort_group};
pub use sample::{Draw, PositionedStore, Sample};
pub use show::Show;
pub use shuffle::{Copies, Numbered, Seed, decode_element, encode_element};
pub use split_text::{MovedByDefault, SplitPlace, lent_or_moved};
