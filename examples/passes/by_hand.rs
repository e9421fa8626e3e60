//! The jobs as hand-optimized MapReduces: one closure for each mapper and reducer, and no flatten.

use std::path::Path;

use crate::records::{PROFILE, Request, Site, Visit, host_of, profile};

flume_runtime::pipeline!(
    pub fn site_data(data: &Path, out: &Path) {
        let (listed, owners) =
            read_csv::<Site>(data.join("sites.csv")).parallel_do(|site, list, own| {
                let row = (host_of(site.url), site.owner);
                list(row);
                own(row);
            });
        listed.write_csv(out.join("owners.csv")).header(["host", "owner"]);
        let desktop = read_csv::<Visit>(data.join("desktop.csv"))
            .filter_map(|visit| (visit.seconds > 0).then(|| (host_of(visit.url), visit.seconds)));
        let mobile = read_jsonl::<Visit>(data.join("mobile.jsonl"))
            .filter_map(|visit| (visit.seconds > 0).then(|| (host_of(visit.url), visit.seconds)));
        let pages = read_lines(data.join("links.txt"))
            .count()
            .map(|(url, links)| (host_of(&url).to_owned(), (links, url)));
        owners
            .cogroup(desktop, mobile, pages)
            .map(|(host, (owners, desktop, mobile, pages))| {
                profile(host, owners, desktop.chain(mobile), pages)
            })
            .write_csv(out.join("profiles.csv"))
            .header(PROFILE);
    }

    pub fn multi(data: &Path, out: &Path) {
        let (urls, users, statuses) =
            read_jsonl::<Request>(data.join("events.jsonl")).parallel_do(|r, url, user, status| {
                url(r.url);
                user((r.user, r.bytes));
                status(r.status);
            });
        urls.count().write_csv(out.join("url_hits.csv")).header(["url", "hits"]);
        let users = users.reduce_by_key(|a, b| a + b);
        users.write_csv(out.join("user_bytes.csv")).header(["user", "bytes"]);
        statuses.count().write_csv(out.join("status_counts.csv")).header(["status", "count"]);
    }
);
