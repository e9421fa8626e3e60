//! Rebuilds structs, lists and maps from the levels of their leaves.
//!
//! Each column of a batch has *slots*: one for each row, or for each entry of the list around it.
//! Any value can then be reached by its slot, so skipping a field or a bad row costs nothing.

use parquet::basic::{ConvertedType, Repetition};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::Type;

use super::leaf::Leaf;

/// Schemas that nest deeper are refused, since reading them recurses.
const DEEPEST: usize = 100;

pub(super) enum Shape {
    Leaf(Box<Leaf>),
    Struct(Vec<Column>),
    /// The entries of slot `n` are the slots `starts[n]..starts[n + 1]` of `entry`.
    List {
        entry: Box<Column>,
        starts: Vec<usize>,
        is_map: bool,
    },
}

/// The levels at which a column has a slot, and at which the slot is not null.
#[derive(Clone, Copy, Default)]
pub(super) struct Levels {
    slot: i16,
    depth: i16,
    present: i16,
}

impl Levels {
    fn repeated(self) -> Self {
        Self { slot: self.present + 1, depth: self.depth + 1, present: self.present + 1 }
    }

    fn has_slot(self, def: i16, rep: i16) -> bool {
        def >= self.slot && rep <= self.depth
    }
}

pub(super) struct Column {
    pub(super) name: String,
    pub(super) shape: Shape,
    levels: Levels,
    /// For each slot that is not null, how many before it are not null either.
    ranks: Vec<u32>,
}

const NULL: u32 = u32::MAX;

/// Opens the leaves of a field one after the other.
pub(super) type NextLeaf<'a> = &'a mut dyn FnMut() -> Result<Leaf>;

impl Column {
    pub(super) fn open(field: &Type, next_leaf: NextLeaf<'_>) -> Result<Self> {
        Self::field(field, Levels::default(), 0, next_leaf)
    }

    fn field(
        field: &Type,
        around: Levels,
        nesting: usize,
        next_leaf: NextLeaf<'_>,
    ) -> Result<Self> {
        match repetition(field) {
            Repetition::REQUIRED => Self::value(field, around, nesting, next_leaf),
            Repetition::OPTIONAL => Self::value(
                field,
                Levels { present: around.present + 1, ..around },
                nesting,
                next_leaf,
            ),
            Repetition::REPEATED => {
                let entry = Self::value(field, around.repeated(), nesting, next_leaf)?;
                Ok(Self::new(field, around, list(entry, false)))
            }
        }
    }

    fn value(
        field: &Type,
        levels: Levels,
        nesting: usize,
        next_leaf: NextLeaf<'_>,
    ) -> Result<Self> {
        if field.is_primitive() {
            return Ok(Self::new(field, levels, Shape::Leaf(Box::new(next_leaf()?))));
        }
        if nesting >= DEEPEST || field.get_fields().is_empty() {
            let name = field.name();
            return Err(ParquetError::General(format!(
                "the group `{name}` is empty, or over {DEEPEST} levels deep"
            )));
        }
        let annotation = field.get_basic_info().converted_type();
        let shape = match (annotation, field.get_fields()) {
            (ConvertedType::LIST | ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE, [entry])
                if repetition(entry) == Repetition::REPEATED =>
            {
                let (is_map, inside) = (annotation != ConvertedType::LIST, levels.repeated());
                let entry = match wrapped_element(field, entry) {
                    Some(element) => Self::field(element, inside, nesting + 1, next_leaf)?,
                    None => Self::value(entry, inside, nesting + 1, next_leaf)?,
                };
                let is_map =
                    is_map && matches!(&entry.shape, Shape::Struct(pair) if pair.len() == 2);
                list(entry, is_map)
            }
            (_, fields) => {
                let open = |field: &std::sync::Arc<Type>| {
                    Self::field(field, levels, nesting + 1, next_leaf)
                };
                Shape::Struct(fields.iter().map(open).collect::<Result<_>>()?)
            }
        };
        Ok(Self::new(field, levels, shape))
    }

    fn new(field: &Type, levels: Levels, shape: Shape) -> Self {
        Self { name: field.name().to_owned(), shape, levels, ranks: Vec::new() }
    }

    /// Decodes the next `rows` rows.
    pub(super) fn read(&mut self, rows: usize) -> Result<()> {
        self.read_leaves(rows)?;
        self.index(rows)
    }

    fn read_leaves(&mut self, rows: usize) -> Result<()> {
        match &mut self.shape {
            Shape::Leaf(leaf) => leaf.read(rows),
            Shape::Struct(fields) => {
                fields.iter_mut().try_for_each(|field| field.read_leaves(rows))
            }
            Shape::List { entry, .. } => entry.read_leaves(rows),
        }
    }

    fn index(&mut self, slots: usize) -> Result<()> {
        let (levels, mut present) = (self.levels, 0);
        let rank = |(def, _)| {
            present += u32::from(def >= levels.present);
            if def >= levels.present { present - 1 } else { NULL }
        };
        self.ranks.clear();
        self.ranks.extend(self.shape.levels().filter(|&(d, r)| levels.has_slot(d, r)).map(rank));
        if self.ranks.len() != slots {
            return Err(ParquetError::General(format!(
                "the parts of `{}` differ in length",
                self.name
            )));
        }
        match &mut self.shape {
            Shape::Leaf(_) => Ok(()),
            Shape::Struct(fields) => fields.iter_mut().try_for_each(|field| field.index(slots)),
            Shape::List { entry, starts, .. } => {
                let mut entries = 0;
                starts.clear();
                for (def, rep) in entry.shape.levels() {
                    starts.extend(levels.has_slot(def, rep).then_some(entries));
                    entries += usize::from(entry.levels.has_slot(def, rep));
                }
                starts.push(entries);
                entry.index(entries)
            }
        }
    }

    /// `None` if the slot is null; otherwise, in a leaf, the index of its value.
    #[inline]
    pub(super) fn rank(&self, slot: usize) -> Option<usize> {
        Some(self.ranks[slot]).filter(|&rank| rank != NULL).map(|rank| rank as usize)
    }
}

impl Shape {
    fn first_leaf(&self) -> &Leaf {
        match self {
            Self::Leaf(leaf) => leaf,
            Self::Struct(fields) => fields[0].shape.first_leaf(),
            Self::List { entry, .. } => entry.shape.first_leaf(),
        }
    }

    fn levels(&self) -> impl Iterator<Item = (i16, i16)> {
        let leaf = self.first_leaf();
        leaf.defs.iter().copied().zip(leaf.reps.iter().copied())
    }
}

fn list(entry: Column, is_map: bool) -> Shape {
    Shape::List { entry: Box::new(entry), starts: Vec::new(), is_map }
}

fn repetition(field: &Type) -> Repetition {
    let info = field.get_basic_info();
    if info.has_repetition() { info.repetition() } else { Repetition::REQUIRED }
}

/// The element of a list in the standard three levels. In the older layouts that the format's
/// compatibility rules describe, the repeated field is the element itself.
fn wrapped_element<'a>(list: &Type, repeated: &'a Type) -> Option<&'a Type> {
    let is_old = repeated.is_primitive()
        || repeated.name() == "array"
        || repeated.name().strip_suffix("_tuple") == Some(list.name());
    match (!is_old).then(|| repeated.get_fields())? {
        [only] if repetition(only) != Repetition::REPEATED => Some(only),
        _ => None,
    }
}
