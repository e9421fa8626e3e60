//! Takes a snapshot's files out of the kernel's columns.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use delta_kernel::arrow::array::{Array, AsArray, StructArray};
use delta_kernel::arrow::datatypes::{Int32Type, Int64Type};
use delta_kernel::engine::arrow_data::ArrowEngineData;
use delta_kernel::scan::{ScanMetadata, StatsOptions};
use delta_kernel::{KernelError, KernelResult, SnapshotRef};
use serde::Deserialize;

use super::engine::Engine;
use crate::actions::{DataFile, DeletionVector, PartitionValues, locate};

/// Calls `visit` with each file, the latest first. It has no statistics, which come beside it.
pub(super) fn each_file(
    snapshot: SnapshotRef,
    engine: &Engine,
    with_stats: bool,
    visit: &mut dyn FnMut(DataFile, Option<&str>),
) -> KernelResult<()> {
    let stats = if with_stats { StatsOptions::json_only() } else { StatsOptions::none() };
    let scan = snapshot.scan_builder().with_stats(stats).without_row_transforms().build()?;
    for found in scan.scan_metadata(engine)? {
        let ScanMetadata { scan_files, .. } = found?;
        let (rows, is_live) = scan_files.into_parts();
        let rows =
            StructArray::from(ArrowEngineData::try_from_engine_data(rows)?.record_batch().clone());
        for row in (0..rows.len()).filter(|&row| is_live.get(row) != Some(&false)) {
            let lacking = || KernelError::generic("a file in it has no path or size");
            visit(file_at(&rows, row).ok_or_else(lacking)?, text(&rows, "stats", row));
        }
    }
    Ok(())
}

fn present<'a>(within: &'a StructArray, name: &str, row: usize) -> Option<&'a dyn Array> {
    within.column_by_name(name).map(|it| &**it).filter(|column| column.is_valid(row))
}

fn text<'a>(within: &'a StructArray, name: &str, row: usize) -> Option<&'a str> {
    Some(present(within, name, row)?.as_string_opt::<i32>()?.value(row))
}

fn number(within: &StructArray, name: &str, row: usize) -> Option<i64> {
    let column = present(within, name, row)?;
    let short = || Some(column.as_primitive_opt::<Int32Type>()?.value(row).into());
    column.as_primitive_opt::<Int64Type>().map(|it| it.value(row)).or_else(short)
}

fn file_at(rows: &StructArray, row: usize) -> Option<DataFile> {
    let deletion_vector = match present(rows, "deletionVector", row) {
        Some(vector) => Some(vector_at(vector.as_struct_opt()?, row)?),
        None => None,
    };
    let constants = rows.column_by_name("fileConstantValues")?.as_struct_opt()?;
    let mut partition_values = PartitionValues::new();
    if let Some(map) = present(constants, "partitionValues", row) {
        let map = map.as_map_opt()?;
        let (keys, values) =
            (map.keys().as_string_opt::<i32>()?, map.values().as_string_opt::<i32>()?);
        for at in map.value_offsets()[row] as usize..map.value_offsets()[row + 1] as usize {
            let value = values.is_valid(at).then(|| values.value(at)).filter(|it| !it.is_empty());
            partition_values.insert(keys.value(at).to_owned(), value.map(str::to_owned));
        }
    }
    Some(DataFile {
        path: text(rows, "path", row)?.to_owned(),
        partition_values,
        size: number(rows, "size", row)?.try_into().ok()?,
        modification_time: number(rows, "modificationTime", row).unwrap_or_default(),
        stats: None,
        deletion_vector,
    })
}

fn vector_at(vectors: &StructArray, row: usize) -> Option<DeletionVector> {
    Some(DeletionVector {
        storage_type: text(vectors, "storageType", row)?.to_owned(),
        path_or_inline_dv: text(vectors, "pathOrInlineDv", row)?.to_owned(),
        offset: number(vectors, "offset", row).map(|offset| offset as i32),
        size_in_bytes: number(vectors, "sizeInBytes", row)? as i32,
        cardinality: number(vectors, "cardinality", row)?,
    })
}

/// The files whose last mention since the checkpoint removes them. The kernel compares paths as
/// text, so it keeps one that was added as `/x` and removed as `file:/x`.
pub(super) fn removed(snapshot: &SnapshotRef, engine: &Engine) -> KernelResult<HashSet<PathBuf>> {
    #[derive(Deserialize)]
    struct Named {
        path: String,
    }
    #[derive(Deserialize)]
    struct Action {
        add: Option<Named>,
        remove: Option<Named>,
    }
    let mut is_removed = HashMap::new();
    for commit in &snapshot.log_segment().listed.ascending_commit_files {
        let lines = engine.read(&commit.location.location, commit.location.size)?;
        let actions = serde_json::Deserializer::from_slice(&lines).into_iter();
        let actions = actions.collect::<Result<Vec<Action>, _>>()?;
        let removals = actions.iter().filter_map(|it| Some((it.remove.as_ref()?, true)));
        let additions = actions.iter().filter_map(|it| Some((it.add.as_ref()?, false)));
        for (file, is_removal) in removals.chain(additions) {
            is_removed.extend(locate(&engine.root, &file.path).map(|path| (path, is_removal)));
        }
    }
    Ok(is_removed.into_iter().filter_map(|(path, is_removed)| is_removed.then_some(path)).collect())
}
