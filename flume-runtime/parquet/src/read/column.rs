//! A batch of one column, with its structs, lists and maps rebuilt from the levels of its leaves.
//!
//! Each column of a batch has *slots*: one for each row, or for each entry of the list around it.
//! Any value can then be reached by its slot, so skipping a field or a row costs nothing.

use std::cell::OnceCell;
use std::fmt::Write;

use flume_core::record::chrono::NaiveDate;
use flume_core::record::{LeafType, Value, exact_decimal, rescale};
use parquet::errors::Result;

use super::calendar::{Julian, USUAL_DATES, rebase};
use super::chunk::ChunkDecoder;
use super::constant::Constant;
use super::decimals::Decimals;
use super::values::{Plain, Values};
use super::widen::convert;
use crate::encoding::damaged;
use crate::interval::spell_interval;
use flume_io::store::partition::PartitionColumn;

pub(super) struct Column {
    pub(super) name: String,
    /// The number that the file gives it.
    pub(super) id: Option<i32>,
    pub(super) shape: Shape,
    pub(super) levels: Levels,
    /// Whether it is a leaf that is not decoded in this row group. Its field gets a placeholder.
    pub(super) is_unread: bool,
    /// Whether its field gets one until the row has passed the source's filter.
    pub(super) is_late: bool,
    /// Which slots are null. Empty if none is.
    pub(super) nulls: Vec<bool>,
    /// A leaf's type and its value in each slot. They are kept here, one load from a record's field.
    pub(super) leaf_type: LeafType,
    pub(super) values: Values,
    /// The usual dates, if it is a column of dates.
    pub(super) dates: &'static [NaiveDate],
    pub(super) decimals: Decimals,
    /// Dates, decimals and the like as text, and where each starts. Records may borrow it.
    spelled: OnceCell<(String, Vec<usize>)>,
    /// For a top-level column, the row of the group that its decoders are at.
    next_row: u64,
}

pub(super) enum Shape {
    Leaf(Box<Leaf>),
    /// The file's folder gives every row one value.
    Folder(PartitionColumn),
    /// Its table gives every row one value. A stored column that nothing else reads may come with
    /// it, to show where the lists and structs around it are null.
    Constant(Box<Constant>, Option<Box<Column>>),
    Struct {
        fields: Vec<Column>,
        /// Whether these are exactly the fields of a derived struct, which can take them unnamed.
        is_in_order: bool,
    },
    /// The entries of slot `n` are the slots `starts[n]..starts[n + 1]` of `entry`.
    List {
        entry: Box<Column>,
        starts: Vec<usize>,
        is_map: bool,
    },
}

pub(super) struct Leaf {
    /// Its place among the chunks of a row group.
    pub(super) index: usize,
    pub(super) plain: Plain,
    pub(super) julian: Option<Julian>,
    /// The type that it is stored as, if its values must be converted to their column's.
    pub(super) converted_from: Option<LeafType>,
    /// `None` until a row group is opened.
    pub(super) decoder: Option<ChunkDecoder>,
}

impl Leaf {
    pub(super) fn decoder(&mut self) -> &mut ChunkDecoder {
        self.decoder.as_mut().expect("a row group is open")
    }
}

/// The levels at which a column has a slot, and at which the slot is not null.
#[derive(Clone, Copy, Default)]
pub(super) struct Levels {
    pub(super) slot: u32,
    pub(super) depth: u32,
    pub(super) present: u32,
}

impl Levels {
    pub(super) fn repeated(self) -> Self {
        Self { slot: self.present + 1, depth: self.depth + 1, present: self.present + 1 }
    }

    fn has_slot(self, def: u32, rep: u32) -> bool {
        (def >= self.slot) & (rep <= self.depth)
    }

