//! What every variant reads and writes.

use serde::Deserialize;

pub const PROFILE: [&str; 5] = ["host", "owner", "most_linked_page", "visits", "seconds"];

#[derive(Deserialize)]
pub struct Site<'a> {
    pub url: &'a str,
    pub owner: &'a str,
}

#[derive(Deserialize)]
pub struct Visit<'a> {
    pub url: &'a str,
    pub seconds: u64,
}

#[derive(Clone, Deserialize)]
pub struct Request<'a> {
    pub user: &'a str,
    pub url: &'a str,
    pub status: u16,
    pub bytes: u64,
}

pub fn host_of(url: &str) -> &str {
    url.split_once('/').map_or(url, |(host, _)| host)
}

pub fn profile(
    host: String,
    owners: impl Iterator<Item = String>,
    visits: impl Iterator<Item = u64>,
    pages: impl Iterator<Item = (u64, String)>,
) -> (String, String, String, u64, u64) {
    let or_dash = |text: Option<String>| text.unwrap_or_else(|| "-".to_owned());
    let (count, seconds) =
        visits.fold((0, 0), |(count, total), seconds| (count + 1, total + seconds));
    (host, or_dash(owners.min()), or_dash(pages.max().map(|(_, url)| url)), count, seconds)
}
