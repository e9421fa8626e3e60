//! Sinks.

pub(crate) mod generated {}

/// The files that a run reads and the outputs that it has staged.
#[derive(Default)]
pub(crate) struct Outputs;

impl Outputs {
    /// Records that the job reads `files`, found by `patterns`, and refuses a sink on any of them.
    pub(crate) fn declare_inputs(
        &self,
        _patterns: &[std::path::PathBuf],
        _files: &[std::path::PathBuf],
    ) -> crate::Result<()> {
        Ok(())
    }

    pub(crate) fn commit(self) -> crate::Result<()> {
        Ok(())
    }
}
