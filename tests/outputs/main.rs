//! Sinks and the commit, through `pipeline!`.

mod commit;
mod csv_cells;
mod custom;
mod directories;
mod folder;
mod partition_columns;
mod parts;
#[cfg(unix)]
mod streams;
mod tables;
mod text;
