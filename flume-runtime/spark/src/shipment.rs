//! Asks a stage for its code and its variables.

use super::entry::Entry;
use super::parcel::Parcel;
use super::remote::Remote;
use flume_core::stage::{Captures, Context, Failure, Stage};
use flume_core::{Error, ErrorKind, Result};

/// A stage's code and variables, as a worker needs them.
pub(crate) struct Shipment {
    pub(crate) entry: Entry,
    pub(crate) parcels: Vec<Parcel>,
}

impl Shipment {
    pub(crate) fn of(stage: &Stage<'_>, context: &Context) -> Result<Self> {
        let mut captures = Captures { shipment: Some(Box::new(())), ..Captures::default() };
        (stage.captures)(&mut captures);
        let refuse = |reason: &str| {
            let stage = context.monitor.plan.stage_name(stage.id as usize);
            Error::new(ErrorKind::Config, format!("cannot ship {stage} to Spark: {reason}"))
        };
        let shipment =
            captures.shipment.and_then(|given| given.downcast::<Result<Self>>().ok()).ok_or_else(
                || refuse("a `pipeline!` expression runs only locally; write the job as a `fn`"),
            )?;
        let shipment = shipment.map_err(|cause| refuse(&cause.to_string()))?;
        match shipment.parcels.iter().find_map(Parcel::obstacle) {
            None => Ok(shipment),
            Some(obstacle) => Err(refuse(obstacle)),
        }
    }
}

/// Lets generated code hand over a stage.
pub trait Ship {
    /// Gives the stage's variables, and its body as a closure that captures only types.
    fn ship<F>(&mut self, parcels: &[Parcel], body: F)
    where
        F: Fn(&mut Remote<'_>) -> Result<(), Failure> + Copy;
}

impl Ship for Captures {
    fn ship<F>(&mut self, parcels: &[Parcel], body: F)
    where
        F: Fn(&mut Remote<'_>) -> Result<(), Failure> + Copy,
    {
        let shipment = Entry::of(body).map(|entry| Shipment { entry, parcels: parcels.to_vec() });
        self.shipment = Some(Box::new(shipment));
    }
}
