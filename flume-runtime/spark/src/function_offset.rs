//! Names a closure of this binary, so that another process of the same binary can call it.
//!
//! An offset works for generic jobs too, which no registry could list ahead of time.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use flume_core::{Error, ErrorKind, Result};

/// Where there is a `/proc`, it gives the running binary even after a rebuild has replaced it.
pub(crate) static THIS_BINARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let running = PathBuf::from("/proc/self/exe");
    if running.exists() { running } else { std::env::current_exe().unwrap_or(running) }
});

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct FunctionOffset {
    build: u64,
    /// From [`anchor`], which the loader moves together with the rest of the code.
    offset: isize,
}

impl FunctionOffset {
    pub(crate) fn at(function: *const ()) -> Result<Self> {
        let offset = function.addr().wrapping_sub(anchor().addr()).cast_signed();
        Ok(Self { build: build_id()?, offset })
    }

    pub(crate) fn address(self) -> Result<*const ()> {
        if self.build != build_id()? {
            let message = "the worker is another build than the driver";
            return Err(Error::new(ErrorKind::Cluster, message));
        }
        Ok(anchor().wrapping_byte_offset(self.offset))
    }
}

/// Read from a static, because a function may have a different address in each codegen unit.
fn anchor() -> *const () {
    static ANCHOR: fn() -> Result<u64> = build_id;
    *std::hint::black_box(&ANCHOR) as *const ()
}

/// Covers the length and the first page, where the linker puts the layout and its own build id.
fn build_id() -> Result<u64> {
    let read = || -> io::Result<u64> {
        let file = File::open(THIS_BINARY.as_path())?;
        let mut bytes = file.metadata()?.len().to_le_bytes().to_vec();
        file.take(4096).read_to_end(&mut bytes)?;
        Ok(xxhash_rust::xxh3::xxh3_64(&bytes))
    };
    read().map_err(|cause| Error::io("read this program's own file", cause))
}
