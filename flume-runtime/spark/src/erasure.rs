//! Ships a closure that a transform's body knows only as a `&dyn Fn`.

use super::function_offset::FunctionOffset;
use super::kept_variables::FrameVariables;
use super::packed_variable::{Contents, PackedVariable};
use super::packing::{Maker, Unserialized};
use flume_core::stage::Failure;
use flume_core::transform::Site;
use flume_core::types::Witness;

/// Packs and keeps `variable`, which is the argument at `position` after `make`'s conversion.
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
        let closure = frame.kept_variables().closure(position).unwrap_or_else(packed);
        let make = FunctionOffset::at(make as *const ()).map_err(Failure::of)?;
        frame
            .kept_variables()
            .keep(variable, PackedVariable(Contents::Erased(make, Box::new(closure))));
    }
    Ok(())
}

/// The closure under its own type. It lasts as long as the worker.
pub fn unpack_closure<'a, F>(packed: &'static PackedVariable) -> Result<&'a F, Failure> {
    Ok(Box::leak(Box::new(Unserialized(Witness::NEW).unpack(packed)?)))
}
