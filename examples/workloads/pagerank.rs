//! Ten rounds of PageRank.

const DAMPING: f64 = 0.85;

/// A module with the job for one type of id.
macro_rules! pagerank_of {
    ($module:ident, $id:ty, $input:literal) => {
        pub mod $module {
            use std::path::Path;

            use super::DAMPING;

            #[derive(serde::Deserialize)]
            struct Edge {
                src: $id,
                dst: $id,
            }

            flume_runtime::pipeline!(
                pub fn pagerank(data: &Path, out: &Path) {
                    // A node that is only linked to gets an empty list.
                    let links = read_csv::<Edge>(data.join($input))
                        .flat_map(|edge| [(edge.src, Some(edge.dst)), (edge.dst, None)])
                        .group_by_key()
                        .map_values(|targets| targets.flatten().collect::<Vec<$id>>());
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
            );
        }
    };
}

pagerank_of!(narrow, u32, "edges.csv");
pagerank_of!(wide, u64, "wide_edges.csv");
