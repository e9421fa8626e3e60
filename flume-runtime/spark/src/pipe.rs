//! Blocks on a pipe. Each follows its length, and a marker ends them, so a cut stream is noticed.

use std::io::{self, Read, Write};

const END: i32 = -1;

pub(crate) fn write_number(pipe: &mut impl Write, number: usize) -> io::Result<()> {
    let too_large = |_| {
        let message = format!("{number} bytes are more than the 2 GiB that Spark takes at once");
        io::Error::new(io::ErrorKind::FileTooLarge, message)
    };
    pipe.write_all(&i32::try_from(number).map_err(too_large)?.to_be_bytes())
}

/// Writes `pieces` as one block.
pub(crate) fn write_block(pipe: &mut impl Write, pieces: &[&[u8]]) -> io::Result<()> {
    write_number(pipe, pieces.iter().map(|piece| piece.len()).sum())?;
    pieces.iter().try_for_each(|piece| pipe.write_all(piece))
}

pub(crate) fn write_end(pipe: &mut impl Write) -> io::Result<()> {
    pipe.write_all(&END.to_be_bytes())?;
    pipe.flush()
}

/// The next block, or `None` at the marker.
pub(crate) fn read_block(pipe: &mut impl Read) -> io::Result<Option<Vec<u8>>> {
    let mut length = [0; 4];
    pipe.read_exact(&mut length)?;
    usize::try_from(i32::from_be_bytes(length)).ok().map(|n| read_bytes(pipe, n)).transpose()
}

pub(crate) fn read_bytes(pipe: &mut impl Read, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length];
    pipe.read_exact(&mut bytes).map(|()| bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_all(mut pipe: &[u8]) -> io::Result<Vec<Vec<u8>>> {
        std::iter::from_fn(|| read_block(&mut pipe).transpose()).collect()
    }

    #[test]
    fn a_block_that_java_cannot_hold_is_refused() {
        let error = write_number(&mut Vec::new(), 1 << 31).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::FileTooLarge);
        assert!(error.to_string().contains("2 GiB"));
    }

    #[test]
    fn a_stream_that_is_cut_anywhere_is_an_error() {
        let mut stream = Vec::new();
        write_block(&mut stream, &[b"ab", b"c"]).unwrap();
        write_block(&mut stream, &[]).unwrap();
        write_end(&mut stream).unwrap();
        assert_eq!(read_all(&stream).unwrap(), [&b"abc"[..], b""]);
        for length in 0..stream.len() {
            assert!(read_all(&stream[..length]).is_err(), "{length}");
        }
    }
}
