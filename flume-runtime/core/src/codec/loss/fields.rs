//! Judges one value of a type of the user's, by the fields that its `Serialize` handed over.

use super::coverage::{self, Coverage, Entries, Span};
use super::findings::{DebugCheck, Findings, Form, Verdict};
use super::possible_loss::{PossibleLoss, Reason};
use crate::record::{Declaration, Description, Footprint, Scalar, Structure, Variant, short_name};

/// A type that is not from a library that we know.
#[derive(Clone, Copy)]
pub(super) struct UserType {
    name: &'static str,
    number: usize,
    declaration: Option<&'static Declaration>,
    size: Option<usize>,
    is_only_a_tag: bool,
}

impl UserType {
    pub(super) fn new(name: &'static str, findings: &mut Findings) -> Self {
        let (declarations, number) = (findings.declarations, findings.number_of(name));
        let declaration = declarations.get(name);
        let size = declaration.and_then(|it| it.footprint).map(|footprint| footprint.size);
        Self {
            name,
            number,
            declaration,
            size,
            is_only_a_tag: coverage::is_only_a_tag(name, declarations),
        }
    }

    /// Takes the size of a value of the type `name`, unless that only points to this type.
    pub(super) fn sized(self, name: &str, size: usize) -> Self {
        if name.len() == self.name.len() { Self { size: Some(size), ..self } } else { self }
    }

    fn derived(&self) -> Option<&'static Structure> {
        self.declaration?.derived.as_ref()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Style {
    Named,
    /// A unit struct or variant too, since that is what a skipped field may leave of one.
    Tuple,
    Newtype,
    Flattened,
}

/// What has been handed over so far.
pub(super) struct Fields {
    user: UserType,
    /// `None` until the value starts as a derive would start it.
    style: Option<Style>,
    variant: Option<(u32, &'static str)>,
    /// That of its form. `spans` are gathered only until there is one.
    verdict: Verdict,
    spans: Vec<Span>,
    count: usize,
    omitted: usize,
    entries: Entries,
    is_converted: bool,
}

impl Fields {
    pub(super) fn new(user: UserType) -> Self {
        Self {
            user,
            style: None,
            variant: None,
            verdict: Verdict::Undecided,
            spans: Vec::new(),
            count: 0,
            omitted: 0,
            entries: Entries::None,
            is_converted: false,
        }
    }

    /// Says whether a derive would start the type in this way. `name` is what serde calls it.
    pub(super) fn open(
        &mut self,
        findings: &Findings,
        style: Style,
        name: &str,
        variant: Option<(u32, &'static str)>,
    ) -> bool {
        let is_own = match (self.user.derived(), variant) {
            _ if self.user.declaration.is_some_and(|it| it.is_guessed) => false,
            (Some(Structure::Enum(variants)), Some((index, name))) => {
                // Aliases and skipped variants shift the others.
                variants.get(index as usize).into_iter().chain(variants).any(|it| it.name == name)
            }
            (Some(Structure::Enum(_)), None) | (Some(_), Some(_)) => false,
            (Some(derived), None) => {
                matches!(derived, Structure::Flattened) == (style == Style::Flattened)
            }
            // Under `transparent` or `untagged` it is the inner type's name.
            (None, _) => name == short_name(self.user.name),
        };
        (self.style, self.variant) = (is_own.then_some(style), variant);
        self.verdict = findings.verdict(self.form());
        is_own
    }

    fn form(&self) -> Form {
        let variant = self.variant.filter(|_| !self.user.is_only_a_tag);
        Form { number: self.user.number, variant: variant.map_or(0, |(index, _)| index as usize) }
    }

    pub(super) fn add(&mut self, span: Span) {
        self.count += 1;
        if self.verdict == Verdict::Undecided {
            self.spans.push(span);
        }
    }

    pub(super) fn note_entry(&mut self, entries: Entries) {
        self.entries = entries;
    }

    /// Notes a loss that is possible for this value, and not for all of its form.
    pub(super) fn may_lose(
        &mut self,
        findings: &mut Findings,
        reason: Reason,
        field: &'static str,
    ) {
        self.is_converted |= reason == Reason::Converts;
        findings.raise_for_every_record(PossibleLoss { reason, type_name: self.user.name, field });
    }

    /// Notes a field that `skip_serializing_if` leaves out.
    pub(super) fn omit(&mut self, findings: &mut Findings, name: &'static str) {
        self.omitted += 1;
        let fields = match self.user.derived() {
            Some(Structure::Struct(fields)) => Some(&fields[..]),
            _ => self.declared_variant().and_then(|it| it.value.as_ref()?.fields()),
        };
        let field = fields.unwrap_or_default().iter().find(|field| field.names.contains(&name));
        // Such a field is nearly always left out for being empty, and a number for many reasons.
        let can_be_empty = field.is_some_and(|field| {
            use Structure::{List, Map, Option, Scalar as One};
            let structure = &field.value.structure;
            matches!(structure, Option(_) | List(_) | Map(..) | One(Scalar::Text | Scalar::Bool))
        });
        let reason = if can_be_empty { Reason::OmitsEmptyField } else { Reason::OmitsField };
        findings.raise(PossibleLoss { reason, type_name: self.user.name, field: name });
    }

    fn declared_variant(&self) -> Option<&'static Variant> {
        let (Structure::Enum(variants), (_, name)) = (self.user.derived()?, self.variant?) else {
            return None;
        };
        variants.iter().find(|variant| variant.name == name)
    }

