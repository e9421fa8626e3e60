//! Makes a file's columns those that its table declares: in its order, by its names, of its types.

use std::collections::HashMap;

use flume_core::record::{DataType, LeafType};
use flume_io::store::partition::PartitionColumn;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::FileMetaData;
use parquet::schema::types::Type;

use super::calendar::Calendar;
use super::column::{Column, Levels, Shape, keep_a_witness};
use super::constant::Constant;
use super::schema;
use super::widen::{Widening, widening};
use crate::declared::{Declared, DeclaredShape};

/// Finds the stored fields of a row or a struct that declared ones stand for.
struct Finder {
    by_id: HashMap<i32, usize>,
    /// In lower case.
    by_name: HashMap<String, usize>,
}

impl Finder {
    fn new<'a>(stored: impl Iterator<Item = (&'a str, Option<i32>)>) -> Self {
        let (mut by_id, mut by_name) = (HashMap::new(), HashMap::new());
        for (at, (name, id)) in stored.enumerate() {
            by_id.extend(id.map(|id| (id, at)));
            by_name.insert(name.to_lowercase(), at);
        }
        Self { by_id, by_name }
    }

    fn of_row(root: &Type) -> Self {
        Self::new(root.get_fields().iter().map(|field| (field.name(), schema::id_of(field))))
    }

    fn find(&self, declared: &Declared) -> Option<usize> {
        match declared.id.filter(|_| !self.by_id.is_empty()) {
            Some(id) => self.by_id.get(&id).copied(),
            None => self.by_name.get(&declared.stored_name.to_lowercase()).copied(),
        }
    }
}

fn value_in<'p>(partition: &'p [PartitionColumn], of: &Declared) -> Option<&'p PartitionColumn> {
    partition.iter().find(|column| column.name == of.name)
}

/// The name of the top-level field that each of `declared` is read from, if there is one.
pub(super) fn stored_names<'f>(
    root: &'f Type,
    declared: &[&Declared],
    partition: &[PartitionColumn],
) -> Vec<Option<&'f str>> {
    let finder = Finder::of_row(root);
    let name = |declared: &&Declared| {
        let at = finder.find(declared).filter(|_| value_in(partition, declared).is_none())?;
        Some(root.get_fields()[at].name())
    };
    declared.iter().map(name).collect()
}

/// A column for each of `declared`. With `are_fields`, a null partition of text is empty to a plain
/// string, since a table cannot tell the two apart.
pub(super) fn columns(
    about: &FileMetaData,
    declared: &[&Declared],
    partition: &[PartitionColumn],
    are_fields: bool,
) -> Result<Vec<Column>> {
    let names = stored_names(about.schema(), declared, partition);
    let mut stored: HashMap<_, _> = names.iter().flatten().map(|&name| (name, None)).collect();
    let is_wanted = |name: &str| stored.contains_key(name);
    for column in schema::columns(about.schema(), Calendar::of(about), is_wanted)? {
        let slot = stored.get_mut(column.name.as_str()).expect("only those are opened");
        *slot = Some(column);
    }
    let column = |(&declared, name): (&&Declared, Option<&str>)| match (
        value_in(partition, declared),
        name.and_then(|name| stored.get_mut(name)?.take()),
    ) {
        (Some(partition), _) => partition_column(declared, partition, are_fields),
        (None, Some(column)) => conform(column, declared),
        (None, None) => Ok(nulls(declared, Levels::default(), None)),
    };
    declared.iter().zip(names).map(column).collect()
}

fn partition_column(
    declared: &Declared,
    partition: &PartitionColumn,
    is_field: bool,
) -> Result<Column> {
    let (name, leaf_type) = (&declared.name, declared.leaf().unwrap_or_default());
    let shape = match &partition.value {
        None if is_field && leaf_type == LeafType::Text => Shape::Folder(partition.clone()),
        None => return Ok(nulls(declared, Levels::default(), None)),
        Some(text) => {
            let reason = || format!("its `{name}` is {text:?} in the log, which is no {leaf_type}");
            let constant = Constant::parse(text, leaf_type);
            Shape::Constant(constant.ok_or_else(|| ParquetError::General(reason()))?.into(), None)
        }
    };
    Ok(Column::new(name, Levels::default(), shape).of_type(leaf_type))
}

fn nulls(declared: &Declared, levels: Levels, witness: Option<Box<Column>>) -> Column {
    let shape = Shape::Constant(Constant::null(declared.data_type()).into(), witness);
    Column::new(&declared.name, levels, shape).of_type(declared.leaf().unwrap_or_default())
}

fn conform(mut column: Column, declared: &Declared) -> Result<Column> {
    let is_leaf = matches!(column.shape, Shape::Leaf(_));
    if is_leaf && column.leaf_type == LeafType::Unknown || declared.data_type() == DataType::UNKNOWN
    {
        return Ok(nulls(declared, column.levels, Some(column.into())));
    }
    let (stored, levels) = (column.leaf_type, column.levels);
    column.name.clone_from(&declared.name);
    column.shape = match (column.shape, &declared.shape) {
        (Shape::Leaf(mut leaf), &DeclaredShape::Leaf(leaf_type)) => {
            let widening = widening(stored, leaf_type).ok_or_else(|| {
                let name = &declared.name;
                let reason = format!("its `{name}` is a {stored}, and the table's a {leaf_type}");
                ParquetError::General(reason)
            })?;
            leaf.converted_from = (widening == Widening::Convert).then_some(stored);
            return Ok(Column::new(&declared.name, levels, Shape::Leaf(leaf)).of_type(leaf_type));
        }
        (Shape::List { entry, starts, is_map: false }, DeclaredShape::List(declared)) => {
            Shape::List { entry: conform(*entry, declared)?.into(), starts, is_map: false }
        }
        (Shape::List { mut entry, starts, is_map: true }, DeclaredShape::Map(pair)) => {
            if let Shape::Struct { fields, .. } = &mut entry.shape {
                let halves = fields.drain(..).zip(&pair[..]).map(|(own, it)| conform(own, it));
                *fields = halves.collect::<Result<_>>()?;
            }
            Shape::List { entry, starts, is_map: true }
        }
        (Shape::Struct { fields, .. }, DeclaredShape::Struct(declared)) if !declared.is_empty() => {
            Shape::Struct { fields: conform_fields(fields, declared, levels)?, is_in_order: false }
        }
        _ => {
            let reason = format!("its `{}` has another shape than the table's", declared.name);
            return Err(ParquetError::General(reason));
        }
    };
    Ok(column)
}

fn conform_fields(stored: Vec<Column>, declared: &[Declared], at: Levels) -> Result<Vec<Column>> {
    let finder = Finder::new(stored.iter().map(|column| (column.name.as_str(), column.id)));
    let mut stored = Vec::from_iter(stored.into_iter().map(Some));
    let field = |declared| match finder.find(declared).and_then(|at| stored[at].take()) {
        Some(column) => conform(column, declared),
        None => Ok(nulls(declared, at, None)),
    };
    let mut fields = declared.iter().map(field).collect::<Result<Vec<_>>>()?;
    keep_a_witness(&mut fields, stored.into_iter().flatten());
    Ok(fields)
}
