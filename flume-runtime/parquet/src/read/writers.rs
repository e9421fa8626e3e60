//! What is known to be wrong in the statistics of a file, by the program that wrote it.

/// Which of a file's statistics hold.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Trust {
    Everything,
    /// The least and greatest values of columns that are stored as integers.
    IntegerBounds,
    Nothing,
}

/// A writer's name, the version that is right, if there is one, and what holds before it.
const FAULTS: [(&str, Option<[u32; 2]>, Trust); 6] = [
    // Corrupt binary bounds (PARQUET-251), signed byte order (PARQUET-686), and NaN (PARQUET-1246).
    ("parquet-mr", Some([1, 10]), Trust::IntegerBounds),
    // Arrow up to 3 has this name. It misorders decimals (PARQUET-1655), and has the next fault too.
    ("parquet-cpp", None, Trust::IntegerBounds),
    // The nulls of a dictionary column are not counted (ARROW-12513).
    ("parquet-cpp-arrow", Some([6, 0]), Trust::IntegerBounds),
    // NaN spoils the bounds of floats (IMPALA-6527).
    ("impala", Some([3, 0]), Trust::IntegerBounds),
    // Several faults in bounds and counts (arrow-rs 255 and 2022).
    ("parquet-rs", Some([19, 0]), Trust::Nothing),
    // A categorical column's bounds follow the order of its categories, not of their values.
    ("fastparquet-python", None, Trust::Nothing),
];

impl Trust {
    /// `created_by` is as in `parquet-mr version 1.8.1 (build 4aba4da)`. No version counts as old.
    pub(super) fn of(created_by: Option<&str>) -> Self {
        let mut words = created_by.unwrap_or_default().split_whitespace();
        let name = words.next().unwrap_or_default();
        let Some(&(_, fixed_in, trust)) = FAULTS.iter().find(|(known, ..)| *known == name) else {
            return Self::Everything;
        };
        let version = words.skip_while(|word| *word != "version").nth(1).unwrap_or_default();
        let numbers = version.split(['.', '-']).map_while(|number| number.parse::<u32>().ok());
        if fixed_in.is_some_and(|fixed_in| numbers.ge(fixed_in)) { Self::Everything } else { trust }
    }
}
