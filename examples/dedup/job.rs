use std::path::Path;

use flume_runtime::pipeline;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use xxhash_rust::xxh3::xxh3_128;

use super::minhash::MinHash;
use super::quality::{self, Flaw};

#[derive(Clone, Deserialize, Serialize)]
struct Document {
    text: String,
    /// Whatever else the corpus has is passed through.
    #[serde(flatten)]
    other: Map<String, Value>,
}

#[derive(Debug, PartialEq)]
pub struct Summary {
    pub read: u64,
    pub flawed: Vec<(Flaw, u64)>,
    pub exact_duplicates: u64,
    pub near_duplicates: u64,
    pub kept: u64,
}

/// Names a text. Two of a trillion texts share one with a chance below 10^-14.
type Id = u128;

pipeline!(
    /// Gives each node the least node that it is connected to.
    fn components(edges: PTable<Id, Id>) -> PTable<Id, Id> {
        let neighbours = edges.flat_map(|(a, b)| [(a, b), (b, a)]).distinct();
        let mut labels = neighbours.map(|(a, b)| (a, a.min(b))).reduce_by_key(|a, b| a.min(b));
        loop {
            let offered = neighbours.join(labels).values().reduce_by_key(|a, b| a.min(b));
            let compared = labels.join(offered);
            let changes = compared.filter(|(_, (old, new))| new < old).len();
            labels = compared.map_values(|(old, new)| old.min(new));
            if changes == 0 {
                break;
            }
        }
        labels
    }

    pub fn dedup(input: &Path, output: &Path, shards: usize) -> Summary {
        let documents = read_jsonl::<Document>(input);
        let (good, flaws) = documents
            .map(|document| quality::check(&document.text).map(|()| document))
            .split_results();

        let good = good.key_by(|document| xxh3_128(document.text.as_bytes()));

        // Which copy stays depends on the copies alone, so every run keeps the same one.
        let unique = good.group_by_key().map_values(|copies| {
            let rank = |copy: &Document| serde_json::to_string(&copy.other).ok();
            copies.min_by_key(rank).expect("a group is never empty")
        });

        // Texts that share a band are near-duplicates. Linking each to the least keeps links few.
        // Bands are made before any shuffle, so that a rerun makes only those of new files.
        let edges = good
            .map_ref(|(id, document)| (*id, document.text.as_str()))
            .map_init(MinHash::new, |minhash, (id, text)| {
                minhash.bands(text).map(|band| (band, id))
            })
            .flat_map(|bands| bands)
            .group_by_key()
            .filter(|(_, ids)| ids.len() > 1)
            .flat_map(|(_, ids)| {
                let least = ids.clone().min().expect("a group is never empty");
                ids.filter(move |&id| id != least).map(move |id| (id, least))
            });
        let removed = components(edges).filter(|(id, least)| id != least).keys();

        let kept = unique.anti_join(removed).values();
        kept.write_jsonl(output).compress("gzip").shards(shards);

        let (good, unique, kept) = (good.len(), unique.len(), kept.len());
        Summary {
            read: documents.len(),
            flawed: flaws.count().sort().collect(),
            exact_duplicates: good - unique,
            near_duplicates: unique - kept,
            kept,
        }
    }
);
