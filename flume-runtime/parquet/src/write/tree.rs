//! Records as columns, with Parquet's definition and repetition levels.
//!
//! A node's kind is unknown until its first value; the nulls before that are the same for all the
//! leaves that it may come to have.

use flume_core::record::Value;
use flume_core::record::{DataType, LeafType, NameIndex, column_name_at, entry_path, field_path};

use super::leaf::{Leaf, Misfit};
use super::settings::Settings;
use crate::annotations::Annotations;

/// The rows of a full row group, as in DuckDB.
pub(super) const ROW_GROUP_ROWS: u64 = 122_880;
pub(super) const LARGEST_BATCH: usize = 512 << 20;
/// Roughly what an empty node holds, which matters when there are thousands of folders.
const NODE_COST: usize = 400;
/// What the reader takes, and what keeps levels within a byte.
const DEEPEST_LEVEL: u8 = 200;

pub(super) type Result<T = ()> = std::result::Result<T, String>;

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Kind {
    #[default]
    Leaf,
    Struct,
    /// It has one child, and a map two. They keep its levels for it.
    List,
    Map,
}

/// What adding to a tree needs beside the tree.
pub(super) struct Growth<'s> {
    pub(super) settings: &'s Settings,
    /// Roughly the bytes added.
    pub(super) size: usize,
}

#[derive(Default)]
pub(super) struct Node {
    pub(super) name: String,
    /// The name that serde last gave this field by, which can be compared by its address.
    pub(super) serde_name: Option<&'static str>,
    /// The names from the record down, as `.column_type(..)` takes them.
    pub(super) path: String,
    /// The definition level of a value that is not null.
    pub(super) def: u8,
    /// The number of lists and maps around it.
    pub(super) depth: u8,
    pub(super) is_key: bool,
    /// Whether the name of its Rust type has been asked what it holds.
    pub(super) knows_type_name: bool,
    pub(super) defs: Vec<u8>,
    /// Empty unless it is in a list or a map.
    pub(super) reps: Vec<u8>,
    pub(super) kind: Kind,
    pub(super) leaf: Leaf,
    pub(super) children: Vec<Node>,
    places: NameIndex,
    /// Of the struct being written: the field that should come next, and, if any has come out of
    /// order, which have come.
    pub(super) next: usize,
    seen: Vec<bool>,
}

impl Node {
    fn add_child(
        &mut self,
        name: &str,
        path: String,
        def: u8,
        depth: u8,
        growth: &mut Growth<'_>,
    ) -> Result {
        if self.def >= DEEPEST_LEVEL {
            return Err(format!("`{}` is nested over {DEEPEST_LEVEL} levels deep", self.name));
        }
        growth.size += NODE_COST + self.defs.len();
        let (leaf_type, origin) = growth.settings.fixed.get(&path).copied().unwrap_or_default();
        let (def, depth, mut reps) = (self.def + def, self.depth + depth, self.reps.clone());
        reps.resize(if depth > 0 { self.defs.len() } else { 0 }, 0);
        let leaf = Leaf { leaf_type, origin, ..Leaf::default() };
        self.children.push(Self {
            name: name.to_owned(),
            path,
            def,
            depth,
            defs: self.defs.clone(),
            reps,
            leaf,
            ..Self::default()
        });
        Ok(())
    }

    pub(super) fn is_unknown(&self) -> bool {
        self.kind == Kind::Leaf && self.leaf.leaf_type == LeafType::Unknown
    }

    pub(super) fn misfit(&self, misfit: Misfit) -> String {
        misfit.in_column(&self.path)
    }

    /// Makes sure that this is a struct, a list or a map.
    #[inline]
    pub(super) fn require(&mut self, kind: Kind, growth: &mut Growth<'_>) -> Result {
        if self.kind == kind { Ok(()) } else { self.become_group(kind, growth) }
    }

    #[cold]
    fn become_group(&mut self, kind: Kind, growth: &mut Growth<'_>) -> Result {
        if let Some((fixed, _)) = growth.settings.fixed.get(&self.path) {
            let path = &self.path;
            return Err(format!(
                "`{path}` holds several values, so it cannot be a {fixed}; `.column_type(..)` takes \"{fixed}[]\" for a list, and `{path}.field` for a struct's field"
            ));
        } else if !self.is_unknown() {
            return Err(self.misfit(Misfit::Types));
        }
        self.kind = kind;
        match kind {
            Kind::List => self.add_child("element", entry_path(&self.path), 2, 1, growth),
            Kind::Map => {
                self.add_child("key", field_path(&self.path, "key"), 1, 1, growth)?;
                self.children[0].is_key = true;
                self.add_child("value", field_path(&self.path, "value"), 2, 1, growth)
            }
            Kind::Leaf | Kind::Struct => Ok(()),
        }
    }

