//! The jobs in small steps, as one would write them, once for each choice of passes.

macro_rules! jobs {
    ($(#[$plan:meta])? $module:ident) => {
        pub mod $module {
            use std::path::Path;

            use crate::records::{PROFILE, Request, Site, Visit, host_of, profile};

            flume_runtime::pipeline!(
                $(#[$plan])?
                pub fn site_data(data: &Path, out: &Path) {
                    let owners = read_csv::<Site>(data.join("sites.csv"))
                        .map(|site| (host_of(site.url), site.owner));
                    owners.write_csv(out.join("owners.csv")).header(["host", "owner"]);
                    let desktop = read_csv::<Visit>(data.join("desktop.csv"))
                        .map(|visit| (host_of(visit.url), visit.seconds));
                    let mobile = read_jsonl::<Visit>(data.join("mobile.jsonl"))
                        .map(|visit| (host_of(visit.url), visit.seconds));
                    let visits = flatten([desktop, mobile]).filter(|(_, seconds)| *seconds > 0);
                    let pages = read_lines(data.join("links.txt"))
                        .count()
                        .map(|(url, links)| (host_of(&url).to_owned(), (links, url)));
                    owners
                        .cogroup(visits, pages)
                        .map(|(host, (owners, visits, pages))| profile(host, owners, visits, pages))
                        .write_csv(out.join("profiles.csv"))
                        .header(PROFILE);
                }

                $(#[$plan])?
                pub fn multi(data: &Path, out: &Path) {
                    let requests = read_jsonl::<Request>(data.join("events.jsonl"));
                    let urls = requests.map(|r| r.url).count();
                    let users = requests.map(|r| (r.user, r.bytes)).reduce_by_key(|a, b| a + b);
                    let statuses = requests.map(|r| r.status).count();
                    urls.write_csv(out.join("url_hits.csv")).header(["url", "hits"]);
                    users.write_csv(out.join("user_bytes.csv")).header(["user", "bytes"]);
                    statuses.write_csv(out.join("status_counts.csv")).header(["status", "count"]);
                }
            );
        }
    };
}

jobs! { all }
jobs! { #[plan(skip(sink_flattens))] no_sink_flattens }
jobs! { #[plan(skip(lift_combiners))] no_lift_combiners }
jobs! { #[plan(skip(fuse))] no_fuse }
jobs! { #[plan(skip(mscr))] no_mscr }
jobs! { #[plan(skip(sink_flattens, lift_combiners, fusion_blocks, fuse, mscr))] none }