    /// The fields that its `Deserialize` reads.
    fn declared(&self) -> Option<Vec<&'static Description>> {
        match self.user.derived()? {
            Structure::Struct(fields) => Some(fields.iter().map(|field| &field.value).collect()),
            Structure::Tuple(elements) => Some(elements.iter().collect()),
            _ => Some(coverage::fields_of(self.declared_variant()?, self.user.name)),
        }
    }

    pub(super) fn judge(mut self, findings: &mut Findings) {
        let form = self.form();
        match self.style {
            _ if self.is_converted => {}
            None => self.may_lose(findings, Reason::Converts, ""),
            Some(Style::Flattened) => {
                let is_filled = self.user.size.is_some_and(|size| {
                    coverage::is_filled_around_a_map(&self.spans, size, self.entries)
                });
                let reason = if is_filled { Reason::Flattened } else { Reason::SkipsField };
                self.may_lose(findings, reason, "");
            }
            // A tuple struct does not say what `skip_serializing_if` leaves out.
            Some(Style::Tuple) if self.count < self.declared_count() => {
                self.may_lose(findings, Reason::OmitsField, "");
            }
            Some(style) => match self.verdict {
                Verdict::Whole => {}
                Verdict::MayLose(_) => findings.decide(form, self.verdict),
                Verdict::Undecided
                    if findings.debug_checks.iter().any(|check| check.form == form) => {}
                Verdict::Undecided => self.judge_form(findings, style),
            },
        }
    }

    fn declared_count(&self) -> usize {
        if self.user.is_only_a_tag { 0 } else { self.declared().map_or(0, |fields| fields.len()) }
    }

    /// Decides, from its first value, what to think of a struct or a variant.
    fn judge_form(&mut self, findings: &mut Findings, style: Style) {
        let (form, known) = (self.form(), findings.declarations);
        let is_variant = self.variant.is_some();
        if self.user.is_only_a_tag || is_variant && style == Style::Newtype {
            return findings.decide(form, Verdict::Whole);
        }
        let Some(size) = self.user.size else {
            return findings.decide(form, Verdict::MayLose(Reason::Unseen));
        };
        let footprints = self.declared().and_then(|fields| coverage::footprints(&fields, known));
        let field_count = self.count + self.omitted;
        let coverage = match &footprints {
            _ if field_count < self.declared_count() => Coverage::Gap,
            _ if self.omitted == 0 => coverage::of_fields(&mut self.spans, size, is_variant),
            Some(footprints) if !is_variant => coverage::of_sizes(footprints, size),
            _ => Coverage::Padding,
        };
        let (if_same, if_unknown) = match coverage {
            Coverage::Whole => return findings.decide(form, Verdict::Whole),
            Coverage::Scattered => {
                return findings.decide(form, Verdict::MayLose(Reason::Converts));
            }
            Coverage::Padding if is_variant => {
                let is_too_large = coverage::is_too_large(self.user.name, known) == Some(true);
                (Verdict::Whole, if is_too_large { Reason::SkipsField } else { Reason::Padding })
            }
            Coverage::Padding if !self.has_unexplained_niche(footprints) => {
                (Verdict::Whole, Reason::Padding)
            }
            Coverage::Padding | Coverage::Gap => {
                (Verdict::MayLose(Reason::SkipsUnprintedField), Reason::SkipsUnprintedField)
            }
        };
        let name = self.variant.map_or_else(|| short_name(self.user.name), |(_, name)| name);
        let heading = (name, if style == Style::Named { b'{' } else { b'(' });
        findings.debug_checks.push(DebugCheck { form, heading, field_count, if_same, if_unknown });
    }

    /// Padding has no forbidden values, so a struct has them only from a field, such as a `bool`.
    fn has_unexplained_niche(&self, fields: Option<Vec<Footprint>>) -> bool {
        let whole = self.user.declaration.and_then(|declaration| declaration.footprint);
        whole.is_some_and(|whole| whole.has_niche)
            && fields.is_some_and(|fields| fields.iter().all(|field| !field.has_niche))
    }
}
