use std::path::Path;

use flume_runtime::pipeline;
use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
struct Site<'a> {
    url: &'a str,
    owner: &'a str,
}

#[derive(Deserialize)]
struct Visit<'a> {
    url: &'a str,
    seconds: u64,
}

#[derive(Serialize)]
struct Profile {
    host: String,
    owner: Option<String>,
    visits: usize,
    seconds: u64,
    most_linked_page: Option<String>,
}

fn host_of(url: &str) -> String {
    let address = url.split_once("://").map_or(url, |(_, address)| address);
    address.split_once('/').map_or(address, |(host, _)| host).to_lowercase()
}

pipeline!(
    /// Merges four data sets about web sites into a profile of each, and counts the profiles.
    /// The comments give the names that the paper's figure has.
    #[plan(max_mscrs = 2)]
    pub fn site_data(input: &Path, owners_output: &Path, profiles_output: &Path) -> u64 {
        let owners =
            read_csv::<Site>(input.join("sites.csv")).map(|site| (host_of(site.url), site.owner)); // A
        owners.write_csv(owners_output).header(["host", "owner"]);

        let desktop = read_csv::<Visit>(input.join("desktop.csv"))
            .map(|visit| (host_of(visit.url), visit.seconds)); // B
        let mobile = read_jsonl::<Visit>(input.join("mobile.jsonl"))
            .map(|visit| (host_of(visit.url), visit.seconds)); // C
        let visits = flatten([desktop, mobile]).filter(|(_, seconds)| *seconds > 0); // D

        let linked_pages = read_lines(input.join("links.txt"))
            .count()
            .map(|(url, links)| (host_of(&url), (links, url))); // E

        let profiles =
            owners.cogroup(visits, linked_pages).map(|(host, (owners, visits, pages))| Profile {
                host,
                owner: owners.min(),
                visits: visits.len(),
                seconds: visits.sum(),
                most_linked_page: pages.max().map(|(_, url)| url),
            }); // F
        profiles.write_csv(profiles_output);
        profiles.len()
    }
);
