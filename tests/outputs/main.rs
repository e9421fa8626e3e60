//! Sinks and the commit, through `pipeline!`.

mod columns;
mod commit;
mod csv_cells;
mod custom;
mod directories;
mod entries;
mod folder;
mod modes;
mod overlaps;
mod partition_columns;
mod parts;
#[cfg(unix)]
mod streams;
mod tables;
mod text;
