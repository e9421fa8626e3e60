use std::path::Path;

use flume_runtime::pipeline;
use serde::Deserialize;

/// How often a reader follows a link, rather than jumping to any page.
const DAMPING: f64 = 0.85;
const MAX_ROUNDS: u32 = 200;

#[derive(Deserialize)]
struct Link<'a> {
    from: &'a str,
    to: &'a str,
}

pipeline!(
    /// Writes every page's rank, and returns the ten highest. The ranks add up to 1.
    pub fn pagerank(input: &Path, output: &Path, tolerance: f64) -> Vec<(String, f64)> {
        let links = read_csv::<Link>(input).map(|link| (link.from, link.to)).distinct();
        // A page that is only linked to gets an empty list.
        let targets = links
            .flat_map(|(from, to)| [(from, Some(to.clone())), (to, None)])
            .group_by_key()
            .map_values(|targets| targets.flatten().collect::<Vec<String>>());
        let pages = targets.len() as f64;

        let mut ranks = targets.map_values(|_| 1.0 / pages);
        for _ in 0..MAX_ROUNDS {
            let received = targets
                .join(ranks)
                .flat_map(|(_, (targets, rank))| {
                    let share = DAMPING * rank / targets.len() as f64;
                    targets.into_iter().map(move |target| (target, share))
                })
                .reduce_by_key(|a, b| a + b);
            // The rest, from jumps and from pages without links, is shared by all.
            let passed_on: f64 = received.values().sum();
            let base = (1.0 - passed_on) / pages;

            let steps =
                ranks.left_join(received).map_values(|(old, new)| (old, base + new.unwrap_or(0.0)));
            let change: f64 = steps.map(|(_, (old, new))| (new - old).abs()).sum();
            ranks = steps.map_values(|(_, new)| new);
            if change < tolerance {
                break;
            }
        }

        ranks.write_csv(output).header(["page", "rank"]);
        ranks.top_by_key(10, |(_, rank)| *rank)
    }
);
