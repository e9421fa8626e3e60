//! Turns text files into blocks of whole records, for any [`TextFormat`].
//!
//! A plain UTF-8 file is read by range. A split takes each record that follows a line ending
//! within it, so it skips a part of a record at its start and reads on past its end. Any other
//! file is a stream, which tasks decode in turn and then parse at the same time.

mod block;
mod endings;
mod files;
mod preamble;
mod ranged;
mod reader;
mod signatures;
mod stream;
mod syntax;
mod transcode;

pub(crate) use files::{FirstRecord, Folders, TextFiles, text_source};
pub(crate) use preamble::{Flaw, Head, NOT_UTF8, Preamble, TextFormat};
pub(crate) use reader::Blocks;
pub(crate) use syntax::{State, Syntax};

pub(crate) const MAX_RECORD_SIZE: usize = 64 << 20;
