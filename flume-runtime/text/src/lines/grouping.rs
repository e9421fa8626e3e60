//! Which lines make one record.

use memchr::{memchr, memchr_iter, memrchr, memrchr_iter};

pub(super) enum Grouping<'s> {
    /// So many each.
    Count(usize),
    /// Each line that passes the test starts one.
    Start(Box<dyn Fn(&str) -> bool + 's>),
}

/// `line` without its ending.
fn bare(line: &str) -> &str {
    line.strip_suffix('\r').unwrap_or(line)
}

impl Grouping<'_> {
    /// How many bytes of `lines` are whole records, given that more lines follow.
    pub(super) fn whole_records(&self, lines: &[u8], newline: u8) -> usize {
        match self {
            Self::Count(count) => {
                let extra = memchr_iter(newline, lines).count() % count;
                memrchr_iter(newline, lines).nth(extra).map_or(0, |last| last + 1)
            }
            Self::Start(is_start) => {
                let mut end = lines.len() - usize::from(lines.ends_with(&[newline]));
                while let Some(before) = memrchr(newline, &lines[..end]) {
                    if is_start(bare(&String::from_utf8_lossy(&lines[before + 1..end]))) {
                        return before + 1;
                    }
                    end = before;
                }
                0
            }
        }
    }

    /// The offset of the line feed that ends the first record of `lines`, or else how many lines
    /// are left, which are too few.
    #[inline]
    pub(super) fn first_record(&self, lines: &str) -> Result<usize, usize> {
        let mut ends = memchr_iter(b'\n', lines.as_bytes());
        match self {
            Self::Count(count) => ends.nth(count - 1).ok_or_else(|| lines.lines().count()),
            Self::Start(is_start) => {
                let mut end = ends.next().ok_or(0_usize)?;
                while let Some(length) = memchr(b'\n', &lines.as_bytes()[end + 1..])
                    && !is_start(bare(&lines[end + 1..end + 1 + length]))
                {
                    end += 1 + length;
                }
                Ok(end)
            }
        }
    }
}
