//! What was decided of each struct and variant, and what the current value may lose.

use super::possible_loss::{PossibleLoss, Reason};
use super::{coverage, debug_text};
use crate::record::{Declarations, Structure, is_from_library};

/// A struct, or one variant of an enum.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Form {
    /// What [`Findings::number_of`] gave its type.
    pub(super) number: usize,
    pub(super) variant: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    Undecided,
    Whole,
    /// Each of its values may lose something, for this reason.
    MayLose(Reason),
}

/// A form that has room for a field which serde was not given. A derived `Debug` would list it.
pub(super) struct DebugCheck {
    pub(super) form: Form,
    /// What `Debug` would print before the fields, and the bracket.
    pub(super) heading: (&'static str, u8),
    pub(super) field_count: usize,
    /// The verdict if `Debug` lists as many fields.
    pub(super) if_same: Verdict,
    /// Why a value may lose something if `Debug` does not tell.
    pub(super) if_unknown: Reason,
}

pub(super) struct Findings {
    pub(super) declarations: &'static Declarations,
    /// Each type's name, and a verdict for each of its forms.
    verdicts: Vec<(&'static str, Vec<Verdict>)>,
    /// How many declared forms have yet to be found whole.
    unproven: usize,
    /// The most serious one that no comparison has settled yet.
    pub(super) loss: Option<PossibleLoss>,
    pub(super) debug_checks: Vec<DebugCheck>,
}

impl Findings {
    pub(super) fn new(declarations: &'static Declarations) -> Self {
        let users = declarations.iter().filter(|(name, _)| !is_from_library(name));
        let forms = users.map(|(name, declaration)| match &declaration.derived {
            Some(Structure::Enum(variants)) if !coverage::is_only_a_tag(name, declarations) => {
                variants.len()
            }
            derived => derived.is_some().into(),
        });
        let unproven = forms.sum();
        Self { declarations, verdicts: Vec::new(), unproven, loss: None, debug_checks: Vec::new() }
    }

    pub(super) fn number_of(&mut self, type_name: &'static str) -> usize {
        self.verdicts.iter().position(|(name, _)| *name == type_name).unwrap_or_else(|| {
            self.verdicts.push((type_name, Vec::new()));
            self.verdicts.len() - 1
        })
    }

    pub(super) fn verdict(&self, form: Form) -> Verdict {
        self.verdicts[form.number].1.get(form.variant).copied().unwrap_or(Verdict::Undecided)
    }

    pub(super) fn has_proven_all(&self) -> bool {
        self.unproven == 0
    }

    pub(super) fn raise(&mut self, loss: PossibleLoss) {
        if self.loss.is_none_or(|worst| loss.reason > worst.reason) {
            self.loss = Some(loss);
        }
    }

    /// Notes a loss that no verdict accounts for, so that every later record is inspected too.
    pub(super) fn raise_for_every_record(&mut self, loss: PossibleLoss) {
        self.unproven = usize::MAX;
        self.raise(loss);
    }

    /// Notes a verdict, and any loss that it allows.
    pub(super) fn decide(&mut self, form: Form, verdict: Verdict) {
        let (type_name, verdicts) = &mut self.verdicts[form.number];
        verdicts.resize(verdicts.len().max(form.variant + 1), Verdict::Undecided);
        let before = std::mem::replace(&mut verdicts[form.variant], verdict);
        let type_name = *type_name;
        if let Verdict::MayLose(reason) = verdict {
            self.raise(PossibleLoss { reason, type_name, field: "" });
        } else if before == Verdict::Undecided
            && self.declarations.get(type_name).is_some_and(|it| it.derived.is_some())
        {
            self.unproven = self.unproven.saturating_sub(1);
        }
    }

    /// Settles the checks after the first `asked`, by what `Debug` printed, if there is one.
    pub(super) fn settle_by_debug(&mut self, asked: usize, text: Option<&str>) {
        for check in self.debug_checks.split_off(asked) {
            let DebugCheck { form, heading: (name, bracket), field_count, .. } = check;
            let verdict = match text.and_then(|text| debug_text::field_count(text, name, bracket)) {
                Some(count) if count > field_count => Verdict::MayLose(Reason::SkipsField),
                Some(count) if count == field_count => check.if_same,
                _ => Verdict::MayLose(check.if_unknown),
            };
            self.decide(form, verdict);
        }
    }

    /// Settles the checks that are left when nothing can be compared. Padding is taken to be padding.
    pub(super) fn settle_the_rest(&mut self) {
        while let Some(DebugCheck { form, if_unknown: reason, .. }) = self.debug_checks.pop() {
            let is_padding = reason == Reason::Padding;
            self.decide(form, if is_padding { Verdict::Whole } else { Verdict::MayLose(reason) });
        }
    }
}