    /// How many slots these levels make, and how many of those are null.
    fn count_slots(self, defs: &[u32], reps: &[u32]) -> (usize, usize) {
        if reps.is_empty() {
            return (defs.len(), defs.iter().filter(|&&def| def < self.present).count());
        }
        defs.iter().zip(reps).fold((0, 0), |(slots, nulls), (&def, &rep)| {
            let has_slot = self.has_slot(def, rep);
            (slots + usize::from(has_slot), nulls + usize::from(has_slot & (def < self.present)))
        })
    }
}

impl Column {
    pub(super) fn new(name: &str, levels: Levels, shape: Shape) -> Self {
        let (nulls, leaf_type, values, spelled) = Default::default();
        Self {
            name: name.to_owned(),
            id: None,
            shape,
            levels,
            is_unread: false,
            is_late: false,
            nulls,
            leaf_type,
            values,
            dates: &[],
            decimals: Decimals::default(),
            spelled,
            next_row: 0,
        }
    }

    pub(super) fn of_type(self, leaf_type: LeafType) -> Self {
        let dates = if leaf_type == LeafType::Date { &USUAL_DATES[..] } else { &[] };
        Self { leaf_type, dates, ..self }
    }

    /// Whether any of the file's leaves is read for it.
    pub(super) fn is_stored(&self) -> bool {
        !matches!(self.shape, Shape::Folder(_) | Shape::Constant(_, None))
    }

    /// Calls `visit` with each leaf that is read, its levels and its values.
    pub(super) fn each_leaf(
        &mut self,
        visit: &mut dyn FnMut(&mut Leaf, Levels, &mut Values) -> Result<()>,
    ) -> Result<()> {
        match &mut self.shape {
            _ if self.is_unread => Ok(()),
            Shape::Leaf(leaf) => visit(leaf, self.levels, &mut self.values),
            Shape::Folder(_) | Shape::Constant(_, None) => Ok(()),
            Shape::Struct { fields, .. } => {
                fields.iter_mut().try_for_each(|field| field.each_leaf(visit))
            }
            Shape::List { entry, .. } | Shape::Constant(_, Some(entry)) => entry.each_leaf(visit),
        }
    }

    /// Lets go of the last row group.
    pub(super) fn close(&mut self) {
        (self.is_unread, self.is_late) = (false, false);
        self.values.clear();
        match &mut self.shape {
            Shape::Leaf(leaf) => leaf.decoder = None,
            Shape::Folder(_) | Shape::Constant(_, None) => {}
            Shape::Struct { fields, .. } => fields.iter_mut().for_each(Self::close),
            Shape::List { entry, .. } | Shape::Constant(_, Some(entry)) => entry.close(),
        }
    }

    /// Starts on a row group.
    pub(super) fn open(
        &mut self,
        decoder: &mut dyn FnMut(&Leaf, Levels) -> Result<ChunkDecoder>,
    ) -> Result<()> {
        self.next_row = 0;
        self.each_leaf(&mut |leaf, levels, _| {
            decoder(leaf, levels).map(|decoder| leaf.decoder = Some(decoder))
        })
    }

    /// Decodes `rows` rows from `start` on, unless it just has. [`Self::look_up`] completes them.
    pub(super) fn read(&mut self, start: u64, rows: usize) -> Result<()> {
        let Some(passed) = start.checked_sub(self.next_row) else { return Ok(()) };
        self.next_row = start + rows as u64;
        self.each_leaf(&mut |leaf, _, values| {
            leaf.decoder().skip(passed as usize, values)?;
            leaf.decoder().read(rows, values)
        })?;
        self.find_slots(rows)
    }

