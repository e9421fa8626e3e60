//! The tokens of one line of JSON.
//!
//! No token holds a line feed, so the parser stops at the end of the line without looking for it
//! first. The text ends in a line feed and padding.

use std::cell::Cell;

use bumpalo::Bump;
use flume_core::record::{LongNumbers, TextOptions};

use super::format::{FolderField, JsonFormat};
use super::string::{escape, first_special};
use flume_io::source::fault::{Fault, excerpt};

const KEYS_GUESSED: usize = 64;

/// What the parsers of a block's lines share.
pub(super) struct Surroundings<'s> {
    pub(super) format: &'s JsonFormat,
    pub(super) folders: Vec<FolderField<'s>>,
    /// The keys of the record whose text no closure reads.
    pub(super) unread: Vec<&'static str>,
    /// The strings that have escapes.
    pub(super) decoded: Bump,
    pub(super) long_numbers: LongNumbers,
    /// The length of each key of the last record, which the next one is likely to repeat.
    key_lengths: [Cell<u8>; KEYS_GUESSED],
}

impl<'s> Surroundings<'s> {
    pub(super) fn new(format: &'s JsonFormat) -> Self {
        let key_lengths = [const { Cell::new(0) }; _];
        let (folders, unread, decoded, long_numbers) = Default::default();
        Self { format, folders, unread, decoded, long_numbers, key_lengths }
    }
}

pub(super) struct Parser<'r> {
    pub(super) text: &'r str,
    pub(super) offset: usize,
    pub(super) surroundings: &'r Surroundings<'r>,
    levels_left: usize,
    keys_read: usize,
}

impl<'r> Parser<'r> {
    #[inline(always)]
    pub(super) fn new(text: &'r str, offset: usize, surroundings: &'r Surroundings<'r>) -> Self {
        Self {
            text,
            offset,
            surroundings,
            levels_left: surroundings.format.max_depth,
            keys_read: 0,
        }
    }

    /// A bit for each field that a folder names, if the next object is the record itself.
    #[inline(always)]
    pub(super) fn folder_fields(&self) -> u64 {
        let Surroundings { format, folders, .. } = self.surroundings;
        if folders.is_empty() || self.levels_left < format.max_depth {
            return 0;
        }
        u64::MAX >> (u64::BITS as usize - folders.len())
    }

    /// Whether `key`, of the object that has been entered, is a field of the record that no closure reads.
    #[inline(always)]
    pub(super) fn is_unread(&self, key: &str) -> bool {
        let Surroundings { format, unread, .. } = self.surroundings;
        unread.contains(&key) && self.levels_left + 1 == format.max_depth
    }

