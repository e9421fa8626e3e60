//! Goes through a record's parts, and checks each possible loss with the nearest comparer.

use std::any::{TypeId, type_name};

use serde::Serialize;

use super::comparer::{Comparer, ErasedValue};
use super::fields::UserType;
use super::findings::Findings;
use super::possible_loss::{PossibleLoss, Purpose, Reason};
use super::visit::{self, Inspect};
use crate::codec::layout::Layout;
use crate::codec::ser;
use crate::record::{
    Declarations, Scalar, is_all_from_libraries, is_from_library, name_of, process_state_in,
    without_wrappers,
};
use crate::{Error, ErrorKind, Result};

#[derive(Clone, Copy)]
enum Owner {
    /// There is nothing of the user's in it.
    Library,
    /// A library's collection or the like, with parts of the user's.
    Container,
    User(UserType),
}

/// A type that was met.
struct Part {
    id: TypeId,
    owner: Owner,
    comparer: Option<Comparer>,
    process_state: Option<&'static str>,
}

/// Inspects the values of one type, on one thread.
pub(in crate::codec) struct Inspector {
    findings: Findings,
    /// Whether every value is compared if it can be, for the sake of its `Deserialize`.
    compares_all: bool,
    parts: Vec<Part>,
    purpose: Purpose,
    failure: Option<Error>,
}

impl Inspector {
    pub(in crate::codec) fn new(declarations: &'static Declarations, compares_all: bool) -> Self {
        let findings = Findings::new(declarations);
        Self { findings, compares_all, parts: Vec::new(), purpose: Purpose::Record, failure: None }
    }

    /// Whether every struct and variant that was declared is known to be whole.
    pub(in crate::codec) fn has_proven_all(&self) -> bool {
        self.findings.has_proven_all()
    }

    /// Fails unless `value` is whole in serde, as far as can be told. `bytes` are what it was written as.
    pub(in crate::codec) fn inspect<T: Serialize + ?Sized>(
        &mut self,
        value: &T,
        bytes: Option<&[u8]>,
        purpose: Purpose,
    ) -> Result<()> {
        let (type_name, reason) = (name_of::<T>(), Reason::OwnDeserialize);
        let loss = self.compares_all.then_some(PossibleLoss { reason, type_name, field: "" });
        self.purpose = purpose;
        self.look_into(value, bytes, loss);
        self.conclude(type_name)
    }

    fn conclude(&mut self, whole: &str) -> Result<()> {
        self.findings.settle_the_rest();
        let unsettled = self.findings.loss.take().filter(PossibleLoss::must_be_settled);
        self.failure.take().or_else(|| unsettled.map(|it| it.refusal(whole))).map_or(Ok(()), Err)
    }

    fn look_into<T>(&mut self, value: &T, bytes: Option<&[u8]>, loss: Option<PossibleLoss>)
    where
        T: Serialize + ?Sized,
    {
        let Some(part) = self.part(typeid::of::<T>(), type_name::<T>()) else { return };
        let user = match self.parts[part].owner {
            Owner::Library => return,
            Owner::Container => None,
            Owner::User(user) => Some(user.sized(type_name::<T>(), size_of_val(value))),
        };
        let outer = std::mem::replace(&mut self.findings.loss, loss);
        let asked = self.findings.debug_checks.len();
        // A value that fails to serialize is reported by whoever writes it.
        visit::enter(self, user, &mut |visit| _ = value.serialize(visit));
        let is_open = self.findings.loss.is_some() || self.findings.debug_checks.len() > asked;
        if is_open && let Some(comparer) = self.parts[part].comparer {
            let write = |out: &mut Vec<u8>| ser::put(out, Layout::NAMED, value).is_ok();
            self.compare(&comparer.of_value(&value), asked, bytes, &write);
        }
        if let Some(outer) = outer {
            self.findings.raise(outer);
        }
    }

    /// Where a type is among the parts, unless the inspection has failed.
    fn part(&mut self, id: TypeId, name: &'static str) -> Option<usize> {
        let index = self.parts.iter().position(|part| part.id == id).unwrap_or_else(|| {
            let inner = without_wrappers(name);
            let owner = match () {
                () if is_all_from_libraries(name) => Owner::Library,
                () if is_from_library(inner) => Owner::Container,
                () => Owner::User(UserType::new(inner, &mut self.findings)),
            };
            let (comparer, process_state) = (Comparer::of(id), process_state_in(name));
            self.parts.push(Part { id, owner, comparer, process_state });
            self.parts.len() - 1
        });
        if let (Purpose::Shipping, Some(state)) = (self.purpose, self.parts[index].process_state) {
            self.failure.get_or_insert_with(|| tied_to_its_process(state));
        }
        self.failure.is_none().then_some(index)
    }

    /// Rules out what losses it can in `value`, whose `Debug` checks are those after `asked`.
    fn compare(
        &mut self,
        value: &ErasedValue,
        asked: usize,
        bytes: Option<&[u8]>,
        write: &dyn Fn(&mut Vec<u8>) -> bool,
    ) {
        if self.findings.debug_checks.len() > asked {
            let text = value.debug_text();
            if text.is_some() || value.can_be_compared() {
                self.findings.settle_by_debug(asked, text.as_deref());
            }
        }
        let Some(loss) = self.findings.loss.filter(|_| value.can_be_compared()) else { return };
        let mut written = Vec::new();
        if self.failure.is_none() && (bytes.is_some() || write(&mut written)) {
            match loss.settle(value, bytes.unwrap_or(&written), self.purpose) {
                Ok(true) => self.findings.loss = None,
                Ok(false) => {}
                Err(error) => self.failure = Some(error),
            }
        }
    }
}

impl Inspect for Inspector {
    #[inline]
    fn look_at<T: Serialize + ?Sized>(&mut self, value: &T) {
        if Scalar::of::<T>().is_none() && Scalar::of_option::<T>().is_none() {
            self.look_into(value, None, None);
        }
    }

    fn findings(&mut self) -> &mut Findings {
        &mut self.findings
    }
}

/// The error for a variable that holds `state`, such as a `Mutex`, and is to be shipped.
#[cold]
#[must_use]
pub fn tied_to_its_process(state: &str) -> Error {
    let message = format_args!(
        "each worker would get its own `{state}`. Count or gather with an \
         operator such as `sum` or `collect`, make a worker's own state in `map_init`, hash with \
         fixed keys as `DefaultHasher::new()` does, or capture the plain value"
    );
    Error::new(ErrorKind::Config, message)
}
