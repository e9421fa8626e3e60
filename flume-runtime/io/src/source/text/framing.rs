//! Where records end: at a line ending that is not inside a quoted field.

use memchr::{memchr, memchr_iter, memrchr};

/// How much text before the last quote is tried first, to settle the state after it.
const SETTLING_WINDOW: usize = 512;

/// Where a CSV parser stands between two bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum State {
    /// A quote would open a field, or be the second of a doubled pair.
    MayOpen,
    /// A quote would be an ordinary character, as in `5" nail`.
    Unquoted,
    Quoted,
}

const STATES: [State; 3] = [State::MayOpen, State::Unquoted, State::Quoted];

/// The state after some text, for each state before it.
#[derive(Clone, Copy)]
pub(super) struct Transition([State; 3]);

impl Transition {
    pub(super) const NONE: Self = Self(STATES);

    pub(super) fn to(state: State) -> Self {
        Self([state; 3])
    }

    pub(super) fn from(self, state: State) -> State {
        self.0[state as usize]
    }

    pub(super) fn then(self, next: Self) -> Self {
        Self(self.0.map(|state| next.from(state)))
    }

    /// The state after the text, if what came before makes no difference.
    pub(super) fn settled(self) -> Option<State> {
        Some(self.0[0]).filter(|&state| self.0 == [state; 3])
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Framing {
    pub(crate) newline: u8,
    /// Only a format with a delimiter has quotes.
    pub(crate) delimiter: Option<u8>,
}

impl Framing {
    /// A cell ends where a record would if the separator were the line ending.
    pub(crate) fn of_cells(delimiter: u8) -> Self {
        Self { newline: delimiter, delimiter: Some(delimiter) }
    }

    /// The state after `text`.
    fn run(self, mut state: State, text: &[u8]) -> State {
        let Some(delimiter) = self.delimiter else { return state };
        let after = |state, plain: &[u8]| match (state, plain.last()) {
            (State::Quoted, _) | (_, None) => state,
            (_, Some(&last)) if last == delimiter || last == self.newline => State::MayOpen,
            _ => State::Unquoted,
        };
        let mut done = 0;
        for quote in memchr_iter(b'"', text) {
            state = match after(state, &text[done..quote]) {
                State::MayOpen => State::Quoted,
                State::Quoted => State::MayOpen,
                State::Unquoted => State::Unquoted,
            };
            done = quote + 1;
        }
        after(state, &text[done..])
    }

    /// What `text` does to the state, and whether it holds a quote.
    pub(super) fn transition(self, text: &[u8]) -> (Transition, bool) {
        let over = |text| Transition(STATES.map(|state| self.run(state, text)));
        let Some(last) = self.delimiter.and_then(|_| memrchr(b'"', text)) else {
            return (over(&text[text.len().saturating_sub(1)..]), false);
        };
        let tail = over(&text[(last + 1).max(text.len() - 1)..]);
        let near = over(&text[last.saturating_sub(SETTLING_WINDOW)..=last]).then(tail);
        (if near.settled().is_some() { near } else { over(&text[..=last]).then(tail) }, true)
    }

    /// The offset after the first line ending that ends a record. If there is none, `state`
    /// becomes the state after `text`.
    pub(crate) fn record_end(self, state: &mut State, text: &[u8]) -> Option<usize> {
        let mut done = 0;
        while let Some(length) = memchr(self.newline, &text[done..]) {
            *state = self.run(*state, &text[done..=done + length]);
            done += length + 1;
            if *state != State::Quoted {
                return Some(done);
            }
        }
        *state = self.run(*state, &text[done..]);
        None
    }
}
