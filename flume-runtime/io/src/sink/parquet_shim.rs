//! Connects the Parquet writer until it implements `FileFormat` itself.

use std::io;
use std::path::Path;
use std::sync::Arc;

use flume_core::Result;
use flume_core::stage::Context;

use super::Outputs;
use super::format::{FileFormat, Piece};
use super::request::Request;
use super::target::Target;
use crate::formats::parquet::write::{Settings, finish_pieces, join};

pub(crate) enum Format {
    Parquet(Settings),
}

impl Outputs {
    pub(crate) fn open(
        &self,
        context: &Arc<Context>,
        operator: u32,
        request: &Request,
        Format::Parquet(settings): Format,
        _: String,
    ) -> Result<Target> {
        self.add(context, operator, request, Box::new(settings))
    }
}

impl FileFormat for Settings {
    fn extensions(&self) -> &'static [&'static str] {
        &["parquet", "parq", "pq"]
    }

    fn finish(&self, pieces: Vec<Piece>) -> io::Result<Vec<Piece>> {
        finish_pieces(self, pieces)
    }

    fn join(&self, pieces: &[Piece], path: &Path) -> io::Result<()> {
        join(self, pieces, path)
    }

    fn is_same_in_every_process(&self) -> bool {
        false
    }
}
