//! `.partition_by_columns(..)`: takes a record apart into its folder and the rest of its columns.
//!
//! A first pass over the record reads the values that name the folder, and notes a [`Step`] for each
//! field. The format then serializes [`Rest`], which follows those steps.

use std::borrow::Cow;

use flume_core::record::{DateOrDecimal, Row, Value};
use serde::ser::{self, Impossible, Serialize, Serializer};

use super::columns::PartitionColumns;
use super::folder_name::join_levels;
use super::rest::{Rest, Step};
use crate::sink::fault::Fault;
use crate::sink::scalar::{refuse, write_scalar};

pub struct Splitter {
    columns: PartitionColumns,
    /// The text of each partition column, and whether this record has it.
    values: Vec<(String, bool)>,
    steps: Vec<Step>,
    /// The number of columns so far.
    width: usize,
    /// Whether the record is a map, whose keys name its columns even under `.header(..)`.
    is_map: bool,
    /// The key of a map's current entry.
    key: String,
    folder: String,
}

impl Splitter {
    pub fn new(columns: &PartitionColumns) -> Option<Self> {
        (!columns.names.is_empty()).then(|| Self {
            columns: columns.clone(),
            values: vec![Default::default(); columns.names.len()],
            steps: Vec::new(),
            width: 0,
            is_map: false,
            key: String::new(),
            folder: String::new(),
        })
    }

    pub fn split<'a, T: Serialize + ?Sized>(
        &'a mut self,
        record: &'a T,
    ) -> Result<(&'a str, Rest<'a, T>), Fault> {
        self.values.iter_mut().for_each(|(_, is_found)| *is_found = false);
        self.steps.clear();
        (self.width, self.is_map) = (0, false);
        record.serialize(Finder { splitter: self, is_record: true }).map_err(
            |stop| match stop {
                Stop::Fault(fault) => fault,
                Stop::OneColumn => needs_names(),
            },
        )?;
        self.check()?;
        self.name_folder();
        Ok((&self.folder, Rest { record, steps: &self.steps }))
    }

    /// Whether the whole record is written, in place of the rest that [`Self::split`] gives.
    pub fn keeps_columns(&self) -> bool {
        self.columns.are_in_files
    }

    pub fn split_row<'r>(&mut self, row: &'r Row) -> Result<(&str, Cow<'r, Row>), Fault> {
        for (name, (text, _)) in self.columns.names.iter().zip(&mut self.values) {
            let cell = row.cell(row.columns().position(name).ok_or_else(|| no_column(name))?);
            write_value(name, &cell, matches!(cell, Value::Timestamp { utc: false, .. }), text)?;
        }
        self.name_folder();
        let mut rest = Cow::Borrowed(row);
        self.columns.left_out().iter().for_each(|name| _ = rest.to_mut().remove(name));
        if rest.is_empty() { Err(nothing_left()) } else { Ok((&self.folder, rest)) }
    }

    fn name_folder(&mut self) {
        self.folder.clear();
        let values = self.values.iter().map(|(value, _)| value.as_str());
        join_levels(&mut self.folder, self.columns.names.iter().zip(values));
    }

    fn check(&self) -> Result<(), Fault> {
        if let Some(named) = self.columns.width.filter(|&named| named != self.width && !self.is_map)
        {
            let found = self.width;
            return Err(
                format!("`.header(..)` names {named} columns, and a record has {found}").into()
            );
        }
        if let Some(at) = self.values.iter().position(|(_, is_found)| !is_found) {
            return Err(no_column(&self.columns.names[at]));
        }
        if self.steps.contains(&Step::Keep) { Ok(()) } else { Err(nothing_left()) }
    }

    #[inline]
    fn by_name(&self, name: &str) -> Option<usize> {
        self.columns.names.iter().position(|column| column == name)
    }

    #[inline]
    fn by_position(&self) -> Option<usize> {
        self.columns.positions.iter().position(|&at| at == self.width)
    }

    /// Notes the next column, which may be the partition column of the index `found`.
    #[inline]
    fn column<T: Serialize + ?Sized>(
        &mut self,
        found: Option<usize>,
        value: &T,
    ) -> Result<(), Stop> {
        self.width += 1;
        self.steps.push(if found.is_some() { Step::LeaveOut } else { Step::Keep });
        let Some(index) = found else { return Ok(()) };
        let ((text, is_found), name) = (&mut self.values[index], &self.columns.names[index]);
        if std::mem::replace(is_found, true) {
            return Err(Stop::Fault(format!("a record has two columns named `{name}`").into()));
        }
        let is_date_time =
            matches!(DateOrDecimal::take(value), Some(Some(DateOrDecimal::DateTime(_))));
        write_value(name, value, is_date_time, text).map_err(Stop::Fault)
    }
}

