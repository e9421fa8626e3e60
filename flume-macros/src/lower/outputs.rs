//! Whether each collection, and the job as a whole, reaches an output.

use std::collections::BTreeSet;

use flume_plan::description::Label;
use proc_macro2::Span;
use syn::Ident;

use super::meaning::{Collection, Meaning};
use crate::syntax::errors::Errors;

/// A collection as the user sees it.
struct Watched {
    span: Span,
    name: Option<Ident>,
    is_used: bool,
}

#[derive(Default)]
pub struct Outputs {
    watched: Vec<Watched>,
    /// Whether the function has a sink or a value.
    pub has_any: bool,
    /// A call that may be a misspelt source, with what to write.
    pub suspect: Option<(Span, String)>,
    /// The uses of `count`, which people take for `len`.
    pub counts: BTreeSet<Label>,
}

impl Outputs {
    /// Starts to watch that `collection` reaches an output.
    pub fn watch(&mut self, collection: Collection, span: Span) -> Collection {
        self.watched.push(Watched { span, name: None, is_used: false });
        Collection { watched: Some(self.watched.len() - 1), ..collection }
    }

    pub fn name(&mut self, collection: &Collection, name: &Ident) {
        if let Some(watched) = collection.watched.map(|index| &mut self.watched[index]) {
            watched.name.get_or_insert_with(|| name.clone());
            watched.is_used |= name.to_string().starts_with('_');
        }
    }

    pub fn mark_used(&mut self, collection: &Collection) {
        if let Some(index) = collection.watched {
            self.watched[index].is_used = true;
        }
    }

    /// Marks what `meaning` holds as used, and says whether that is free of mistakes.
    pub fn give_up(&mut self, meaning: &Meaning) -> bool {
        match meaning {
            Meaning::Collection(collection) => self.mark_used(collection),
            Meaning::Tuple(parts) => {
                return parts.iter().filter(|part| !self.give_up(part)).count() == 0;
            }
            Meaning::Mistake => return false,
            Meaning::Value(..) | Meaning::Plain(_) | Meaning::Nothing | Meaning::Unassigned(_) => {}
        }
        true
    }

    pub fn give_up_all(&mut self) {
        self.watched.iter_mut().for_each(|watched| watched.is_used = true);
    }

    pub fn report_unused(&self, errors: &mut Errors) {
        let fault = "reaches no output, so it would never be computed; write it to a sink or make a value of it";
        for watched in self.watched.iter().filter(|watched| !watched.is_used) {
            match &watched.name {
                Some(name) => errors.on(name, format!("`{name}` {fault}, or name it `_{name}`")),
                None => errors.at(watched.span, format!("this collection {fault}")),
            }
        }
    }

    /// Advice on making a plain value of `collection`.
    pub fn how_to_read(&self, collection: &Collection) -> &'static str {
        if collection.labels.iter().any(|label| self.counts.contains(label)) {
            "`count()` counts each distinct element, so write `len()` for the number of elements, or add `.collect()`"
        } else {
            "make it one with `.collect()`, `.len()` or another operator that gives a value"
        }
    }

    pub fn watch_all(&mut self, outputs: Vec<Collection>, span: Span) -> Meaning {
        let mut outputs: Vec<Meaning> = outputs
            .into_iter()
            .map(|output| Meaning::Collection(self.watch(output, span)))
            .collect();
        if outputs.len() == 1 { outputs.remove(0) } else { Meaning::Tuple(outputs) }
    }
}
