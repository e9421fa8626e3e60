//! Ten rounds of PageRank.

use std::path::Path;

use flume_runtime::pipeline;
use serde::Deserialize;

const DAMPING: f64 = 0.85;

#[derive(Deserialize)]
struct Edge {
    src: u32,
    dst: u32,
}

pipeline! {
    pub fn pagerank(data: &Path, out: &Path) {
        // A node that is only linked to gets an empty list.
        let links = read_csv::<Edge>(data.join("edges.csv"))
            .flat_map(|edge| [(edge.src, Some(edge.dst)), (edge.dst, None)])
            .group_by_key()
            .map_values(|targets| targets.flatten().collect::<Vec<u32>>());
        let nodes = links.len();
        let base = (1.0 - DAMPING) / nodes as f64;
        let mut ranks = links.map_values(|_| 1.0 / nodes as f64);
        for _ in 0..10 {
            ranks = links
                .join(ranks)
                .parallel_do(|(node, (targets, rank)), emit| {
                    emit((node, base));
                    let share = DAMPING * rank / targets.len() as f64;
                    for target in targets {
                        emit((target, share));
                    }
                })
                .reduce_by_key(|a, b| a + b);
        }
        ranks.write_csv(out.join("pagerank.csv")).header(["node", "rank"]);
    }
}
