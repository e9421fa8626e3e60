//! A stage's windows, as the driver has planned them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use flume_core::lock;
use flume_core::stage::{Context, Window};
use serde::{Deserialize, Serialize};

use super::folder::Folder;
use super::header::{Recipe, Span};

#[derive(Serialize, Deserialize)]
pub struct Windows {
    pub folder: Folder,
    pub recipe: Recipe,
    /// How many partitions those that are saved have, if they have keys.
    pub partitions: Option<u32>,
    /// In the order of the input, all of which they cover.
    pub all: Vec<PlannedWindow>,
}

#[derive(Serialize, Deserialize)]
pub struct PlannedWindow {
    pub window: Window,
    pub spans: Vec<Span>,
    pub tasks: Range<u64>,
    pub bytes: u64,
    /// That of its checkpoint's name.
    pub stem: String,
    /// Whether that checkpoint seems to be there.
    pub is_saved: bool,
}

impl PlannedWindow {
    pub(super) fn for_each_file(&self, reason: &str) -> BTreeMap<String, String> {
        self.spans.iter().map(|span| (span.name.clone(), reason.to_owned())).collect()
    }
}

/// By the ids of the stages of the batch that is running.
#[derive(Default)]
struct Planned(Mutex<BTreeMap<u32, Arc<Windows>>>);

impl Windows {
    /// Leaves the windows of the next batch's stages for the runner.
    pub fn announce(context: &Context, by_stage: BTreeMap<u32, Arc<Self>>) {
        *lock(&context.attached::<Planned>().0) = by_stage;
    }

    /// A stage that has any must write all its rows, whatever the other sides of its joins hold.
    pub fn of_stage(context: &Context, stage: u32) -> Option<Arc<Self>> {
        lock(&context.attached::<Planned>().0).get(&stage).cloned()
    }

    pub fn bytes_to_read(&self) -> u64 {
        self.all.iter().filter(|window| !window.is_saved).map(|window| window.bytes).sum()
    }
}
