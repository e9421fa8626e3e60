//! Where records end: at a line ending that is not inside a quoted cell.

use memchr::{memchr, memchr3_iter, memrchr};

/// How much text before the last quote is tried first, to settle the state after it.
const SETTLING_WINDOW: usize = 512;

/// Where a parser stands between two bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum State {
    RecordStart,
    /// A quote would open a cell, or be the second of a doubled pair.
    MayOpen,
    /// A quote would be an ordinary character, as in `5" nail`.
    Unquoted,
    Quoted,
    /// After the escape character: in quotes, or anywhere if there are none.
    Escaped,
    Comment,
}

use State::{Comment, Escaped, MayOpen, Quoted, RecordStart, Unquoted};

impl State {
    pub(crate) fn is_in_quotes(self) -> bool {
        matches!(self, Quoted | Escaped)
    }
}

/// The state after some text, for each state before it.
#[derive(Clone, Copy)]
pub(super) struct Transition([State; 6]);

impl Transition {
    pub(super) const NONE: Self = Self([RecordStart, MayOpen, Unquoted, Quoted, Escaped, Comment]);

    pub(super) fn to(state: State) -> Self {
        Self([state; _])
    }

    pub(super) fn from(self, state: State) -> State {
        self.0[state as usize]
    }

    pub(super) fn then(self, next: Self) -> Self {
        Self(self.0.map(|state| next.from(state)))
    }

    /// The state after the text, if what came before makes no difference.
    pub(super) fn settled(self) -> Option<State> {
        Some(self.0[0]).filter(|&state| self.0 == [state; _])
    }
}

/// The bytes that decide where a record ends.
#[derive(Clone, Copy)]
pub(crate) struct Syntax {
    pub(crate) newline: u8,
    pub(crate) delimiter: Option<u8>,
    pub(crate) has_quotes: bool,
    pub(crate) escape: Option<u8>,
    /// A line that starts with this is no record, and its quotes open nothing.
    pub(crate) comment: Option<u8>,
}

impl Syntax {
    /// Each line is a record.
    pub(crate) fn of_lines(newline: u8) -> Self {
        Self { newline, delimiter: None, has_quotes: false, escape: None, comment: None }
    }

    /// A cell ends where a record would if the separator were the line ending.
    pub(crate) fn of_cells(self) -> Self {
        Self { newline: self.delimiter.unwrap_or(self.newline), comment: None, ..self }
    }

    #[inline]
    pub(crate) fn step(self, state: State, byte: u8) -> State {
        match state {
            Quoted if byte == b'"' => MayOpen,
            Quoted if Some(byte) == self.escape => Escaped,
            Escaped if !self.has_quotes => Unquoted,
            Quoted | Escaped => Quoted,
            _ if byte == self.newline => RecordStart,
            Comment => Comment,
            RecordStart if Some(byte) == self.comment => Comment,
            _ if Some(byte) == self.escape && !self.has_quotes => Escaped,
            RecordStart | MayOpen if byte == b'"' && self.has_quotes => Quoted,
            _ if Some(byte) == self.delimiter => MayOpen,
            _ => Unquoted,
        }
    }

    /// Whether a line ending may be part of a cell.
    #[inline]
    pub(crate) fn may_span_lines(self) -> bool {
        self.has_quotes || self.escape.is_some()
    }

    /// The state after `text`, as far as it can move the end of a record.
    fn run(self, mut state: State, text: &[u8]) -> State {
        if !self.may_span_lines() {
            return state;
        }
        // Of bytes that cannot open or close anything, only the last matters.
        let after = |state, plain: &[u8]| match (state, plain.last()) {
            (_, None) => state,
            (Comment, Some(&last)) if plain.contains(&self.newline) => self.step(Unquoted, last),
            (Escaped, Some(&last)) if plain.len() > 1 && !self.has_quotes => {
                self.step(Unquoted, last)
            }
            (_, Some(&last)) => self.step(state, last),
        };
        let [escape, comment] = [self.escape, self.comment].map(|byte| byte.unwrap_or(b'"'));
        let mut done = 0;
        for at in memchr3_iter(b'"', escape, comment, text) {
            state = self.step(after(state, &text[done..at]), text[at]);
            done = at + 1;
        }
        after(state, &text[done..])
    }

    fn run_from_each_state(self, text: &[u8]) -> Transition {
        let [may_open, unquoted, quoted] = [MayOpen, Unquoted, Quoted].map(|s| self.run(s, text));
        // Without its character a state is never reached, or acts as one of those three does.
        let run_if = |byte: Option<u8>, state, like| byte.map_or(like, |_| self.run(state, text));
        Transition([
            run_if(self.comment, RecordStart, may_open),
            may_open,
            unquoted,
            quoted,
            run_if(self.escape, Escaped, quoted),
            run_if(self.comment, Comment, unquoted),
        ])
    }

    /// What `text` does to the state, and whether it holds a quote.
    pub(super) fn transition(self, text: &[u8]) -> (Transition, bool) {
        let over = |text| self.run_from_each_state(text);
        if !self.has_quotes && self.escape.is_some() {
            let all = over(text);
            // No text is ever in quotes, and that state would keep the others from settling.
            let mut states = all.0;
            states[Quoted as usize] = all.from(Unquoted);
            return (Transition(states), true);
        }
        // Where there are no quotes, what comes before this makes no difference.
        let tail_start = match self.escape.or(self.comment) {
            None => text.len().saturating_sub(1),
            Some(_) => memrchr(self.newline, text).unwrap_or(0),
        };
        let Some(last) = self.has_quotes.then(|| memrchr(b'"', text)).flatten() else {
            return (over(&text[tail_start..]), false);
        };
        let tail = over(&text[tail_start.max(last + 1)..]);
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
            if *state == RecordStart || !self.may_span_lines() {
                return Some(done);
            }
        }
        *state = self.run(*state, &text[done..]);
        None
    }
}