    /// Widens the node to hold values of the type `wanted`.
    pub(super) fn widen(&mut self, wanted: &DataType, growth: &mut Growth<'_>) -> Result {
        match wanted {
            DataType::Leaf(LeafType::Unknown) => Ok(()),
            DataType::Leaf(_) if self.kind != Kind::Leaf => Err(self.misfit(Misfit::Types)),
            DataType::Leaf(leaf_type) => {
                self.leaf.widen(*leaf_type).map_err(|misfit| self.misfit(misfit))
            }
            _ if self.leaf.leaf_type == LeafType::Json => Ok(()),
            DataType::List(entry) => self
                .require(Kind::List, growth)
                .and_then(|()| self.children[0].widen(entry, growth)),
            DataType::Map(key, value) => {
                self.require(Kind::Map, growth)?;
                self.children
                    .iter_mut()
                    .zip([key, value])
                    .try_for_each(|(child, wanted)| child.widen(wanted, growth))
            }
            DataType::Struct(fields) => {
                self.require(Kind::Struct, growth)?;
                fields.iter().enumerate().try_for_each(|(likely, (name, wanted))| {
                    let at = self.find_or_add(name, likely, growth)?;
                    self.children[at].widen(wanted, growth)
                })
            }
        }
    }

    pub(super) fn data_type(&self) -> DataType {
        let child = |at: usize| Box::new(self.children[at].data_type());
        match self.kind {
            Kind::Leaf => DataType::Leaf(self.leaf.leaf_type),
            Kind::List => DataType::List(child(0)),
            Kind::Map => DataType::Map(child(0), child(1)),
            // Its fields may yet come with another row group.
            Kind::Struct if self.children.is_empty() => DataType::UNKNOWN,
            Kind::Struct => DataType::Struct(
                self.children.iter().map(|child| (child.name.clone(), child.data_type())).collect(),
            ),
        }
    }

    #[inline(always)]
    pub(super) fn push_level(&mut self, def: u8, rep: u8) {
        self.defs.push(def);
        if self.depth > 0 {
            self.reps.push(rep);
        }
    }

    /// Adds a value whose own type is `natural`.
    #[inline(never)]
    pub(super) fn push(&mut self, cell: Value<'_>, natural: LeafType, rep: u8) -> Result {
        self.push_level(self.def, rep);
        let widened =
            if self.kind == Kind::Leaf { self.leaf.widen(natural) } else { Err(Misfit::Types) };
        widened.and_then(|()| self.leaf.push(cell)).map_err(|misfit| self.misfit(misfit))
    }

    pub(super) fn push_null(&mut self, rep: u8, size: &mut usize) -> Result {
        if self.is_key {
            return Err("a map's key is null".to_owned());
        }
        self.push_absent(&[self.def - 1], &[rep], size);
        Ok(())
    }

    /// Adds entries at which everything from their level in `defs` down is absent. Levels that
    /// `reps` lacks are zero.
    pub(super) fn push_absent(&mut self, defs: &[u8], reps: &[u8], size: &mut usize) {
        self.push_levels(defs, reps);
        *size += defs.len();
        self.children.iter_mut().for_each(|child| child.push_absent(defs, reps, size));
    }

    fn push_levels(&mut self, defs: &[u8], reps: &[u8]) {
        if matches!(self.kind, Kind::Leaf | Kind::Struct) {
            self.defs.extend_from_slice(defs);
            if self.depth > 0 {
                self.reps.extend_from_slice(reps);
                self.reps.resize(self.defs.len(), 0);
            }
        }
    }

    /// The place of the field `name`, which is usually `likely`.
    pub(super) fn find(&mut self, name: &str, likely: usize) -> Option<usize> {
        self.places.find(&self.children, |child| &child.name, name, likely)
    }

    pub(super) fn find_or_add(
        &mut self,
        name: &str,
        likely: usize,
        growth: &mut Growth<'_>,
    ) -> Result<usize> {
        let count = self.children.len();
        let found = self.find(name, likely);
        found.map_or_else(
            || self.add_child(name, field_path(&self.path, name), 1, 0, growth).map(|()| count),
            Ok,
        )
    }

    /// The place of a tuple's next field.
    pub(super) fn next_place(&mut self, growth: &mut Growth<'_>) -> Result<usize> {
        if self.next < self.children.len() {
            Ok(self.next)
        } else {
            self.find_or_add(&column_name_at(self.next), self.next, growth)
        }
    }

    /// The field at `at` of the struct being written, which must not have had a value yet.
    #[inline(always)]
    pub(super) fn field(&mut self, at: usize) -> Result<&mut Self> {
        if at != self.next || !self.seen.is_empty() {
            self.see_out_of_order(at)?;
        }
        self.next = at + 1;
        Ok(&mut self.children[at])
    }

    #[inline(never)]
    fn see_out_of_order(&mut self, at: usize) -> Result {
        if self.seen.is_empty() {
            self.seen.resize(self.next, true);
        }
        self.seen.resize(self.children.len(), false);
        if std::mem::replace(&mut self.seen[at], true) {
            return Err(format!("a record has two fields named `{}`", self.children[at].name));
        }
        Ok(())
    }