    fn find_slots(&mut self, slots: usize) -> Result<()> {
        if self.is_unread {
            return Ok(());
        }
        if let Shape::Constant(constant, _) = &self.shape {
            self.spelled.take();
            constant.fill(slots, &mut self.values, &mut self.nulls);
            return Ok(());
        }
        let (levels, (defs, reps)) = (self.levels, self.shape.levels());
        let (found, nulls) = levels.count_slots(defs, reps);
        if !defs.is_empty() && found != slots {
            return Err(damaged(&format!("the parts of `{}` differ in length", self.name)));
        }
        self.nulls.clear();
        if nulls > 0 && reps.is_empty() {
            self.nulls.extend(defs.iter().map(|&def| def < levels.present));
        } else if nulls > 0 {
            let own = defs.iter().zip(reps).filter(|&(&def, &rep)| levels.has_slot(def, rep));
            self.nulls.extend(own.map(|(&def, _)| def < levels.present));
        }
        match &mut self.shape {
            Shape::Folder(_) | Shape::Constant(..) => {}
            Shape::Leaf(leaf) => {
                self.spelled.take();
                if !self.nulls.is_empty() {
                    leaf.decoder().spread(&mut self.values, &self.nulls);
                }
                if let Some(julian) = leaf.julian {
                    leaf.decoder().look_up(&mut self.values, None);
                    let stored = leaf.converted_from.unwrap_or(self.leaf_type);
                    rebase(&mut self.values, stored, julian)?;
                }
                if let Some(stored) = leaf.converted_from {
                    leaf.decoder().look_up(&mut self.values, None);
                    convert(&mut self.values, stored, self.leaf_type)?;
                }
            }
            Shape::Struct { fields, .. } => {
                fields.iter_mut().try_for_each(|field| field.find_slots(slots))?
            }
            Shape::List { entry, starts, .. } => {
                let (mut entries, (defs, reps)) = (0, entry.shape.levels());
                // Each level writes the next slot's start, so that no branch has to guess where a list ends.
                let (mut slot, inner) = (0, entry.levels);
                starts.resize(defs.len() + 1, 0);
                for (&def, &rep) in defs.iter().zip(reps) {
                    starts[slot] = entries;
                    slot += usize::from(levels.has_slot(def, rep));
                    entries += usize::from(inner.has_slot(def, rep));
                }
                starts.truncate(slot);
                starts.push(entries);
                entry.find_slots(entries)?;
            }
        }
        Ok(())
    }

    /// Looks the batch's dictionary codes up: all of them, or at least those of the rows `wanted`.
    pub(super) fn look_up(&mut self, wanted: Option<&[u32]>) -> Result<()> {
        match &mut self.shape {
            _ if self.is_unread => Ok(()),
            Shape::Leaf(leaf) => {
                leaf.decoder().look_up(&mut self.values, wanted);
                self.decimals.refill(self.leaf_type, &self.values, wanted);
                Ok(())
            }
            Shape::Folder(_) => Ok(()),
            Shape::Constant(..) => {
                self.decimals.refill(self.leaf_type, &self.values, wanted);
                Ok(())
            }
            Shape::Struct { fields, .. } => {
                fields.iter_mut().try_for_each(|field| field.look_up(wanted))
            }
            Shape::List { entry, .. } => entry.look_up(None),
        }
    }

    #[inline(always)]
    pub(super) fn is_null(&self, slot: usize) -> bool {
        self.nulls.get(slot).is_some_and(|&is_null| is_null)
    }

    pub(super) fn keys_and_values(&self) -> Option<&[Self; 2]> {
        let Shape::List { entry, is_map: true, .. } = &self.shape else { return None };
        let Shape::Struct { fields, .. } = &entry.shape else { return None };
        fields.first_chunk()
    }

