//! How pasted code uses variables, and which of those can be kept borrowed.

use super::History;
use crate::program::{Code, Origin, VarId, Variable};
use crate::syntax::names;
use crate::syntax::names::{Mention, Usage};

/// Each variable that `code` uses, how, and whether directly.
pub fn uses_in(variables: &[Variable], code: &Code) -> Vec<(VarId, Mention, bool)> {
    let mut uses = Vec::new();
    for mention in names::mentions(&code.expr) {
        let capture = code.captures.iter().find(|capture| capture.name == mention.name);
        uses.extend(capture.map(|capture| (capture.variable, mention, true)));
    }
    let recomputed = code.all_captured(variables).into_iter();
    let recomputed = recomputed.filter_map(|variable| variables[variable.0].recomputed.as_ref());
    let inputs = recomputed.flat_map(|code| &code.captures).map(|capture| (capture, true));
    for (capture, is_direct) in
        inputs.chain(code.through_macros.iter().map(|capture| (capture, false)))
    {
        let (name, fields) = (capture.name.clone(), Vec::new());
        uses.push((
            capture.variable,
            Mention { name, usage: Usage::Unknown, in_closure: true, fields },
            is_direct,
        ));
    }
    uses
}

/// A name from outside the function may be a generic function, which cannot simply be borrowed.
pub fn can_borrow(variable: &Variable, history: &History, mention: &Mention) -> bool {
    match variable.origin {
        Origin::Local | Origin::Parameter(_) => true,
        Origin::Hidden => false,
        Origin::Outer => match mention.usage {
            Usage::Unknown => history.changed.is_some(),
            Usage::Borrowed if mention.in_closure => true,
            Usage::ByValue | Usage::Borrowed => {
                !mention.fields.is_empty() || history.is_surely_variable
            }
            Usage::Formatted | Usage::Method(_) | Usage::Replaced | Usage::Mutated => true,
        },
    }
}
