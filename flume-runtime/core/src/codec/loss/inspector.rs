//! What one thread has learned of the types inside one type of record.

use std::any::{TypeId, type_name};
use std::collections::BTreeMap;

use serde::Serialize;

use super::comparer::{Comparer, Subject};
use super::debug_text;
use super::doubt::{Doubt, Purpose, Reason};
use super::fields::UserType;
use super::{coverage, visit};
use crate::codec::layout::Layout;
use crate::codec::ser;
use crate::record::{
    Declarations, Scalar, Structure, is_all_from_libraries, is_from_library, name_of,
    process_state_in, without_wrappers,
};
use crate::{Error, ErrorKind, Result};

/// A struct by its name, or one variant of an enum by that and its index.
pub(super) type Form = (&'static str, u32);

/// A form that has room for a field which serde was not given. A derived `Debug` would list it.
pub(super) struct Question {
    pub(super) form: Form,
    /// What `Debug` would print before the fields, and the bracket.
    pub(super) heading: (&'static str, u8),
    pub(super) field_count: usize,
    /// The doubt that is left if `Debug` lists as many fields, and if it does not tell.
    pub(super) if_same: Option<Reason>,
    pub(super) if_unknown: Reason,
}

#[derive(Clone, Copy)]
enum Owner {
    /// There is nothing of the user's in it.
    Library,
    /// A library's collection or the like, with parts of the user's.
    Container,
    User(UserType),
}

#[derive(Clone, Copy)]
struct Part {
    id: TypeId,
    owner: Owner,
    comparer: Option<Comparer>,
    process_state: Option<&'static str>,
}

pub(in crate::codec) struct Inspector {
    pub(super) declarations: &'static Declarations,
    /// The whole value's `Deserialize` runs code of the user's, which may reorder a list.
    may_reorder: bool,
    parts: Vec<Part>,
    /// What was decided of each form, once: the doubt that all its values raise.
    pub(super) verdicts: BTreeMap<Form, Option<Reason>>,
    /// How many declared forms have yet to be found whole.
    unproven: usize,
    purpose: Purpose,
    doubt: Option<Doubt>,
    pub(super) questions: Vec<Question>,
    failure: Option<Error>,
}

impl Inspector {
    pub(in crate::codec) fn new(declarations: &'static Declarations, may_reorder: bool) -> Self {
        let users = declarations.iter().filter(|(name, _)| !is_from_library(name));
        let forms = users.map(|(name, declaration)| match &declaration.derived {
            Some(Structure::Enum(variants)) if !coverage::is_only_a_tag(name, declarations) => {
                variants.len()
            }
            derived => derived.is_some().into(),
        });
        Self {
            declarations,
            may_reorder,
            parts: Vec::new(),
            verdicts: BTreeMap::new(),
            unproven: forms.sum(),
            purpose: Purpose::Record,
            doubt: None,
            questions: Vec::new(),
            failure: None,
        }
    }

    /// Whether every struct and variant that was declared is known to be whole.
    pub(in crate::codec) fn has_proven_all(&self) -> bool {
        self.unproven == 0
    }

    /// Fails unless `value` is whole in serde, as far as can be told. `bytes` are what it was written as.
    pub(in crate::codec) fn inspect<T: Serialize + ?Sized>(
        &mut self,
        value: &T,
        bytes: Option<&[u8]>,
        purpose: Purpose,
    ) -> Result<()> {
        let (type_name, reason) = (name_of::<T>(), Reason::OwnDeserialize);
        let doubt = self.may_reorder.then_some(Doubt { reason, type_name, field: "" });
        (self.purpose, self.doubt) = (purpose, None);
        self.look_into(value, bytes, doubt);
        self.conclude(type_name)
    }

    fn conclude(&mut self, whole: &str) -> Result<()> {
        for Question { form, if_unknown, .. } in std::mem::take(&mut self.questions) {
            // Nothing here can be compared, so padding is taken to be padding.
            self.decide(form, Some(if_unknown).filter(|&reason| reason != Reason::Padding));
        }
        let unsettled = self.doubt.filter(Doubt::must_be_settled);
        self.failure.take().or_else(|| unsettled.map(|it| it.refusal(whole))).map_or(Ok(()), Err)
    }

    /// Looks at a field, an element or the like.
    #[inline]
    pub(super) fn look_at<T: Serialize + ?Sized>(&mut self, value: &T) {
        if Scalar::of::<T>().is_none() && Scalar::of_option::<T>().is_none() {
            self.look_into(value, None, None);
        }
    }

    fn look_into<T>(&mut self, value: &T, bytes: Option<&[u8]>, doubt: Option<Doubt>)
    where
        T: Serialize + ?Sized,
    {
        let Some(Part { owner, comparer, .. }) = self.part(typeid::of::<T>(), type_name::<T>())
        else {
            return;
        };
        let user = match owner {
            Owner::Library => return,
            Owner::Container => None,
            Owner::User(user) => Some(user.sized(type_name::<T>(), size_of_val(value))),
        };
        let (outer, asked) = (std::mem::replace(&mut self.doubt, doubt), self.questions.len());
        // A value that fails to serialize is reported by whoever writes it.
        visit::enter(self, user, &mut |visit| _ = value.serialize(visit));
        if let Some(comparer) = comparer {
            let write = |out: &mut Vec<u8>| ser::put(out, Layout::NAMED, value).is_ok();
            self.compare(&comparer.of_value(&value), asked, bytes, &write);
        }
        outer.into_iter().for_each(|outer| self.raise(outer));
    }

    /// What is known of a type, unless the inspection has failed.
    fn part(&mut self, id: TypeId, name: &'static str) -> Option<Part> {
        let part = self.parts.iter().find(|part| part.id == id).copied().unwrap_or_else(|| {
            let inner = without_wrappers(name);
            let owner = match () {
                () if is_all_from_libraries(name) => Owner::Library,
                () if is_from_library(inner) => Owner::Container,
                () => Owner::User(UserType::new(inner, self.declarations)),
            };
            let (comparer, process_state) = (Comparer::of(id), process_state_in(name));
            *self.parts.push_mut(Part { id, owner, comparer, process_state })
        });
        if let (Purpose::Shipping, Some(state)) = (self.purpose, part.process_state) {
            self.failure.get_or_insert_with(|| tied_to_its_process(state));
        }
        self.failure.is_none().then_some(part)
    }

    /// Settles what it can of the doubts about `value`, whose questions are those after `asked`.
    fn compare(
        &mut self,
        value: &Subject,
        asked: usize,
        bytes: Option<&[u8]>,
        write: &dyn Fn(&mut Vec<u8>) -> bool,
    ) {
        if self.questions.len() > asked {
            let text = value.debug_text();
            if text.is_none() && !value.can_be_compared() {
                return;
            }
            for question in self.questions.split_off(asked) {
                self.decide(question.form, question.answer(text.as_deref()));
            }
        }
        let Some(doubt) = self.doubt.filter(|_| value.can_be_compared()) else { return };
        let mut written = Vec::new();
        if self.failure.is_none() && (bytes.is_some() || write(&mut written)) {
            match doubt.settle(value, bytes.unwrap_or(&written), self.purpose) {
                Ok(is_settled) => self.doubt = self.doubt.filter(|_| !is_settled),
                Err(error) => self.failure = Some(error),
            }
        }
    }

    pub(super) fn raise(&mut self, doubt: Doubt) {
        if self.doubt.is_none_or(|worst| doubt.reason > worst.reason) {
            self.doubt = Some(doubt);
        }
    }

    /// Notes the doubt, if any, that every value of `form` raises, and raises it.
    pub(super) fn decide(&mut self, form: Form, verdict: Option<Reason>) {
        let is_declared = self.declarations.get(form.0).is_some_and(|it| it.derived.is_some());
        if self.verdicts.insert(form, verdict).is_none() && verdict.is_none() && is_declared {
            self.unproven = self.unproven.saturating_sub(1);
        }
        if let Some(reason) = verdict {
            self.raise(Doubt { reason, type_name: form.0, field: "" });
        }
    }

    /// Notes that records differ in whether they raise a doubt, so that each needs a look.
    pub(super) fn never_finish(&mut self) {
        self.unproven = usize::MAX;
    }
}

impl Question {
    fn answer(&self, text: Option<&str>) -> Option<Reason> {
        let (name, bracket) = self.heading;
        match text.and_then(|text| debug_text::field_count(text, name, bracket)) {
            Some(count) if count > self.field_count => Some(Reason::SkipsField),
            Some(count) if count == self.field_count => self.if_same,
            _ => Some(self.if_unknown),
        }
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