    /// The value of a leaf or a folder.
    #[inline(always)]
    pub(super) fn value(&self, slot: usize) -> Value<'_> {
        let values = &self.values;
        match self.leaf_type {
            _ if self.is_null(slot) => Value::Null,
            LeafType::Int { bits: 64, signed: false } => Value::UInt(values.unsigned[slot]),
            LeafType::Int { .. } => Value::Int(values.signed[slot]),
            LeafType::Float => Value::F32(values.floats[slot] as f32),
            LeafType::Double => Value::F64(values.floats[slot]),
            LeafType::Text if let Some(text) = values.strings.checked_text(slot) => {
                Value::Text(text)
            }
            LeafType::Unknown | LeafType::Interval => self.unusual_value(slot),
            other if let Some(number) = values.number(slot) => other.value_of(number),
            _ => self.unusual_value(slot),
        }
    }

    #[inline(never)]
    fn unusual_value(&self, slot: usize) -> Value<'_> {
        if let Shape::Folder(folder) = &self.shape {
            let text = folder.value.as_deref();
            return Value::Untyped { text: text.unwrap_or_default(), is_null: text.is_none() };
        }
        let bytes = self.values.strings.bytes(slot).unwrap_or_default();
        match self.leaf_type {
            LeafType::Binary => Value::Bytes(bytes),
            LeafType::Text => str::from_utf8(bytes).map_or(Value::Bytes(bytes), Value::Text),
            LeafType::Json => str::from_utf8(bytes).map_or(Value::Bytes(bytes), Value::Json),
            LeafType::Interval => self.spelling(slot).map_or(Value::Null, Value::Text),
            LeafType::Decimal { scale, .. } => long_decimal(self.spelling(slot), scale),
            _ => Value::Null,
        }
    }

    /// The text of a value that is stored as a number, unless it is out of range.
    pub(super) fn spelling(&self, slot: usize) -> Option<&str> {
        if let Some(long_decimal) = self.values.strings.checked_text(slot) {
            return Some(long_decimal);
        }
        let (text, starts) = self.spelled.get_or_init(|| {
            let (mut text, mut starts) = (String::new(), vec![0]);
            for number in (0..).map_while(|index| self.values.number(index)) {
                match self.leaf_type.value_of(number) {
                    _ if self.leaf_type == LeafType::Interval => text += &spell_interval(number),
                    value @ (Value::Decimal { .. } | Value::Uuid(_)) => _ = write!(text, "{value}"),
                    value => _ = value.date_or_decimal().map(|it| write!(text, "{it}")),
                }
                starts.push(text.len());
            }
            (text, starts)
        });
        Some(&text[*starts.get(slot)?..*starts.get(slot + 1)?]).filter(|text| !text.is_empty())
    }
}

/// It keeps its column's `scale` if a `Decimal` can.
fn long_decimal(text: Option<&str>, scale: u8) -> Value<'_> {
    let Some(text) = text else { return Value::Null };
    let Some((digits, places)) = exact_decimal(text) else { return Value::Json(text) };
    let whole = rescale(digits, places, scale.into()).filter(|it| it.unsigned_abs() < 1 << 96);
    let (digits, scale) = whole.map_or((digits, places as u8), |digits| (digits, scale));
    Value::Decimal { digits, scale }
}

impl Shape {
    /// The definition and repetition levels of the first leaf that is read.
    fn levels(&self) -> (&[u32], &[u32]) {
        match self {
            Self::Leaf(leaf) => {
                leaf.decoder.as_ref().map_or((&[], &[]), |chunk| (&chunk.defs, &chunk.reps))
            }
            Self::Folder(_) | Self::Constant(_, None) => (&[], &[]),
            Self::Struct { fields, .. } => {
                let read = fields.iter().find(|field| field.is_stored() && !field.is_unread);
                read.unwrap_or(&fields[0]).shape.levels()
            }
            Self::List { entry, .. } | Self::Constant(_, Some(entry)) => entry.shape.levels(),
        }
    }
}

/// Has a struct whose `fields` are all constants read one of those that were `dropped` from it.
pub(super) fn keep_a_witness(fields: &mut [Column], mut dropped: impl Iterator<Item = Column>) {
    if !fields.iter().any(Column::is_stored)
        && let Some(Column { shape: Shape::Constant(_, witness), .. }) = fields.first_mut()
    {
        *witness = dropped.find(Column::is_stored).map(Box::new);
    }
}
