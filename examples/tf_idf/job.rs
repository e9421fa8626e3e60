use std::path::Path;

use flume_runtime::agg::MaxBy;
use flume_runtime::pipeline;

fn terms(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|term| !term.is_empty())
        .map(str::to_lowercase)
}

pipeline!(
    /// Writes the score of each term in each document, and returns each document's best term.
    ///
    /// A score is the term's share of the document times `ln(documents / those with it)`.
    pub fn tf_idf(input: &Path, output: &Path) -> Vec<(String, (String, f64))> {
        let occurrences = read_lines(input)
            .with_file()
            .flat_map(|(document, line)| terms(line).map(move |term| (document, term)))
            .count();

        let by_document = occurrences.map(|((document, term), n)| (document, (term, n)));
        let lengths = by_document.map_values(|(_, n)| n).reduce_by_key(|a, b| a + b);
        let documents = lengths.len();

        let shares = by_document
            .join(lengths)
            .map(|(document, ((term, n), length))| (term, (document, n as f64 / length as f64)));
        // A group knows its length, which here is the number of documents with the term.
        let scores = shares.group_by_key().flat_map(|(term, shares)| {
            let rarity = (documents as f64 / shares.len() as f64).ln();
            shares.map(move |(document, share)| (document, (term.clone(), share * rarity)))
        });

        scores.write_csv(output).header(["document", "term", "score"]);
        let mut best = scores.group_by_key().aggregate_values(MaxBy(|(_, score)| *score)).collect();
        best.sort_by(|a, b| a.0.cmp(&b.0));
        best
    }
);