/// Spark takes a folder's value for a time only if a space, not serde's `T`, follows the date.
fn write_value<T: Serialize + ?Sized>(
    name: &str,
    value: &T,
    is_date_time: bool,
    text: &mut String,
) -> Result<(), Fault> {
    write_scalar(value, text)
        .map_err(|reason| format!("`{name}` cannot name a folder: {reason}"))?;
    if is_date_time {
        *text = text.replace('T', " ");
    }
    Ok(())
}

fn no_column(name: &str) -> Fault {
    format!("a record has no column `{name}` for `.partition_by_columns(..)`").into()
}

fn nothing_left() -> Fault {
    Fault::new("`.partition_by_columns(..)` leaves no column for the files")
}

fn needs_names() -> Fault {
    Fault::new(
        "`.partition_by_columns(..)` needs columns with names: a struct, a `Row`, or a tuple with \
         `.header(..)`",
    )
}

#[derive(Debug)]
pub enum Stop {
    /// The value has no columns within it.
    OneColumn,
    Fault(Fault),
}

impl std::fmt::Display for Stop {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::OneColumn => f.write_str("the value is one column"),
            Self::Fault(fault) => fault.fmt(f),
        }
    }
}

impl std::error::Error for Stop {}

impl ser::Error for Stop {
    fn custom<T: std::fmt::Display>(reason: T) -> Self {
        Self::Fault(Fault::new(reason))
    }
}

/// Visits the columns of a record, or of a tuple within a tuple.
struct Finder<'s> {
    splitter: &'s mut Splitter,
    is_record: bool,
}

impl<'s> Serializer for Finder<'s> {
    type Ok = ();
    type Error = Stop;
    type SerializeSeq = Impossible<(), Stop>;
    type SerializeTuple = &'s mut Splitter;
    type SerializeTupleStruct = &'s mut Splitter;
    type SerializeTupleVariant = Impossible<(), Stop>;
    type SerializeMap = &'s mut Splitter;
    type SerializeStruct = &'s mut Splitter;
    type SerializeStructVariant = Impossible<(), Stop>;

    refuse!(scalars, lists_and_variants => Stop::OneColumn);

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: &str,
        value: &T,
    ) -> Result<(), Stop> {
        value.serialize(self)
    }

    fn serialize_tuple(self, _: usize) -> Result<&'s mut Splitter, Stop> {
        if self.splitter.columns.width.is_none() {
            return Err(Stop::Fault(needs_names()));
        }
        self.splitter.steps.extend((!self.is_record).then_some(Step::Enter));
        Ok(self.splitter)
    }

    fn serialize_tuple_struct(self, _: &str, len: usize) -> Result<&'s mut Splitter, Stop> {
        self.serialize_tuple(len)
    }

    fn serialize_map(self, _: Option<usize>) -> Result<&'s mut Splitter, Stop> {
        self.splitter.is_map |= self.is_record;
        self.is_record.then_some(self.splitter).ok_or(Stop::OneColumn)
    }

    #[inline]
    fn serialize_struct(self, _: &str, _: usize) -> Result<&'s mut Splitter, Stop> {
        self.is_record.then_some(self.splitter).ok_or(Stop::OneColumn)
    }
}

macro_rules! elements {
    ($($trait:ident::$method:ident),*) => {$(
        impl ser::$trait for &mut Splitter {
            type Ok = ();
            type Error = Stop;

            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Stop> {
                match value.serialize(Finder { splitter: self, is_record: false }) {
                    Err(Stop::OneColumn) => self.column(self.by_position(), value),
                    visited => visited,
                }
            }

            fn end(self) -> Result<(), Stop> {
                Ok(())
            }
        }
    )*};
}

elements!(SerializeTuple::serialize_element, SerializeTupleStruct::serialize_field);

impl ser::SerializeStruct for &mut Splitter {
    type Ok = ();
    type Error = Stop;

    #[inline]
    fn serialize_field<T: Serialize + ?Sized>(
        &mut self,
        name: &str,
        value: &T,
    ) -> Result<(), Stop> {
        let found =
            if self.columns.width.is_some() { self.by_position() } else { self.by_name(name) };
        self.column(found, value)
    }

    fn skip_field(&mut self, name: &'static str) -> Result<(), Stop> {
        self.serialize_field(name, &())
    }

    fn end(self) -> Result<(), Stop> {
        Ok(())
    }
}

impl ser::SerializeMap for &mut Splitter {
    type Ok = ();
    type Error = Stop;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Stop> {
        write_scalar(key, &mut self.key).map_err(Stop::Fault)
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Stop> {
        self.column(self.by_name(&self.key), value)
    }

    fn end(self) -> Result<(), Stop> {
        Ok(())
    }
}
