//! Ships a closure that a transform's body knows only as a `&dyn Fn`.

use super::carrier::{Maker, Unserialized};
use super::entry::Entry;
use super::parcel::{Contents, Parcel};
use super::shipping::FrameShipping;
use flume_core::stage::Failure;
use flume_core::transform::Site;
use flume_core::types::Witness;

/// Keeps the parcel of `variable`, which is the argument at `position` after `make`'s conversion.
#[inline(always)]
pub fn keep_closure<F, D>(
    site: &Site<'_, '_>,
    (variable, position, name): (u32, u32, &str),
    closure: &F,
    make: Maker<D>,
) -> Result<(), Failure> {
    if let Site::Driver(run, _, frame) = site
        && run.ships()
    {
        let packed = || Unserialized(Witness::NEW).pack(name, closure, None);
        let closure = frame.shipping().closure(position).unwrap_or_else(packed);
        let make = Entry::at(make as *const ()).map_err(Failure::of)?;
        frame.shipping().keep(variable, Parcel(Contents::Erased(make, Box::new(closure))));
    }
    Ok(())
}

/// The closure under its own type. It lasts as long as the worker.
pub fn unpack_closure<'a, F>(parcel: &'static Parcel) -> Result<&'a F, Failure> {
    Ok(Box::leak(Box::new(Unserialized(Witness::NEW).unpack(parcel)?)))
}
