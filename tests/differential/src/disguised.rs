//! Records of a sale's columns that read a field where no closure names it, or under another name.

use std::ops::Deref;

use serde::{Deserialize, Serialize};

use crate::sale::Sale;

/// Each field is read from the other's column.
#[derive(Clone, Serialize, Deserialize)]
pub struct Swapped {
    #[serde(rename = "day")]
    pub id: u64,
    #[serde(rename = "id")]
    pub day: u64,
    pub name: String,
}

/// It fails the job if it is dropped with a placeholder in it.
#[derive(Clone, Deserialize)]
pub struct Audited {
    pub id: u64,
    pub name: String,
}

/// It has the fields of its day's shift too.
#[derive(Clone, Deserialize)]
pub struct Staffed {
    pub id: u64,
    pub day: u64,
}

pub struct Shift {
    pub hours: u64,
}

impl Drop for Audited {
    fn drop(&mut self) {
        assert_eq!(self.name, Sale::new(self.id).name, "`name` was pruned");
    }
}

impl Deref for Staffed {
    type Target = Shift;

    fn deref(&self) -> &Shift {
        &[Shift { hours: 8 }, Shift { hours: 6 }, Shift { hours: 4 }, Shift { hours: 0 }]
            [self.day as usize % 4]
    }
}

impl From<Sale> for Swapped {
    fn from(sale: Sale) -> Self {
        Self { id: sale.day, day: sale.id, name: sale.name }
    }
}

impl From<Sale> for Audited {
    fn from(sale: Sale) -> Self {
        Self { id: sale.id, name: sale.name }
    }
}

impl From<Sale> for Staffed {
    fn from(sale: Sale) -> Self {
        Self { id: sale.id, day: sale.day }
    }
}
