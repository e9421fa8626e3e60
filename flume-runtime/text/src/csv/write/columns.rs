//! A record's columns, and how they line up under the header.

use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Header {
    /// The record's field names, if every column has one.
    Fields,
    Given(Vec<String>),
    Absent,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Columns {
    /// Empty where a column is no field of a struct.
    names: Vec<String>,
    /// Whether a list makes some of them, so that their number may vary.
    has_list: bool,
    /// Whether a map's keys name some of them, so that their order may vary.
    has_map: bool,
}

/// For each column of the file, the index of the record's cell that goes there.
pub(super) type Order = Vec<Option<usize>>;

impl Columns {
    /// The columns that these paths of fields lead to.
    pub(super) fn at(paths: &[Vec<String>]) -> Self {
        let mut columns = Self::default();
        paths.iter().for_each(|path| columns.add(path));
        columns
    }

    /// A field that spans several columns gives `pair`, `pair.1`, `pair.2`.
    fn add(&mut self, path: &[String]) {
        let base = path.join(".");
        let is_repeat = |name: &&String| {
            let rest = name.strip_prefix(&base).map(|rest| rest.strip_prefix('.').ok_or(rest));
            rest.is_some_and(|rest| rest == Err("") || rest.is_ok_and(|n| n.parse::<u32>().is_ok()))
        };
        let repeats =
            if base.is_empty() { 0 } else { self.names.iter().rev().take_while(is_repeat).count() };
        self.names.push(if repeats == 0 { base } else { format!("{base}.{repeats}") });
    }

    pub(super) fn may_vary(&self) -> bool {
        self.has_list || self.has_map
    }

    pub(super) fn has_list(&self) -> bool {
        self.has_list
    }

    fn are_named(&self) -> bool {
        self.names.iter().all(|name| !name.is_empty())
    }

    /// The names that head a file whose first record has these columns.
    pub(super) fn heading<'a>(&'a self, header: &'a Header) -> &'a [String] {
        match header {
            Header::Given(names) => names,
            Header::Fields if self.are_named() => &self.names,
            Header::Fields | Header::Absent => &[],
        }
    }

    /// Where each cell goes, if every key of a map is among `heading`.
    fn by_name(&self, heading: &[String]) -> Option<Order> {
        let find = |name| self.names.iter().position(|own| own == name);
        let order: Order = heading.iter().map(find).collect();
        let is_placed = |cell| order.contains(&Some(cell));
        (self.has_map && (0..self.names.len()).all(is_placed)).then_some(order)
    }

    /// Checks that these line up with the `first` record's. Gives their order if it is not their own.
    pub(super) fn line_up(&self, first: &Self, header: &Header) -> Result<Option<Order>, String> {
        let heading = first.heading(header);
        let may_lack_some = matches!(header, Header::Given(_));
        if first.by_name(heading).is_some()
            && let Some(order) = self.by_name(heading)
            && (may_lack_some || !heading.is_empty() && order.iter().all(Option::is_some))
        {
            let is_own = order.iter().enumerate().all(|(at, cell)| *cell == Some(at));
            return Ok((!is_own).then_some(order));
        }
        if let Header::Given(names) = header {
            self.check_renaming(names)?;
        }
        let may_vary = heading.is_empty() && (first.has_list || self.has_list);
        if first.names != self.names && !may_vary {
            let (first, other) = (first.describe(), self.describe());
            return Err(format!(
                "one record has {first} and another {other}; give all the same fields in the \
                 same order, name all the keys of maps in `.header(..)`, or use `write_jsonl`"
            ));
        }
        Ok(None)
    }

    /// A header that is not made of a record's own names gives its columns new ones, in order.
    fn check_renaming(&self, header: &[String]) -> Result<(), String> {
        let is_misplaced = |(at, name)| header.contains(name) && header.get(at) != Some(name);
        let (named, found) = (header.len(), self.names.len());
        let unknown = self.names.iter().find(|name| !name.is_empty() && !header.contains(name));
        match unknown.filter(|_| self.has_map) {
            Some(key) if named != found || self.names.iter().enumerate().any(is_misplaced) => {
                Err(format!("a record has the key `{key}`, which `.header(..)` does not name"))
            }
            _ if named != found => {
                Err(format!("`.header(..)` names {named} columns, and a record has {found}"))
            }
            _ => Ok(()),
        }
    }

    fn describe(&self) -> String {
        match self.are_named() {
            true => format!("the columns {}", self.names.join(", ")),
            false => format!("{} columns", self.names.len()),
        }
    }
}

/// Lists a record's columns while it is written.
pub(super) struct Naming<'a> {
    columns: &'a mut Columns,
    /// The fields that lead to the value being written.
    path: Vec<String>,
}

impl<'a> Naming<'a> {
    pub(super) fn new(columns: &'a mut Columns) -> Self {
        Self { columns, path: Vec::new() }
    }

    #[cold]
    pub(super) fn enter(&mut self, field: &str) {
        self.path.push(field.to_owned());
    }

    #[cold]
    pub(super) fn leave(&mut self) {
        self.path.pop();
    }

    #[cold]
    pub(super) fn add_column(&mut self) {
        self.columns.add(&self.path);
    }

    pub(super) fn note_list(&mut self) {
        self.columns.has_list = true;
    }

    pub(super) fn note_map(&mut self) {
        self.columns.has_map = true;
    }
}
