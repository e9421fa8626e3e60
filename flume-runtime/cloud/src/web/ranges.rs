//! Reads a file by range, from a server that says enough to show when it has changed.

use std::ops::Range;
use std::time::Duration;

use bytes::Bytes;
use reqwest::{Response, StatusCode};

use super::request::{Address, broken, header, refusal};
use crate::input::REPLACED;
use crate::retry::Unavailable;
use crate::runtime::{Outcome, failure};

/// A time is in whole seconds and may be by another clock, so a recent one can hide a second change.
const SETTLED_AFTER: Duration = Duration::from_secs(60);

/// What changes whenever the bytes do. A weak tag does not promise that.
pub(super) fn version(response: &Response) -> Option<&str> {
    let settled = || {
        let time = |name| httpdate::parse_http_date(header(response, name)?).ok();
        let age = time("date")?.duration_since(time("last-modified")?).ok()?;
        header(response, "last-modified").filter(|_| age >= SETTLED_AFTER)
    };
    header(response, "etag").filter(|tag| tag.starts_with('"')).or_else(settled)
}

/// Where a partial answer starts, and the length of the whole file.
pub(super) fn start_and_len(response: &Response) -> Option<(u64, u64)> {
    let range = header(response, "content-range")?.strip_prefix("bytes ")?;
    let (start, len) = (range.split_once('-')?.0, range.split_once('/')?.1);
    start
        .parse()
        .ok()
        .zip(len.parse().ok())
        .filter(|_| response.status() == StatusCode::PARTIAL_CONTENT)
}

/// Gives at least the start of `range`, of the file that had `listed` as its version and `len` bytes.
pub(super) async fn fetch(
    address: &Address,
    listed: &str,
    len: u64,
    range: Range<u64>,
) -> Outcome<Bytes> {
    let mut response = address.get(Some([range.start, range.end - 1])).await?;
    // A cache that lacks the file may send all of it.
    let (start, len_now) = match response.status() {
        StatusCode::OK => (0, response.content_length().unwrap_or(len)),
        StatusCode::PARTIAL_CONTENT => {
            start_and_len(&response).ok_or_else(|| refusal(&response))?
        }
        _ => return Err(failure(REPLACED)),
    };
    if version(&response) != Some(listed) || len_now != len {
        return Err(failure(REPLACED));
    }
    let wrong_range = || failure("the server sent another range than it was asked for");
    let mut unwanted = range.start.checked_sub(start).ok_or_else(wrong_range)?;
    let wanted = (range.end - range.start) as usize;
    let mut bytes = Vec::with_capacity(wanted);
    while let Some(chunk) = response.chunk().await.map_err(broken)? {
        let skipped = unwanted.min(chunk.len() as u64);
        unwanted -= skipped;
        let rest = &chunk[skipped as usize..];
        let room = wanted - bytes.len();
        bytes.extend_from_slice(&rest[..rest.len().min(room)]);
        if rest.len() > room {
            break;
        }
    }
    if bytes.is_empty() {
        return Err(failure(Unavailable("the server sent none of the range".into())));
    }
    Ok(bytes.into())
}
