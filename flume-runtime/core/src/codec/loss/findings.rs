//! What was decided of each struct and variant, and what is in doubt about the value at hand.

use super::doubt::{Doubt, Reason};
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
    /// Each of its values raises this doubt.
    Doubtful(Reason),
}

/// A form that has room for a field which serde was not given. A derived `Debug` would list it.
pub(super) struct Question {
    pub(super) form: Form,
    /// What `Debug` would print before the fields, and the bracket.
    pub(super) heading: (&'static str, u8),
    pub(super) field_count: usize,
    /// The verdict if `Debug` lists as many fields.
    pub(super) if_same: Verdict,
    /// The doubt that is left if it does not tell.
    pub(super) if_unknown: Reason,
}

pub(super) struct Findings {
    pub(super) declarations: &'static Declarations,
    /// Each type's name, and a verdict for each of its forms.
    verdicts: Vec<(&'static str, Vec<Verdict>)>,
    /// How many declared forms have yet to be found whole.
    unproven: usize,
    /// The gravest that no comparison has settled yet.
    pub(super) doubt: Option<Doubt>,
    pub(super) questions: Vec<Question>,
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
        Self { declarations, verdicts: Vec::new(), unproven, doubt: None, questions: Vec::new() }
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

    pub(super) fn raise(&mut self, doubt: Doubt) {
        if self.doubt.is_none_or(|worst| doubt.reason > worst.reason) {
            self.doubt = Some(doubt);
        }
    }

    /// Raises a doubt that no verdict accounts for, so that every later record needs a look too.
    pub(super) fn raise_for_good(&mut self, doubt: Doubt) {
        self.unproven = usize::MAX;
        self.raise(doubt);
    }

    /// Notes a verdict, and raises its doubt.
    pub(super) fn decide(&mut self, form: Form, verdict: Verdict) {
        let (type_name, verdicts) = &mut self.verdicts[form.number];
        verdicts.resize(verdicts.len().max(form.variant + 1), Verdict::Undecided);
        let before = std::mem::replace(&mut verdicts[form.variant], verdict);
        let type_name = *type_name;
        if let Verdict::Doubtful(reason) = verdict {
            self.raise(Doubt { reason, type_name, field: "" });
        } else if before == Verdict::Undecided
            && self.declarations.get(type_name).is_some_and(|it| it.derived.is_some())
        {
            self.unproven = self.unproven.saturating_sub(1);
        }
    }

    /// Answers the questions after the first `asked`, by what `Debug` printed, if there is one.
    pub(super) fn answer(&mut self, asked: usize, text: Option<&str>) {
        for question in self.questions.split_off(asked) {
            let Question { form, heading: (name, bracket), field_count, .. } = question;
            let verdict = match text.and_then(|text| debug_text::field_count(text, name, bracket)) {
                Some(count) if count > field_count => Verdict::Doubtful(Reason::SkipsField),
                Some(count) if count == field_count => question.if_same,
                _ => Verdict::Doubtful(question.if_unknown),
            };
            self.decide(form, verdict);
        }
    }

    /// Answers the questions that are left when nothing can be compared. Padding is taken to be padding.
    pub(super) fn answer_the_rest(&mut self) {
        while let Some(Question { form, if_unknown: reason, .. }) = self.questions.pop() {
            let is_padding = reason == Reason::Padding;
            self.decide(form, if is_padding { Verdict::Whole } else { Verdict::Doubtful(reason) });
        }
    }
}
