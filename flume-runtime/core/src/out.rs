//! Where an encoder puts its bytes.
//!
//! Growing a vector field by field makes every store wait for the length that the one before wrote.
//! So a record with no opaque part is measured first, and then written through a cursor that stays
//! in a register.

#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::mem::MaybeUninit;

use crate::Result;

/// Takes the bytes of a record, in order.
pub trait Out {
    /// Appends a few bytes.
    fn put_array<const N: usize>(&mut self, bytes: [u8; N]);

    /// Appends any number of bytes.
    fn put(&mut self, bytes: &[u8]);

    /// Appends what `write` appends to a vector.
    fn put_with(&mut self, write: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<()> {
        let mut bytes = Vec::new();
        write(&mut bytes).map(|()| self.put(&bytes))
    }
}

impl Out for Vec<u8> {
    #[inline(always)]
    fn put_array<const N: usize>(&mut self, bytes: [u8; N]) {
        self.extend_from_slice(&bytes);
    }

    #[inline(always)]
    fn put(&mut self, bytes: &[u8]) {
        self.extend_from_slice(bytes);
    }

    #[inline]
    fn put_with(&mut self, write: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<()> {
        write(self)
    }
}

/// The part of a slice that is yet to be written.
impl Out for &mut [u8] {
    #[inline(always)]
    fn put_array<const N: usize>(&mut self, bytes: [u8; N]) {
        self.put(&bytes);
    }

    #[inline(always)]
    fn put(&mut self, bytes: &[u8]) {
        self.split_off_mut(..bytes.len()).expect("the slice has room").copy_from_slice(bytes);
    }
}

/// Counts bytes.
pub struct Measure(pub usize);

impl Out for Measure {
    #[inline(always)]
    fn put_array<const N: usize>(&mut self, _: [u8; N]) {
        self.0 += N;
    }

    #[inline(always)]
    fn put(&mut self, bytes: &[u8]) {
        self.0 += bytes.len();
    }
}

/// The part of a vector's spare capacity that is yet to be written.
pub struct Room<'a>(&'a mut [MaybeUninit<u8>]);

impl Room<'_> {
    /// Appends to `vector` the `size` bytes that `write` puts.
    #[inline(always)]
    pub fn fill(
        vector: &mut Vec<u8>,
        size: usize,
        write: impl FnOnce(&mut Room<'_>) -> Result<()>,
    ) -> Result<()> {
        vector.reserve(size);
        let length = vector.len();
        let mut room = Room(&mut vector.spare_capacity_mut()[..size]);
        write(&mut room)?;
        let written = size - room.0.len();
        // SAFETY: a room shrinks only from the front, and only by bytes that were just written.
        unsafe { vector.set_len(length + written) };
        Ok(())
    }

    #[inline(always)]
    fn take(&mut self, size: usize) -> &mut [MaybeUninit<u8>] {
        let (taken, rest) = std::mem::take(&mut self.0).split_at_mut(size);
        self.0 = rest;
        taken
    }
}

/// `extend_from_slice`, for bytes that are mostly few.
#[inline(always)]
pub fn append_short(vector: &mut Vec<u8>, bytes: &[u8]) {
    append_after(vector, [], bytes);
}

/// The same, after a `prefix`.
#[inline(always)]
pub(crate) fn append_after<const N: usize>(vector: &mut Vec<u8>, prefix: [u8; N], bytes: &[u8]) {
    _ = Room::fill(
        vector,
        N + bytes.len(),
        #[inline(always)]
        |room| {
            room.put_array(prefix);
            room.put(bytes);
            Ok(())
        },
    );
}

/// Appends three arrays with one check for room.
#[inline(always)]
pub(crate) fn append_parts<const A: usize, const B: usize, const C: usize>(
    vector: &mut Vec<u8>,
    first: [u8; A],
    second: [u8; B],
    third: [u8; C],
) {
    _ = Room::fill(
        vector,
        A + B + C,
        #[inline(always)]
        |room| {
            room.put_array(first);
            room.put_array(second);
            room.put_array(third);
            Ok(())
        },
    );
}

/// `to_owned`, without its two calls and with a result that stays in registers.
#[inline(always)]
#[must_use]
pub fn owned_text(text: &str) -> String {
    let (length, layout) = (text.len(), Layout::for_value(text));
    if length == 0 {
        return String::new();
    }
    // SAFETY: the layout is not empty, and is that of a `String` of this capacity. The room is the
    // new allocation, and `put` fills it with valid text.
    unsafe {
        let start = alloc::alloc(layout);
        if start.is_null() {
            alloc::handle_alloc_error(layout);
        }
        Room(std::slice::from_raw_parts_mut(start.cast(), length)).put(text.as_bytes());
        String::from_raw_parts(start, length, length)
    }
}

impl Out for Room<'_> {
    #[inline(always)]
    fn put_array<const N: usize>(&mut self, bytes: [u8; N]) {
        self.take(N).write_copy_of_slice(&bytes);
    }

    /// Short strings are copied as overlapping words, which is quicker than calling `memcpy`.
    #[inline(always)]
    fn put(&mut self, bytes: &[u8]) {
        let (length, to) = (bytes.len(), self.take(bytes.len()));
        // Through integers, or the compiler merges the copies into one call of `memcpy` again.
        macro_rules! copy_both_ends {
            ($word:ty) => {
                for start in [0, length - size_of::<$word>()] {
                    let word =
                        bytes[start..].first_chunk().expect("the arm has checked the length");
                    let word = <$word>::from_ne_bytes(*word);
                    to[start..][..size_of::<$word>()].write_copy_of_slice(&word.to_ne_bytes());
                }
            };
        }
        match length {
            0 => {}
            1..4 => {
                to[0].write(bytes[0]);
                to[length / 2].write(bytes[length / 2]);
                to[length - 1].write(bytes[length - 1]);
            }
            4..8 => copy_both_ends!(u32),
            8..16 => copy_both_ends!(u64),
            16..32 => copy_both_ends!(u128),
            _ => _ = to.write_copy_of_slice(bytes),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn owned_text_of_every_length_is_equal_and_can_grow() {
        let whole: String = ('0'..='z').chain(['é']).collect();
        for start in 0..whole.len() - 1 {
            assert_eq!(owned_text(&whole[start..]) + "!", format!("{}!", &whole[start..]));
            assert_eq!(owned_text(&whole[..start]), whole[..start]);
        }
    }

    #[test]
    fn a_room_writes_what_a_vector_does() {
        fn write(out: &mut impl Out, length: u8) -> Result<()> {
            out.put_array([length; 3]);
            out.put(&(1..=length).collect::<Vec<u8>>());
            out.put_with(|out| {
                out.push(length);
                Ok(())
            })
        }
        let (mut filled, mut pushed) = (Vec::new(), Vec::new());
        for length in 0..70 {
            let mut size = Measure(0);
            write(&mut size, length).unwrap();
            Room::fill(&mut filled, size.0, |room| write(room, length)).unwrap();
            write(&mut pushed, length).unwrap();
            assert_eq!(filled, pushed);
        }
    }
}