    #[inline(always)]
    pub(super) fn text_options(&self) -> &'r TextOptions {
        &self.surroundings.format.text_options
    }

    /// A parser of the same text at another place, as deep in it as this one.
    pub(super) fn at(&self, offset: usize) -> Self {
        Self { offset, ..*self }
    }

    #[inline(always)]
    fn byte(&self) -> u8 {
        self.text.as_bytes()[self.offset]
    }

    #[inline(always)]
    pub(super) fn rest(&self) -> &'r [u8] {
        &self.text.as_bytes()[self.offset..]
    }

    /// The first byte of the next token.
    #[inline(always)]
    pub(super) fn peek(&mut self) -> u8 {
        loop {
            let byte = self.byte();
            if byte > b' ' || !matches!(byte, b' ' | b'\t' | b'\r') {
                return byte;
            }
            self.offset += 1;
        }
    }

    /// Moves past `byte` if it is next.
    #[inline(always)]
    pub(super) fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.byte() == byte || self.peek() == byte;
        if is_next {
            self.offset += 1;
        }
        is_next
    }

    #[inline(always)]
    pub(super) fn expect(&mut self, byte: u8, what: &'static str) -> Result<(), Fault> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected(what)) }
    }

    #[cold]
    pub(super) fn expected(&self, what: &str) -> Fault {
        match self.text.get(self.offset..).and_then(|rest| rest.lines().next()) {
            None | Some("") => Fault::new(format_args!("expected {what}, but the line ends")),
            Some(rest) => {
                Fault::new(format_args!("expected {what}, found {:?}", excerpt(rest, 24)))
            }
        }
    }

    #[inline]
    pub(super) fn word(&mut self, word: &'static str) -> Result<(), Fault> {
        if !self.rest().starts_with(word.as_bytes()) {
            return Err(self.expected("a JSON value"));
        }
        self.offset += word.len();
        Ok(())
    }

    /// Moves past the bracket that opens an array or an object.
    #[inline(always)]
    pub(super) fn enter(&mut self) -> Result<(), Fault> {
        let Some(levels_left) = self.levels_left.checked_sub(1) else {
            return Err(Fault::new(
                "the value nests deeper than the limit that `.max_depth(..)` sets",
            ));
        };
        self.levels_left = levels_left;
        self.offset += 1;
        Ok(())
    }

    #[inline(always)]
    pub(super) fn leave(&mut self, bracket: u8) -> Result<(), Fault> {
        self.levels_left += 1;
        self.expect(bracket, if bracket == b'}' { "`}`" } else { "`]`" })
    }

    /// Whether an array or object has another member. It moves past the comma before one.
    #[inline(always)]
    pub(super) fn has_member(&mut self, is_first: &mut bool, bracket: u8) -> Result<bool, Fault> {
        if std::mem::take(is_first) {
            Ok(self.peek() != bracket)
        } else if self.eat(b',') {
            Ok(true)
        } else if self.byte() == bracket {
            Ok(false)
        } else {
            Err(self.expected(if bracket == b'}' { "`,` or `}`" } else { "`,` or `]`" }))
        }
    }

    /// An object's key, and the colon after it.
    #[inline(always)]
    pub(super) fn key(&mut self) -> Result<&'r str, Fault> {
        self.expect(b'"', "a key in double quotes")?;
        let guess = &self.surroundings.key_lengths[self.keys_read % KEYS_GUESSED];
        self.keys_read += 1;
        // If the guess holds, the processor can go on to the value while it is still being checked.
        let (start, length) = (self.offset, usize::from(guess.get() % 16));
        let bytes: &[u8; 17] = self.rest().first_chunk().expect("a block is padded");
        let [chunk @ .., _] = bytes;
        if bytes[length..length + 2] == *b"\":" && first_special(chunk) >= length {
            self.offset += length + 2;
            return Ok(&self.text[start..start + length]);
        }
        let key = self.string()?;
        guess.set(key.len() as u8);
        self.expect(b':', "`:`")?;
        Ok(key)
    }

    /// Moves to the next quote, backslash or control character, and returns it.
    #[inline(always)]
    fn scan(&mut self) -> u8 {
        loop {
            let length = first_special(self.rest().first_chunk().expect("a block is padded"));
            self.offset += length;
            if length < 16 {
                return self.byte();
            }
        }
    }

    /// The rest of a string whose opening quote has been read.
    #[inline(always)]
    pub(super) fn string(&mut self) -> Result<&'r str, Fault> {
        let start = self.offset;
        if self.scan() != b'"' {
            return self.escaped_string(start);
        }
        self.offset += 1;
        Ok(&self.text[start..self.offset - 1])
    }

    fn escaped_string(&mut self, start: usize) -> Result<&'r str, Fault> {
        self.skip_string()?;
        let mut rest = &self.text[start..self.offset - 1];
        let mut text =
            bumpalo::collections::String::with_capacity_in(rest.len(), &self.surroundings.decoded);
        while let Some((plain, _)) = rest.split_once('\\') {
            let Some((Some(character), length)) = escape(&rest.as_bytes()[plain.len()..]) else {
                self.offset -= 1 + rest.len() - plain.len();
                return Err(self.expected("both halves of a surrogate pair"));
            };
            text.push_str(plain);
            text.push(character);
            rest = &rest[plain.len() + length..];
        }
        text.push_str(rest);
        Ok(text.into_bump_str())
    }

    #[inline(always)]
    fn skip_string(&mut self) -> Result<(), Fault> {
        loop {
            match self.scan() {
                b'"' => break,
                b'\\' => match escape(self.rest()) {
                    Some((_, length)) => self.offset += length,
                    None => return Err(self.expected("a JSON escape")),
                },
                _ => return Err(self.expected("`\"`, or an escape for a control character")),
            }
        }
        self.offset += 1;
        Ok(())
    }

    /// Moves past the number that `parse` finds, if that is all of a well-formed one.
    #[inline(always)]
    pub(super) fn usual_number<T>(
        &mut self,
        parse: impl Fn(&[u8]) -> Option<(T, usize)>,
    ) -> Option<T> {
        self.peek();
        let rest = self.rest();
        let (value, length) = parse(rest)?;
        // A leading zero is an error, and `-0` is a float.
        let has_odd_zero = matches!(rest, [b'0', b'0'..=b'9', ..])
            || matches!(rest, [b'-', b'0', next, ..] if *next != b'.');
        if has_odd_zero || matches!(rest[length], b'0'..=b'9' | b'.' | b'e' | b'E') {
            return None;
        }
        self.offset += length;
        Some(value)
    }

    /// Moves past `NaN`, `Infinity` or `-Infinity`, which are not JSON but which Python writes.
    #[inline(never)]
    pub(super) fn non_finite(&mut self) -> Option<f64> {
        let words =
            [("NaN", f64::NAN), ("Infinity", f64::INFINITY), ("-Infinity", f64::NEG_INFINITY)];
        let (word, value) =
            words.into_iter().find(|(word, _)| self.rest().starts_with(word.as_bytes()))?;
        self.offset += word.len();
        Some(value)
    }

    #[inline(always)]
    pub(super) fn is_at_number(&mut self) -> bool {
        match self.peek() {
            b'-' => self.rest()[1] != b'I',
            byte => byte.is_ascii_digit(),
        }
    }

    /// The text of a number.
    #[inline]
    pub(super) fn number(&mut self) -> Result<&'r str, Fault> {
        let start = self.offset;
        self.skip_number()?;
        Ok(&self.text[start..self.offset])
    }

    #[inline(always)]
    fn skip_number(&mut self) -> Result<(), Fault> {
        self.offset += usize::from(self.byte() == b'-');
        match self.byte() {
            b'0' => self.offset += 1,
            _ => self.skip_digits()?,
        }
        if self.byte() == b'.' {
            self.offset += 1;
            self.skip_digits()?;
        }
        if self.byte() | 0x20 == b'e' {
            self.offset += 1;
            self.offset += usize::from(matches!(self.byte(), b'+' | b'-'));
            self.skip_digits()?;
        }
        Ok(())
    }

    #[inline(always)]
    fn skip_digits(&mut self) -> Result<(), Fault> {
        let digits = |parser: &Self| crate::number::digits(parser.rest());
        let Some((_, length)) = digits(self) else { return Err(self.expected("a digit")) };
        self.offset += length;
        while length == 16 && self.byte().is_ascii_digit() {
            self.offset += 1;
        }
        Ok(())
    }

    /// Checks a value that nothing wants, and moves past it.
    #[inline(always)]
    pub(super) fn skip_value(&mut self) -> Result<(), Fault> {
        match self.peek() {
            b'"' => {
                self.offset += 1;
                self.skip_string()
            }
            b'0'..=b'9' => self.skip_number(),
            b'-' if self.is_at_number() => self.skip_number(),
            _ => self.skip_other(),
        }
    }

    fn skip_other(&mut self) -> Result<(), Fault> {
        let bracket = match self.byte() {
            b'{' => b'}',
            b'[' => b']',
            b't' => return self.word("true"),
            b'f' => return self.word("false"),
            b'N' | b'I' | b'-' if self.non_finite().is_some() => return Ok(()),
            _ => return self.word("null"),
        };
        self.enter()?;
        let mut is_first = true;
        while self.has_member(&mut is_first, bracket)? {
            if bracket == b'}' {
                self.expect(b'"', "a key in double quotes")?;
                self.skip_string()?;
                self.expect(b':', "`:`")?;
            }
            self.skip_value()?;
        }
        self.leave(bracket)
    }
}