    /// Whether the next field is the one that serde calls `name`, as it was for the last struct.
    #[inline(always)]
    pub(super) fn expects(&self, name: &'static str) -> bool {
        let known = self.children.get(self.next).and_then(|field| field.serde_name);
        known.is_some_and(|known| std::ptr::eq(known, name)) && self.seen.is_empty()
    }

    /// Ends the struct being written. The fields that it lacked are null.
    #[inline(always)]
    pub(super) fn end_struct(&mut self, rep: u8, size: &mut usize) {
        if self.next != self.children.len() || !self.seen.is_empty() {
            self.fill_missing(rep, size);
        }
        self.next = 0;
        self.push_level(self.def, rep);
        *size += 1;
    }

    #[inline(never)]
    fn fill_missing(&mut self, rep: u8, size: &mut usize) {
        for (at, field) in self.children.iter_mut().enumerate() {
            let is_seen = if self.seen.is_empty() {
                at < self.next
            } else {
                self.seen.get(at) == Some(&true)
            };
            if !is_seen {
                field.push_absent(&[self.def], &[rep], size);
            }
        }
        self.seen.clear();
    }

    /// Makes room to become `times` as long.
    fn reserve(&mut self, times: f64) {
        fn grow<T>(values: &mut Vec<T>, times: f64) {
            values.reserve_exact((values.len() as f64 * (times - 1.0)) as usize);
        }
        grow(&mut self.defs, times);
        grow(&mut self.leaf.words, times);
        grow(&mut self.leaf.wide, times);
        grow(&mut self.leaf.bytes, times);
        self.children.iter_mut().for_each(|child| child.reserve(times));
    }

    /// What this node and those in it take when they hold nothing.
    fn overhead(&self) -> usize {
        self.children.iter().map(|child| NODE_COST + child.overhead()).sum()
    }

    /// Moves the entries of `other`, which stands for the same column, after this node's.
    pub(super) fn append(&mut self, other: &mut Self, growth: &mut Growth<'_>) -> Result {
        match other.kind {
            _ if other.is_unknown() => self
                .children
                .iter_mut()
                .for_each(|child| child.push_absent(&other.defs, &other.reps, &mut growth.size)),
            Kind::Leaf if self.kind != Kind::Leaf => return Err(self.misfit(Misfit::Types)),
            Kind::Leaf => {
                self.leaf.append(&mut other.leaf).map_err(|misfit| self.misfit(misfit))?
            }
            Kind::List | Kind::Map => {
                self.require(other.kind, growth)?;
                self.children
                    .iter_mut()
                    .zip(&mut other.children)
                    .try_for_each(|(own, other)| own.append(other, growth))?;
            }
            Kind::Struct => {
                self.require(Kind::Struct, growth)?;
                let mut is_given = vec![false; self.children.len() + other.children.len()];
                for (likely, field) in other.children.iter_mut().enumerate() {
                    let at = self.find_or_add(&field.name, likely, growth)?;
                    self.children[at].append(field, growth)?;
                    is_given[at] = true;
                }
                for (field, _) in
                    self.children.iter_mut().zip(is_given).filter(|&(_, is_given)| !is_given)
                {
                    field.push_absent(&other.defs, &other.reps, &mut growth.size);
                }
            }
        }
        self.push_levels(&other.defs, &other.reps);
        Ok(())
    }
}

/// A run of records.
#[derive(Default)]
pub(super) struct Columns {
    pub(super) root: Node,
    pub(super) size: usize,
    pub(super) annotations: Annotations,
    /// Why records that were appended do not fit with the others.
    pub(super) fault: Option<String>,
    /// The fingerprint of the last `Row`'s columns, and for each its place and its type.
    pub(super) row_places: Option<(u64, Vec<(usize, DataType)>)>,
}

impl Columns {
    pub(super) fn rows(&self) -> usize {
        self.root.defs.len()
    }

    /// Whether it has so few records that its columns themselves take much of its size.
    pub(super) fn is_sparse(&self) -> bool {
        self.size < 8 * self.root.overhead()
    }

    /// Adds the records of `other` after these.
    pub(super) fn append(&mut self, mut other: Self, settings: &Settings) {
        let mut growth =
            Growth { settings, size: other.size.saturating_sub(other.root.overhead()) };
        if self.fault.is_none() {
            self.fault =
                other.fault.take().or_else(|| self.root.append(&mut other.root, &mut growth).err());
            self.fault =
                self.fault.take().or_else(|| self.annotations.merge(&other.annotations).err());
        }
        self.size += growth.size;
    }

    pub(super) fn concatenate(runs: Vec<Self>, settings: &Settings) -> Self {
        let size: usize = runs.iter().map(|run| run.size).sum();
        let mut runs = runs.into_iter();
        let mut all = runs.next().unwrap_or_default();
        if runs.len() > 0 {
            all.root.reserve(1.1 * size as f64 / all.size.max(1) as f64);
        }
        runs.for_each(|run| all.append(run, settings));
        all
    }
}
