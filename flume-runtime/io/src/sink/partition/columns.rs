//! The columns that `.partition_by_columns(..)` names.

use serde::{Deserialize, Serialize};

use super::folder_name::join_levels;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct PartitionColumns {
    pub names: Vec<String>,
    /// Whether the user gave the list, though it may be empty.
    pub are_named: bool,
    /// Whether the files have them too.
    pub are_in_files: bool,
    /// Where each is in `.header(..)`, if that was given.
    pub(super) positions: Vec<usize>,
    /// How many columns `.header(..)` names.
    pub(super) width: Option<usize>,
}

impl PartitionColumns {
    pub fn check(&self) -> Result<(), String> {
        let is_wrong =
            |&at: &usize| self.names[at].is_empty() || self.names[..at].contains(&self.names[at]);
        match (0..self.names.len()).find(is_wrong).map(|at| &self.names[at]) {
            Some(name) => {
                Err(format!("`.partition_by_columns(..)` has an empty or repeated name, {name:?}"))
            }
            None => Ok(()),
        }
    }

    /// Finds the columns in a header, and gives the other names.
    pub(crate) fn take_from(&mut self, mut header: Vec<String>) -> Result<Vec<String>, String> {
        let find = |name: &String| {
            let missing = || format!("`.header(..)` must name the partition column `{name}` too");
            header.iter().position(|other| other == name).ok_or_else(missing)
        };
        self.positions = self.names.iter().map(find).collect::<Result<_, _>>()?;
        self.width = Some(header.len());
        header.retain(|name| !self.left_out().contains(name));
        Ok(header)
    }

    /// Those that the files lack.
    pub(crate) fn left_out(&self) -> &[String] {
        if self.are_in_files { &[] } else { &self.names }
    }

    /// A folder that such records might go to.
    pub(crate) fn sample_folder(&self) -> String {
        let mut folder = String::new();
        join_levels(&mut folder, self.names.iter().map(|name| (name, "")));
        folder
    }
}
