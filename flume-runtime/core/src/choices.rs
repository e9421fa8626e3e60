//! Lets tests force the choices that the runtime makes by itself.
//!
//! Most are made only on large inputs, where a test could not afford to look. Forcing one changes
//! how a result is computed and never the result, which is what `tests/differential` checks.

use serde::{Deserialize, Serialize};

macro_rules! choices {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// Something that the runtime does only where it expects a gain.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Choice {
            $($(#[$doc])* $name,)*
        }

        impl Choice {
            /// Every choice, so that a new one is tested as soon as it has a row.
            pub const ALL: &[Self] = &[$(Self::$name,)*];
        }
    };
}

choices! {
    /// Drop a join's rows before the shuffle, if the other side is whole and lacks their key.
    KeyFilter,
    /// Index accumulators by the key itself, if keys are numbers that lie close together.
    DenseKeys,
    /// Stop combining before the shuffle, and send each row as it comes.
    GiveUpCombining,
    /// Empty a combiner's table early, if keys come in runs and do not come back.
    ShipPassedKeys,
    /// Split a partition into smaller ones before reducing it.
    SplitPartition,
    /// Write blocks to disk.
    Spill,
    /// Stream one side of a join through a shared index of the other.
    BroadcastJoin,
    /// Sort rows by their keys' normalized bytes, and compare the keys themselves only in a tie.
    SortByKeyBytes,
    /// Put records that are already partitioned back in their partition, without hashing them.
    StayInPartition,
    /// On a cluster, divide the rows of a join's hot key among several tasks.
    SpreadHotKey,
    /// Encode a struct's fields by position, without their names.
    PositionalEncoding,
    /// Leave out the files, row groups and rows that a filter after the source would drop.
    SkipByFilter,
    /// Neither read nor shuffle the fields that no later closure uses.
    PruneFields,
    /// Read, and send to a join, just the fields that closures name, without the struct's serde code.
    ByNamedFields,
    /// Find a row's accumulator by the dictionary codes of its key's columns, without building the key.
    DictionaryCodes,
    /// Build the fields that a source's filter reads first, and the others only for rows that pass.
    BuildLate,
    /// Save what a stage makes of several small files as one checkpoint.
    ShareCheckpoints,
    /// Save a part of an output as a second link to its file, and not as a copy.
    LinkSavedParts,
    /// Save no checkpoint of a dataset that is quicker to make again.
    SkipCheapCheckpoint,
}

/// The choices that are forced, and which way. By default none is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ForcedChoices {
    on: u64,
    off: u64,
}

impl Choice {
    fn bit(self) -> u64 {
        1 << self as u32
    }
}

impl ForcedChoices {
    /// Makes `choice` wherever it is correct, whatever it costs, or else never.
    pub fn set(&mut self, choice: Choice, is_on: bool) {
        let Self { on, off } = self;
        let (set, cleared) = if is_on { (on, off) } else { (off, on) };
        *set |= choice.bit();
        *cleared &= !choice.bit();
    }

    /// Which way `choice` is forced, if it is.
    #[inline]
    #[must_use]
    pub fn get(self, choice: Choice) -> Option<bool> {
        ((self.on | self.off) & choice.bit() != 0).then_some(self.on & choice.bit() != 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forcing_a_choice_leaves_the_others_free() {
        for &choice in Choice::ALL {
            let mut forced = ForcedChoices::default();
            for is_on in [true, false] {
                forced.set(choice, is_on);
                for &other in Choice::ALL {
                    assert_eq!(forced.get(other), (other == choice).then_some(is_on));
                }
            }
        }
    }
}
