//! The `main` of a benchmark's program.

use std::path::Path;
use std::time::Instant;

use flume_runtime::BoxError;

/// Gives `run` a name and the folders of the data and the results, from the command line, and prints
/// the seconds that it took. `what` stands for the name in the usage.
pub fn main(
    what: &str,
    run: impl FnOnce(&str, &Path, &Path) -> Result<(), BoxError>,
) -> Result<(), BoxError> {
    flume_runtime::init();
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [name, data, out] = arguments.as_slice() else {
        return Err(format!("expected {what} DATA_DIR OUT_DIR").into());
    };
    std::fs::create_dir_all(out)?;

    let start = Instant::now();
    run(name, Path::new(data), Path::new(out))?;
    println!("{:.4}", start.elapsed().as_secs_f64());
    Ok(())
}
